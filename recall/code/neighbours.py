"""The files that go with others: by changing together, as a test and its subject, by name."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...codegraph.code import Code
from ...codegraph.companions import changed_with, commits_of, counterparts
from ...codegraph.file_kinds import is_prose, is_test
from ...codegraph.layout import Values
from ...codegraph.postings import occurring
from ...codegraph.symbols import Outline
from ...codegraph.terms import word_terms
from .signals import Signals

# How many of the likeliest files lift their tests and what they import.
_LEADERS = 8
# How many of them lift the files that use their names, and by how many names each.
_NAMED_LEADERS, _MOST_NAMES = 4, 60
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
    paired, imported = np.zeros((2, len(chances)))
    leaders: list[int] = np.argsort(-chances, kind="stable")[:_LEADERS].tolist()
    outlines = code.outlines(layout.paths[leader] for leader in leaders)
    for leader in leaders:
        path = layout.paths[leader]
        if twins := counterparts(layout, leader):
            paired[twins] += chances[leader] / len(twins)
        # A generated or vendored file may be imported too, but is not ranked.
        if files := layout.place.keys() & code.resolver.imported_by(path, outlines[path].imports):
            imported[[layout.place[file] for file in files]] += chances[leader] / len(files) ** 0.5
    using = np.zeros(len(chances))
    for leader in leaders[:_NAMED_LEADERS]:
        using += chances[leader] * _users(code, leader, outlines[layout.paths[leader]])
    using = np.log1p(30 * using)
    return {
        "together": np.log1p(300 * changed_with(layout, chances)),
        "counterpart": np.minimum(paired, 0.5),
        "imported": np.log1p(100 * imported),
        "uses": using,
        "describes": using * layout.where(is_prose),
    }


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
