"""Running a request: the host that owns a project's store, and the context of one request."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Any, ClassVar, Protocol, TypeVar, cast

from pydantic import BaseModel

from ..protocol.errors import KernelError
from ..protocol.operator import token_path
from ..protocol.project import Project
from ..protocol.secret_patterns import unload_vendor_rules
from ..protocol.wire import Progress
from ..store import heap, manifest
from ..store.changes import ChangeSet
from ..store.draft import Draft
from ..store.locks import ReadWriteLock, lock_store
from ..store.node import LocalNode, node_of
from ..store.opening import open_store
from ..store.records import Audit, derive_id, new_id
from ..store.store import Store
from ..store.view import View
from ..workspace.checkout import Checkout, Checkouts
from ..workspace.known_secrets import KnownSecrets
from ..workspace.tree import Tree
from . import registry
from .caller import Caller
from .extensions import DOCUMENT_ROWS, ERASING, MIDDLEWARE
from .failures import explain
from .fields import commands_in
from .relocation import settle_store
from .retries import RecentRequests, request_digest, require_same_request
from .secrets import Screen, screened_reply
from .settings import ProjectSettings, keep_settings

#: The scope that every agent can read.
SHARED = "shared"
_ATTEMPTS = 5

R = TypeVar("R", bound=BaseModel)
S = TypeVar("S", bound="Service")


class Overlays(Protocol):
    """What makes one graph answer for checkouts that know different things."""

    def of(self, ctx: "Context", graph: View) -> ChangeSet | None:
        """The rows in which the caller's checkout differs from this state of the graph."""
        ...

    def write(
        self, ctx: "Context", audit: Callable[[Draft], Audit], screen: Screen
    ) -> AbstractContextManager[Draft]:
        """``Store.write``, on the graph as the caller's checkout has it."""
        ...


def _silent(label: str, done: int, total: int | None) -> None: ...


