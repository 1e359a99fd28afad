"""The owner of a project's store, which runs every operation."""

import errno
import logging
import threading
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any, ClassVar, TypeVar, cast

from ..protocol.errors import KernelError
from ..protocol.project import Project
from ..protocol.wire import Progress
from ..store import manifest
from ..store.changes import ChangeSet
from ..store.engine import EngineError
from ..store.locks import Gate, lock_store
from ..store.node import LocalNode
from ..store.opening import Erasing, open_store
from ..store.store import Store
from ..workspace.checkout import Checkouts
from .base import Job, Operation, Read
from .context import Caller, Context
from .extending import ExtensionPoint, Wiring
from .fields import commands_in
from .relocation import settle_store
from .repeats import Answered, request_digest
from .settings import ProjectSettings, keep_settings

_log = logging.getLogger(__name__)

T = TypeVar("T")
S = TypeVar("S", bound="Service")

ERASING = ExtensionPoint[Erasing]()


class Service:
    """State that outlives a request, such as an index. A host has at most one of a kind.

    It lives as long as the store stays open. A thread of its own reaches the store through
    ``host.context(...)``, and ends in ``close``.
    """

    #: Start with the store, not on first use, as a service with a follower must. List such a
    #: service in its package's wiring.
    eager: ClassVar[bool] = False

    def __init__(self, host: "Host") -> None:
        self.host = host

    @property
    def busy(self) -> bool:
        """Whether it has work that an idle daemon must stay for."""
        return False

    def status(self, ctx: Context) -> dict[str, Any]:
        """Fields for ``kk status``. Only eager services are asked."""
        return {}

    def close(self) -> None: ...


