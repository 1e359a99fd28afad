"""One checkout's ``.kk/knowledge/`` at one moment, and the earlier versions of its files."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from ...codegraph.past import Step, log_steps
from ...protocol.problems import Problem
from ...workspace.checkout import Checkout
from ...workspace.git import Git
from ...workspace.history import Revision, read_commits
from ...workspace.tree import Files, Tree
from .format import FOLDER, MARKER, KnowledgeFile, is_knowledge_file
from .reading import read_knowledge

_STASHED = re.compile(r"(?:index|untracked files) on .+: ")


class Version(NamedTuple):
    """One content that a file has or had in this checkout's history."""

    blob: str
    #: The blob, with a number if the file has returned to it. A return is a new decision, so it
    #: is put in force anew, while going to an old commit only finds what is known.
    mark: str
    commit: str | None = None


@dataclass(frozen=True)
class Origin:
    """Who changed a file."""

    words: str = "An edit that is not committed"
    commit: str | None = None
    author: str | None = None
    at: datetime | None = None


class Folder:
    """``name`` is the checkout's, as records give it."""

    def __init__(self, checkout: Checkout, tree: Tree, name: str) -> None:
        self.checkout, self.name, self.head = checkout, name, tree.head
        self._tree, self._edits = tree, _edits_of(tree)
        self.shares = tree.get(MARKER) is not None
        #: Whether git holds the folder. If not, its files have no history and nobody else has them.
        self.is_tracked = MARKER in tree.committed
        self._versions: dict[str, list[Version]] = {}
        self._read: dict[str, KnowledgeFile | Problem] = {}

    def is_as_in(self, tree: Tree) -> bool:
        return tree is self._tree or (tree.head, _edits_of(tree)) == (self.head, self._edits)

    @cached_property
    def blobs(self) -> dict[str, str]:
        """The content of each knowledge file, in the order of their paths."""
        files: Files = self._tree.files if self.shares else {}
        return {path: files[path].id for path in sorted(filter(is_knowledge_file, files))}

    @cached_property
    def unknown_format(self) -> Problem | None:
        """Set if the folder is of a format that may be neither read nor written."""
        found = read_knowledge(self.checkout.read(self._tree, [MARKER])).problems
        return next(iter(found), None)

    def committed(self, path: str) -> str:
        return ((file := self._tree.committed.get(path)) and file.id) or ""

    def is_edited(self, path: str) -> bool:
        return path in self._edits

    def versions(self, path: str) -> list[Version]:
        """The present content, if there is one, and then the earlier ones, the newest first."""
        if path not in self._versions:
            self._versions[path] = self.versions_up_to(path, self.blobs.get(path, ""))
        return self._versions[path]

    def versions_up_to(self, path: str, blob: str) -> list[Version]:
        """As ``versions``, if the file had this content."""
        line = [(step.after or "", step.commit) for step in self._history.get(path, ())][::-1]
        # A merge lists no change, and an edit has no commit.
        for later in (self.committed(path), blob):
            if later != (line[-1][0] if line else ""):
                line.append((later, ""))
        found, times = list[Version](), Counter[str]()
        for each, commit in line:
            if each:
                mark = f"{each}:{times[each]}" if times[each] else each
                found.append(Version(each, mark, commit or None))
                times[each] += 1
        return found[::-1]

    def load(self, paths: Iterable[str] = (), blobs: Iterable[str] = ()) -> None:
        """Read these files, and these earlier contents, with one call to git for each."""
        wanted = [path for path in paths if path not in self._read]
        content = self.checkout.read(self._tree, wanted) if wanted else {}
        old = [blob for blob in blobs if blob not in self._read]
        stored = self.checkout.git.blobs(old) if self.checkout.git else {}
        self._read |= {path: _parsed(path, content.get(path)) for path in wanted}
        self._read |= {blob: _parsed(f"{FOLDER}{blob}.toml", stored.get(blob)) for blob in old}

    def says(self, path_or_blob: str) -> KnowledgeFile | Problem:
        """What ``load`` has read."""
        return self._read[path_or_blob]

    def origins(self, paths: Collection[str]) -> dict[str, Origin]:
        origins, git = dict.fromkeys(paths, Origin()), self.checkout.git
        if git and self.head:
            ids = {
                path: self.versions(path)[0].commit or _last_commit(git, self.head, path)
                for path in paths
                if not self.is_edited(path)
            }
            wanted = [Revision(id, is_cut_off=False) for id in dict.fromkeys(ids.values())]
            commits = {commit.id: commit for commit in read_commits(git, wanted)}
            for path, commit in ((path, commits[id]) for path, id in ids.items()):
                subject = commit.message.partition("\n")[0]
                words = f"Commit {commit.id[:12]} by {commit.author}: {subject}"
                at = datetime.fromtimestamp(commit.at, UTC)
                origins[path] = Origin(words, commit.id, commit.author, at)
        return origins

    @cached_property
    def _history(self) -> dict[str, list[Step]]:
        git = self.checkout.git
        return history_of(git, _last_commit(git, self.head, FOLDER)) if git and self.head else {}


def changes_apart_from(git: Git | None, head: str | None) -> dict[str, list[Step]]:
    """By path, the changes in all commits of this clone that ``head`` lacks, but for stashes.

    The reflogs are asked too, since a branch may be gone by the time the kernel looks.
    """
    revisions = ("--ignore-missing", "--reflog", "--branches", "HEAD", *([f"^{head}"] * bool(head)))
    steps = log_steps(git, "--full-history", *revisions, "--", FOLDER) if git else []
    return _by_path(step for step in steps if not _STASHED.match(step.subject))


def committed_here(git: Git) -> set[str]:
    """The commits that were made in this checkout, as opposed to fetched or replayed."""
    return set(git.line("log", "-g", "--format=%H", "--grep-reflog=^commit", "HEAD").split())


def _edits_of(tree: Tree) -> dict[str, object]:
    return {path: file for path, file in tree.edits.items() if path.startswith(FOLDER)}


def _last_commit(git: Git, head: str, path: str) -> str:
    return git.line("rev-list", "-1", head, "--", f":(literal){path}") or head


@lru_cache(maxsize=8)
def history_of(git: Git, commit: str) -> dict[str, list[Step]]:
    """By path, the changes that led to the commit, the newest first."""
    return _by_path(log_steps(git, "--date-order", commit, "--", FOLDER))


def _by_path(steps: Iterable[Step]) -> dict[str, list[Step]]:
    found = defaultdict[str, list[Step]](list)
    for step in steps:
        found[step.path].append(step)
    return dict(found)


def _parsed(path: str, data: bytes | None) -> KnowledgeFile | Problem:
    if data is None:
        message = "It is a link, is too large, or may not be read."
        return Problem(path, None, "unreadable_file", message, "Put a plain file in its place.")
    knowledge = read_knowledge({path: data})
    return knowledge.files.get(path) or knowledge.problems[0]