@dataclass(frozen=True)
class Context:
    host: "Host"
    caller: Caller
    #: The operation's name, for the audit.
    name: str
    progress: Progress = _silent
    #: A digest of what was asked, which tells a retry from another request under the same id.
    request: str | None = None
    #: In seconds since 1970. Its look at the files is no older than this.
    began_at: float = field(default_factory=time.time)

    @cached_property
    def project(self) -> Project:
        """The project as the caller's checkout sees it."""
        caller, main = self.caller, self.host.project
        if caller.checkout:
            return Project(caller.checkout)
        return Project(main.root).seen_from(caller.cwd) if caller.cwd else main

    @property
    def checkout(self) -> Checkout:
        return self.host.checkouts.at(self.project.root, self.project.clone)

    @cached_property
    def tree(self) -> Tree:
        """The caller's files as they were when this request first looked."""
        return self.checkout.tree()

    @cached_property
    def secrets(self) -> KnownSecrets:
        """The secrets that the project knows, those in the caller's ``.env`` files included."""
        self.host.secrets.read_env_files(self.project.root)
        return self.host.secrets

    @property
    def screen(self) -> Screen:
        """What keeps secrets out of one draft."""
        return Screen(self.secrets, self.store.journal.mentions)

    @property
    def store(self) -> Store:
        return self.host.store

    @property
    def node(self) -> LocalNode:
        return self.host.node

    @property
    def checkout_name(self) -> str:
        """The caller's checkout as records name it, which tells it from those of other nodes."""
        return self.node.qualify(self.project.checkout_name)

    @property
    def scope(self) -> str:
        """Where writes go."""
        return self.caller.agent

    @property
    def scopes(self) -> tuple[str, ...]:
        """What reads see, the caller's own scope first."""
        return (SHARED,) if self.scope == SHARED else (self.scope, SHARED)

    @property
    def actor(self) -> str:
        return self.caller.actor

    def service(self, kind: type[S]) -> S:
        return self.host.service(kind)

    @contextmanager
    def read(self, *, documents: bool = False) -> Generator[View]:
        """One consistent state of the graph, as the caller's checkout has it.

        With ``documents`` that holds for their passages too, which costs a look-up of each.
        """
        with self.store.read() as graph:
            overlay = self.host.overlays.of(self, graph) if self.host.overlays else None
            if documents and (rows := DOCUMENT_ROWS.load()[0](self, graph)):
                overlay = overlay or ChangeSet()
                overlay = replace(overlay, nodes=overlay.nodes | rows)
            yield graph.under(overlay) if overlay else graph

    def overlay(self, *, documents: bool = False) -> ChangeSet | None:
        """The rows in which ``read`` differs from the graph. A view or a draft may be open."""
        if not (self.host.overlays or documents):
            return None
        with self.read(documents=documents) as graph:
            return graph.overlay

    def write(self, name: str | None = None) -> AbstractContextManager[Draft]:
        """One commit, audited under ``name``. Other writers wait: do no slow work inside."""
        return self._write(lambda draft: self.audit(name, draft.reason).but(at=draft.now))

    def _write(self, audit: Callable[[Draft], Audit]) -> AbstractContextManager[Draft]:
        screen, overlays = self.screen, self.host.overlays
        return overlays.write(self, audit, screen) if overlays else self.store.write(audit, screen)

    def write_once(self, name: str, model: type[BaseModel], rule: Callable[[Draft], R]) -> R:
        """Commit what ``rule`` drafts, unless this request has committed already.

        The rule runs again if another node came between, so it must change nothing but the draft.
        """
        # Only the request's own operation is keyed by it, not those that a job performs.
        own = name == self.name
        id = derive_id("op", self.scope, name, self.caller.request_id) if own else new_id("op")

        def audit(draft: Draft) -> Audit:
            stored = reply.model_dump_json()
            audit = self.audit(name, draft.reason)
            return audit.but(id=id, at=draft.now, reply=stored, request=self.request)

        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                with self._write(audit) as draft:
                    if (done := draft.get(Audit, id)) and done.reply:
                        require_same_request(done.request, self.request)
                        return cast(R, model.model_validate_json(done.reply))
                    reply = rule(draft)
                return reply
            except KernelError as error:
                if error.code != "write_conflict" or not attempts_left:
                    raise
        raise AssertionError

    def audit(self, name: str | None = None, reason: str | None = None) -> Audit:
        return Audit(
            id=new_id("op"),
            name=name or self.name,
            actor=self.actor,
            scope=self.scope,
            operator=self.caller.operator,
            reason=reason and self.secrets.redact(reason)[0],
            at=self.store.now(),
        )

    def acting_as(self, **changes: Any) -> "Context":
        """The same context with other fields of the caller, such as ``agent``."""
        return replace(self, caller=replace(self.caller, **changes))

    def in_checkout(self, name: str | None) -> "Context":
        """The same context for the checkout that a run or a mirror belongs to, if it names one."""
        self.require_here(name)
        if name is None or name == self.checkout_name:
            return self
        name = name.rpartition(":")[2]
        if (there := self.project.checkout(name)) is None:
            raise KernelError(
                "checkout_gone",
                f"This work began in the worktree {name or 'main'!r}, which is gone.",
                hint="If it was moved, run `git worktree repair` in it. Otherwise stop the run "
                "with `kk run stop ID --reason TEXT`, and start the task again.",
            )
        return self.acting_as(checkout=there.root)

    def require_here(self, checkout: str | None) -> None:
        if not self.node.owns(checkout):
            raise KernelError(
                "checkout_elsewhere",
                f"This work's files are on another node: {node_of(checkout) or 'the first one'}.",
                hint="Go on with it there. Or stop the run with `kk run stop ID --reason TEXT`, "
                "and start the task again here.",
            )

    def afresh(self) -> "Context":
        """The same context, for a new look at the files."""
        return replace(self)

    def require_operator(self, act: str) -> None:
        """Call it before any side effect: after a person confirms, the request runs again."""
        if not self.caller.operator:
            raise KernelError(
                "operator_required",
                f"{act} is for the operator to do.",
                hint="An agent asks its user. A person runs it at a terminal and confirms, or "
                f"sets KK_OPERATOR_TOKEN to the token in {token_path()}.",
                act=act,
            )


