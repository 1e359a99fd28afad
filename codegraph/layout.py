"""The paths and the history of one checkout, as arrays for ranking."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..workspace.history import ChangedPath, through_renames
from .terms import topic

#: Positions among a snapshot's files, or among its commits.
Places = NDArray[np.int64]
Values = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


class Described(NamedTuple):
    id: str
    author: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class History:
    """Commits, newest first. Change ``i`` is that of ``paths[path[i]]`` in ``commit[i]``."""

    def __init__(self, head: str | None, rows: Sequence[tuple[int, Any]]) -> None:
        self.head = head
        table = np.array([(number, at, words) for number, (at, words, _) in rows], np.int64)
        self.numbers, self.at, self.words = table.reshape(-1, 3).T
        changed, self.renamed = through_renames(
            [ChangedPath(*c) for c in row[2]] for _, row in rows
        )
        paths: dict[str, int] = {}
        places = [paths.setdefault(path, len(paths)) for each in changed for path in each]
        self.paths, self.path = list(paths), np.array(places, np.int64)
        #: How many files each commit changed.
        self.sizes = np.array([len(each) for each in changed], np.int64)
        self.commit = np.repeat(np.arange(len(rows)), self.sizes)

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def place_of_number(self) -> Places:
        return places_by_number(self.numbers)


class Layout:
    """What follows from the paths and the history alone, and so outlasts an edit."""

    def __init__(self, paths: Iterable[str], history: History) -> None:
        self.paths = sorted(paths)
        self.place = {path: place for place, path in enumerate(self.paths)}
        self.history = history
        file = np.array([self.place.get(path, -1) for path in history.paths], np.int64)
        file = file[history.path]
        #: Each change of a file that is still there: its commit, its file and the commit's size.
        self.commit, self.file = history.commit[file >= 0], file[file >= 0]
        self.size = history.sizes[self.commit]
        self._masks: dict[Callable[[str], object], Mask] = {}

    def where(self, test: Callable[[str], object]) -> Mask:
        """Which paths pass the test. The answer is kept, so give a named function."""
        if test not in self._masks:
            self._masks[test] = np.array([bool(test(path)) for path in self.paths], np.bool_)
        return self._masks[test]

    def per_file(self, values: Values) -> Values:
        """For each file, the sum of the values of its changes."""
        return np.bincount(self.file, values, len(self.paths)).astype(np.float64)

    def faded(self, half_life: int) -> Values:
        """For each change, a weight that halves with every so many commits since."""
        return np.exp2(-np.arange(len(self.history)) / half_life)[self.commit]

    def holding(self, letters: str) -> Places:
        """The paths with these letters in a row, whatever their case, hyphens and underscores."""
        text, ends = self._letters
        starts = [found.start() for found in re.finditer(re.escape(letters), text)]
        return np.unique(np.searchsorted(ends, starts, side="right"))

    @cached_property
    def by_topic(self) -> Mapping[str, list[int]]:
        """The files by the last word that names them."""
        places = defaultdict[str, list[int]](list)
        for place, path in enumerate(self.paths):
            places["".join(topic(path)[-1:])].append(place)
        return dict(places)

    @cached_property
    def _letters(self) -> tuple[str, Places]:
        text = re.sub(r"(?m)[-_]|\.\w+$", "", "\n".join(self.paths)).lower()
        return text, np.cumsum([len(line) + 1 for line in text.split("\n")])


def places_by_number(numbers: Places) -> Places:
    """Each number's place, or -1. The last is -1, so that a look-up may clip a higher number."""
    places = np.full(numbers.max(initial=0) + 2, -1)
    places[numbers] = np.arange(len(numbers))
    return places
