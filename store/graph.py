"""The graph file: opened only when it can be trusted, else built again from the journal."""

import hashlib
import logging
import shutil
from pathlib import Path

from ..migrations import schema
from . import applying
from .applying import POSITION, Plan
from .changes import ChangeSet
from .engine import BUFFER_POOL_BYTES, Database, EngineError, EngineName
from .faults import fault_point
from .journal import Position
from .view import View

_log = logging.getLogger(__name__)

_CHECKPOINT_AT_LOG_BYTES = 16 << 20
# Kuzu does not reuse all the pages that checkpoints free, so a file can grow far past its rows.
# Each kind of edge in use takes up to 8 MB, however few there are of it.
_BLOAT_SLACK_BYTES = 384 << 20


class Graph:
    """The caller excludes readers around everything but ``apply`` of a small plan.

    Between checkpoints an engine writes only to its log, so the main file is *sealed*: its size,
    time and schema are noted beside it. A file that does not match its seal was caught in a
    checkpoint or a bulk load, or was touched by something else. It is never opened, since a bad
    file can crash the engine or answer wrongly.
    """

    def __init__(self, folder: Path, engine: EngineName) -> None:
        self.engine: EngineName = engine
        self.folder = folder / "graph"
        self.file = self.folder / f"graph.{engine}"
        self._seal = self.folder / "seal"
        self._database: Database | None = None

    @property
    def database(self) -> Database:
        if self._database is None:
            raise EngineError("The graph is not open.")
        return self._database

    @property
    def is_open(self) -> bool:
        return self._database is not None

    def open(self, journal_bytes: int) -> Position | None:
        """Open the file and return its journal position, or None if it must be rebuilt."""
        try:
            if self._seal.read_text() != self._fingerprint():
                raise EngineError("it does not match its seal or this release's schema")
            if self.file.stat().st_size > 3 * journal_bytes + _BLOAT_SLACK_BYTES:
                raise EngineError("it has grown far past what it holds")
            # If opening crashes the process, the next start finds no seal.
            self._seal.unlink()
            self._database = Database(self.engine, self.file)
            with self.database.connection() as connection:
                row = View(connection).row(POSITION) or {}
            position = Position(row["seq"], row["hash"])
        except (OSError, EngineError, KeyError, UnicodeDecodeError) as error:
            if self.folder.exists():
                _log.warning("The graph will be rebuilt: %s", error)
            self.close()
            return None
        self._reseal()
        return position

    def build(self, rows: ChangeSet, position: Position) -> None:
        """Load a new file beside the old one, then swap them."""
        fresh = self.folder.with_name("graph.new")
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir()
        try:
            pool = max(BUFFER_POOL_BYTES, 4096 * len(rows))
            database = Database(self.engine, fresh / self.file.name, pool_bytes=pool)
            try:
                with database.connection() as connection:
                    applying.create_tables(connection)
                    applying.fill(connection, rows, position)
                    connection.run("CHECKPOINT")
            finally:
                database.close()
            fault_point("graph.built")
            self.close()
            shutil.rmtree(self.folder, ignore_errors=True)
            fresh.rename(self.folder)
        finally:
            shutil.rmtree(fresh, ignore_errors=True)
        self._database = Database(self.engine, self.file)
        self._reseal()

    def apply(self, plan: Plan) -> None:
        if plan.is_bulk:
            self._seal.unlink(missing_ok=True)
        with self.database.connection() as connection:
            plan.apply(connection)
        if plan.is_bulk:
            self.checkpoint()

    @property
    def wants_checkpoint(self) -> bool:
        log = self.file.with_name(f"{self.file.name}.wal")
        return log.exists() and log.stat().st_size > _CHECKPOINT_AT_LOG_BYTES

    def checkpoint(self) -> None:
        self._seal.unlink(missing_ok=True)
        fault_point("checkpoint.running", within=0.02)
        with self.database.connection() as connection:
            connection.run("CHECKPOINT")
        fault_point("checkpoint.finished")
        if self.file.stat().st_size > self.database.mapping_bytes // 2:
            self.database.close()
            self._database = Database(self.engine, self.file)
        self._reseal()

    def close(self, *, trusted: bool = False) -> None:
        """Closing checkpoints. Unless ``trusted``, the file is left unsealed."""
        if database := self._database:
            self._database = None
            self._seal.unlink(missing_ok=True)
            database.close()
            if trusted:
                self._reseal()

    def _reseal(self) -> None:
        self._seal.write_text(self._fingerprint())

    def _fingerprint(self) -> str:
        file = self.file.stat()
        tables = hashlib.sha256(repr(schema()).encode()).hexdigest()
        return f"{self.engine} {tables} {file.st_size} {file.st_mtime_ns}"
