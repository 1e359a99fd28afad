"""How gates and receipts write down the files that they saw."""

import hashlib
from collections.abc import Mapping

#: The SHA-256 of each path.
Changes = Mapping[str, str]


def listing(changes: Changes) -> tuple[str, ...]:
    """``HASH PATH`` for each file."""
    return tuple(f"{hash} {path}" for path, hash in sorted(changes.items()))


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()
