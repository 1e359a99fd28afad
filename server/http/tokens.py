"""The tokens that the operator has issued. Only their hashes are kept."""

import hashlib
import os
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from ...protocol.errors import KernelError
from ...protocol.files import write_atomically
from ...protocol.project import Project
from ...store.node import TOKENS, LocalNode, Membership, require_driver
from .roles import Role

if TYPE_CHECKING:
    from ...store.shared.tables import Tables

_editing = threading.Lock()


class Token(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    scope: str
    role: Role
    created_at: datetime
    expires_at: datetime | None = None
    revoked_at: datetime | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= datetime.now(UTC)


def new_secret() -> str:
    return f"kkt_{os.urandom(24).hex()}"


def hash_of(secret: str) -> str:
    # The secrets are random and long, so a fast hash loses nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class TokenList:
    """Lies outside the journal, so that restoring a backup never revives a revoked token.

    It is a file of an embedded store, and a row in the database of a shared one. That row is read
    every time, so a node that is cut off accepts no token: it could not know of a revocation.
    """

    def __init__(self, project: Project) -> None:
        self._node = LocalNode(project.store)
        self._file = project.store / TOKENS
        self._format = TypeAdapter[dict[str, Token]](dict[str, Token])
        self._shared: tuple[Membership, Tables] | None = None

    def read(self) -> dict[str, Token]:
        """The tokens by the hashes of their secrets, as they are now."""
        return self._parse(self._content())

    def put(self, change: Callable[[dict[str, Token]], tuple[str, Token]]) -> Token:
        """``change`` is given the present tokens, and returns a key and the token to put there."""
        with _editing:
            while True:
                tokens = self._parse(old := self._content())
                key, token = change(tokens)
                new = self._format.dump_json(tokens | {key: token}, indent=1)
                if (tables := self._tables()) is None:
                    write_atomically(self._file, new, mode=0o600)
                    return token
                if tables.swap_tokens(old, new):
                    return token

    def close(self) -> None:
        if self._shared:
            self._shared[1].link.close()

    def _content(self) -> bytes:
        if tables := self._tables():
            return tables.tokens()
        return self._file.read_bytes() if self._file.exists() else b"{}"

    def _tables(self) -> "Tables | None":
        if (membership := self._node.membership) is None:
            return None
        if not self._shared or self._shared[0] != membership:
            require_driver()
            from ...store.shared.tables import Tables

            self.close()
            self._shared = membership, Tables.of(membership)
        return self._shared[1]

    def _parse(self, content: bytes) -> dict[str, Token]:
        try:
            return self._format.validate_json(content)
        except ValidationError:
            raise KernelError(
                "tokens_damaged",
                "The server's list of tokens cannot be read.",
                hint="Remove tokens.json from its store, and issue the tokens again.",
            ) from None
