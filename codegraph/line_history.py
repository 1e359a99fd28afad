"""The commits that shaped some lines of a file, past those that only reformatted or moved them.

The lines are carried back through the hunks of the file's commits. Where a hunk touches them, its
two sides are compared as tokens, so that a change of layout counts for nothing. Where they seem to
be new, ``git blame`` is asked whether the same commit took them from somewhere else.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ..workspace.git import Git

_DIFF = ("-p", "-U0", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv", "--text")
_PLAIN = ("--no-color", "--inter-hunk-context=0", "--diff-algorithm=histogram")
_LOG = ("--topo-order", "--diff-merges=separate", "--root", "--no-follow", "--no-notes")
_FORMAT = "--format=%x01%H%x00%P%x00%at%x00%aN%x00%B%x00"
_MOST_COMMITS, _MOST_MOVES = 2000, 10
_BLOBS = re.compile(r"^index (\w+)\.\.(\w+)", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_BLAMED = re.compile(r"^(\w{40,}) (\d+) (\d+).*\n(?:[^\t].*\n)*?filename (.*)\n", re.MULTILINE)
# Formatters add and remove what this leaves out: space, quotes, commas, semicolons and parentheses.
TOKEN = re.compile(r"""\w+|[^\w\s'",;()\\]""")
# Lines descend from others if this share of their characters is found there.
_SAME_LINES, _RELATED_LINES = 0.6, 0.3
# Git recognises moved text by its length, so it is also shown the lines around a short stretch.
_CONTEXT_LINES = 6
# Comparing tokens takes quadratic time, so a longer hunk is first narrowed by whole lines.
_LONG_HUNK = 60

Line = tuple[int, str]


class Commit(NamedTuple):
    id: str
    #: Seconds since 1970.
    at: int
    author: str
    message: str


class LineHistory(NamedTuple):
    #: Newest first.
    commits: list[Commit]
    #: An edit that is not committed has changed the lines.
    uncommitted: bool
    #: False if the clone lacks the commit that first wrote them.
    complete: bool


class _Hunk(NamedTuple):
    old: list[Line]
    new: list[Line]
    #: The first line of the new version that follows the hunk.
    end: int


class _Patch(NamedTuple):
    """What one commit did to the file. ``commit`` is None for the edits on disk."""

    commit: Commit | None
    parents: list[str]
    before: str
    after: str
    hunks: list[_Hunk]


class _Place(NamedTuple):
    commit: str
    path: str
    lines: range


def line_history(git: Git, head: str, path: str, lines: range) -> LineHistory:
    """``lines`` are counted from 1, in the file as it is on disk."""
    place, uncommitted = _Place(head, path, lines), False
    edits = git.run("diff", *_DIFF, *_PLAIN, head, "--", f":(literal){path}", check=False)
    if hunks := _hunks(edits.decode(errors="replace")):
        old, uncommitted, is_new = _carry_back(hunks, lines)
        moved = _moved_from(git, _Patch(None, [head], "", "", hunks), place) if is_new else None
        if not (moved or old):
            return LineHistory([], uncommitted=True, complete=True)
        place, uncommitted = moved or (place._replace(lines=old), uncommitted)
    elif not git.objects(f"{head}:./{path}")[0]:
        return LineHistory([], uncommitted=True, complete=True)
    found: dict[str, Commit] = {}
    for _ in range(_MOST_MOVES):
        commits, origin = _follow(git, place)
        found |= {commit.id: commit for commit in commits}
        if isinstance(origin, bool):
            return LineHistory(_not_ignored(git, list(found.values())), uncommitted, origin)
        place = origin
    return LineHistory(_not_ignored(git, list(found.values())), uncommitted, complete=False)


def _follow(git: Git, place: _Place) -> tuple[list[Commit], _Place | bool]:
    """The commits in one file, and where the lines were moved from or else whether they began."""
    (blob,) = git.objects(f"{place.commit}:./{place.path}")
    # History branches, so the lines are kept for each version of the file, by its id.
    lines_in, commits = {blob: place.lines}, list[Commit]()
    origin: _Place | bool = False
    for patch in _patches(git, place):
        if not (patch.commit and (lines := lines_in.get(patch.after))):
            continue
        old, changed, is_new = _carry_back(patch.hunks, lines)
        if len(patch.parents) > 1:
            # A merge gets no credit: the commits that it brought in do.
            changed, old = False, range(0) if is_new else old
        elif is_new:
            if not patch.parents and git.line("rev-parse", "--is-shallow-repository") == "true":
                continue
            here = _Place(patch.commit.id, place.path, lines)
            if moved := _moved_from(git, patch, here):
                (origin, changed), old = moved, range(0)
            elif not old:
                origin = origin or True
        if old:
            lines_in.setdefault(patch.before, old)
        if changed:
            commits.append(patch.commit)
    return commits, origin


def _patches(git: Git, place: _Place) -> Iterator[_Patch]:
    wanted = (f"-n{_MOST_COMMITS}", place.commit, "--", f":(literal){place.path}")
    # In a partial clone git stops at the first content that it lacks.
    log = git.run("log", *_LOG, _FORMAT, *_DIFF, *_PLAIN, *wanted, check=False)
    for entry in ("\n" + log.decode(errors="replace")).split("\n\x01")[1:]:
        fields = entry.split("\0", 5)
        if len(fields) == 6 and (blobs := _BLOBS.search(fields[5])):
            id, parents, at, author, message, diff = fields
            commit = Commit(id, int(at or 0), author, message.strip())
            yield _Patch(commit, parents.split(), blobs[1], blobs[2], _hunks(diff))


def _hunks(diff: str) -> list[_Hunk]:
    hunks: list[_Hunk] = []
    old = new = 0
    for line in diff.split("\n"):
        if header := _HUNK.match(line):
            old, new, count = int(header[1]), int(header[3]), int(header[4] or 1)
            hunks.append(_Hunk([], [], new + (count or 1)))
        elif hunks and line.startswith("-"):
            hunks[-1].old.append((old + len(hunks[-1].old), line[1:]))
        elif hunks and line.startswith("+"):
            hunks[-1].new.append((new + len(hunks[-1].new), line[1:]))
    return hunks


def _carry_back(hunks: Sequence[_Hunk], lines: range) -> tuple[range, bool, bool]:
    """Where the lines were before, whether the hunks changed them, and whether they seem new."""
    places, changed, has_new_start = list[int](), False, False
    kept, written = 0.0, 0
    untouched, shift = set(lines), 0
    shifts: list[tuple[int, int]] = [(0, 0)]
    for hunk in hunks:
        shift += len(hunk.old) - len(hunk.new)
        shifts.append((hunk.end, shift))
        if touched := [number for number, _ in hunk.new if number in lines]:
            untouched.difference_update(touched)
            old, differs, share = _align(hunk.old, hunk.new, lines)
            if share < _RELATED_LINES:
                has_new_start = has_new_start or lines.start in touched
                same_size = len(hunk.old) == len(hunk.new)
                old = [hunk.old[n - hunk.new[0][0]][0] for n in touched] if same_size else []
            places, changed = places + old, changed or differs
            kept, written = kept + share * len(touched), written + len(touched)
        elif not hunk.new and hunk.end - 1 in lines and _belongs(hunk, lines):
            places += [number for number, _ in hunk.old]
            changed = changed or bool(_tokens(hunk.old))
    for line in untouched:
        places.append(line + next(by for start, by in reversed(shifts) if start <= line))
    is_new = written > 0 and kept + len(untouched) < _SAME_LINES * len(lines)
    # A diff takes blank lines and closing braces for unchanged even in a function that is new.
    if not places or (is_new and has_new_start and len(lines) > 1):
        return range(0), True, True
    return range(min(places), max(places) + 1), changed, is_new


def _belongs(removal: _Hunk, lines: range) -> bool:
    """Whether removed lines stood among these, or were the last statements of their block."""
    first, last = removal.old[0][1], removal.old[-1][1]
    ends_block = len(lines) > 1 and first[:1].isspace() and bool(first.strip() and last.strip())
    return removal.end in lines or ends_block


def _align(old: Sequence[Line], new: Sequence[Line], lines: range) -> tuple[list[int], bool, float]:
    """The old lines that became ``lines``, whether a token differs, and the share that was kept."""
    if len(old) + len(new) > _LONG_HUNK:
        old, new = _narrowed(old, new, lines)
    before, after = _tokens(old), _tokens(new)
    matcher = SequenceMatcher(
        None, [t for _, t in before], [t for _, t in after], len(after) > 2000
    )
    matched, removed, differs = Counter[int](), set[int](), False
    for action, a, a_end, b, b_end in matcher.get_opcodes():
        if action == "equal":
            for (source, token), (target, _) in zip(before[a:a_end], after[b:b_end], strict=True):
                matched[source] += len(token) * (target in lines)
        else:
            removed.update(number for number, _ in before[a:a_end])
            differs = differs or any(number in lines for number, _ in after[b:b_end])
    size, sizes = sum(len(token) for number, token in after if number in lines), Counter[int]()
    for number, token in before:
        sizes[number] += len(token)
    # A stray token in common does not make a line the source of another.
    sources = [n for n, c in matched.items() if c and c >= _RELATED_LINES * min(sizes[n], size)]
    differs = differs or any(
        min(sources, default=1) <= n <= max(sources, default=0) for n in removed
    )
    return sources, differs, sum(matched[n] for n in sources) / size if size else 0.0


def _narrowed(
    old: Sequence[Line], new: Sequence[Line], lines: range
) -> tuple[Sequence[Line], Sequence[Line]]:
    """The parts of both sides that lie between the nearest equal lines around ``lines``."""
    before, after = (["".join(TOKEN.findall(text)) for _, text in side] for side in (old, new))
    start, end = (0, 0), (len(old), len(new))
    for a, b, size in SequenceMatcher(None, before, after).get_matching_blocks():
        for step in range(size):
            if after[b + step] and new[b + step][0] < lines.start:
                start = a + step, b + step
            elif after[b + step] and new[b + step][0] >= lines.stop:
                end = min(end, (a + step + 1, b + step + 1))
    return old[start[0] : end[0]], new[start[1] : end[1]]


def _tokens(lines: Sequence[Line]) -> list[Line]:
    return [(number, token) for number, text in lines for token in TOKEN.findall(text)]


def _moved_from(git: Git, patch: _Patch, place: _Place) -> tuple[_Place, bool] | None:
    """Where the patch's commit took the lines from, and whether it also changed them."""
    if not patch.parents:
        return None
    parent, lines = patch.parents[0], place.lines
    near = range(lines.start - _CONTEXT_LINES, lines.stop + _CONTEXT_LINES)
    new = [line for hunk in patch.hunks for line in hunk.new if line[0] in near]
    span = f"-L{new[0][0]},{new[-1][0]}"
    revisions = [f"^{parent}", *([patch.commit.id] if patch.commit else [])]
    options = ("--line-porcelain", "-w", "-M", "-C", "--no-textconv", "--ignore-revs-file=")
    blame = git.run("blame", *options, span, *revisions, "--", place.path, check=False)
    prefix, added = git.line("rev-parse", "--show-prefix"), dict(new)
    sources = defaultdict[str, list[tuple[int, int]]](list)
    for commit, old, number, path in _BLAMED.findall(blame.decode(errors="replace")):
        if commit == parent and path.startswith(prefix) and added.get(int(number), "").strip():
            sources[path.removeprefix(prefix)].append((int(old), int(number)))
    for path, pairs in sorted(sources.items(), key=lambda source: -len(source[1])):
        old, _ = min(pairs, key=lambda pair: abs(pair[1] - (lines.start + lines.stop) / 2))
        reach = len(lines) + 2 * _CONTEXT_LINES
        # Only lines that the commit removed count, since a copy is a new piece of code.
        diff = git.run("diff", *_DIFF, *_PLAIN, parent, *revisions[1:], "--", f":(literal){path}")
        hunks = _hunks(diff.decode(errors="replace"))
        removed = [line for hunk in hunks for line in hunk.old if abs(line[0] - old) <= reach]
        places, differs, share = _align(removed, new, lines)
        if share >= _SAME_LINES:
            return _Place(parent, path, range(min(places), max(places) + 1)), differs
    return None


def _not_ignored(git: Git, commits: list[Commit]) -> list[Commit]:
    """Newest first, without those that the repository lists as mere reformatting."""
    listed = git.run("cat-file", "blob", "HEAD:.git-blame-ignore-revs", check=False).split()
    return sorted((c for c in commits if c.id.encode() not in listed), key=lambda c: -c.at)
