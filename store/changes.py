"""A change set: the effect of one commit on rows, and its form in the journal."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

from ..migrations import schema
from ..migrations.steps import Type
from ..protocol.errors import KernelError
from .records import Edge, EdgeKey, Handle, Node, Row

N = TypeVar("N", bound=Node)
E = TypeVar("E", bound=Edge)


@dataclass
class ChangeSet:
    """Removals come first, then puts. A put holds the whole row; a removed node takes its edges."""

    nodes: dict[Handle, Row] = field(default_factory=dict[Handle, Row])
    edges: dict[EdgeKey, Row] = field(default_factory=dict[EdgeKey, Row])
    removed_nodes: set[Handle] = field(default_factory=set[Handle])
    removed_edges: set[EdgeKey] = field(default_factory=set[EdgeKey])

    def __len__(self) -> int:
        return len(self.nodes) + len(self.edges) + len(self.removed_nodes) + len(self.removed_edges)

    @property
    def tables(self) -> set[str]:
        keys = (self.nodes, self.edges, self.removed_nodes, self.removed_edges)
        return {key.table for part in keys for key in part}

    @property
    def removes(self) -> bool:
        return bool(self.removed_nodes or self.removed_edges)

    def extend(self, later: "ChangeSet") -> None:
        """Add the effect of the next commit. Only the first that is added may remove anything."""
        assert not (self and later.removes)
        self.nodes |= later.nodes
        self.edges |= later.edges
        self.removed_nodes |= later.removed_nodes
        self.removed_edges |= later.removed_edges

    def put(self, kind: type[N]) -> list[N]:
        return [kind.from_row(row) for key, row in self.nodes.items() if key.table == kind.table]

    def put_edges(self, kind: type[E]) -> list[E]:
        return [kind.from_row(k, row) for k, row in self.edges.items() if k.table == kind.table]

    def removed(self, kind: type[Node]) -> list[str]:
        return [key.id for key in self.removed_nodes if key.table == kind.table]

    def cut_edges(self, kind: type[Edge]) -> list[EdgeKey]:
        """Edges removed by name; those that went with a removed node are not listed."""
        return [key for key in self.removed_edges if key.table == kind.table]

    def changes_node(self, node: Handle) -> bool:
        return node in self.nodes or node in self.removed_nodes

    def removes_edge(self, key: EdgeKey) -> bool:
        ends = (key.source, key.target)
        return key in self.removed_edges or not self.removed_nodes.isdisjoint(ends)

    def to_json(self) -> dict[str, Any]:
        parts = {
            "remove_edges": [_flat(key) for key in sorted(self.removed_edges)],
            "remove_nodes": [list(key) for key in sorted(self.removed_nodes)],
            "nodes": [[key.table, row] for key, row in self.nodes.items()],
            "edges": [[*_flat(key), row] for key, row in self.edges.items()],
        }
        return {name: part for name, part in parts.items() if part}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ChangeSet":
        return cls(
            {Handle(t, row["id"]): conform(t, row) for t, row in data.get("nodes", ())},
            {_edge_key(e): conform(e[0], e[6]) for e in data.get("edges", ())},
            {Handle(*key) for key in data.get("remove_nodes", ())},
            {_edge_key(key) for key in data.get("remove_edges", ())},
        )


def _flat(key: EdgeKey) -> list[str]:
    return [key.table, *key.source, *key.target, key.id]


def _edge_key(flat: list[str]) -> EdgeKey:
    return EdgeKey(flat[0], Handle(flat[1], flat[2]), Handle(flat[3], flat[4]), flat[5])


def conform(table: str, row: Mapping[str, Any]) -> Row:
    """The row with each value in its column's exact type; times may come as ISO text.

    Whatever passes here the engine accepts, so no commit can poison the journal.
    """
    name = ""
    try:
        columns = schema()[table].columns
        conformed: Row = {}
        for name, value in row.items():
            if value is not None and (exact := _CONFORM[columns[name]](value)) != ():
                conformed[name] = exact
    except (KeyError, TypeError, ValueError, OverflowError):
        raise KernelError(
            "invalid_row",
            f"The graph's schema has no place for this value of {table}.{name}.",
            hint="`kk schema` lists the tables, columns and types.",
        ) from None
    return conformed


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    if value.isascii():
        return str.__str__(value)
    # The engines raise on a lone surrogate; the round trip turns it into U+FFFD.
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _integer(value: Any) -> int:
    if type(value) is not int or not -(2**63) <= value < 2**63:
        raise ValueError
    return value


def _real(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError
    return float(value)


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError
    return value


def _time(value: Any) -> datetime:
    time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _texts(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise TypeError
    return tuple(map(_text, cast(list[Any], value)))


_CONFORM: dict[Type, Callable[[Any], Any]] = {
    "STRING": _text,
    "INT64": _integer,
    "DOUBLE": _real,
    "BOOLEAN": _flag,
    "TIMESTAMP": _time,
    "STRING[]": _texts,
}
