"""From a request's token to what its holder may do, and on to the daemon within that grant."""

import os
import time
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from ...operations.fields import needs_local_files
from ...protocol import catalog
from ...protocol.channel import Channel
from ...protocol.errors import KernelError
from ...protocol.operator import operator_token
from ...protocol.project import Project
from ...protocol.wire import Progress
from .roles import LOCAL_ARGUMENTS, OPERATIONS
from .tokens import TokenList, hash_of, new_secret


@dataclass(frozen=True)
class Grant:
    #: Who acts, for the audit.
    name: str
    operations: Collection[str]
    #: The one scope that it reaches; with None, each request chooses.
    scope: str | None = None
    #: The holder is this machine's user, so operations that see its files or every scope work.
    local: bool = False
    operator: bool = False


class Keyring:
    """Knows the project's issued tokens, and those that this process has lent."""

    def __init__(self, project: Project) -> None:
        self._issued = TokenList(project)
        self._lent: dict[str, tuple[Grant, float]] = {}

    def lend(self, grant: Grant, seconds: float) -> str:
        """A token that is never stored, and ends after ``seconds`` or with this process."""
        secret = new_secret()
        self._lent[hash_of(secret)] = grant, time.time() + seconds
        return secret

    def withdraw(self, secret: str) -> None:
        self._lent.pop(hash_of(secret), None)

    def grant_for(self, authorization: str | None) -> Grant:
        """Reads the list each time, so that a revocation holds from the next request on."""
        scheme, _, secret = (authorization or "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise KernelError(
                "token_missing",
                "The request carries no token.",
                hint="Send `Authorization: Bearer TOKEN`, or set KK_TOKEN. The server's operator "
                "issues one with `kk token create NAME`.",
            )
        key = hash_of(secret.strip())
        if key in self._lent:
            grant, end = self._lent[key]
            if time.time() < end:
                return grant
            raise _expired()
        if (token := self._issued.read().get(key)) is None:
            raise KernelError(
                "token_invalid",
                "This server did not issue that token.",
                hint="Check KK_URL and KK_TOKEN, or ask the server's operator for a new token.",
            )
        if token.revoked_at:
            raise KernelError(
                "token_revoked",
                "That token was revoked.",
                hint="Ask the server's operator for a new one.",
            )
        if token.has_expired:
            raise _expired()
        return Grant(token.name, OPERATIONS[token.role], token.scope)


def _expired() -> KernelError:
    return KernelError(
        "token_expired",
        "That token has expired.",
        hint="Ask the server's operator for a new one. For the workbench, run `kk ui` again.",
    )


class Relay:
    """The transport for one HTTP request."""

    def __init__(self, project: Project, grant: Grant, headers: Mapping[str, str]) -> None:
        self._project = project
        self._grant = grant
        self._headers = headers

    def call(
        self, op: str, args: dict[str, Any], progress: Progress | None = None
    ) -> dict[str, Any]:
        grant = self._grant
        self._admit(op, args)
        actor = self._header("kk-actor")
        envelope = {
            "agent": self._scope(),
            # The token's name stays in the audit, whatever the holder calls itself.
            "actor": f"{grant.name}:{actor}" if actor else grant.name,
            "cwd": self._project.root if grant.local else None,
            "operator_token": operator_token() if grant.operator else None,
            "id": f"{grant.name}:{self._header('idempotency-key') or os.urandom(12).hex()}",
            "retry": "kk-retry" in self._headers,
        }
        with closing(Channel(self._project)) as channel:
            return channel.call(op, args, progress, **envelope)

    def close(self) -> None: ...

    def _header(self, name: str) -> str:
        return unquote(self._headers.get(name, ""))

    def _scope(self) -> str:
        own, asked = self._grant.scope, self._header("kk-agent")
        if own and asked and asked != own:
            raise KernelError(
                "token_scope",
                f"This token is bound to the scope `{own}`.",
                hint="Leave out --agent and KK_AGENT, or use a token for the other scope.",
            )
        return own or asked or "default"

    def _admit(self, op: str, args: dict[str, Any]) -> None:
        if op in self._grant.operations:
            given = sorted(name for name in LOCAL_ARGUMENTS if args.get(name))
            if given and not self._grant.local:
                raise needs_local_files(f"The argument `{given[0]}`")
        elif op in OPERATIONS["writer"] or (self._grant.local and catalog.find(op)):
            raise KernelError(
                "token_role",
                f"This token may not run `kk {op}`.",
                hint="Ask the server's operator for a token with the role `writer`.",
            )
        elif catalog.find(op):
            raise KernelError(
                "not_served",
                f"`kk {op}` needs the server's files or sees every scope, so no token may run it.",
                hint="Run the command on that machine, without KK_URL.",
            )
        else:
            raise KernelError(
                "unknown_operation",
                f"There is no operation {op[:100]!r}.",
                hint="GET /api/openapi.json lists those that your token may run.",
            )
