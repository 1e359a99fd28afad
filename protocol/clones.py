"""Which git clone a folder lies in, read from git's link files: a client cannot wait for git."""

import os
from pathlib import Path


class Clone:
    """A clone, as one of its worktrees sees it."""

    def __init__(self, top: Path, private: Path) -> None:
        #: The worktree's top folder, and git's folder for this worktree alone.
        self.top, self.private = top, private
        #: Git's folder for all the worktrees.
        self.common = _linked(private / "commondir") or private
        #: Git's name for the worktree, which outlasts a move. The main one has none.
        self.name = "" if self.common == private else private.name

    @classmethod
    def around(cls, folder: Path) -> "Clone | None":
        for top in (folder, *folder.parents):
            if os.path.lexists(git := top / ".git"):
                private = _linked(git) or git.resolve()
                works = os.path.lexists(private / "HEAD") and not folder.is_relative_to(private)
                return cls(top, private) if works else None
        return None

    def worktree(self, name: str) -> Path | None:
        """The top folder of the worktree of that name, if there is one."""
        if name == self.name:
            top = self.top
        elif name:
            top = (link := _linked(self.common / "worktrees" / name / "gitdir")) and link.parent
        else:
            top = self.common.parent if self.common.name == ".git" else None
        return top if top and os.path.lexists(top / ".git") else None

    def worktrees(self) -> list[Path]:
        """The top folder of each, the main one first."""
        linked = sorted(folder.name for folder in self.common.glob("worktrees/*"))
        return [top for name in ("", *linked) if (top := self.worktree(name))]


def _linked(file: Path) -> Path | None:
    """The path that one of git's link files holds."""
    try:
        line = os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return None
    return (file.parent / line).resolve()
