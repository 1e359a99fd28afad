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
from ...workspace.folders import inside, walk
from ...workspace.hashes import Hashes

Kind = Literal["added", "modified", "deleted", "mode"]


class FileState(NamedTuple):
    sha256: str
    mode: int


Tree = Mapping[str, FileState]

LARGEST_FILE = 256 * 2**20
#: A link, pipe, socket or device, or a file past the limit. Its content is never read.
IRREGULAR = FileState("irregular", 0)


@dataclass(frozen=True)
class FileEdit:
    path: str
    before: FileState | None
    after: FileState | None

    @property
    def kind(self) -> Kind:
        if self.before is None or self.after is None:
            return "added" if self.before is None else "deleted"
        return "mode" if self.before.sha256 == self.after.sha256 else "modified"

    def reversed(self) -> "FileEdit":
        return FileEdit(self.path, self.after, self.before)


def state_of(root: Path, relative: str) -> FileState | None:
    """None where there is no file, be it that a folder is there."""
    path = inside(root, relative)
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return _state(Hashes(root, "sha256"), relative, status)


def _state(hashes: Hashes, path: str, status: os.stat_result) -> FileState | None:
    if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE:
        return FileState(hashes.of(path, status), status.st_mode & 0o777)
    return None if stat.S_ISDIR(status.st_mode) else IRREGULAR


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


def scan(root: Path, hashes: Hashes, skip: Callable[[str], bool]) -> dict[str, FileState]:
    """``hashes`` is the SHA-256 cache of that folder."""
    found = ((path, _state(hashes, path, status)) for path, status in walk(root, skip))
    return {path: state for path, state in found if state}


def encode(tree: Tree) -> bytes:
    return json.dumps(tree, sort_keys=True, separators=(",", ":")).encode()


def decode(content: bytes) -> dict[str, FileState]:
    return {path: FileState(*state) for path, state in json.loads(content).items()}


def tree_hash(tree: Tree) -> str:
    return hashlib.sha256(encode(tree)).hexdigest()


def changes_between(before: Tree, after: Tree) -> list[FileEdit]:
    return [
        FileEdit(path, before.get(path), after.get(path))
        for path in sorted({*before, *after})
        if before.get(path) != after.get(path)
    ]


def changed(tree: Tree, changes: list[FileEdit]) -> dict[str, FileState]:
    merged = {**tree, **{change.path: change.after for change in changes}}
    return {path: state for path, state in merged.items() if state is not None}
