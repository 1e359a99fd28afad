"""Reading the graph as records."""

import re
from collections import Counter
from collections.abc import Sequence
from copy import copy
from datetime import UTC, datetime
from functools import cache
from itertools import chain, pairwise
from typing import Any

from ..migrations import schema
from ..protocol.errors import KernelError
from .changes import ChangeSet, E, N
from .engine import Connection, Reader, create_missing, ends_among, named_in
from .records import Edge, EdgeKey, Handle, Node, Row, handle

# A query whose first pattern names an empty table can return rows only if it has one of these.
_ANSWERS_WITHOUT_ROWS = re.compile(r"\b(?:UNION|COUNT|SUM|MIN|MAX|AVG|COLLECT)\b", re.I)
# With an empty table anywhere else, it can also if it has one of these.
_PATTERN_MAY_FAIL = re.compile(r"\||\*\s*0|\b(?:OPTIONAL|EXISTS|NOT|OR|CASE)\b", re.I)
_AFTER_A_PATTERN = re.compile(r"\b(?:WHERE|WITH|OPTIONAL|RETURN)\b", re.I)
_PAGE_ROWS = 50_000
_PLAIN = frozenset((str, int, float, bool, type(None)))


class View:
    """One consistent state of the graph.

    ``get`` goes by key and is cheap. ``targets``, ``sources`` and ``edges`` cost a hop. ``find``
    scans its table. Only table and column names are ever put into a query's text.

    An ``overlay`` holds the rows in which one checkout differs from the graph. Every read sees
    them, except that ``query``, ``count`` and the pattern of ``select`` go by the graph alone.
    """

    def __init__(self, connection: Reader, overlay: ChangeSet | None = None) -> None:
        self._connection = connection
        self.overlay = overlay or None
        #: A table that does not exist yet reads as an empty one.
        self.tables = connection.database.tables

    def under(self, overlay: ChangeSet | None) -> "View":
        """The same state of the graph, seen through this overlay."""
        view = View(self._connection, overlay)
        view.tables = self.tables
        return view

    def get(self, kind: type[N], id: str) -> N | None:
        row = self.row(Handle(kind.table, id))
        return None if row is None else kind.from_row(row)

    def need(self, kind: type[N], id: str) -> N:
        if (node := self.get(kind, id)) is None:
            raise not_found(kind.table, id)
        return node

    def find(self, kind: type[N], /, **equal: Any) -> list[N]:
        """The nodes whose columns have these values, in no particular order."""
        return [kind.from_row(row) for row in self.rows(kind.table, **equal)]

    def targets(self, source: Node | Handle, edge: type[Edge], kind: type[N]) -> list[N]:
        """The nodes that ``source`` points at."""
        return [kind.from_row(r) for r in self._hop(handle(source), edge.table, kind.table, True)]

    def sources(self, target: Node | Handle, edge: type[Edge], kind: type[N]) -> list[N]:
        """The nodes that point at ``target``."""
        return [kind.from_row(r) for r in self._hop(handle(target), edge.table, kind.table, False)]

    def edges(
        self,
        kind: type[E],
        source: Node | Handle | None = None,
        target: Node | Handle | None = None,
    ) -> list[E]:
        """The edges with these ends; with neither, all of the table's."""
        found = self.edge_rows(kind.table, source and handle(source), target and handle(target))
        return [kind.from_row(key, row) for key, row in found.items()]

    def query(self, text: str, /, **parameters: Any) -> list[list[Any]]:
        """Run Cypher on what is committed. Keep the text constant; pass values as ``$names``."""
        rows = self._run(text, parameters)
        return [[v if type(v) in _PLAIN else _own_copy(v) for v in row] for row in rows]

    def select(self, kind: type[N], match: str, then: str = "", /, **parameters: Any) -> list[N]:
        """The committed nodes that ``match`` binds to ``n``; ``then`` may order and limit them."""
        return [kind.from_row(row) for row in self._select(kind.table, match, then, parameters)]

    def count(self, table: str) -> int:
        """How many committed rows the table has."""
        pattern = f"()-[n:{table}]->()" if schema()[table].ends else f"(n:{table})"
        return self.query(f"MATCH {pattern} RETURN count(*)")[0][0] if table in self.tables else 0

    def tally(self, kind: type[Node], /, *columns: str, **equal: Any) -> Counter[tuple[Any, ...]]:
        """How many committed nodes with the ``equal`` values there are for each set of values."""
        tests = " AND ".join(f"n.`{column}` = ${column}_" for column in equal) or "true"
        listed = "".join(f"n.`{column}`, " for column in columns)
        text = f"MATCH (n:{kind.table}) WHERE {tests} RETURN {listed}count(*)"
        found = self.query(text, **{f"{column}_": value for column, value in equal.items()})
        counts = Counter({tuple(values): count for *values, count in found})
        stored, overlay = self.under(None), self.overlay or ChangeSet()
        for node in (n for n in (*overlay.nodes, *overlay.removed_nodes) if n.table == kind.table):
            for row, step in ((stored.row(node), -1), (overlay.nodes.get(node), 1)):
                if row and all(row.get(column) == value for column, value in equal.items()):
                    counts[tuple(map(row.get, columns))] += step
        return +counts

    def with_overlaid(self, kind: type[N], selected: list[N]) -> list[N]:
        """These nodes, and those that ``select`` may have passed over by what the graph holds."""
        laid = self.overlay.put(kind) if self.overlay else []
        return list({node.id: node for node in (*selected, *laid)}.values())

    def row(self, node: Handle) -> Row | None:
        if self.overlay and self.overlay.changes_node(node):
            return self.overlay.nodes.get(node)
        if node.table not in self.tables:
            return None
        found = self._connection.ask(_look_up(node.table), {"id": node.id}, node)
        return _row(node.table, found[0]) if found else None

    def rows(self, table: str, /, **equal: Any) -> list[Row]:
        tests = [f"n.`{c}` IS NULL" if v is None else f"n.`{c}` = ${c}_" for c, v in equal.items()]
        values = {f"{column}_": value for column, value in equal.items() if value is not None}
        parts = [f" WHERE {' AND '.join(tests)}"] if tests else self._pages("n", table)
        matches = (f"MATCH (n:{table}){where}" for where in parts)
        rows = [row for match in matches for row in self._select(table, match, "", values)]
        if not self.overlay:
            return rows
        laid = [row for node, row in self.overlay.nodes.items() if node.table == table]
        by_id = {row["id"]: row for row in (*rows, *laid)}
        return [row for row in by_id.values() if all(row.get(c) == v for c, v in equal.items())]

    def edge_rows(
        self, table: str, source: Handle | None = None, target: Handle | None = None
    ) -> dict[EdgeKey, Row]:
        found: dict[EdgeKey, Row] = {}
        ids = {name: end.id for name, end in (("a", source), ("b", target)) if end}
        for start, end in ends_among(schema()[table], self.tables) if table in self.tables else ():
            if (source and source.table != start) or (target and target.table != end):
                continue
            a = f"(a:{start}{' {id: $a}' if source else ''})"
            b = f"(b:{end}{' {id: $b}' if target else ''})"
            returned = ", ".join([*_columns(table), "a.id, b.id"])
            parts = [""] if ids else self._pages("a", start)
            texts = (f"MATCH {a}-[n:{table}]->{b}{where} RETURN {returned}" for where in parts)
            for values in chain.from_iterable(self._connection.ask(text, ids) for text in texts):
                row = _row(table, values)
                ends = Handle(start, values[-2]), Handle(end, values[-1])
                found[EdgeKey(table, *ends, row.get("id", ""))] = row
        if overlay := self.overlay:
            found = {key: row for key, row in found.items() if not overlay.removes_edge(key)}
            for key, row in overlay.edges.items():
                if key.table == table and source in (None, key.source):
                    found |= {key: row} if target in (None, key.target) else {}
        return found

    def _pages(self, node: str, table: str) -> list[str]:
        """Conditions that divide a large table, since an answer has to fit in the engine's pool."""
        if (count := self.count(table)) <= _PAGE_ROWS:
            return [""]
        offset, starts = f"offset(id({node}))", range(0, count, _PAGE_ROWS)
        pages = [f" WHERE {offset} >= {a} AND {offset} < {b}" for a, b in pairwise(starts)]
        return [*pages, f" WHERE {offset} >= {starts[-1]}"]

    def _hop(self, node: Handle, edge: str, table: str, forward: bool) -> list[Row]:
        arrow = f"-[:{edge}]->" if forward else f"<-[:{edge}]-"
        match = f"MATCH (a:{node.table} {{id: $id}}){arrow}(n:{table})"
        rows = self._select(table, match, "", {"id": node.id}) if edge in self.tables else []
        if self.overlay and edge in self.overlay.tables:
            known = {row["id"]: row for row in rows}
            keys = self.edge_rows(edge, *((node, None) if forward else (None, node)))
            ends = (key.target if forward else key.source for key in keys)
            found = (known.get(end.id) or self.row(end) for end in ends if end.table == table)
            rows = list(filter(None, found))
        return list({row["id"]: row for row in rows}.values())

    def _select(self, table: str, match: str, then: str, parameters: dict[str, Any]) -> list[Row]:
        if table not in self.tables:
            return []
        text = f"{match} RETURN {', '.join(_columns(table))} {then}"
        rows = [_row(table, values) for values in self._run(text, parameters)]
        if not (overlay := self.overlay):
            return rows
        found = ((Handle(table, row["id"]), row) for row in rows)
        laid = (overlay.nodes.get(n) if overlay.changes_node(n) else row for n, row in found)
        return list(filter(None, laid))

    def _run(self, text: str, parameters: dict[str, Any]) -> list[list[Any]]:
        if named_in(text) <= self.tables:
            return self._connection.ask(text, parameters)
        first = _AFTER_A_PATTERN.split(text, maxsplit=1)[0]
        deciding = text if named_in(first) <= self.tables else first
        if not (_ANSWERS_WITHOUT_ROWS.search(text) or _PATTERN_MAY_FAIL.search(deciding)):
            return []
        with self._connection.database.connection() as connection:
            create_missing(connection, named_in(text))
            # A transaction cannot see a table created after it began, so this runs outside it.
            outside = connection if isinstance(self._connection, Connection) else self._connection
            return outside.ask(text, parameters)


def not_found(table: str, id: str) -> KernelError:
    return KernelError(
        "not_found",
        f"There is no {table.lower()} with the id {id!r}.",
        hint="Check the id; `list` commands and `kk recall` print ids.",
    )


def _own_copy(value: Any) -> Any:
    """The engine's times are in UTC and do not say so. Its lists may be given out again."""
    if type(value) is datetime:
        return value.replace(tzinfo=UTC)
    return copy(value) if type(value) in (list, dict) else value


@cache
def _columns(table: str) -> list[str]:
    return [f"n.`{column}`" for column in schema()[table].columns]


@cache
def _look_up(table: str) -> str:
    return f"MATCH (n:{table} {{id: $id}}) RETURN {', '.join(_columns(table))}"


def _row(table: str, values: Sequence[Any]) -> Row:
    row: Row = {}
    for (name, type), value in zip(schema()[table].columns.items(), values, strict=False):
        if value is None:
            continue
        if type == "TIMESTAMP":
            row[name] = value.replace(tzinfo=UTC)
        elif type != "STRING[]":
            row[name] = value
        elif value:
            row[name] = tuple(value)
    return row
