"""Arrays and string tables that one thread extends while others read."""

import zlib
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.signedinteger[Any]]
Scores = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

T = TypeVar("T", bound=np.generic)

_SCANNED_UP_TO = 20_000


def extended(array: NDArray[T], used: int, values: NDArray[Any]) -> NDArray[T]:
    """``array`` with ``values`` after the ``used`` places of its last axis.

    When it is full a larger copy is returned, so a reader of the old array is undisturbed.
    """
    end = used + values.shape[-1]
    if end > array.shape[-1]:
        larger = np.zeros((*array.shape[:-1], end + end // 4 + 64), array.dtype)
        larger[..., :used] = array[..., :used]
        array = larger
    array[..., used:end] = values
    return array


def distinct(numbers: Rows) -> Rows:
    """Each number once, in order. It is several times quicker than ``np.unique``."""
    ordered = np.sort(numbers)
    is_first = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], is_first[1:])
    return ordered[is_first]


class Numbering:
    """Gives each distinct string the next number.

    Those that were saved stay packed as they were read, and are found by a checksum. As Python
    strings in a dictionary they would take five times the memory, and slow every start.
    """

    def __init__(self, text: NDArray[np.uint8] | None = None, table: Rows | None = None) -> None:
        """The arguments are what ``packed`` returned."""
        self._text = b"" if text is None else text.tobytes()
        self._table: Rows = np.empty((3, 0), np.int64) if table is None else table
        # Where each string ends; and the checksums in rising order, with their strings' numbers.
        self._ends, self._checksums, self._owners = (row.data for row in self._table)
        self._added: list[str] = []
        self._numbers: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._ends) + len(self._added)

    def __getitem__(self, number: int | np.integer[Any]) -> str:
        if (number := int(number)) >= len(self._ends):
            return self._added[number - len(self._ends)]
        return self._text[self._ends[number - 1] if number else 0 : self._ends[number]].decode()

    def find(self, string: str) -> int | None:
        if (found := self._numbers.get(string)) is not None or not self._ends:
            return found
        checksum = zlib.crc32(string.encode(errors="replace"))
        at = bisect_left(self._checksums, checksum)
        while at < len(self._checksums) and self._checksums[at] == checksum:
            if self[self._owners[at]] == string:
                return self._owners[at]
            at += 1
        return None

    def number(self, string: str) -> int:
        if (found := self.find(string)) is None:
            found = len(self)
            self._added.append(string)
            self._numbers[string] = found
        return found

    def packed(self) -> tuple[NDArray[np.uint8], Rows]:
        added = [string.encode() for string in self._added]
        ends = len(self._text) + np.cumsum(np.fromiter(map(len, added), np.int64))
        checksums = np.fromiter(map(zlib.crc32, added), np.int64)
        numbers = len(self._ends) + np.arange(len(added))
        table = np.hstack([self._table, [ends, checksums, numbers]])
        table[1:] = table[1:, np.argsort(table[1], kind="stable")]
        return np.frombuffer(b"".join([self._text, *added]), np.uint8), table


class Lookup:
    """Finds numbers in a column by a sorted copy, and in what was added since by a scan.

    The column may grow, and a value may be set to -1. After any other change, make a new one.
    """

    def __init__(self) -> None:
        self._sorted: tuple[Rows, Rows] = np.empty(0, np.int32), np.empty(0, np.int32)

    def places(self, column: Rows, numbers: Sequence[int]) -> Rows:
        """Where ``column`` holds one of ``numbers``, in order."""
        order, values = self._sorted
        if len(column) - len(order) > _SCANNED_UP_TO:
            order = np.argsort(column).astype(np.int32)
            order, values = self._sorted = order, column[order]
        later = len(order) + places_of(column[len(order) :], numbers)
        if not len(order):
            return later
        sought = np.array(numbers, values.dtype)
        starts, ends = values.searchsorted(sought), values.searchsorted(sought, "right")
        runs = [order[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        found = distinct(np.concatenate([*runs, later]))
        found = found[found < len(column)]
        return found[column[found] >= 0]


class Pairs:
    """Edges as pairs of numbers, which are looked up by either end."""

    def __init__(self, table: Rows | None = None) -> None:
        self._table: Rows = np.empty((2, 0), np.int32) if table is None else table
        self._count = self._table.shape[1]
        self._lookups = Lookup(), Lookup()

    def table(self) -> Rows:
        count = self._count
        return self._table[:, :count]

    def add(self, pairs: Sequence[tuple[int, int]]) -> None:
        if pairs:
            self._table = extended(self._table, self._count, np.array(pairs, np.int32).T)
            self._count += len(pairs)

    def remove(self, pairs: Sequence[tuple[int, int]]) -> None:
        if pairs:
            table = self.table()
            joined = table[0].astype(np.int64) << 32 | table[1]
            table[:, np.isin(joined, [left << 32 | right for left, right in pairs])] = -1

    def remove_ends(self, end: int, numbers: Sequence[int]) -> None:
        if numbers:
            table = self.table()
            table[:, np.isin(table[end], numbers)] = -1

    def with_end(self, end: int, numbers: Sequence[int]) -> Rows:
        """The pairs whose first (0) or second (1) number is one of these, as two rows."""
        table = self.table()
        return table[:, self._lookups[end].places(table[end], numbers)]


def places_of(column: Rows, numbers: Sequence[int]) -> Rows:
    """Where ``column`` holds one of ``numbers``."""
    if not len(column):
        return np.empty(0, np.intp)
    if len(numbers) > 12:
        return np.flatnonzero(np.isin(column, numbers))
    found = np.zeros(len(column), np.bool_)
    for number in numbers:
        found |= column == number
    return np.flatnonzero(found)
