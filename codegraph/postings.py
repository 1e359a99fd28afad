"""Where each term occurs, as packed arrays, and the parts of BM25 that every search shares."""

import math
from array import array
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .layout import Places, Values
from .terms import WORD, word_terms

#: A term occurs ``count`` times in the passage that starts at ``line`` of document ``number``.
POSTING = np.dtype([("number", "<u4"), ("line", "<u2"), ("count", "<u2")])
Postings = NDArray[np.void]

#: Tantivy's own constants, so that a document scores the same before and after it is committed.
K1, B = 1.2, 0.75
_MOST = np.iinfo(np.uint16).max


class Occurrences(NamedTuple):
    """In which file or commit, from which line, and how often. One place's are together."""

    places: Places
    lines: Places
    counts: Values

    def totals(self) -> tuple[Places, Values]:
        return summed(self.places, self.counts)


def occurring(postings: Postings, place_of_number: Places) -> Occurrences:
    """Those of a term's postings that are of this checkout."""
    places = place_of_number.take(postings["number"], mode="clip")
    found = postings[here := places >= 0]
    return Occurrences(places[here], found["line"].astype(np.int64), found["count"] * 1.0)


def summed(keys: Places, values: Values) -> tuple[Places, Values]:
    """Each run of equal keys as one, with the sum of its values."""
    if not len(keys):
        return keys, values
    starts = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1])))
    return keys[starts], np.add.reduceat(values, starts)


def rarity(holding: int, among: int) -> float:
    """The inverse document frequency of a term that so many documents hold."""
    return math.log(1 + (max(among - holding, 0) + 0.5) / (holding + 0.5))


def unpacked(packed: bytes) -> Postings:
    return np.frombuffer(packed, POSTING)


class _Numbering(dict[str, int]):
    def __missing__(self, word: str) -> int:
        self[word] = number = len(self)
        return number


class Collector:
    """Collects one kind of text. Each distinct word is analysed once, and the rest is NumPy's."""

    def __init__(self, mark: str = "") -> None:
        self._mark = mark
        self._numbering = _Numbering()
        self._words = array("I")
        self._passages: list[tuple[int, int, int]] = []

    def add(self, number: int, text: str, line: int = 0) -> int:
        """Add a passage, and return how many words it has."""
        words = WORD.findall(text)
        self._words.extend(map(self._numbering.__getitem__, words))
        self._passages.append((number, min(line, _MOST), len(words)))
        return len(words)

    def packed(self) -> Iterator[tuple[str, bytes]]:
        """Each term with its postings."""
        if not self._words:
            return
        names = _Numbering()
        of_word = [[names[term] for term in word_terms(word)] for word in self._numbering]
        widths = np.fromiter(map(len, of_word), np.int64)
        flat = np.fromiter(chain.from_iterable(of_word), np.int64)
        numbers, lines, sizes = np.array(self._passages).T
        words = np.asarray(self._words)
        # Each word stands for several terms: repeat it, and step through its part of ``flat``.
        each = widths[words]
        starts = np.repeat(np.cumsum(widths)[words] - np.cumsum(each), each)
        steps = starts + np.arange(len(starts))
        passage = np.repeat(np.repeat(np.arange(len(sizes)), sizes), each)
        pairs, counts = np.unique(flat[steps] * len(sizes) + passage, return_counts=True)
        term, passage = np.divmod(pairs, len(sizes))
        postings = np.empty(len(pairs), POSTING)
        postings["number"], postings["line"] = numbers[passage], lines[passage]
        postings["count"] = np.minimum(counts, _MOST)
        packed = postings.tobytes()
        edges: list[int] = (
            np.searchsorted(term, np.arange(len(names) + 1)) * POSTING.itemsize
        ).tolist()
        for name, start, end in zip(names, edges, edges[1:], strict=False):
            yield self._mark + name, packed[start:end]
