"""The store's format number, which guards it against releases too old to read it."""

import json
from pathlib import Path

from ..migrations import current_format
from ..protocol.errors import KernelError
from ..protocol.files import write_atomically

NAME = "manifest.json"


def read_format(folder: Path) -> int | None:
    """The stored format, or None if none is noted. Raises if it is newer than this release's."""
    try:
        found = int(json.loads((folder / NAME).read_bytes())["format"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    if found > current_format():
        raise KernelError(
            "store_too_new",
            f"This store has format {found}; this release reads formats up to {current_format()}.",
            hint="Upgrade Knowledge Kernel. The store was not touched.",
        )
    return found


def claim_format(folder: Path) -> None:
    """Note the current format, before anything of that format is written."""
    if read_format(folder) != current_format():
        write_atomically(folder / NAME, json.dumps({"format": current_format()}) + "\n")
