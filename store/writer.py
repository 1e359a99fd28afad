"""Writes a change set to the engine: row by row in a transaction, or in bulk."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Self

from ..migrations import schema
from .bulk import copy_rows
from .changes import ChangeSet
from .draft import Draft
from .engine import Connection, bound, create_missing, ends_among, transaction
from .journal import Position
from .records import EdgeKey, Handle, Row

POSITION = Handle("JournalPosition", "graph")

#: New rows from which a commit is loaded by COPY, which has a fixed cost and excludes readers.
BULK_ROWS = 400
# From this many alike, one statement for all the nodes is quicker than one for each.
_NODES_AT_ONCE = 4
# Four edges in one statement cost half as much each as one alone. More save little.
_EDGES_AT_ONCE = 4


def position_row(position: Position) -> Row:
    return {"id": POSITION.id, "seq": position.seq, "hash": position.hash}


@dataclass
class Plan:
    """One or more commits, sorted into the rows that are new and those that replace one."""

    changes: ChangeSet = field(default_factory=ChangeSet)
    #: What the graph holds now of the nodes and edges that are put.
    old_rows: dict[Handle, Row] = field(default_factory=dict[Handle, Row])
    old_edges: list[EdgeKey] = field(default_factory=list[EdgeKey])

    @classmethod
    def of(cls, changes: ChangeSet, before: Draft) -> Self:
        """``before`` tells what the graph holds now; the commit's own draft knows most of it."""
        kept = (node for node in changes.nodes if node not in changes.removed_nodes)
        old_rows = {node: row for node in kept if (row := before.old_row(node)) is not None}
        return cls(changes, old_rows, [k for k in changes.edges if before.old_edge(k) is not None])

    def extend(self, later: "Plan") -> None:
        """What ``later`` replaces is in the graph only if no commit of this plan has put it."""
        self.old_rows |= {
            n: row for n, row in later.old_rows.items() if n not in self.changes.nodes
        }
        self.old_edges += [key for key in later.old_edges if key not in self.changes.edges]
        self.changes.extend(later.changes)

    @property
    def is_large(self) -> bool:
        return len(self.changes.nodes) - len(self.old_rows) + len(self.changes.edges) >= BULK_ROWS

    def apply(self, connection: Connection, position: Position, *, bulk: bool) -> None:
        """In bulk this is not atomic: COPY inside a transaction can crash both engines."""
        create_missing(connection, self.changes.tables)
        touched = {POSITION, *self.changes.nodes, *self.changes.removed_nodes}
        nodes = {node: row for node, row in self.changes.nodes.items() if node not in self.old_rows}
        new = ChangeSet(nodes, self.changes.edges)
        with transaction(connection, only=touched):
            self._change_old_rows(connection)
            if not bulk:
                _create(connection, new)
            connection.run(
                "MATCH (n:JournalPosition {id: $id}) SET n.seq = $seq, n.hash = $hash",
                position_row(position),
            )
            sys.audit("kk.fault", "graph.applying")
        if bulk:
            load(connection, new)

    def _change_old_rows(self, connection: Connection) -> None:
        for key in [*self.changes.removed_edges, *self.old_edges]:
            which = " WHERE n.id = $id" if key.id else ""
            a, b = _by_key("a", key.source), _by_key("b", key.target)
            ids = {"a": key.source.id, "b": key.target.id}
            text = f"MATCH {a}-[n:{key.table}]->{b}{which} DELETE n"
            connection.run(text, {**ids, "id": key.id} if key.id else ids)
        for node in self.changes.removed_nodes:
            _delete(connection, node)
        for node, old in self.old_rows.items():
            new = self.changes.nodes[node]
            # One statement a column keeps the set of prepared statements small.
            for column in old.keys() | new.keys():
                if old.get(column) != new.get(column):
                    text = f"MATCH (n:{node.table} {{id: $id}}) SET n.`{column}` = $value"
                    connection.run(text, {"id": node.id, "value": new.get(column)})


def _delete(connection: Connection, node: Handle) -> None:
    """Edge by edge: Kuzu's DETACH DELETE can leave one behind, which later counts include."""
    match = f"MATCH (n:{node.table} {{id: $id}})"
    tables = connection.database.tables
    for table in schema().values():
        for start, end in ends_among(table, tables) if table.name in tables else ():
            if start == node.table:
                connection.run(f"{match}-[e:{table.name}]->(:{end}) DELETE e", {"id": node.id})
            if end == node.table:
                connection.run(f"{match}<-[e:{table.name}]-(:{start}) DELETE e", {"id": node.id})
    connection.run(f"{match} DELETE n", {"id": node.id})


