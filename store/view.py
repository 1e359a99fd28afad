"""Reading the graph as records."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from datetime import UTC, datetime
from functools import cache
from typing import Any

from ..migrations import schema
from ..protocol.errors import KernelError
from .changes import E, N
from .engine import Connection
from .records import Edge, EdgeKey, Handle, Node, Row, handle
from .tables import create_missing, named_in

# Without any of these, a query that names an empty table has no answer.
_ANSWERS_WITHOUT_ROWS = re.compile(
    r"\||\*\s*0|\b(?:OPTIONAL|UNION|EXISTS|NOT|OR|CASE|COUNT|SUM|MIN|MAX|AVG|COLLECT)\b", re.I
)


class View:
    """One consistent state of the graph.

    ``get`` goes by key and is cheap. ``targets``, ``sources`` and ``edges`` cost a hop. ``find``
    scans its table. Only table and column names are ever put into a query's text.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        #: A table that does not exist yet reads as an empty one.
        self.tables = connection.database.tables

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
        return [list(map(_own_copy, row)) for row in self._run(text, parameters)]

    def select(self, kind: type[N], match: str, then: str = "", /, **parameters: Any) -> list[N]:
        """The committed nodes that ``match`` binds to ``n``; ``then`` may order and limit them."""
        return [kind.from_row(row) for row in self._select(kind.table, match, then, parameters)]

    def count(self, table: str) -> int:
        """How many committed rows the table has."""
        pattern = f"()-[n:{table}]->()" if schema()[table].ends else f"(n:{table})"
        return self.query(f"MATCH {pattern} RETURN count(*)")[0][0] if table in self.tables else 0

    def row(self, node: Handle) -> Row | None:
        if node.table not in self.tables:
            return None
        found = self._connection.ask(_look_up(node.table), {"id": node.id}, node)
        return _row(node.table, found[0]) if found else None

    def rows(self, table: str, /, **equal: Any) -> list[Row]:
        tests = [f"n.`{c}` IS NULL" if v is None else f"n.`{c}` = ${c}_" for c, v in equal.items()]
        where = f" WHERE {' AND '.join(tests)}" if tests else ""
        values = {f"{column}_": value for column, value in equal.items() if value is not None}
        return self._select(table, f"MATCH (n:{table}){where}", "", values)

    def edge_rows(
        self, table: str, source: Handle | None = None, target: Handle | None = None
    ) -> dict[EdgeKey, Row]:
        found: dict[EdgeKey, Row] = {}
        ids = {name: end.id for name, end in (("a", source), ("b", target)) if end}
        for start, end in _ends(table, source, target) if table in self.tables else ():
            a = f"(a:{start}{' {id: $a}' if source else ''})"
            b = f"(b:{end}{' {id: $b}' if target else ''})"
            text = (
                f"MATCH {a}-[n:{table}]->{b} RETURN {', '.join([*_columns(table), 'a.id, b.id'])}"
            )
            for values in self._connection.ask(text, ids):
                row = _row(table, values)
                ends = Handle(start, values[-2]), Handle(end, values[-1])
                found[EdgeKey(table, *ends, row.get("id", ""))] = row
        return found

    def _hop(self, node: Handle, edge: str, table: str, forward: bool) -> list[Row]:
        if edge not in self.tables:
            return []
        arrow = f"-[:{edge}]->" if forward else f"<-[:{edge}]-"
        match = f"MATCH (a:{node.table} {{id: $id}}){arrow}(n:{table})"
        rows = self._select(table, match, "", {"id": node.id})
        return list({row["id"]: row for row in rows}.values())

    def _select(self, table: str, match: str, then: str, parameters: dict[str, Any]) -> list[Row]:
        if table not in self.tables:
            return []
        text = f"{match} RETURN {', '.join(_columns(table))} {then}"
        return [_row(table, values) for values in self._run(text, parameters)]

    def _run(self, text: str, parameters: dict[str, Any]) -> list[list[Any]]:
        if named_in(text) <= self.tables:
            return self._connection.ask(text, parameters)
        if not _ANSWERS_WITHOUT_ROWS.search(text):
            return []
        # A transaction cannot see a table that is younger, so this one query sees the present.
        with self._connection.database.connection() as connection:
            create_missing(connection, named_in(text))
            return connection.run(text, parameters)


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


def _ends(table: str, source: Handle | None, target: Handle | None) -> Iterator[tuple[str, str]]:
    for start, end in schema()[table].ends:
        if (not source or source.table == start) and (not target or target.table == end):
            yield start, end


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
