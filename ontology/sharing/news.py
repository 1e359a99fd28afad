"""Which of a checkout's knowledge files say something newer than the store knows.

A store serves every branch and worktree of its clone. A file that differs from it may be news,
or may be older, and git's history tells which.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from ...operations import Context
from ...workspace import ancestry
from ...workspace.git import Git
from .format import FOLDER, MARKER, is_knowledge_file
from .ledger import Ledger


@dataclass(frozen=True)
class Origin:
    """Who changed a file."""

    words: str
    commit: str | None = None
    author: str | None = None
    at: datetime | None = None


_EDIT = Origin("An edit that is not committed")


class News:
    def __init__(self, ctx: Context, ledger: Ledger) -> None:
        self._ledger, self._root = ledger, str(ctx.project.root)
        self._tree, self._look = ctx.tree, ledger.look_at(ctx.project.root)
        self._git = ctx.checkout.git
        #: The content of each knowledge file in the checkout.
        self.blobs = {p: file.id for p, file in ctx.tree.files.items() if is_knowledge_file(p)}
        self._changed_since = cache(self._ask_changed_since)
        self._on_other_branches = cache(self._ask_other_branches)
        git, head, furthest = self._git, ctx.tree.head, ledger.furthest
        self.is_behind = bool(git and head and furthest and ancestry.is_before(git, head, furthest))

    def paths(self) -> list[str]:
        return sorted(filter(self._is_news, self.blobs.keys() | self._ledger.entries.keys()))

    def origins(self, paths: list[str]) -> dict[str, Origin]:
        origins, git, head = dict.fromkeys(paths, _EDIT), self._git, self._tree.head
        committed = {path: self.blobs.get(path) for path in paths if path not in self._tree.edits}
        if git and head and committed:
            commits = ancestry.last_commits(git, self._look.head, head, FOLDER, committed)
            for path, commit in commits.items():
                subject = commit.message.partition("\n")[0]
                words = f"Commit {commit.id[:12]} by {commit.author}: {subject}"
                at = datetime.fromtimestamp(commit.at, UTC)
                origins[path] = Origin(words, commit.id, commit.author, at)
        return origins

    def _is_news(self, path: str) -> bool:
        blob, entry = self.blobs.get(path), self._ledger.entries.get(path)
        if blob == (entry and entry.blob):
            return False
        if path in self._tree.edits:
            return self._look.edits.get(path, "") != blob
        if blob is None and MARKER not in self._tree.committed:
            # No git command removed it, since that would have taken the marker too.
            return path in self._look.edits
        if entry and entry.edited_in == self._root and path not in self._on_other_branches():
            return True  # The edit was taken back.
        if self.is_behind:
            return False
        # What the checkout had at the last look has been weighed, and is not weighed again.
        if path not in self._look.unsettled and path not in self._changed_since(self._look.head):
            return False
        return not entry or path in self._changed_since(entry.head)

    def _ask_changed_since(self, commit: str | None) -> set[str]:
        if not (self._git and self._tree.head):
            return set()
        known = _if_known(self._git, commit)
        return ancestry.changed_since(self._git, known, self._tree.head, FOLDER)

    def _ask_other_branches(self) -> set[str]:
        git, head = self._git, self._tree.head
        return ancestry.changed_on_other_branches(git, head, FOLDER) if git and head else set()


def _if_known(git: Git, commit: str | None) -> str | None:
    """Git drops a commit some time after a rebase has replaced it."""
    return commit if commit and ancestry.has_commit(git, commit) else None
