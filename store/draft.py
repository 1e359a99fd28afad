"""A change set in the making, which reads as if it were already applied."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from ..migrations import schema
from ..protocol.errors import KernelError
from .changes import ChangeSet, conform
from .engine import Reader
from .records import Edge, EdgeKey, Handle, Node, Row, handle, now
from .view import View

R = TypeVar("R", bound=Node | Edge)
#: Given a draft, a table and a row, it returns the row as it may be stored, or refuses it.
Screen = Callable[["Draft", str, Row], Row]


class Draft(View):
    """What a rule reads and writes. Nothing reaches the engine before the commit.

    So a dry run is a draft that is thrown away: a rollback in the engine can block a row until
    the next checkpoint. Every read but ``query`` and ``select`` sees the draft's own changes.
    """

    def __init__(
        self, connection: Reader, time: datetime, overlay: ChangeSet | None = None
    ) -> None:
        super().__init__(connection, overlay)
        #: The one time that everything in this commit carries.
        self.now = time
        self.changes = ChangeSet()
        #: Why the change is made, for the audit node.
        self.reason: str | None = None
        #: What the caller should be told beside the result.
        self.notices: list[str] = []
        #: What each record passes on its way in. Rows that are put as they are do not.
        self.screen: Screen | None = None
        #: By table, what rules have worked out from its rows. It goes when one of them changes.
        self.derived: dict[str, dict[Any, Any]] = {}
        self._committed = View(connection, overlay)
        self._old_rows: dict[Handle, Row | None] = {}
        self._old_edges: dict[tuple[str, Handle], dict[EdgeKey, Row]] = {}
        self._edges_at = defaultdict[Handle, dict[EdgeKey, None]](dict)
        self._finishers: dict[Callable[[Draft], None], None] = {}

    @classmethod
    def on(cls, graph: View, time: datetime | None = None) -> "Draft":
        """A draft that is never committed, to see what a rule would do to what is committed."""
        time = time or (graph.now if isinstance(graph, Draft) else now())
        draft = cls(graph._connection, time, graph.overlay)
        draft.tables = draft._committed.tables = graph.tables
        draft.screen = graph.screen if isinstance(graph, Draft) else None
        return draft

    def put(self, record: R) -> R:
        """Create or replace a node or an edge, and return it as it is stored.

        Putting what is there already changes nothing.
        """
        row = conform(record.table, record.row())
        if self.screen and (screened := self.screen(self, record.table, row)) != row:
            record, row = record.but(**screened), screened
        if isinstance(record, Node):
            self._put_row(record.handle, row)
        else:
            self.put_edge_row(record.key, row)
        return record

    def remove(self, record: Node | Handle | Edge | EdgeKey) -> None:
        """Remove an edge, or a node with its edges. What is not there is ignored."""
        if isinstance(record, Edge | EdgeKey):
            key = record.key if isinstance(record, Edge) else record
            self.changes.edges.pop(key, None)
            if self.old_edge(key) is not None:
                self.changes.removed_edges.add(key)
            return
        node = handle(record)
        self.derived.pop(node.table, None)
        self.changes.nodes.pop(node, None)
        for key in self._edges_at.pop(node, ()):
            self.changes.edges.pop(key, None)
        if self.old_row(node) is not None:
            self.changes.removed_nodes.add(node)

    def put_row(self, node: Handle, row: Row) -> None:
        self._put_row(node, conform(node.table, row))

    def _put_row(self, node: Handle, row: Row) -> None:
        self.derived.pop(node.table, None)
        if row == self.old_row(node) and node not in self.changes.removed_nodes:
            self.changes.nodes.pop(node, None)
        else:
            self.changes.nodes[node] = row

    def put_edge_row(self, key: EdgeKey, row: Row) -> None:
        row = conform(key.table, row)
        allowed = (key.source.table, key.target.table) in schema()[key.table].ends
        if not allowed or self.row(key.source) is None or self.row(key.target) is None:
            raise KernelError(
                "invalid_edge",
                f"No {key.table} edge can lead from {key.source.id} to {key.target.id}.",
                hint="Both nodes must exist, in tables that `kk schema` lists for this edge.",
            )
        self.changes.removed_edges.discard(key)
        if row == self.old_edge(key):
            self.changes.edges.pop(key, None)
        else:
            self.changes.edges[key] = row
            self._edges_at[key.source][key] = self._edges_at[key.target][key] = None

    def before_commit(self, finisher: "Callable[[Draft], None]") -> None:
        """Have ``finisher`` run once at the end, for work that is cheaper done for all rows."""
        self._finishers[finisher] = None

    def finish(self) -> None:
        while self._finishers:
            finisher = next(iter(self._finishers))
            del self._finishers[finisher]
            finisher(self)

    def trial(self) -> "Draft":
        """Like ``Draft.on``, but sharing the look-ups that this draft has made."""
        trial = Draft.on(self)
        trial._old_rows, trial._old_edges = self._old_rows, self._old_edges
        return trial

    def rests_on_overlay(self) -> bool:
        """Whether its changes are right only in a graph that holds the overlay's rows too."""
        overlay, changes = self.overlay, self.changes
        if not overlay:
            return False
        keys, stored = (*changes.edges, *changes.removed_edges), self.under(None)
        ends = {end for key in keys for end in (key.source, key.target) if end in overlay.nodes}
        return (
            any(map(overlay.changes_node, (*changes.nodes, *changes.removed_nodes)))
            or any(key in overlay.edges or overlay.removes_edge(key) for key in keys)
            or any(stored.row(end) is None for end in ends)
        )

    def discard(self) -> None:
        """Forget every change so far."""
        self.changes = ChangeSet()
        self.derived.clear()
        self._edges_at.clear()
        self._finishers.clear()

    def old_row(self, node: Handle) -> Row | None:
        """The node as it was before this draft."""
        if node not in self._old_rows:
            self._old_rows[node] = self._committed.row(node)
        return self._old_rows[node]

    def assume_absent(self, node: Handle) -> None:
        """Spare the look-up of a node that does not exist, unless this draft has come across it."""
        self._old_rows.setdefault(node, None)

    def preload(self, table: str, ids: list[str]) -> None:
        """Look up many nodes at once. Past a few dozen, one scan beats a look-up for each."""
        if len(unknown := [id for id in ids if Handle(table, id) not in self._old_rows]) > 50:
            match = f"UNWIND $ids AS id MATCH (n:{table} {{id: id}})"
            self._select(table, match, "", {"ids": unknown})
            for id in unknown:
                self.assume_absent(Handle(table, id))

    def preload_edges(self, table: str, sources: list[Handle]) -> None:
        """Look up the edges that leave many nodes at once."""
        if len(sources) > 50:
            found: dict[Handle, dict[EdgeKey, Row]] = {source: {} for source in sources}
            for key, row in self._committed.edge_rows(table).items():
                if key.source in found:
                    found[key.source][key] = row
            self._old_edges.update({(table, source): rows for source, rows in found.items()})

    def old_edge(self, key: EdgeKey) -> Row | None:
        """The edge as it was before this draft, unless one of its ends has been removed since."""
        if self._is_fresh(key.source) or self._is_fresh(key.target):
            return None
        if (key.table, key.source) not in self._old_edges:
            found = self._committed.edge_rows(key.table, key.source)
            self._old_edges[key.table, key.source] = found
        return self._old_edges[key.table, key.source].get(key)

    def row(self, node: Handle) -> Row | None:
        if node in self.changes.nodes:
            return self.changes.nodes[node]
        return None if node in self.changes.removed_nodes else self.old_row(node)

    def edge_row(self, key: EdgeKey) -> Row | None:
        if key in self.changes.edges:
            return self.changes.edges[key]
        return None if key in self.changes.removed_edges else self.old_edge(key)

    def rows(self, table: str, /, **equal: Any) -> list[Row]:
        stored = [Handle(table, row["id"]) for row in super().rows(table, **equal)]
        drafted = (node for node in self.changes.nodes if node.table == table)
        rows = (self.row(node) for node in dict.fromkeys([*stored, *drafted]))
        return [row for row in rows if row and all(row.get(c) == v for c, v in equal.items())]

    def edge_rows(
        self, table: str, source: Handle | None = None, target: Handle | None = None
    ) -> dict[EdgeKey, Row]:
        changes = self.changes
        found: dict[EdgeKey, Row] = {}
        if not any(end and self._is_fresh(end) for end in (source, target)):
            found = {
                key: row
                for key, row in super().edge_rows(table, source, target).items()
                if key not in changes.removed_edges
                and changes.removed_nodes.isdisjoint((key.source, key.target))
            }
        for key in self._edges_at[end] if (end := source or target) else changes.edges:
            ends_match = source in (None, key.source) and target in (None, key.target)
            if key.table == table and ends_match and key in changes.edges:
                found[key] = changes.edges[key]
        return found

    def _select(self, table: str, match: str, then: str, parameters: dict[str, Any]) -> list[Row]:
        """What a query has found need not be looked up again."""
        rows = super()._select(table, match, then, parameters)
        self._old_rows.update({Handle(table, row["id"]): row for row in rows})
        return rows

    def _hop(self, node: Handle, edge: str, table: str, forward: bool) -> list[Row]:
        keys = self.edge_rows(edge, node, None) if forward else self.edge_rows(edge, None, node)
        ends = dict.fromkeys(key.target if forward else key.source for key in keys)
        self.preload(table, [end.id for end in ends if end.table == table])
        return [row for end in ends if end.table == table and (row := self.row(end))]

    def _is_fresh(self, node: Handle) -> bool:
        """Whether the node brings no edges from before this draft."""
        return node in self.changes.removed_nodes or self.old_row(node) is None
