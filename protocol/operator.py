"""The operator's token, which proves that a person stands behind a request."""

import hmac
import os
from contextlib import suppress
from pathlib import Path

from .files import write_atomically
from .places import config_folder


def token_path() -> Path:
    return config_folder() / "operator.token"


def operator_token() -> str:
    """The token, created on first use. It lives outside every project."""
    path = token_path()
    if not path.exists():
        candidate = path.with_name(f"operator.token.{os.urandom(4).hex()}")
        write_atomically(candidate, f"kko_{os.urandom(24).hex()}\n", mode=0o600)
        # A link fails where a rename would overwrite the token that a racing process just made.
        with suppress(FileExistsError):
            path.hardlink_to(candidate)
        candidate.unlink()
    return path.read_text().strip()


def is_operator(token: str | None) -> bool:
    return bool(token) and hmac.compare_digest(str(token).encode(), operator_token().encode())
