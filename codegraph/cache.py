"""What was read from files and commits, in SQLite. Git can give all of it again.

A row is keyed by its content, so branches and worktrees share it. ``readings`` has what was parsed
from a file's content. ``files`` and ``commits`` are the index for ranking: their rows are only ever
added in batches, and a batch has one row of postings for each of its terms.
"""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import orjson

from ..protocol.version import VERSION

if TYPE_CHECKING:
    from .postings import Postings

Table = Literal["files", "commits"]

# Every release starts a cache of its own, since its parser or its terms may differ.
_FILE = f"graph-{VERSION}.sqlite"
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files
    (number INTEGER PRIMARY KEY, key TEXT UNIQUE, batch INTEGER, summary BLOB, details BLOB);
CREATE TABLE IF NOT EXISTS commits
    (number INTEGER PRIMARY KEY, key TEXT UNIQUE, batch INTEGER, summary BLOB, details BLOB);
CREATE TABLE IF NOT EXISTS readings (key TEXT, kind TEXT, value BLOB, UNIQUE (key, kind));
CREATE TABLE IF NOT EXISTS postings (term TEXT, batch INTEGER, packed BLOB);
CREATE INDEX IF NOT EXISTS postings_by_term ON postings (term);
"""
_LIST = "(SELECT value FROM json_each(?))"
# In batches. The newest unused ones stay, since they may be another branch's.
_PRUNED_EVERY, _UNUSED_KEPT = 200, 50
_UNUSED_READINGS_KEPT = 5000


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

    def __init__(self, folder: Path | None = None) -> None:
        """Without a folder it is kept in memory. Several processes may share a folder."""
        self.folder = folder
        self._lock = threading.Lock()
        self._added = _PRUNED_EVERY
        try:
            self._open(keep=True)
        except sqlite3.DatabaseError:
            self.clear()

    def clear(self) -> None:
        """Start anew, as a damaged cache must."""
        with self._lock:
            self._db.close()
            self._open(keep=False)

    def _open(self, *, keep: bool) -> None:
        if folder := self.folder:
            folder.mkdir(parents=True, exist_ok=True)
            for file in folder.iterdir():
                if not (keep and file.name.startswith(_FILE)):
                    file.unlink(missing_ok=True)
        self._db = sqlite3.connect(
            folder / _FILE if folder else ":memory:", check_same_thread=False
        )
        self._db.executescript(_SCHEMA)

    def readings(self, kind: str, keys: Iterable[str]) -> dict[str, bytes]:
        """Those that it has. A damaged cache has none, so the caller parses the files again."""
        with suppress(sqlite3.DatabaseError):
            query = f"SELECT key, value FROM readings WHERE key IN {_LIST} AND kind IN {_LIST}"
            return dict(self._ask(query, keys, [kind]))
        return {}

    def has_readings(self, kind: str, keys: Iterable[str]) -> set[str]:
        query = f"SELECT key FROM readings WHERE key IN {_LIST} AND kind IN {_LIST}"
        return {key for (key,) in self._ask(query, keys, [kind])}

    def add_readings(self, kind: str, values: Mapping[str, bytes]) -> None:
        rows = [(key, kind, value) for key, value in values.items()]
        with suppress(sqlite3.DatabaseError), self._lock, self._db:
            self._db.executemany("INSERT OR IGNORE INTO readings VALUES (?, ?, ?)", rows)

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

    def postings(self, terms: Iterable[str]) -> dict[str, "Postings"]:
        from .postings import unpacked  # It loads NumPy.

        parts = defaultdict[str, list[bytes]](list)
        rows = self._ask(f"SELECT term, packed FROM postings WHERE term IN {_LIST}", terms)
        for term, packed in rows:
            parts[term].append(packed)
        return {term: unpacked(b"".join(each)) for term, each in parts.items()}

    def prune(self, in_use: Callable[[], tuple[Iterable[int], Iterable[str]]]) -> None:
        """Now and then, drop what edits have left behind, but for these rows and readings."""
        if self._added < _PRUNED_EVERY:
            return
        self._added = 0
        numbers, keys = in_use()
        with self._lock, self._db:
            self._db.execute(
                "DELETE FROM readings WHERE rowid IN (SELECT rowid FROM readings WHERE key NOT IN "
                f"{_LIST} ORDER BY rowid DESC LIMIT -1 OFFSET {_UNUSED_READINGS_KEPT})",
                [_listed(keys)],
            )
        rows = "SELECT number, batch FROM files UNION ALL SELECT number, batch FROM commits"
        unused = self._ask(
            f"SELECT batch FROM ({rows}) GROUP BY batch HAVING NOT max(number IN {_LIST}) "
            f"ORDER BY batch DESC LIMIT -1 OFFSET {_UNUSED_KEPT}",
            numbers,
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
