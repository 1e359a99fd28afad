"""What git says of a worktree: its head, the files of a commit, and where the disk may differ."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ..protocol.project import Clone
from .git import Git
from .hashes import signature_of
from .tree import EXECUTABLE, LINK, PLAIN, SUBMODULE, File, printable

_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=all", "--", "."),
)
#: How many fields stand before the path, in each kind of line.
_FIELDS = {"1": 8, "u": 10, "?": 1, "!": 1}


@dataclass
class Status:
    head: str | None = None
    #: Tracked files that may differ from the head's.
    doubtful: list[str] = field(default_factory=list[str])
    #: What the index has of those that `git status` lists.
    indexed: dict[str, File] = field(default_factory=dict[str, File])
    #: Those of them that are on disk as the index has them.
    staged: set[str] = field(default_factory=set[str])
    untracked: list[str] = field(default_factory=list[str])
    ignored: list[str] = field(default_factory=list[str])


class Listing(NamedTuple):
    files: dict[str, File]
    #: The commit that each submodule is to be at.
    submodules: dict[str, str]


class Worktree:
    def __init__(self, git: Git, clone: Clone) -> None:
        self.git, self.clone = git, clone
        below = git.root.relative_to(clone.top)
        self._prefix = f"{below.as_posix()}/" if below.parts else ""
        self._unwatched: tuple[str, list[str]] = ("", [])

    def status(self) -> Status:
        skipped = self._files_that_git_skips()
        found = Status(doubtful=list(skipped))
        for line in self.git.fields(*_STATUS):
            if line.startswith("# branch.oid ") and not line.endswith("(initial)"):
                found.head = line.rpartition(" ")[2]
            elif (kind := line[0]) in _FIELDS:
                path = line.split(" ", _FIELDS[kind])[-1].removeprefix(self._prefix)
                if kind in "1u":
                    found.doubtful.append(path)
                    _, states, _, _, mode, _, _, id, _ = line.split(" ", 8)
                    if kind == "1" and mode in (PLAIN, EXECUTABLE, LINK):
                        found.indexed[path] = File(id, mode)
                        found.staged |= {path} if states[1] == "." else set()
                elif kind == "!" or path.endswith("/"):
                    # An untracked folder is listed whole only if it is another checkout.
                    found.ignored.append(path)
                else:
                    found.untracked.append(path)
        found.staged.difference_update(skipped)
        return found

    def index_signature(self) -> str:
        """It differs once git has written its index."""
        with suppress(OSError):
            return signature_of(os.lstat(self.clone.private / "index"))
        return ""

    def listing(self, commit: str) -> Listing:
        found = Listing({}, {})
        for line in self.git.fields("ls-tree", "-r", "-z", commit):
            mode, _, id = (entry := line.partition("\t"))[0].split()
            if mode == SUBMODULE:
                found.submodules[entry[2]] = id
            else:
                found.files[printable(entry[2])] = File(id, mode)
        return found

    def _files_that_git_skips(self) -> list[str]:
        """Those marked assume-unchanged or skip-worktree, whose edits `git status` hides."""
        if (signature := self.index_signature()) != self._unwatched[0]:
            marked = [line for line in self.git.fields("ls-files", "-v", "-z") if line[0] != "H"]
            # In a sparse checkout git itself looks at those of them that are on disk.
            if marked and self.git.line("config", "--bool", "core.sparseCheckout") == "true":
                marked = [line for line in marked if line[0] not in "Ss"]
            self._unwatched = signature, [line[2:] for line in marked]
        return self._unwatched[1]
