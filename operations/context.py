"""What an operation runs with: who asks, and the project's store."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..protocol.errors import KernelError
from ..protocol.operator import token_path
from ..protocol.project import Project
from ..protocol.redaction import redact
from ..protocol.wire import Progress
from ..store.draft import Draft
from ..store.node import LocalNode, node_of
from ..store.records import Audit, derive_id, new_id
from ..store.store import Store
from ..store.view import View
from ..workspace.checkout import Checkout
from ..workspace.tree import Tree
from .base import Operation, Reply
from .fields import needs_local_files
from .repeats import require_same_request
from .secrets import screen_row

if TYPE_CHECKING:
    from .host import Host, Service

#: The scope that every agent can read.
SHARED = "shared"
_ATTEMPTS = 5

R = TypeVar("R", bound=Reply)
S = TypeVar("S", bound="Service")


@dataclass(frozen=True)
class Caller:
    #: The scope of knowledge that is read and written.
    agent: str = "default"
    #: Attribution only: it grants nothing.
    actor: str = "kernel"
    operator: bool = False
    #: The caller's folder; None for a caller on another machine.
    cwd: Path | None = None
    #: The root of the checkout that it asks about; without one, the checkout around ``cwd``.
    checkout: Path | None = None
    request_id: str = field(default_factory=lambda: new_id("request"))
    #: An earlier attempt at this request may have run.
    retry: bool = False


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

    def read(self) -> AbstractContextManager[View]:
        return self.store.read()

    def write(self, name: str | None = None) -> AbstractContextManager[Draft]:
        """One commit, audited under ``name``. Other writers wait: do no slow work inside."""
        return self._write(lambda draft: self.audit(name, draft.reason).but(at=draft.now))

    def _write(self, audit: Callable[[Draft], Audit]) -> AbstractContextManager[Draft]:
        return self.store.write(audit, partial(screen_row, self.store.journal.mentions))

    def write_once(self, name: str, model: type[Reply], rule: Callable[[Draft], R]) -> R:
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
            reason=reason and redact(reason)[0],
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

    def admit(self, kind: type[Operation[Any]]) -> None:
        if kind.local_only and self.caller.cwd is None:
            raise needs_local_files(f"`kk {kind.op}`")
        if kind.operator_only:
            self.require_operator(f"`kk {kind.op}`")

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
