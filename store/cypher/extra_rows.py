"""Rows that only Cypher's copy of the graph holds. The daemon writes them, a worker loads them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ...migrations import schema
from ...migrations.cached import CACHED
from ..applying import copy_rows
from ..engine import Connection
from ..tables import LABEL
from ..view import View

FILE = "extra.jsonl"
_ROWS_A_LINE = 50_000

_ANY_EDGE = re.compile(r"-\s*\[\s*\w*\s*[]*{]|\)\s*<?-\s*->?\s*\(")
_ANY_NODE = re.compile(r"(?i:MATCH|,)\s*\(\s*\w*\s*(?:\{[^}]*\}\s*)?\)(?!\s*[-<])")


class Rows(NamedTuple):
    table: str
    #: An edge's row has the ids of its ends as ``_from`` and ``_to``. A time is in microseconds.
    rows: Iterable[dict[str, Any]]
    #: For edges, the tables of those ends.
    ends: tuple[str, str] | None = None


@dataclass(frozen=True)
class Extra:
    #: Equal for equal rows, as long as the journal stands still. It must suit a folder's name.
    key: str
    #: Nodes come before their edges. Writers wait while it is called.
    rows: Callable[[View], Iterable[Rows]]


def tables_read_by(query: str) -> frozenset[str]:
    """The tables of extra rows that could bear on the query's answer."""
    if _ANY_EDGE.search(query) or _ANY_NODE.search(query):
        return frozenset(CACHED)
    # The engines take a label in any case.
    labels = {label.lower() for label in LABEL.findall(query)}
    named = [table for name, table in CACHED.items() if name.lower() in labels]
    ends = {end for table in named for pair in table.ends for end in pair}
    return frozenset({table.name for table in named} | (ends & CACHED.keys()))


def write(folder: Path, extra: Iterable[Rows]) -> None:
    with (folder / FILE).open("wb") as file:
        for table, rows, ends in extra:
            remaining = iter(rows)
            while some := list(islice(remaining, _ROWS_A_LINE)):
                file.write(orjson.dumps((table, ends, some), option=orjson.OPT_APPEND_NEWLINE))


def load(connection: Connection, folder: Path) -> None:
    if not (path := folder / FILE).exists():
        return
    with path.open("rb") as file:
        for table, ends, rows in map(orjson.loads, file):
            copy_rows(connection, (CACHED | schema())[table], rows, ends)
    path.unlink()
