"""CSV files for ``neo4j-admin database import full``."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import cast

from ...migrations import schema
from ...store.records import Row
from ..formats.tables import inert_cell
from .snapshot import Snapshot

_ARGUMENTS = "import.args"
# The usual ";" occurs in ordinary text, and Neo4j has no way to escape it inside a list.
_LIST_SEPARATOR = "\x1f"
_TYPES = {
    "STRING": "string",
    "INT64": "long",
    "DOUBLE": "double",
    "BOOLEAN": "boolean",
    "TIMESTAMP": "datetime",
    "STRING[]": "string[]",
}


def neo4j_files(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """A file for each node table and each kind of edge, and one of the importer's arguments."""
    arguments = ["--multiline-fields=true", f"--array-delimiter=U+{ord(_LIST_SEPARATOR):04X}"]
    for table in dict.fromkeys(node.table for node in snapshot.nodes):
        header = [f"id:ID({table})", *_header(table)[1:]]
        name = f"nodes/{table}.csv"
        arguments.append(f"--nodes={table}={name}")
        yield name, _csv(header, (_cells(table, row) for row in snapshot.rows(table)))

    edges = defaultdict[tuple[str, str, str], list[list[str]]](list)
    for key, row in snapshot.edges.items():
        cells = [_cell(key.source.id), _cell(key.target.id), *_cells(key.table, row)]
        edges[key.table, key.source.table, key.target.table].append(cells)
    for (table, start, end), rows in edges.items():
        name = f"edges/{table}.{start}.{end}.csv"
        arguments.append(f"--relationships={table}={name}")
        yield name, _csv([f":START_ID({start})", f":END_ID({end})", *_header(table)], rows)
    yield _ARGUMENTS, "\n".join(arguments) + "\n"


def _header(table: str) -> list[str]:
    return [f"{column}:{_TYPES[type]}" for column, type in schema()[table].columns.items()]


def _cells(table: str, row: Row) -> list[str]:
    return [_cell(row.get(column, "")) for column in schema()[table].columns]


def _cell(value: object) -> str:
    if isinstance(value, tuple):
        value = _LIST_SEPARATOR.join(cast("tuple[str, ...]", value))
    if isinstance(value, str):
        return inert_cell(value)
    return value.isoformat() if isinstance(value, datetime) else str(value).lower()


def _csv(header: list[str], rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(rows)
    return text.getvalue()
