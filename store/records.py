"""Graph rows as frozen, typed records."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from ..migrations import schema

#: A row's columns by name. Null and empty-list columns are left out.
Row = dict[str, Any]


class Handle(NamedTuple):
    """Names a node without loading it."""

    table: str
    id: str


class EdgeKey(NamedTuple):
    """Names an edge. ``id`` is empty unless its table allows several edges between two nodes."""

    table: str
    source: Handle
    target: Handle
    id: str = ""


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(6).hex()}"


def derive_id(prefix: str, *parts: str) -> str:
    """The same id for the same parts. Only keys are indexed, so hot look-ups go by these."""
    joined = "\x1f".join(parts).encode(errors="replace")
    return f"{prefix}_{hashlib.blake2b(joined, digest_size=8).hexdigest()}"


_clock_offset = timedelta()


def now() -> datetime:
    """The time by this machine's clock, or on a node of a shared journal by the database's."""
    return datetime.now(UTC) + _clock_offset


def set_clock(time: datetime | None) -> None:
    """Have ``now`` go on from a time that was just read from another clock, or from none."""
    global _clock_offset
    offset = time - datetime.now(UTC) if time else timedelta()
    # A reading that was slow to arrive must not put the clock back.
    if time is None or not _clock_offset - timedelta(seconds=1) < offset < _clock_offset:
        _clock_offset = offset


class _Record:
    table: ClassVar[str]

    def __init_subclass__(cls, table: str | None = None) -> None:
        cls.table = table or cls.__name__
        dataclass(frozen=True, kw_only=True, repr=True)(cls)

    def row(self) -> Row:
        return {c: v for c in schema()[self.table].columns if (v := getattr(self, c)) not in _EMPTY}

    def but(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return type(self)(**vars(self) | changes)


_EMPTY = (None, ())


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Typed(_Record):
    """Tells type checkers that subclasses are frozen dataclasses."""


class Node(_Typed):
    """Subclass it under the table's name, with one field for each column.

    A column that can be null needs a default, and a list column is a tuple.
    """

    id: str

    @property
    def handle(self) -> Handle:
        return Handle(self.table, self.id)

    @classmethod
    def handle_of(cls, id: str) -> Handle:
        return Handle(cls.table, id)

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        return cls(**row)


class Edge(_Typed):
    """Subclass it with ``table="NAME"``, with one field for each column."""

    source: Handle
    target: Handle

    @classmethod
    def between(cls, source: Node | Handle, target: Node | Handle, **columns: Any) -> Self:
        return cls(source=handle(source), target=handle(target), **columns)

    @classmethod
    def from_row(cls, key: EdgeKey, row: Mapping[str, Any]) -> Self:
        return cls(source=key.source, target=key.target, **row)

    @property
    def key(self) -> EdgeKey:
        return EdgeKey(self.table, self.source, self.target, getattr(self, "id", ""))


def handle(node: Node | Handle) -> Handle:
    return node.handle if isinstance(node, Node) else node


class Audit(Node, table="Operation"):
    """The record of one commit.

    ``reply`` is what a retry is answered, and ``request`` is a digest of what was asked.
    """

    seq: int = 0
    name: str
    actor: str
    scope: str
    operator: bool = False
    reason: str | None = None
    at: datetime
    touched: tuple[str, ...] = ()
    reply: str | None = None
    request: str | None = None
