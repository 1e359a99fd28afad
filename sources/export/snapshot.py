"""The rows that an export holds."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ...migrations import schema
from ...migrations.steps import Text
from ...ontology.records import FOLLOWED, Claim, Memory, Source
from ...operations.secrets import redacted_column
from ...store.records import Audit, EdgeKey, Handle, Row
from ...store.texts import edited
from ...store.view import View
from ...store.writer import POSITION
from ...workspace.known_secrets import KnownSecrets

#: Neither exported nor imported. The policy travels as its file, and the operator applies it.
#: A shared item is this clone's record of a knowledge file and of what the operator accepted.
LOCAL_TABLES = frozenset({POSITION.table, "Policy", "SharedItem"})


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

    def without_gone_documents(self) -> "Snapshot":
        """Less what was read from a followed file that this checkout does not have.

        Its author may have had it ignored or purged from history, and git gives back the rest.
        """
        files = {row["id"]: row for row in self.rows(Source.table) if row["kind"] == FOLLOWED}
        gone = set(files)
        for row in self.rows(Memory.table):
            if (file := files.get(row.get("source_id"))) is None:
                continue
            if row["status"] == "retired" or file.get("status") == "purged":
                gone.add(row["id"])
            else:
                gone.discard(file["id"])
        return Snapshot(
            {node: row for node, row in self.nodes.items() if node.id not in gone},
            {
                k: row
                for k, row in self.edges.items()
                if gone.isdisjoint((k.source.id, k.target.id))
            },
        )

    def redacted(self, known: KnownSecrets) -> tuple["Snapshot", int]:
        """The same rows without their secrets, and how many rows held one."""
        # The first pass only learns: a value may stand bare in one row and be named in a later one.
        for key, row in self.nodes.items():
            _redacted(known, key.table, row)
        nodes = {key: _redacted(known, key.table, row) for key, row in self.nodes.items()}
        edges = {key: _redacted(known, key.table, row) for key, row in self.edges.items()}
        pairs = zip(
            [*nodes.values(), *edges.values()],
            [*self.nodes.values(), *self.edges.values()],
            strict=True,
        )
        return Snapshot(nodes, edges), sum(new is not old for new, old in pairs)

    def rows(self, table: str) -> Iterator[Row]:
        return (row for node, row in self.nodes.items() if node.table == table)


def _redacted(known: KnownSecrets, table: str, row: Row) -> Row:
    """The row itself if it holds no secret."""
    found: list[str] = []

    def edit(column: str, holds: Text, text: str) -> str:
        if holds.role in ("key", "path"):
            return text
        is_value = (table, column) == (Claim.table, "value")
        text, kinds = (
            known.redact(text, row["slot"]) if is_value else redacted_column(known, holds, text)
        )
        found.extend(kinds)
        return text

    new = edited(table, row, edit)
    return new if found else row


def within(row: Row, scopes: Collection[str] | None) -> bool:
    return scopes is None or "scope" not in row or row["scope"] in scopes
