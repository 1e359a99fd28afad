"""The files that go with others: by changing together, as a test and its subject, by name."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...workspace.sources import is_prose, is_test
from ...workspace.symbols import Outline, language_of
from .matching import occurring
from .signals import Signals
from .snapshot import Code, Layout, Places, Values
from .terms import terms, topic, word_terms

# A larger commit is a sweep, such as reformatting, and ties no file to another.
LARGEST_COMMIT = 30
# How many of the likeliest files lift their tests and what they import.
_LEADERS = 8
# How many of them lift the files that use their names, and by how many names each.
_NAMED_LEADERS, _MOST_NAMES = 4, 60
_EVERYWHERE = frozenset({"test", "spec", "src", "index", "mod", "init"})
# "Nearly always": in this share of a file's latest commits, of which there must be enough.
_NEARLY_ALWAYS, _FEWEST_COMMITS, _LATEST_COMMITS = 0.8, 4, 20


class Companion(NamedTuple):
    """``path`` changed in ``together`` of the latest ``commits`` that changed ``of``."""

    path: str
    of: str
    together: int
    commits: int


def from_neighbours(code: Code, chances: Values) -> Signals:
    """Each file passes a part of its chance of being touched to those that go with it."""
    layout = code.layout
    worth = (0.2 + layout.faded(800)) * (layout.size <= LARGEST_COMMIT)
    # The first commit holds whatever there was.
    worth[layout.commit == len(code.history) - 1] = 0
    own = (chances / (layout.per_file(worth) + 1))[layout.file]
    others = np.bincount(layout.commit, own, len(code.history))[layout.commit] - own
    together = layout.per_file(others * worth / np.sqrt(np.maximum(layout.size - 1, 1)))
    paired, imported = np.zeros((2, len(chances)))
    leaders: list[int] = np.argsort(-chances, kind="stable")[:_LEADERS].tolist()
    outlines = code.outlines(layout.paths[leader] for leader in leaders)
    for leader in leaders:
        path = layout.paths[leader]
        if twins := counterparts(layout, leader):
            paired[twins] += chances[leader] / len(twins)
        if files := layout.resolver.imported_by(path, outlines[path].imports):
            imported[[layout.place[file] for file in files]] += chances[leader] / len(files) ** 0.5
    using = np.zeros(len(chances))
    for leader in leaders[:_NAMED_LEADERS]:
        using += chances[leader] * _users(code, leader, outlines[layout.paths[leader]])
    using = np.log1p(30 * using)
    return {
        "together": np.log1p(300 * np.maximum(together, 0)),
        "counterpart": np.minimum(paired, 0.5),
        "imported": np.log1p(100 * imported),
        "uses": using,
        "describes": using * layout.where(is_prose),
    }


def counterparts(layout: Layout, file: int) -> list[int]:
    """A source file's tests, or a test's source files: those named for it, with the likest path."""
    path, tests, is_code = layout.paths[file], layout.where(is_test), layout.where(language_of)
    if not (is_code[file] and (name := topic(path))):
        return []
    words, likeness = _path_words(path), dict[int, float]()
    alike = np.array(layout.by_topic[name[-1]])
    others: list[int] = alike[(tests[alike] != tests[file]) & is_code[alike]].tolist()
    for other in others:
        other_name = topic(layout.paths[other])
        test, source = (name, other_name) if tests[file] else (other_name, name)
        if test[-len(source) :] == source:
            theirs = _path_words(layout.paths[other])
            likeness[other] = len(words & theirs) / max(len(words | theirs), 1)
    return [other for other, value in likeness.items() if value >= 0.9 * max(likeness.values())]


def commits_of(layout: Layout, file: int) -> Places:
    """Those that changed the file and were no sweep, newest first."""
    return layout.commit[(layout.file == file) & (layout.size <= LARGEST_COMMIT)]


def left_behind(code: Code, changed: Collection[str]) -> list[Companion]:
    """The files that nearly always change with one of these, and are not among them.

    A test may well change alone, so it asks for no other file.
    """
    layout, found = code.layout, dict[str, Companion]()
    for path in sorted(layout.place.keys() & set(changed)):
        commits = commits_of(layout, layout.place[path])[:_LATEST_COMMITS]
        if len(commits) >= _FEWEST_COMMITS and not is_test(path):
            counts = np.bincount(layout.file[np.isin(layout.commit, commits)])
            for file in np.flatnonzero(counts >= _NEARLY_ALWAYS * len(commits)):
                if (other := layout.paths[file]) not in changed:
                    found.setdefault(other, Companion(other, path, int(counts[file]), len(commits)))
    return sorted(found.values(), key=lambda each: -each.together / each.commits)


def _users(code: Code, file: int, outline: Outline) -> Values:
    """How much each other file uses what this one defines, from 0 to nearly 1.

    A name of one word would match ordinary prose, so only those of several count.
    """
    names = (word_terms(symbol.name) for symbol in outline.symbols if "." not in symbol.name)
    wholes = [parts[-1] for parts in names if len(parts) > 1][:_MOST_NAMES]
    words, uses = code.table[1], np.zeros(len(code.entries))
    damping = 0.6 * (1 + words / max(words.mean(), 1))
    for postings in code.cache.postings(wholes).values():
        files, counts = occurring(postings, code.place_of_number).totals()
        uses[files] += counts / (counts + damping[files]) / max(len(files) - 1, 1) ** 0.5
    uses[file] = 0
    return uses / (uses.max() + 0.3)


def _path_words(path: str) -> set[str]:
    return set(terms(path.rpartition(".")[0])) - _EVERYWHERE