_log = logging.getLogger(__name__)


class Service:
    """State that outlives a request, such as an index. A host has at most one of a kind.

    It lives as long as the store stays open. A thread of its own reaches the store through
    ``host.context(...)``, and ends in ``close``.
    """

    #: Start with the store, not on first use, as a service with a follower must.
    eager: ClassVar[bool] = False
    #: If given, only the commands that begin with these words wait for an eager service to start.
    #: The daemon starts it in the background for the others.
    needed_by: ClassVar[tuple[str, ...] | None] = None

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
    """Holds the store's lock from the start, and opens the store on first use."""

    def __init__(self, project: Project) -> None:
        settle_store(project)
        #: As the main checkout sees it, which outlasts the others. A request has its own.
        self.project = project = project.checkout("") or project
        self.checkouts = Checkouts(project.store / "file-hashes.json")
        manifest.read_format(project.store)
        project.make_store_folder()
        self._lock = lock_store(project.store, timeout=30)
        self.node = LocalNode(project.store)
        self.secrets = KnownSecrets(project.store, lambda text: self.store.journal.mentions(text))
        #: Set once a checkout shares its knowledge.
        self.overlays: Overlays | None = None
        self._all_started = False
        self._store: Store | None = None
        self._services: dict[type[Service], Service] = {}
        self._opening = threading.Lock()
        self._creating = threading.RLock()
        self._users = ReadWriteLock()
        self._recent = RecentRequests()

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

    def operation(self, name: str) -> Any:
        if kind := registry.operation(name):
            return kind
        near = get_close_matches(name, registry.names(), 1) or ["--help"]
        raise KernelError(
            "unknown_operation", f"There is no operation {name!r}.", hint=f"Try `kk {near[0]}`."
        )

    def perform(
        self, name: str, args: Any, caller: Caller, progress: Progress | None = None
    ) -> dict[str, Any]:
        """Validate and run a request. Every failure comes out as a ``KernelError``."""
        ctx = Context(self, caller, name, progress) if progress else Context(self, caller, name)
        with self._explained():
            operation = self.operation(name).parse(args, ctx)
            if not operation.read_only:
                ctx = replace(ctx, request=request_digest(caller.request_id, name, args))
            keep_settings(ctx.project)
            with self._users.shared():
                behind = None
                if operation.needs_store:
                    self.store.wake()
                    self.start_services(name)
                    behind = self.store.refresh()
                if commands := commands_in(operation):
                    self.node.note_given(commands)
                with self._recent.once(caller.agent, caller.request_id, ctx.request):
                    reply = self._surrounded(ctx, operation)
                if operation.needs_store and not operation.verbatim:
                    reply = screened_reply(ctx.secrets, reply)
        return _marked_behind(reply, behind) if behind else reply

    def _surrounded(self, ctx: Context, operation: Any) -> dict[str, Any]:
        def perform() -> dict[str, Any]:
            return operation.perform(ctx).model_dump(mode="json")

        step = perform
        for around in reversed(MIDDLEWARE.load()) if operation.needs_store else ():
            step = partial(around, ctx, step)
        return step()

    def start_services(self, op: str | None = None) -> None:
        """Open the store, and start the eager services: those that ``op`` needs, or all."""
        with self._users.shared():
            _ = self.store
            self._all_started |= op is None
            for kind in registry.services(None if self._all_started else op):
                self.service(kind)

    def rest(self, *, long: bool) -> None:
        """Give memory back while no request runs. A ``long`` rest slows the next request.

        The rest after a sync or an import is a long one, since those leave the most behind.
        """
        with self._users.shared():
            if store := self._store:
                long = long or store.graph.has_loaded_in_bulk
                store.rest(long=long)
        if long:
            unload_vendor_rules()
        gc.collect()
        heap.trim()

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
        for erase in ERASING.load():
            erase(self.project, store, record)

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
        self.overlays = None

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
            raise explain(error) from error


def _marked_behind(reply: dict[str, Any], why: str) -> dict[str, Any]:
    notices = {"notices": [*reply["notices"], why]} if "notices" in reply else {}
    return reply | notices | {"behind": why}
