"""The owner of a project's store, which runs every operation."""

import errno
import logging
import pkgutil
import threading
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches
from importlib import import_module
from typing import Any, ClassVar, TypeVar, cast

from ..protocol.errors import KernelError
from ..protocol.project import Project
from ..protocol.wire import Progress
from ..store import manifest
from ..store.engine import EngineError
from ..store.locks import Gate, lock_store
from ..store.store import Store
from .base import REGISTRY, Job, Operation
from .context import Caller, Context
from .settings import ProjectSettings

_log = logging.getLogger(__name__)

S = TypeVar("S", bound="Service")


class Service:
    """State that outlives a request, such as an index. A host has one of each subclass.

    It lives as long as the store stays open. A thread of its own reaches the store through
    ``host.context(...)``, and ends in ``close``.
    """

    #: Start with the store, not on first use. A service with a follower must.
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

    ``first`` and ``later`` name the packages whose modules declare operations. ``later`` ones
    are imported only when needed, which keeps them out of the wait for a first recall.
    """

    def __init__(self, project: Project, first: Sequence[str], later: Sequence[str] = ()) -> None:
        self.project = project
        manifest.read_format(project.store)
        project.make_store_folder()
        self._lock = lock_store(project.store, timeout=30)
        self._later = list(later)
        self._store: Store | None = None
        self._services: dict[type[Service], Service] = {}
        self._opening = threading.Lock()
        self._creating = threading.RLock()
        self._loading = threading.Lock()
        self._users = Gate()
        import_all(first)
        # Noted after each import, so that no request meets a module that is half loaded.
        self._eager = _eager_services()
        self._at_hand = {name for name, kind in REGISTRY.items() if not issubclass(kind, Job)}

    @property
    def store(self) -> Store:
        if self._store is None:
            with self._opening:
                if self._store is None:
                    self._store = Store(self.project.store, ProjectSettings.of(self.project).engine)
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

    def load_everything(self) -> None:
        with self._loading:
            if self._later:
                import_all(self._later)
                self._eager, self._later = _eager_services(), []

    def operation(self, name: str) -> type[Operation[Any]]:
        if name not in self._at_hand:
            # Higher layers extend jobs, as with the formats that an import knows.
            self.load_everything()
        if name not in REGISTRY:
            near = get_close_matches(name, REGISTRY, 1) or ["--help"]
            raise KernelError(
                "unknown_operation", f"There is no operation {name!r}.", hint=f"Try `kk {near[0]}`."
            )
        return REGISTRY[name]

    def perform(
        self, name: str, args: Any, caller: Caller, progress: Progress | None = None
    ) -> dict[str, Any]:
        """Validate and run a request. Every failure comes out as a ``KernelError``."""
        ctx = Context(self, caller, name, progress) if progress else Context(self, caller, name)
        with self._explained():
            operation = self.operation(name).parse(args, ctx)
            with self._users.shared():
                if operation.needs_store:
                    self.start_services()
                return operation.perform(ctx).model_dump(mode="json")

    def start_services(self) -> None:
        """Open the store, and start the eager services that have been imported."""
        with self._users.shared():
            _ = self.store
            for kind in self._eager:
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

    def _close_store(self) -> None:
        self._close_services()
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
        except KernelError:
            raise
        except Exception as error:
            _log.exception("A request failed.")
            if self._store and not self._store.graph.is_open:
                with self.offline():
                    _log.info("The store will be opened afresh.")
            raise _explain(error) from error


def _eager_services() -> list[type[Service]]:
    return [kind for kind in Service.__subclasses__() if kind.eager]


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


def import_all(packages: Sequence[str]) -> None:
    for name in packages:
        for module in pkgutil.walk_packages(import_module(name).__path__, f"{name}."):
            import_module(module.name)
