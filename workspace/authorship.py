"""Telling the commits of some work from those that were brought into its worktree.

A commit is the work's if git's reflog shows that it was made in that worktree. So is one that was
made anywhere else in the clone since the work began, unless a remote's branch has it.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from .checkout import Checkout
from .git import Git
from .tree import Edits, File, Files

# Entries that move HEAD to a commit which holds no work of this worktree.
_ARRIVAL = re.compile(
    r"(checkout|reset|clone|Branch): |initial pull|rebase(: checkout | finished: )"
    r"|(pull|rebase)\b.*?\((start|finish|abort|reset)\): "
    r"|(merge|pull|rebase)\b.*?: ([Ff]ast-forward|Merge made by)"
)
_REWRITE = ("reset: ", "commit (amend): ")
_REFLOG = ("log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs")


@dataclass(frozen=True)
class OwnCommits:
    #: Each path that they changed, as it was before the first of them.
    before: Edits
    #: The files at the last commit that the old head and the new one share.
    shared: Files
    #: Whether history was amended or reset, so that what it lost was taken away here.
    rewritten: bool


class Marks(NamedTuple):
    """How git stood when the work began."""

    #: The newest entry of the reflog.
    reflog: str
    #: The last commit of each branch, if that is known.
    tips: tuple[str, ...] | None


def marks(git: Git) -> Marks:
    tips = tuple(sorted({*git.line("rev-parse", "--branches").split()}))
    return Marks(git.line(*_REFLOG, "-1", "HEAD", "--"), tips)


def own_commits(
    checkout: Checkout, git: Git, old: str | None, new: str, began: Marks, since: float
) -> OwnCommits:
    """What the work committed on the way from the head ``old`` to ``new``."""
    entries = [line.split(" ", 2) for line in _entries_after(git, began.reflog)]
    logged = bool(entries) and entries[0][0] == new
    made = {commit for commit, _, action in entries if not _ARRIVAL.match(action)}
    if began.tips is not None:
        older = ("--not", "--remotes", *began.tips, *filter(None, [old]))
        made |= {
            *git.line("rev-list", "--ignore-missing", "--no-merges", new, *older, "--").split()
        }
    before: dict[str, File | None] = {}
    gained = git.line("rev-list", "--topo-order", "--timestamp", "--parents", new, *_not(old), "--")
    for time, commit, *parents in map(str.split, gained.splitlines()):
        # Where git keeps no reflog, any commit that is new enough may have been made here.
        if commit in made or (not logged and int(time) >= int(since)):
            before |= _replaced_by(checkout, commit, tuple(parents))
    shared = git.line("merge-base", old, new) if old else ""
    rewritten = not logged or any(action.startswith(_REWRITE) for *_, action in entries)
    return OwnCommits(before, checkout.committed(shared or None), rewritten)


def _entries_after(git: Git, mark: str) -> list[str]:
    """Newest first."""
    lines = git.line(*_REFLOG, "HEAD", "--").split("\n")
    end = max((at for at, line in enumerate(lines) if line == mark), default=len(lines))
    return [line for line in lines[:end] if line]


def _not(commit: str | None) -> list[str]:
    return [f"^{commit}"] if commit else []


@lru_cache(maxsize=256)
def _replaced_by(checkout: Checkout, commit: str, parents: tuple[str, ...]) -> Edits:
    """The first parent's version of each path in which the commit differs from every parent."""
    first, *others = [checkout.committed(parent) for parent in parents or (None,)]
    files = checkout.committed(commit)
    paths = {path for path, _ in files.items() ^ first.items()}
    return {p: first.get(p) for p in paths if all(o.get(p) != files.get(p) for o in others)}
