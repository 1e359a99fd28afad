"""``kk secret``: secrets lent to commands by name, for a while, and never written down."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated

from pydantic import SecretStr

from ....operations import Arg, Context, Host, Job, Opt, Reply, Service
from ....protocol.errors import KernelError
from ....store.records import Handle, new_id, now
from ....store.view import not_found
from ..backends.output import Redactor
from .records import LEASES, SecretLease

# Redacting anything shorter would mangle ordinary output, and so give the value away.
_SHORTEST = 6
_LONGEST = 2**16
_NOT_LENT = ("PATH", "HOME", "LANG", "TMPDIR", "LD_", "DYLD_", "KK_")

SecretName = Annotated[
    str, Arg("The variable in which commands find it.", pattern="^[A-Za-z_][A-Za-z0-9_]*$")
]


@dataclass(frozen=True)
class Held:
    lease: SecretLease
    value: str = field(repr=False)


class Vault(Service):
    """The values of the active leases. They end with the daemon."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._lock = threading.Lock()
        self._held: dict[str, Held] = {}

    @property
    def busy(self) -> bool:
        return bool(self.active())

    def active(self) -> dict[str, Held]:
        with self._lock:
            moment = now()
            self._held = {n: h for n, h in self._held.items() if h.lease.expires_at > moment}
            return dict(self._held)

    def keep(self, held: Held) -> None:
        with self._lock:
            self._held[held.lease.name] = held

    def drop(self, name: str) -> None:
        with self._lock:
            self._held.pop(name, None)

    def need(self, names: Sequence[str], task_id: str | None) -> list[Held]:
        active = self.active()
        for name in names:
            if name not in active or active[name].lease.task_id not in (None, task_id):
                raise KernelError(
                    "no_lease",
                    f"No secret named {name} is leased to this work; its lease may have ended.",
                    hint=f"The operator lends it with `kk secret lease {name}`.",
                )
        return [active[name] for name in dict.fromkeys(names)]

    def redactor(self) -> Redactor:
        return Redactor({name: held.value for name, held in self.active().items()})

    def redact(self, text: str) -> str:
        return self.redactor().redact(text.encode(errors="replace")).decode(errors="replace")


def recordable(ctx: Context, text: str) -> str:
    """The text without leased secrets, or anything that looks like a secret."""
    return ctx.secrets.redact(ctx.service(Vault).redact(text))[0]


class Leases(Reply):
    leases: list[SecretLease]


def _settled(ctx: Context) -> Leases:
    """The active leases, after recording the end of those whose value is gone."""
    leases = [held.lease for held in ctx.service(Vault).active().values()]
    with ctx.write("secret end") as draft:
        for recorded in draft.find(SecretLease, status="active"):
            # Another node's lease ends with that node's daemon, or at the latest on time.
            ours = ctx.node.owns(recorded.id) or recorded.expires_at <= draft.now
            if ours and recorded.id not in {lease.id for lease in leases}:
                LEASES.move(draft, recorded.id, "end")
    return Leases(leases=leases)


class Lease(Job[Leases]):
    """Lend a secret to commands that ask for it by name."""

    op = "secret lease"
    operator_only = local_only = repeatable = True

    name: SecretName
    value: Annotated[SecretStr, Opt("The secret.")]
    minutes: Annotated[float, Opt("How long the lease lasts.", gt=0, le=24 * 60)] = 15
    task: Annotated[str | None, Opt("Lend it to this task alone.")] = None

    def run(self, ctx: Context) -> Leases:
        value = self.value.get_secret_value()
        reserved = any(
            self.name.startswith(name) if name.endswith("_") else self.name == name
            for name in _NOT_LENT
        )
        if reserved or "\0" in value or not _SHORTEST <= len(value) <= _LONGEST:
            raise KernelError(
                "invalid_secret",
                f"{self.name} cannot be leased.",
                hint=f"A value has {_SHORTEST} to {_LONGEST} characters and no NUL. These names "
                f"and prefixes are taken: {', '.join(_NOT_LENT)}.",
            )
        with ctx.write() as draft:
            if self.task and draft.row(Handle("Task", self.task)) is None:
                raise not_found("Task", self.task)
            lease = draft.put(
                SecretLease(
                    id=ctx.node.qualify(new_id("lease")),
                    name=self.name,
                    status="active",
                    task_id=self.task,
                    granted_at=draft.now,
                    expires_at=draft.now + timedelta(minutes=self.minutes),
                )
            )
        ctx.service(Vault).keep(Held(lease, value))
        return _settled(ctx)


class Revoke(Job[Leases]):
    """End a lease now."""

    op = "secret revoke"
    local_only = True

    name: SecretName

    def run(self, ctx: Context) -> Leases:
        vault = ctx.service(Vault)
        if self.name not in vault.active():
            raise not_found("lease", self.name)
        vault.drop(self.name)
        return _settled(ctx)


class ListLeases(Job[Leases]):
    """List the active leases, without their values."""

    op = "secret list"
    repeatable = True

    def run(self, ctx: Context) -> Leases:
        return _settled(ctx)
