"""Loads many rows into one table at once, by ``COPY`` from a CSV file.

The engines' own reading of CSV takes an empty text for a null, and trims and splits the items of
a list. So a null and the end of an item are written with a random mark, which no text holds.
"""

import csv
import glob
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..migrations.steps import Table, Type
from .engine import Connection
from .records import Row

# The engine holds a whole file's rows in its pool of memory, more than once.
_FILE_BYTES = 16 << 20


def copy_rows(
    connection: Connection, table: Table, rows: Iterable[Row], ends: tuple[str, str] | None = None
) -> None:
    """Call it outside a transaction. An edge's row has its ``ends`` as ``_from`` and ``_to``."""
    columns: dict[str, Type] = {"_from": "STRING", "_to": "STRING"} if ends else {}
    columns |= table.columns
    between = f" (from='{ends[0]}', to='{ends[1]}')" if ends else ""
    mark = os.urandom(8).hex()
    lines = ([_cell(row.get(name), type, mark) for name, type in columns.items()] for row in rows)
    # Beside the graph, so that what a kill leaves behind goes when the graph is rebuilt.
    file = connection.database.path.with_name("rows.csv")
    try:
        while _write_some(file, lines):
            sys.audit("kk.fault", "rows.written")
            source = _source(file, list(columns.values()), mark)
            connection.copy(table.name, f"({source}){between}")
    finally:
        file.unlink(missing_ok=True)


def _cell(value: Any, type: Type, mark: str) -> Any:
    if type == "STRING[]":
        return "".join(f"{item}{mark};" for item in value) if value else mark
    return mark if value is None and type == "STRING" else value


def _write_some(path: Path, lines: Iterator[list[Any]]) -> bool:
    """Fill the file with the next lines, and return whether there were any."""
    size = 0
    # The engines drop one byte order mark, which must not be that of the first text.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        while size < _FILE_BYTES and (line := next(lines, None)):
            size += writer.writerow(line)
    return size > 0


def _source(file: Path, types: list[Type], mark: str) -> str:
    """The query that reads the file back as rows."""
    cells, values = list[str](), list[str]()
    for number, type in enumerate(types):
        name, is_list = f"c{number}", type == "STRING[]"
        cells.append(f"{name} {'STRING' if is_list else type}")
        # Not `string_split`, which drops empty items. A lambda that mended that would crash.
        items = f"regexp_extract_all({name}, '(?s)(.*?){mark};', 1)"
        values.append(items if is_list else name)
    # The engines take the path for a pattern, and it cannot be a parameter.
    path = glob.escape(str(file)).replace("\\", "\\\\").replace("'", "\\'")
    # Only the serial reader takes a line break inside a text.
    options = f"auto_detect=false, header=false, parallel=false, null_strings=['{mark}']"
    return (
        f"LOAD WITH HEADERS ({', '.join(cells)}) FROM '{path}' ({options}) "
        f"RETURN {', '.join(values)}"
    )
