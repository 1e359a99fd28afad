"""The variables in a checkout's ``.env`` files."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..protocol.errors import KernelError
from .ignoring import is_debris
from .secret_files import holds_secrets
from .text import read_text

#: Deep enough for ``apps/web/.env``.
_DEPTH = 2
_LARGEST_BYTES = 1 << 20


class _Listing(NamedTuple):
    modified: int
    folders: list[str]
    files: list[str]


class EnvFiles:
    """Asked before every write, so a folder or a file is read again only when it has changed."""

    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}
        self._versions: dict[str, tuple[int, int]] = {}

    def changed(self, root: Path) -> Iterator[dict[str, str]]:
        """The variables of each file that has appeared or changed since the last call."""
        for file in self._files(str(root), _DEPTH):
            with suppress(OSError, KernelError):
                status = Path(file).stat()
                if self._versions.get(file) != (version := (status.st_ctime_ns, status.st_size)):
                    self._versions[file] = version
                    yield _variables(read_text(Path(file), limit=_LARGEST_BYTES))

    def _files(self, folder: str, depth: int) -> Iterator[str]:
        with suppress(OSError):
            modified, listing = os.stat(folder).st_mtime_ns, self._listings.get(folder)  # noqa: PTH116
            if listing is None or listing.modified != modified:
                listing = self._listings[folder] = _list(folder, modified)
            yield from listing.files
            for below in listing.folders if depth else ():
                yield from self._files(below, depth - 1)


def _list(folder: str, modified: int) -> _Listing:
    listing = _Listing(modified, [], [])
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if not entry.name.startswith(".") and not is_debris(entry.name):
                    listing.folders.append(entry.path)
            elif ".env" in entry.name and holds_secrets(entry.name) and entry.is_file():
                listing.files.append(entry.path)
    return listing


def _variables(text: str) -> dict[str, str]:
    from dotenv.parser import parse_stream

    return {v.key: v.value for v in parse_stream(io.StringIO(text)) if v.key and v.value}
