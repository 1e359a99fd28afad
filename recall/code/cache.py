"""What was read from files and commits, in SQLite. Git can give all of it again.

A row is keyed by its content, so branches and worktrees share it. Rows are only ever added in
batches, and a batch has one row of postings for each of its terms.
"""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson

from ...protocol.version import VERSION
from .postings import POSTING, Postings

Table = Literal["files", "commits"]

# Every release starts a cache of its own, since its parser or its terms may differ.
_FILE = f"code-{VERSION}.sqlite"
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files
    (number INTEGER PRIMARY KEY, key TEXT UNIQUE, batch INTEGER, summary BLOB, details BLOB);
CREATE TABLE IF NOT EXISTS commits
    (number INTEGER PRIMARY KEY, key TEXT UNIQUE, batch INTEGER, summary BLOB, details BLOB);
CREATE TABLE IF NOT EXISTS postings (term TEXT, batch INTEGER, packed BLOB);
CREATE INDEX IF NOT EXISTS postings_by_term ON postings (term);
"""
_LIST = "(SELECT value FROM json_each(?))"
# In batches. The newest unused ones stay, since they may be another branch's.
_PRUNED_EVERY, _UNUSED_KEPT = 200, 50


class Row(NamedTuple):
    number: int
    key: str
    #: What ranking needs of every row, and what it needs of the best few. Both are JSON.
    summary: Any
    details: Any


@dataclass(frozen=True)
class Batch:
    table: Table
    rows: list[Row]
    postings: Iterable[tuple[str, bytes]]


class Cache:
    """Any thread may read. One at a time takes ``next_number`` and adds a batch."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            if not file.name.startswith(_FILE):
                file.unlink()
        self._lock = threading.Lock()
        self._added = _PRUNED_EVERY
        self._db = sqlite3.connect(folder / _FILE, check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def next_number(self) -> int:
        """Files and commits are numbered in one sequence."""
        tables = ("files", "commits")
        return 1 + max(self._ask(f"SELECT max(number) FROM {t}")[0][0] or 0 for t in tables)

    def add(self, batch: Batch) -> None:
        first = batch.rows[0].number
        rows = [
            (number, key, first, orjson.dumps(summary), orjson.dumps(details, default=tuple))
            for number, key, summary, details in batch.rows
        ]
        postings = sorted((term, first, packed) for term, packed in batch.postings)
        with self._lock, self._db:
            self._db.executemany(f"INSERT INTO {batch.table} VALUES (?, ?, ?, ?, ?)", rows)
            self._db.executemany("INSERT INTO postings VALUES (?, ?, ?)", postings)
        self._added += 1

    def summaries(self, table: Table, keys: Iterable[str]) -> dict[str, tuple[int, Any]]:
        """The number and the summary of those of the keys that it has."""
        rows = self._ask(f"SELECT key, number, summary FROM {table} WHERE key IN {_LIST}", keys)
        return {key: (number, orjson.loads(summary)) for key, number, summary in rows}

    def details(self, table: Table, numbers: Iterable[int]) -> dict[int, Any]:
        rows = self._ask(f"SELECT number, details FROM {table} WHERE number IN {_LIST}", numbers)
        return {number: orjson.loads(details) for number, details in rows}

    def postings(self, terms: Iterable[str]) -> dict[str, Postings]:
        parts = defaultdict[str, list[bytes]](list)
        rows = self._ask(f"SELECT term, packed FROM postings WHERE term IN {_LIST}", terms)
        for term, packed in rows:
            parts[term].append(packed)
        return {term: np.frombuffer(b"".join(each), POSTING) for term, each in parts.items()}

    def prune(self, in_use: Callable[[], Iterable[int]]) -> None:
        """Now and then, drop the older batches of which no row is in use, as edits leave them."""
        if self._added < _PRUNED_EVERY:
            return
        self._added = 0
        rows = "SELECT number, batch FROM files UNION ALL SELECT number, batch FROM commits"
        unused = self._ask(
            f"SELECT batch FROM ({rows}) GROUP BY batch HAVING NOT max(number IN {_LIST}) "
            f"ORDER BY batch DESC LIMIT -1 OFFSET {_UNUSED_KEPT}",
            in_use(),
        )
        if batches := [batch for (batch,) in unused]:
            with self._lock, self._db:
                for table in ("files", "commits", "postings"):
                    self._db.execute(
                        f"DELETE FROM {table} WHERE batch IN {_LIST}", [_listed(batches)]
                    )

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _ask(self, query: str, *lists: Iterable[str | int]) -> list[Any]:
        values = [_listed(each) for each in lists]
        with self._lock:
            return self._db.execute(query, values).fetchall()


def _listed(values: Iterable[str | int]) -> str:
    return orjson.dumps(list(values)).decode()
