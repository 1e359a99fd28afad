"""The operator's token, which proves that a person stands behind a request, and the user's key."""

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
    return _random_text(token_path(), "kko_")


def fingerprint_key() -> bytes:
    """The key under which secrets are hashed. A copy of a store does not include it."""
    return _random_text(config_folder() / "fingerprint.key", "kkf_").encode()[:64]


def _random_text(path: Path, prefix: str) -> str:
    if not path.exists():
        candidate = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
        write_atomically(candidate, f"{prefix}{os.urandom(24).hex()}\n", mode=0o600)
        # A link fails where a rename would overwrite the file that a racing process just made.
        with suppress(FileExistsError):
            path.hardlink_to(candidate)
        candidate.unlink()
    return path.read_text().strip()


def is_operator(token: str | None) -> bool:
    return bool(token) and hmac.compare_digest(str(token).encode(), operator_token().encode())
