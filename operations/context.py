"""What an operation runs with: who asks, and the project's store."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..protocol.errors import KernelError
from ..protocol.operator import token_path
from ..protocol.project import Project
from ..protocol.wire import Progress
from ..store.draft import Draft
from ..store.records import Audit, derive_id, new_id, now
from ..store.store import Store
from ..store.view import View
from .base import Operation, Reply
from .fields import needs_local_files
from .secrets import redact

if TYPE_CHECKING:
    from .host import Host, Service

#: The scope that every agent can read.
SHARED = "shared"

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

    @property
    def project(self) -> Project:
        return self.host.project

    @property
    def store(self) -> Store:
        return self.host.store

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
        return self.store.write(lambda draft: self.audit(name, draft.reason).but(at=draft.now))

    def write_once(self, name: str, model: type[Reply], rule: Callable[[Draft], R]) -> R:
        """Commit what ``rule`` drafts, unless this request has committed already."""
        # Only the request's own operation is keyed by it, not those that a job performs.
        own = name == self.name
        id = derive_id("op", self.scope, name, self.caller.request_id) if own else new_id("op")

        def audit(draft: Draft) -> Audit:
            stored = reply.model_dump_json()
            return self.audit(name, draft.reason).but(id=id, at=draft.now, reply=stored)

        with self.store.write(audit) as draft:
            if (done := draft.get(Audit, id)) and done.reply:
                return cast(R, model.model_validate_json(done.reply))
            reply = rule(draft)
        return reply

    def audit(self, name: str | None = None, reason: str | None = None) -> Audit:
        return Audit(
            id=new_id("op"),
            name=name or self.name,
            actor=self.actor,
            scope=self.scope,
            operator=self.caller.operator,
            reason=reason and redact(reason)[0],
            at=now(),
        )

    def acting_as(self, **changes: Any) -> "Context":
        """The same context with other fields of the caller, such as ``agent``."""
        return replace(self, caller=replace(self.caller, **changes))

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