def _create(connection: Connection, rows: ChangeSet) -> None:
    shaped = defaultdict[tuple[str, frozenset[str]], list[Row]](list)
    for node, row in rows.nodes.items():
        shaped[node.table, frozenset(row)].append(row)
    for (table, _), batch in shaped.items():
        _create_nodes(connection, table, batch)
    alike = defaultdict[tuple[str, Handle, str], list[tuple[EdgeKey, Row]]](list)
    for key, row in rows.edges.items():
        alike[key.table, key.source, key.target.table].append((key, row))
    for edges in alike.values():
        while edges:
            # Two sizes only, which keeps the set of prepared statements small.
            count = _EDGES_AT_ONCE if len(edges) >= _EDGES_AT_ONCE else 1
            _create_edges(connection, edges[:count])
            del edges[:count]


def _create_nodes(connection: Connection, table: str, rows: list[Row]) -> None:
    """Rows that all have values for the same columns. A null in a list of rows has no type."""
    if len(rows) < _NODES_AT_ONCE:
        for row in rows:
            properties, values = _properties(table, row)
            connection.run(f"CREATE (:{table} {properties})", values)
        return
    # The engines bind the fields of a list's rows by position, whatever their names.
    columns = sorted(rows[0])
    properties = ", ".join(f"`{column}`: row.`{column}`" for column in columns)
    listed = [{column: bound(row[column]) for column in columns} for row in rows]
    connection.run(f"UNWIND $rows AS row CREATE (:{table} {{{properties}}})", {"rows": listed})


def _create_edges(connection: Connection, edges: list[tuple[EdgeKey, Row]]) -> None:
    """Edges that leave one node. UNWIND would scan the targets' table on Kuzu; this goes by key."""
    source = edges[0][0].source
    ends, arrows = [_by_key("a", source)], list[str]()
    values: dict[str, Any] = {"a": source.id}
    for number, (key, row) in enumerate(edges):
        target = f"b{number}"
        properties, own = _properties(key.table, row, target)
        ends.append(_by_key(target, key.target))
        arrows.append(f"(a)-[:{key.table} {properties}]->({target})")
        values |= {target: key.target.id, **own}
    connection.run(f"MATCH {', '.join(ends)} CREATE {', '.join(arrows)}", values)


def _by_key(name: str, node: Handle) -> str:
    """The node's pattern, whose variable and parameter both have the name."""
    return f"({name}:{node.table} {{id: ${name}}})"


def _properties(table: str, row: Row, suffix: str = "") -> tuple[str, dict[str, Any]]:
    names = {column: f"{column}_{suffix}" for column in schema()[table].columns}
    text = ", ".join(f"`{column}`: ${name}" for column, name in names.items())
    return f"{{{text}}}" if names else "", {name: row.get(column) for column, name in names.items()}


def load(connection: Connection, rows: ChangeSet) -> None:
    """COPY rows that the graph does not hold yet, outside any transaction."""
    create_missing(connection, rows.tables)
    nodes = defaultdict[str, list[Row]](list)
    for node, row in rows.nodes.items():
        nodes[node.table].append(row)
    for table, batch in nodes.items():
        copy_rows(connection, schema()[table], batch)
    sys.audit("kk.fault", "graph.copying")
    edges = defaultdict[tuple[str, str, str], list[Row]](list)
    for key, row in rows.edges.items():
        ends = {"_from": key.source.id, "_to": key.target.id}
        edges[key.table, key.source.table, key.target.table].append(ends | row)
    for (table, start, end), batch in edges.items():
        copy_rows(connection, schema()[table], batch, (start, end))


def fill(connection: Connection, rows: ChangeSet, position: Position, *, bulk: bool) -> None:
    """Put a folded journal into an empty graph."""
    create_missing(connection, {POSITION.table, *rows.tables})
    with transaction(connection):
        _create(connection, ChangeSet({POSITION: position_row(position)}))
        if not bulk:
            _create(connection, rows)
    if bulk:
        load(connection, rows)