class Host:
    """Holds the store's lock from the start, and opens the store on first use.

    It starts with the ``first`` wiring, and calls ``whole`` only when a request needs more. That
    keeps the import of the kernel out of the wait for a first recall.
    """

    def __init__(self, project: Project, first: Wiring, whole: Callable[[], Wiring]) -> None:
        settle_store(project)
        #: As the main checkout sees it, which outlasts the others. A request has its own.
        self.project = project = project.checkout("") or project
        self.checkouts = Checkouts(project.store / "file-hashes.json")
        manifest.read_format(project.store)
        project.make_store_folder()
        self._lock = lock_store(project.store, timeout=30)
        self.node = LocalNode(project.store)
        #: What has been loaded so far.
        self.wiring = first
        self._whole = whole
        self._store: Store | None = None
        self._services: dict[type[Service], Service] = {}
        self._opening = threading.Lock()
        self._creating = threading.RLock()
        self._loading = threading.Lock()
        self._users = Gate()
        self._answered = Answered()

    @property
    def store(self) -> Store:
        if self._store is None:
            with self._opening:
                if self._store is None:
                    engine = ProjectSettings.of(self.project).engine
                    self._store = open_store(self.project.store, engine, self._erase_here)
        return self._store

    @property
    def is_open(self) -> bool:
        return self._store is not None

    @property
    def services(self) -> list[Service]:
        return list(self._services.values())

    def service(self, kind: type[S]) -> S:
        if kind not in self._services:
            # Followers attach under the writer's lock, so theirs must be the first lock taken.
            with self.store.still() if kind.eager else self._creating:
                if kind not in self._services:
                    self._services[kind] = kind(self)
        return cast(S, self._services[kind])

    def context(self, name: str, agent: str = "default") -> Context:
        """A context for work that the kernel does of its own accord."""
        return Context(self, Caller(agent=agent, cwd=self.project.root), name)

    def load_everything(self) -> Wiring:
        with self._loading:
            self.wiring = self._whole()
        return self.wiring

    def extensions(self, point: ExtensionPoint[T]) -> list[T]:
        """What the packages supply for the point, the lowest first. It loads all of them."""
        supplied = self.load_everything().extensions
        return [item for entry in supplied if entry.point is point for item in entry.items]

    def operation(self, name: str) -> type[Operation[Any]]:
        if (kind := self.wiring.by_name.get(name)) and not issubclass(kind, Job):
            return kind
        known = self.load_everything().by_name
        if name not in known:
            near = get_close_matches(name, known, 1) or ["--help"]
            raise KernelError(
                "unknown_operation", f"There is no operation {name!r}.", hint=f"Try `kk {near[0]}`."
            )
        return known[name]

    def perform(
        self, name: str, args: Any, caller: Caller, progress: Progress | None = None
    ) -> dict[str, Any]:
        """Validate and run a request. Every failure comes out as a ``KernelError``."""
        ctx = Context(self, caller, name, progress) if progress else Context(self, caller, name)
        with self._explained():
            operation = self.operation(name).parse(args, ctx)
            if not isinstance(operation, Read):
                ctx = replace(ctx, request=request_digest(caller.request_id, name, args))
            keep_settings(ctx.project)
            with self._users.shared():
                behind = None
                if operation.needs_store:
                    self.start_services()
                    behind = self.store.refresh()
                if commands := commands_in(operation):
                    self.node.note_given(commands)
                with self._answered.once(caller.agent, caller.request_id, ctx.request):
                    reply = self._surrounded(ctx, operation)
        return _marked_behind(reply, behind) if behind else reply

    def _surrounded(self, ctx: Context, operation: Operation[Any]) -> dict[str, Any]:
        def perform() -> dict[str, Any]:
            return operation.perform(ctx).model_dump(mode="json")

        step = perform
        for around in reversed(self.wiring.around) if operation.needs_store else ():
            step = partial(around, ctx, step)
        return step()

    def start_services(self) -> None:
        """Open the store, and start the eager services that have been loaded."""
        with self._users.shared():
            _ = self.store
            for kind in self.wiring.services:
                self.service(kind)

    @contextmanager
    def offline(self) -> Generator[None]:
        """Close the store and keep other requests out, for work on its files."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self._users.exclusive(timeout=20))
            except TimeoutError:
                raise KernelError(
                    "store_busy",
                    "Another command is still using the store.",
                    hint="Wait for it to end, or run `kk daemon stop`, then try again.",
                ) from None
            self._close_store()
            yield

    def close(self, *, abandon: bool = False) -> None:
        """With ``abandon``, requests are still running and the process is about to exit.

        The store is then left as a kill would leave it, and the lock goes with the process.
        """
        if abandon:
            self._close_services()
            return
        try:
            with self._users.exclusive():
                self._close_store()
        finally:
            self._lock.release()

    def _erase_here(self, store: Store, record: ChangeSet) -> None:
        for erase in self.extensions(ERASING):
            erase(store, record)

    def _close_store(self) -> None:
        self._close_services()
        self.checkouts.close()
        if store := self._store:
            self._store = None
            store.close()

    def _close_services(self) -> None:
        for service in reversed(self.services):
            try:
                service.close()
            except Exception:
                _log.exception("%s failed to close.", type(service).__name__)
        self._services.clear()

    @contextmanager
    def _explained(self) -> Generator[None]:
        try:
            yield
        except Exception as error:
            if self._store and not self._store.graph.is_open:
                with self.offline():
                    _log.info("The store will be opened afresh.")
            if isinstance(error, KernelError):
                raise
            _log.exception("A request failed.")
            raise _explain(error) from error


def _marked_behind(reply: dict[str, Any], why: str) -> dict[str, Any]:
    notices = {"notices": [*reply["notices"], why]} if "notices" in reply else {}
    return reply | notices | {"behind": why}


def _explain(error: Exception) -> KernelError:
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if full or "No space left" in str(error):
        return KernelError(
            "disk_full",
            "The disk is full. The change that failed was not stored.",
            hint="Free some space and try again. Every earlier write is safe.",
        )
    if isinstance(error, OSError):
        return KernelError(
            "file_error",
            f"{error.strerror or error}: {error.filename or 'a file'}",
            hint="Check the path and its permissions, then try again.",
        )
    if isinstance(error, EngineError):
        return KernelError(
            "graph_error",
            f"The graph engine failed: {error}",
            hint="`kk store rebuild` makes the graph anew from the journal. See `kk logs`.",
        )
    return KernelError(
        "internal_error",
        f"The kernel hit a fault of its own: {type(error).__name__}: {error}",
        hint="`kk logs` has the details; please report them.",
    )
