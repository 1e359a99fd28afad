"""A checkout's files at one moment."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

#: Git's modes.
PLAIN, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"


class File(NamedTuple):
    #: Git's id for the content, also where there is no git.
    id: str
    mode: str


Files = Mapping[str, File]
#: Each path that differs, with what is there now; None if nothing is.
Edits = Mapping[str, File | None]


@dataclass(frozen=True, eq=False)
class Tree:
    """A commit and the edits on top of it. A plain folder has edits alone."""

    head: str | None
    committed: Files
    edits: Edits
    #: The topmost files and folders that were left out, a folder ending in a slash.
    ignored: tuple[str, ...] = ()

    @cached_property
    def files(self) -> Files:
        """All that git tracks or would offer to, as it is on disk."""
        if not self.edits:
            return self.committed
        return {path: file for path, file in {**self.committed, **self.edits}.items() if file}

    @cached_property
    def key(self) -> str:
        """Equal for equal files."""
        lines = (f"{path}\0{id}\0{mode}" for path, (id, mode) in sorted(self.files.items()))
        return hashlib.sha256("\0".join(lines).encode()).hexdigest()

    def get(self, path: str) -> File | None:
        return self.edits[path] if path in self.edits else self.committed.get(path)

    def ignores(self, path: str) -> bool:
        """Whether the path, or a folder above it, was left out."""
        folders = (path[: end + 1] for end, character in enumerate(path) if character == "/")
        return path in self._ignored or not self._ignored.isdisjoint(folders)

    @cached_property
    def _ignored(self) -> frozenset[str]:
        return frozenset(self.ignored)

    def edited(self, edits: Edits) -> "Tree":
        """The tree with these edits on top of its own."""
        return replace(self, edits={**self.edits, **edits}) if edits else self

    def only_adds_to(self, older: "Tree") -> bool:
        """Whether every file of the older tree is still as it was."""
        return not any(map(older.get, self.changes_since(older)))

    def changes_since(self, older: "Tree") -> dict[str, File | None]:
        if self.committed is older.committed:
            paths = {*self.edits, *older.edits}
        else:
            paths = {path for path, _ in self.files.items() ^ older.files.items()}
        return {path: self.get(path) for path in sorted(paths) if self.get(path) != older.get(path)}


def printable(path: str) -> str:
    """A name that is not UTF-8, in a form that can be stored and shown."""
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()
