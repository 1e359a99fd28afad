"""Where each term occurs, as packed arrays."""

from array import array
from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from .terms import WORD, word_terms

#: A term occurs ``count`` times in the passage that starts at ``line`` of document ``number``.
POSTING = np.dtype([("number", "<u4"), ("line", "<u2"), ("count", "<u2")])
Postings = NDArray[np.void]

_MOST = np.iinfo(np.uint16).max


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
