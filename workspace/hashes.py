"""Hashing files, and reading each again only when it may have changed."""

import hashlib
import json
import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..protocol.files import write_atomically

#: ``blob-…`` is the id that git gives the same bytes.
Algorithm = Literal["blob-sha1", "blob-sha256", "sha256"]

_CHUNK = 2**16
# A file can change twice within one tick of the file system's clock and keep its times.
_FINE_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_000_000_000


class Hashes:
    """The hashes of the files below one folder. A link counts as the path that it holds."""

    def __init__(self, root: Path, algorithm: Algorithm) -> None:
        self._root = root
        self.algorithm: Algorithm = algorithm
        self._known: dict[str, tuple[str, str]] = {}

    def of(self, path: str, status: os.stat_result) -> str:
        """``status`` is the file's ``lstat``. It raises ``OSError`` if the file cannot be read."""
        signature, known = signature_of(status), self._known.get(path)
        if known and known[0] == signature:
            return known[1]
        settled = is_settled(status)
        hash = self._read(f"{self._root}/{path}", status)
        if settled:
            self._known[path] = signature, hash
        return hash

    def load(self, file: Path) -> None:
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            saved = json.loads(file.read_bytes())[self.algorithm]
            self._known = {path: (signature, hash) for path, (signature, hash) in saved.items()}

    def save(self, file: Path) -> None:
        known = {p: e for p, e in self._known.copy().items() if os.path.lexists(self._root / p)}
        write_atomically(file, json.dumps({self.algorithm: known}), 0o600)

    def _read(self, file: str, status: os.stat_result) -> str:
        hash = hashlib.new(self.algorithm.removeprefix("blob-"), usedforsecurity=False)
        if self.algorithm.startswith("blob-"):
            hash.update(b"blob %d\0" % status.st_size)
        if stat.S_ISLNK(status.st_mode):
            hash.update(os.fsencode(os.readlink(file)))  # noqa: PTH115
            return hash.hexdigest()
        # For a small file, a file object costs more than reading and hashing it.
        descriptor = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            while chunk := os.read(descriptor, _CHUNK):
                hash.update(chunk)
        finally:
            os.close(descriptor)
        return hash.hexdigest()


def signature_of(status: os.stat_result) -> str:
    """It differs after any change to a file that ``is_settled``."""
    s = status
    return f"{s.st_mode} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns} {s.st_ino}"


def is_settled(status: os.stat_result) -> bool:
    """Whether the clock has moved on since the file last changed."""
    changed = status.st_ctime_ns
    return changed + (_FINE_TICK_NS if changed % 10**9 else _COARSE_TICK_NS) < time.time_ns()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
