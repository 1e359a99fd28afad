"""Which turns wrote which commits.

The tie is worked out from the changed lines whenever it is asked for, so it needs no hook in git,
and it survives an amend, a rebase and a squash.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from ...codegraph.line_history import TOKEN, LineHistory
from ...ontology.turns import Turn
from ...workspace.checkout import Checkout
from ...workspace.git import Git

_FILE = re.compile(r"^diff --git a/.+? b/(.+)$", re.MULTILINE)
_BLOB = re.compile(r"^index \w+\.\.(\w+)", re.MULTILINE)
_WORD = re.compile(r"\w")
_MOST_COMMITS, _MOST_PATHS = 2000, 500
#: A commit is a turn's if it has this share of the text that the turn changed in some file.
_SHARE = 0.4
_TELLING_CHARACTERS = 24


class FileChange(NamedTuple):
    #: The added and the removed lines, as ``signature`` gives them after a plus or a minus sign.
    lines: frozenset[str]
    #: Git's id of the new content, if that is known.
    blob: str | None = None
    #: The same lines by hunk.
    hunks: Sequence[frozenset[str]] = ()

    def replaced_by(self, added: Set[str]) -> set[str]:
        """The lines that gave way to these, each as if it were added."""
        return _as_added(line for hunk in self.hunks if not added.isdisjoint(hunk) for line in hunk)


class Authorship(NamedTuple):
    turn: Turn
    commit: str
    path: str


def signature(line: str) -> str:
    """What a formatter leaves of a line. It is empty for one of signs alone."""
    return "".join(TOKEN.findall(line)) if _WORD.search(line) else ""


def file_changes(diff: str) -> dict[str, FileChange]:
    _, *parts = _FILE.split(diff)
    changes: dict[str, FileChange] = {}
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        header, *texts = body.split("\n@@")
        hunks = [_changed_lines(text) for text in texts]
        lines = frozenset[str]().union(*hunks)
        # A line on both sides was only moved, or was written and taken out again.
        lines -= {sign + line[1:] for line in lines for sign in "+-" if sign != line[0]}
        blob = _BLOB.search(header)
        changes[path] = FileChange(lines, blob[1] if blob else None, hunks)
    return changes


def _changed_lines(hunk: str) -> frozenset[str]:
    lines = (line for line in hunk.split("\n") if line.startswith(("+", "-")))
    return frozenset(line[0] + text for line in lines if (text := signature(line[1:])))


def authorships(git: Git, turns: Sequence[Turn], paths: Collection[str]) -> Iterator[Authorship]:
    """For each of these files that a turn changed, the first commit since that has its change."""
    since = int(min((turn.started_at.timestamp() for turn in turns), default=0))
    commits = defaultdict[str, list[tuple[int, str, FileChange]]](list)
    for id, at, diff in _commits(git, since, paths) if turns and paths else ():
        for path, change in file_changes(diff).items():
            commits[path].append((at, id, change))
    # By commit and path, the lines that its turns removed before they were ever committed.
    rewritten = defaultdict[tuple[str, str], set[str]](set)
    for turn in sorted(turns, key=lambda turn: turn.started_at, reverse=True):
        written, blobs = file_changes(turn.diff), dict(zip(turn.changed, turn.blobs, strict=False))
        for path in (path for path in turn.changed if path in paths):
            own = written.get(path, FileChange(frozenset()))._replace(blob=blobs.get(path))
            for at, id, committed in reversed(commits[path]):
                is_later = at >= int(turn.started_at.timestamp())
                if is_later and _holds(committed, own, rewritten.get((id, path), set())):
                    rewritten[id, path] |= _as_added(own.lines - committed.lines)
                    yield Authorship(turn, id, path)
                    break


def writers(
    checkout: Checkout,
    turns: Sequence[Turn],
    path: str,
    lines: range | None,
    history: LineHistory | None,
) -> list[tuple[Turn, str | None]]:
    """Those of the turns that wrote these lines of a file, each with its commit, if any."""
    text = checkout.read_now([path]).get(path, b"").decode(errors="replace").split("\n")
    asked = {f"+{signature(line)}" for n, line in enumerate(text, 1) if not lines or n in lines}
    tied = authorships(checkout.git, turns, [path]) if checkout.git else ()
    commit_of = {each.turn.id: each.commit for each in tied}
    shaping = {commit.id for commit in history.commits} if history else set[str]()
    is_uncommitted = history is None or history.uncommitted
    found: list[tuple[Turn, str | None]] = []
    for turn in turns:
        commit, change = commit_of.get(turn.id), file_changes(turn.diff).get(path)
        # Its diff may have been cut short before this file, and then its commit has to do.
        has_lines = not asked.isdisjoint(change.lines) if change else bool(commit)
        reached_them = commit in shaping if commit else is_uncommitted
        if reached_them and (has_lines or (commit and not lines)):
            found.append((turn, commit))
            # An earlier turn counts too if it wrote what this one replaced by these lines.
            asked |= change.replaced_by(asked) if change else set()
    return found


def _holds(committed: FileChange, own: FileChange, rewritten: Set[str]) -> bool:
    if own.blob and own.blob == committed.blob:
        return True
    # What a turn removed may be an earlier turn's work that was never committed.
    lines = {line for line in own.lines if line[0] == "+"} or own.lines
    if committed.lines.isdisjoint(lines):
        return False
    shared = sum(len(line) for line in lines if line in committed.lines or line in rewritten)
    # A few short lines are in many commits by chance, unless they are all that the commit did.
    is_telling = shared >= _TELLING_CHARACTERS or committed.lines <= own.lines
    return is_telling and shared >= _SHARE * sum(map(len, lines))


def _as_added(lines: Iterable[str]) -> set[str]:
    """The removed lines among these, as the turn that once added them has them."""
    return {f"+{line[1:]}" for line in lines if line[0] == "-"}


def _commits(git: Git, since: int, paths: Collection[str]) -> Iterable[tuple[str, int, str]]:
    """Newest first, each with the time at which it was committed and its diff."""
    named = [f":(literal){path}" for path in paths] if len(paths) <= _MOST_PATHS else []
    log = git.run(
        *("log", f"-n{_MOST_COMMITS}", f"--max-age={since}", "--no-merges", "--topo-order"),
        *("--format=%x01%H %ct", "-p", "-U0", "--full-index", "--no-renames", "--relative"),
        *("--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", "--", *named),
        check=False,
    )
    for entry in ("\n" + log.decode(errors="replace")).split("\n\x01")[1:]:
        heading, _, diff = entry.partition("\n")
        id, _, at = heading.partition(" ")
        if at.isdigit():
            yield id, int(at), diff
