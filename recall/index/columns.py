"""Arrays and string tables that one thread extends while others read."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.signedinteger[Any]]
Scores = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

T = TypeVar("T", bound=np.generic)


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


class Numbering:
    """Gives each distinct string the next number."""

    def __init__(self, strings: Iterable[str] = ()) -> None:
        self.strings = list(strings)
        self._numbers = dict(zip(self.strings, range(len(self.strings)), strict=True))

    def __len__(self) -> int:
        return len(self.strings)

    def find(self, string: str) -> int | None:
        return self._numbers.get(string)

    def number(self, string: str) -> int:
        if (found := self._numbers.get(string)) is None:
            found = len(self.strings)
            self.strings.append(string)
            self._numbers[string] = found
        return found


class Pairs:
    """Edges as pairs of numbers. Either end is looked up by a scan, which needs no upkeep."""

    def __init__(self, table: Rows | None = None) -> None:
        self._table: Rows = np.empty((2, 0), np.int32) if table is None else table
        self._count = self._table.shape[1]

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
        return table[:, places_of(table[end], numbers)]


def places_of(column: Rows, numbers: Sequence[int]) -> Rows:
    """Where ``column`` holds one of ``numbers``."""
    if len(numbers) > 12:
        return np.flatnonzero(np.isin(column, numbers))
    found = np.zeros(len(column), np.bool_)
    for number in numbers:
        found |= column == number
    return np.flatnonzero(found)
