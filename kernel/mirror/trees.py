"""Files by hash and mode, and the difference between two sets of them."""

import hashlib
import json
import os
import stat
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from ...protocol.errors import KernelError
from ..backends.folders import inside, walk

Kind = Literal["added", "modified", "deleted", "mode"]


class FileState(NamedTuple):
    sha256: str
    mode: int


Tree = Mapping[str, FileState]

LARGEST_FILE = 256 * 2**20
#: A link, pipe, socket or device, or a file past the limit. Its content is never read.
IRREGULAR = FileState("irregular", 0)


@dataclass(frozen=True)
class Change:
    path: str
    before: FileState | None
    after: FileState | None

    @property
    def kind(self) -> Kind:
        if self.before is None or self.after is None:
            return "added" if self.before is None else "deleted"
        return "mode" if self.before.sha256 == self.after.sha256 else "modified"

    def reversed(self) -> "Change":
        return Change(self.path, self.after, self.before)


def state_of(root: Path, relative: str) -> FileState | None:
    """None where there is no file, be it that a folder is there."""
    path = inside(root, relative)
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(mode):
        return None
    return _hashed(path) if stat.S_ISREG(mode) else IRREGULAR


def _hashed(path: Path) -> FileState:
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if status.st_size > LARGEST_FILE:
            return IRREGULAR
        return FileState(hashlib.file_digest(file, "sha256").hexdigest(), status.st_mode & 0o777)


def unsafe_file(path: str) -> KernelError:
    return KernelError(
        "unsafe_file",
        f"{path!r} is not a regular file of up to {LARGEST_FILE >> 20} MiB with a printable name.",
        hint="Links, pipes and devices never pass between project and mirror. Remove it, or name "
        "the file that it stands for.",
    )


def is_printable(path: str) -> bool:
    """A name with a line break, or one that is not UTF-8, could pose as part of a diff."""
    return not any(unicodedata.category(character) in ("Cc", "Cs") for character in path)


def read_file(root: Path, relative: str) -> bytes:
    """The content of a regular file, reached through no link."""
    path = inside(root, relative)
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_FILE:
        raise unsafe_file(relative)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
        return file.read()


class Scanner:
    """Hashes a folder, and the next time only the files whose metadata has changed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._known: dict[str, tuple[tuple[int, ...], FileState]] = {}

    def scan(self, skip: Callable[[str], bool]) -> dict[str, FileState]:
        known, self._known = self._known, {}
        for path, status in walk(self._root, skip):
            if stat.S_ISDIR(status.st_mode):
                continue
            key = status.st_mode, status.st_size, status.st_ctime_ns, status.st_ino
            if path in known and known[path][0] == key:
                self._known[path] = known[path]
            else:
                regular = stat.S_ISREG(status.st_mode)
                self._known[path] = key, _hashed(self._root / path) if regular else IRREGULAR
        return {path: state for path, (_, state) in self._known.items()}


def encode(tree: Tree) -> bytes:
    return json.dumps(tree, sort_keys=True, separators=(",", ":")).encode()


def decode(content: bytes) -> dict[str, FileState]:
    return {path: FileState(*state) for path, state in json.loads(content).items()}


def tree_hash(tree: Tree) -> str:
    return hashlib.sha256(encode(tree)).hexdigest()


def changes_between(before: Tree, after: Tree) -> list[Change]:
    return [
        Change(path, before.get(path), after.get(path))
        for path in sorted({*before, *after})
        if before.get(path) != after.get(path)
    ]


def changed(tree: Tree, changes: list[Change]) -> dict[str, FileState]:
    merged = {**tree, **{change.path: change.after for change in changes}}
    return {path: state for path, state in merged.items() if state is not None}
