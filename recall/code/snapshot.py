"""The files and the history of one checkout at one moment, as arrays over the cache."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...workspace.history import Change, through_renames
from ...workspace.imports import Resolver
from ...workspace.symbols import Outline, Symbol
from ...workspace.tree import Tree
from .cache import Cache
from .terms import topic

#: Positions among a snapshot's files, or among its commits.
Places = NDArray[np.int64]
Values = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


class Entry(NamedTuple):
    """A file's row in the cache, and its size."""

    number: int
    words: int
    lines: int
    topic_words: int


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
        changed, self.renamed = through_renames([Change(*c) for c in row[2]] for _, row in rows)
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
        return _inverse(self.numbers)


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
    def resolver(self) -> Resolver:
        return Resolver(self.paths)

    @cached_property
    def _letters(self) -> tuple[str, Places]:
        text = re.sub(r"(?m)[-_]|\.\w+$", "", "\n".join(self.paths)).lower()
        return text, np.cumsum([len(line) + 1 for line in text.split("\n")])


@dataclass(frozen=True)
class Code:
    cache: Cache
    tree: Tree
    entries: Mapping[str, Entry]
    layout: Layout

    @property
    def history(self) -> History:
        return self.layout.history

    @cached_property
    def table(self) -> NDArray[np.int64]:
        """A row for each field of ``Entry``, with the files by place."""
        flat = chain.from_iterable(map(self.entries.__getitem__, self.layout.paths))
        return np.fromiter(flat, np.int64).reshape(-1, len(Entry._fields)).T

    @cached_property
    def place_of_number(self) -> Places:
        return _inverse(self.table[0])

    @property
    def numbers(self) -> list[int]:
        """Of its rows in the cache."""
        return np.append(self.table[0], self.history.numbers).tolist()

    def path_now(self, path: str) -> str | None:
        """Where the file that once had this path is."""
        now = path if path in self.entries else self.history.renamed.get(path)
        return now if now in self.entries else None

    def outlines(self, paths: Iterable[str]) -> dict[str, Outline]:
        numbers = {self.entries[path].number: path for path in paths}
        return {
            numbers[number]: Outline(tuple(Symbol(*each) for each in symbols), tuple(imports))
            for number, (symbols, imports) in self.cache.details("files", numbers).items()
        }

    def described(self, commits: Iterable[int]) -> dict[int, Described]:
        numbers = {int(self.history.numbers[commit]): commit for commit in commits}
        details = self.cache.details("commits", numbers)
        return {numbers[number]: Described(*fields) for number, fields in details.items()}


def _inverse(numbers: Places) -> Places:
    """Each number's place, or -1. The last is -1, so that a look-up may clip a higher number."""
    places = np.full(numbers.max(initial=0) + 2, -1)
    places[numbers] = np.arange(len(numbers))
    return places
