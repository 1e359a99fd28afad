"""From the token of a request to what its holder may do."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from ...protocol.errors import KernelError
from ...protocol.project import Project
from .roles import OPERATIONS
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
