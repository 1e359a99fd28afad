"""The tokens that the operator has issued. Only their hashes are kept."""

import hashlib
import os
from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from ...protocol.errors import KernelError
from ...protocol.files import write_atomically
from ...protocol.project import Project
from .roles import Role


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


class TokenFile:
    """Lies outside the journal, so that restoring a backup never revives a revoked token."""

    def __init__(self, project: Project) -> None:
        self._path = project.store / "tokens.json"
        self._format = TypeAdapter[dict[str, Token]](dict[str, Token])

    def read(self) -> dict[str, Token]:
        """The tokens by the hashes of their secrets, as the file has them now."""
        try:
            return self._format.validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return {}
        except ValidationError:
            raise KernelError(
                "tokens_damaged",
                "The server's list of tokens cannot be read.",
                hint="Remove .kk/store/tokens.json there, and issue the tokens again.",
            ) from None

    def write(self, tokens: dict[str, Token]) -> None:
        write_atomically(self._path, self._format.dump_json(tokens, indent=1), mode=0o600)
