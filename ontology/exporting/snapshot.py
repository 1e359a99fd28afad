"""The rows that an export holds."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ...migrations import schema
from ...store.applying import POSITION
from ...store.records import Audit, EdgeKey, Handle, Row
from ...store.view import View

LOCAL_TABLES = frozenset({POSITION.table, "Policy"})
"""Neither exported nor imported. The policy travels as its file, and the operator applies it."""


@dataclass(frozen=True)
class Snapshot:
    """Nodes and edges in a fixed order, so that exports of one state are the same."""

    nodes: dict[Handle, Row]
    edges: dict[EdgeKey, Row]

    @classmethod
    def of(cls, graph: View, scopes: Collection[str] | None) -> "Snapshot":
        """The rows of these scopes, or of all, with the rows that belong to the project."""
        nodes: dict[Handle, Row] = {}
        for table in schema().values():
            if not table.ends and table.name not in LOCAL_TABLES:
                for row in graph.rows(table.name):
                    if within(row, scopes):
                        nodes[Handle(table.name, row["id"])] = row
                    if table.name == Audit.table:
                        # Kept only to answer a retried request, which no other store will see.
                        row.pop("reply", None)
        edges = {
            key: row
            for table in schema().values()
            if table.ends
            for key, row in graph.edge_rows(table.name).items()
            if key.source in nodes and key.target in nodes and within(row, scopes)
        }
        return cls(dict(sorted(nodes.items())), dict(sorted(edges.items())))

    def rows(self, table: str) -> Iterator[Row]:
        return (row for node, row in self.nodes.items() if node.table == table)


def within(row: Row, scopes: Collection[str] | None) -> bool:
    return scopes is None or "scope" not in row or row["scope"] in scopes
