"""Whether an anchor holds in one tree, and if not, which commit or edit is the cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Protocol

from ...codegraph import past
from ...codegraph.code import Code, last_part
from ...codegraph.symbols import WHOLE_FILE
from ...codegraph.symbols.fingerprints import of_tokens_alone, tokens_of
from ...workspace.tree import Tree
from .naming import Paths

# Bounds on the files that are read to follow one anchor.
_MOST_CANDIDATES, _MOST_RENAMES, _MOST_VERSIONS, _MOST_COMMITS = 40, 8, 25, 2000

_SHARED = ".kk/knowledge"
_ADDED = re.compile(r"^\+.*\b([0-9a-f]{20})\b", re.MULTILINE)

UNCOMMITTED = "an edit that is not committed"


class Anchored(Protocol):
    """What is needed of an anchor, whether it comes from the graph or from a file."""

    @property
    def path(self) -> str: ...
    @property
    def symbol(self) -> str | None: ...
    @property
    def fingerprint(self) -> str | None: ...
    @property
    def blob(self) -> str | None: ...
    @property
    def head(self) -> str | None: ...


@dataclass(frozen=True)
class Stale:
    path: str
    #: What happened, with the commit or the edit that did it.
    reason: str
    symbol: str | None = None

    @property
    def label(self) -> str:
        """To stand beside the text, for a model."""
        return f"STALE, check it before you rely on it: {self.reason}"


class Verdict(NamedTuple):
    holds: bool
    #: The file in which the anchor's target is now, if it is anywhere.
    path: str | None


class Judge:
    """Answers for one tree, and remembers its answers."""

    def __init__(
        self, code: Code, tree: Tree, before: "Judge | None" = None, cause: str | None = None
    ) -> None:
        self._known_cause = cause
        self.code, self.tree, self.paths = code.at(tree), tree, Paths(tree)
        self._git = code.checkout.git if tree.head else None
        self._verdicts: dict[Anchored, Verdict] = {}
        self._reasons: dict[Anchored, Stale] = {}
        self._commits: dict[str, bool] = {}
        # What history says stays true while the same commit is checked out.
        same_head = before and before.tree.head == tree.head
        self._steps: dict[tuple[str, str | None], list[past.Step]] = (
            before._steps if before and same_head else {}
        )
        self._completed: dict[Anchored, str] = before._completed if before and same_head else {}
        self._renames: dict[past.Step, str | None] = before._renames if before else {}

    def verdict(self, anchor: Anchored) -> Verdict:
        if anchor not in self._verdicts:
            self._verdicts[anchor] = self._judge(anchor)
        return self._verdicts[anchor]

    def stale(self, anchor: Anchored) -> Stale:
        """What to say of an anchor that does not hold."""
        if anchor not in self._reasons:
            self._reasons[anchor] = self._explain(anchor)
        return self._reasons[anchor]

    def _explain(self, anchor: Anchored) -> Stale:
        now = self.verdict(anchor).path
        subject = f"{anchor.symbol} in {anchor.path}" if anchor.symbol else anchor.path
        moved = f" It is now in {now}." if now and now != anchor.path else ""
        if cause := self._known_cause or self._cause(anchor, now):
            reason = f"{subject} was {'changed' if now else 'removed'} by {cause}."
        elif now:
            reason = f"It describes a version of {subject} that this checkout does not have."
        else:
            reason = f"{subject} is missing in this checkout."
        return Stale(anchor.path, reason + moved, anchor.symbol)

    def state(self, anchor: Anchored) -> str | None:
        """Equal in two trees if the anchor's target is the same in both."""
        path = self.verdict(anchor).path
        if not (file := self.tree.get(path or anchor.path)):
            return path
        prints = self.code.fingerprints(path or anchor.path, file.id)
        return prints.get(anchor.symbol or WHOLE_FILE) if prints else file.id

    def matches(self, anchor: Anchored, path: str, blob: str | None) -> bool:
        """Whether this content of a file has the anchor's target, unchanged."""
        if blob is None or blob == anchor.blob or anchor.fingerprint is None:
            return blob is not None
        prints = self.code.fingerprints(path, blob)
        return prints.get(anchor.symbol or WHOLE_FILE) == self._fingerprint(
            anchor, anchor.fingerprint
        )

    def _fingerprint(self, anchor: Anchored, stored: str) -> str:
        """The anchor's. One that release 0.2.0 stored is taken anew, from the file as it then was.

        If that is lost, the anchor holds only while nothing but its tokens bears on the meaning.
        """
        if stored != tokens_of(stored):
            return stored
        if anchor not in self._completed:
            name = anchor.symbol or WHOLE_FILE
            then = anchor.blob and self.code.fingerprints(anchor.path, anchor.blob).get(name)
            near = (
                self.code.fingerprints(anchor.path, b).get(name, "") for b in self._near(anchor)
            )
            same = (each for each in near if tokens_of(each) == stored)
            self._completed[anchor] = then or next(same, of_tokens_alone(stored))
        return self._completed[anchor]

    def _near(self, anchor: Anchored) -> Iterator[str]:
        """The committed versions of its file from just before and just after it was taken."""
        if not self._git:
            return
        # A shared anchor names no commit, but some commit added it to the shared knowledge.
        commit = anchor.head or self._sharing_commits.get(anchor.fingerprint or "", self.tree.head)
        yield from filter(None, self._git.objects(f"{commit}:./{anchor.path}"))
        later = self._history(anchor.path, commit) if self._has(commit) else []
        yield from (step.after for step in later[-1:] if step.after)

    @cached_property
    def _sharing_commits(self) -> dict[str, str]:
        """For each fingerprint of release 0.2.0 in .kk/knowledge/, the first commit that had it."""
        options = ("-p", "-U0", "--no-ext-diff", "--no-textconv", "--format=%x01%H", "--", _SHARED)
        log = self._git.run("log", *options, check=False) if self._git else b""
        commits = (entry.partition("\n") for entry in log.decode(errors="replace").split("\x01"))
        return {each: commit for commit, _, diff in commits for each in _ADDED.findall(diff)}

    def copy_of(self, blob: str | None) -> str | None:
        """The one file that has this content."""
        copies = self._by_content.get(blob or "", ())
        return copies[0] if len(copies) == 1 else None

    def _judge(self, anchor: Anchored) -> Verdict:
        if anchor.path.endswith("/"):
            is_there = anchor.path in self.paths.ending_in(anchor.path)
            return Verdict(is_there, anchor.path if is_there else None)
        if file := self.tree.get(anchor.path):
            if self.matches(anchor, anchor.path, file.id):
                return Verdict(True, anchor.path)
            if not anchor.symbol or anchor.symbol in self.code.fingerprints(anchor.path, file.id):
                return Verdict(False, anchor.path)
        elif copy := self.copy_of(anchor.blob):
            return Verdict(True, copy)
        return (
            self._seek_symbol(anchor, anchor.symbol) if anchor.symbol else self._seek_file(anchor)
        )

    def _seek_symbol(self, anchor: Anchored, symbol: str) -> Verdict:
        places = self.code.definitions([last_part(symbol)])[last_part(symbol)]
        namesakes = list(dict.fromkeys(p.path for p in places if p.symbol.name == symbol))
        renamed = self._renamed(anchor)[-1:]
        for path in (*namesakes, *renamed, *self._like(anchor.path)):
            if (file := self.tree.get(path)) and self.matches(anchor, path, file.id):
                return Verdict(True, path)
        if heirs := [path for path in renamed if path in namesakes]:
            return Verdict(False, heirs[0])
        # A namesake that was there all along is another thing.
        arrived = [path for path in namesakes if not self._had(anchor, path)]
        return Verdict(False, arrived[0] if len(arrived) == 1 else None)

    def _seek_file(self, anchor: Anchored) -> Verdict:
        for path in self._renamed(anchor)[-1:]:
            if file := self.tree.get(path):
                return Verdict(self.matches(anchor, path, file.id), path)
        for path in self._like(anchor.path) if anchor.fingerprint else ():
            if self.matches(anchor, path, self.tree.files[path].id):
                return Verdict(True, path)
        return Verdict(False, None)

    @cached_property
    def _by_content(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path, file in self.tree.files.items():
            found.setdefault(file.id, []).append(path)
        return found

    def _like(self, path: str) -> Iterator[str]:
        """The files into which a move that is not committed yet may have put it."""
        name, suffix = path.rpartition("/")[2], path.rpartition(".")[2]
        edited = [p for p, file in self.tree.edits.items() if file and p.endswith(f".{suffix}")]
        edited.sort(key=lambda other: (not other.endswith(name), other in self.tree.committed))
        return islice(edited, _MOST_CANDIDATES)

    def _had(self, anchor: Anchored, path: str) -> bool:
        """Whether that other file defined the anchor's symbol when the anchor was taken."""
        if not (self._git and anchor.head):
            return False
        blob = self._git.line("rev-parse", "--verify", "-q", f"{anchor.head}:./{path}")
        return bool(blob) and anchor.symbol in self.code.fingerprints(path, blob)

    def _renamed(self, anchor: Anchored) -> list[str]:
        """The names that commits have given the anchor's file, in order."""
        names = [anchor.path]
        while self._git and len(names) <= _MOST_RENAMES and names[-1] not in self.tree.committed:
            last = self._history(names[-1], anchor.head)[:1]
            if not last or last[0].after:
                break
            if last[0] not in self._renames:
                self._renames[last[0]] = past.new_path(self._git, last[0])
            if not (name := self._renames[last[0]]):
                break
            names.append(name)
        return names[1:]

    def _history(self, path: str, since: str | None) -> list[past.Step]:
        """The commits of this checkout that changed the path after ``since``, newest first."""
        if not self._git or since == self.tree.head:
            return []
        if (path, since) not in self._steps:
            revisions = f"{since}..{self.tree.head}" if self._has(since) else f"{self.tree.head}"
            self._steps[path, since] = past.steps(self._git, revisions, path, _MOST_COMMITS)
        return self._steps[path, since]

    def _cause(self, anchor: Anchored, now: str | None) -> str | None:
        if not self._git:
            return "an edit"
        if anchor.path.endswith("/"):
            if any(path.startswith(anchor.path) for path in self.tree.committed):
                return UNCOMMITTED
            return next(map(str, self._history(anchor.path, anchor.head)), None)
        paths = list(dict.fromkeys([anchor.path, *self._renamed(anchor), now or anchor.path]))
        edited = [path for path in paths if path in self.tree.edits]
        committed = ((path, self.tree.committed.get(path)) for path in edited)
        if any(file and self.matches(anchor, path, file.id) for path, file in committed):
            return UNCOMMITTED
        for path in reversed(paths):
            if step := self._breaking_step(anchor, path, is_gone=now is None):
                return str(step)
        # It may have been taken from an edit that was changed again before it was committed.
        later = self._history(anchor.path, anchor.head) if self._has(anchor.head) else ()
        if now == anchor.path and (step := self._last_to_change(anchor, later)):
            return str(step)
        return UNCOMMITTED if edited else None

    def _last_to_change(self, anchor: Anchored, steps: Sequence[past.Step]) -> past.Step | None:
        def target(blob: str | None) -> str | None:
            return blob and self.code.fingerprints(anchor.path, blob).get(
                anchor.symbol or WHOLE_FILE
            )

        return next(
            (s for s in steps[:_MOST_VERSIONS] if target(s.before) != target(s.after)), None
        )

    def _has(self, commit: str | None) -> bool:
        """An anchor from another clone may name a commit that this one lacks."""
        if commit and commit not in self._commits:
            self._commits[commit] = bool(
                self._git and commit.isalnum() and self._git.line("cat-file", "-t", commit)
            )
        return bool(commit and self._commits[commit])

    def _breaking_step(self, anchor: Anchored, path: str, *, is_gone: bool) -> past.Step | None:
        """The commit that took the target away, or else from what the anchor knows."""

        def has(blob: str | None) -> bool:
            if not is_gone:
                return self.matches(anchor, path, blob)
            if blob is None or anchor.symbol is None:
                return blob is not None
            return any(each.name == anchor.symbol for each in self.code.symbols(path, blob))

        steps = self._history(path, anchor.head)[::-1]
        # Halving finds the place in a long history, though branches may hide it from that.
        while len(steps) > _MOST_VERSIONS:
            middle = len(steps) // 2
            steps = steps[middle + 1 :] if has(steps[middle].after) else steps[: middle + 1]
        # A break that a later commit undid is not the cause.
        return next((s for s in reversed(steps) if not has(s.after) and has(s.before)), None)
