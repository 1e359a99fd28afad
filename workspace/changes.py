"""What was changed in a checkout since a baseline, apart from what git brought in."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from .authorship import OwnCommits, own_commits
from .baseline import Baseline, excludes, ignored_files, is_ignore_file, watched_tree
from .checkout import Checkout
from .ignoring import IgnoreRules, content_of
from .tree import File, Tree

# The file system's clock may lag behind the system's by a tick.
_TICK_SECONDS = 0.05


class Change(NamedTuple):
    #: What would be there had the work not been done.
    before: File | None
    after: File | None


@dataclass(frozen=True)
class Comparison:
    #: The files now, with the ignored ones that count.
    tree: Tree
    #: Made in this checkout, whether committed or not.
    made: Mapping[str, Change]
    #: Brought in by a pull, a merge, a rebase or a checkout.
    arrived: Mapping[str, Change]
    #: Those of ``made`` that were committed here.
    committed: frozenset[str]


def compare(
    checkout: Checkout, tree: Tree, baseline: Baseline, watched: tuple[str, ...]
) -> Comparison:
    """Ignored files count if ``watched`` names them, or if they were not ignored at the start."""
    start, now = baseline.tree(checkout), watched_tree(checkout, tree, watched)
    commits = OwnCommits({}, start.committed, rewritten=False)
    if checkout.git and now.head and now.head != start.head:
        marks = baseline.reflog, baseline.since
        commits = own_commits(checkout, checkout.git, start.head, now.head, *marks)
    # A file that has left the tree may merely be ignored now.
    left = {p: checkout.file(p) for p, file in start.edits.items() if file and not now.get(p)}
    now = replace(now, edits={**now.edits, **left}) if left else now
    made, arrived = dict[str, Change](), dict[str, Change]()
    for path, after in now.changes_since(start).items():
        if not start.get(path) and _was_ignored_and_untouched(checkout, baseline, path):
            continue
        if (before := _without_the_work(path, start, now, commits)) == after:
            arrived[path] = Change(start.get(path), after)
        else:
            made[path] = Change(before, after)
    hidden = _newly_ignored(checkout, baseline, now, made)
    made |= {path: Change(None, file) for path, file in hidden.items()}
    now = replace(now, edits={**now.edits, **hidden}) if hidden else now
    return Comparison(now, dict(sorted(made.items())), arrived, frozenset(commits.before))


def _without_the_work(path: str, start: Tree, now: Tree, commits: OwnCommits) -> File | None:
    """The newest version that came in from elsewhere, and else the one at the start."""
    theirs = commits.before[path] if path in commits.before else now.committed.get(path)
    if theirs == start.committed.get(path):
        return start.get(path)
    # An older version is nothing new that came in, unless a checkout alone put it there.
    if theirs == commits.shared.get(path) and (commits.rewritten or theirs != now.get(path)):
        return start.get(path)
    return theirs


def _was_ignored_and_untouched(checkout: Checkout, baseline: Baseline, path: str) -> bool:
    folders = tuple(entry for entry in baseline.ignored if entry.endswith("/"))
    if path not in baseline.edits and (path in baseline.ignored or path.startswith(folders)):
        with suppress(OSError):
            return os.lstat(checkout.root / path).st_ctime < baseline.since - _TICK_SECONDS
    return False


def _newly_ignored(
    checkout: Checkout, baseline: Baseline, now: Tree, made: Mapping[str, Change]
) -> dict[str, File]:
    """New files that only an ignore rule which was written meanwhile keeps out of the tree."""
    if not (entries := set(now.ignored) - set(baseline.ignored)):
        return {}
    earlier = {p: c.before for p, c in made.items() if c.before and is_ignore_file(p)}
    old_text = baseline.read(checkout, earlier)
    outside = excludes(checkout)

    def rules_now(folder: str) -> bytes:
        text = content_of(checkout.root / folder / ".gitignore")
        return text if folder else outside.encode() + b"\n" + text

    def rules_before(folder: str) -> bytes:
        path = f"{folder}.gitignore"
        stood = path not in made and (now.get(path) or path in baseline.ignored)
        text = content_of(checkout.root / path) if stood else old_text.get(path, b"")
        return text if folder else baseline.excludes.encode() + b"\n" + text

    before, after = IgnoreRules(rules_before), IgnoreRules(rules_now)
    found = ignored_files(checkout, entries, before.ignores)
    # Asking both sets of rules keeps out what git ignores for a reason that neither shows.
    return {
        path: file
        for path, file in found.items()
        if not now.get(path) and after.ignores(path)
        if not _was_ignored_and_untouched(checkout, baseline, path)
    }
