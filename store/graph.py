"""The graph file: opened only when it can be trusted, else built again from the journal."""

import hashlib
import logging
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from ..migrations import schema
from ..protocol.files import sync_file, sync_folder, write_atomically
from . import resources
from .changes import ChangeSet
from .engine import BUFFER_POOL_BYTES, Database, EngineError, EngineName
from .journal import Position
from .keys import KeyFilter
from .view import View
from .writer import BULK_ROWS, POSITION, Plan, fill

_log = logging.getLogger(__name__)

_CHECKPOINT_AT_LOG_BYTES = 16 << 20
# A checkpoint takes a third of a second, which the few kinds of a session's turn are not worth.
_KINDS_OF_EDGE_KEPT = 3
# Kuzu does not reuse all the pages that checkpoints free, so a file can grow far past its rows.
# Each kind of edge in use takes up to 8 MB, however few there are of it.
_BLOAT_SLACK_BYTES = 384 << 20


class Graph:
    """The caller excludes readers around everything but ``apply`` of a small plan.

    Between checkpoints an engine writes only to its log, so the main file is *sealed*: its size,
    time and schema are noted beside it. A file that does not match its seal was caught in a
    checkpoint or a bulk load, or was touched by something else. It is never opened, since a bad
    file can crash the engine or answer wrongly. The seal's removal is on the disk before the file
    changes, and the file is on the disk before it is sealed, so this holds through a power cut.

    A power cut can also leave holes in the log, and Kuzu replays those as wrong rows without a
    word. So the seal notes the system's start, and a log from before the last one is dropped.
    """

    def __init__(self, folder: Path, engine: EngineName) -> None:
        self.engine: EngineName = engine
        self.folder = folder / "graph"
        self.file = self.folder / f"graph.{engine}"
        self._log_file = self.folder / f"graph.{engine}.wal"
        self._seal = self.folder / "seal"
        self._database: Database | None = None
        self.keys = KeyFilter()
        #: The kinds of edge that were written since the last checkpoint.
        self._edges_in_memory: set[str] = set()
        #: The engine's pool keeps the memory of a bulk load until the file is closed.
        self.has_loaded_in_bulk = False
        self._asleep = False
        self._waking = threading.Lock()

    @property
    def database(self) -> Database:
        self.wake()
        if self._database is None:
            raise EngineError("The graph is not open.")
        return self._database

    @property
    def is_open(self) -> bool:
        return self._asleep or self._database is not None

    def open(self, journal_bytes: int) -> Position | None:
        """Open the file and return its journal position, or None if it must be rebuilt."""
        if self.is_bloated(journal_bytes):
            _log.warning("The graph will be rebuilt: it has grown far past what it holds.")
            return None
        return self._open_sealed()

    def is_bloated(self, journal_bytes: int) -> bool:
        most = 3 * journal_bytes + _BLOAT_SLACK_BYTES
        return self.file.is_file() and self.file.stat().st_size > most

    def build(self, rows: ChangeSet, position: Position) -> None:
        """Load a new file beside the old one, then swap them."""
        self.keys = KeyFilter()
        if not rows and not self.folder.exists():
            self._create(position)
            return
        fresh = self.folder.with_name("graph.new")
        shutil.rmtree(fresh, ignore_errors=True)
        resources.require_space(fresh.parent, size := resources.bytes_for_rows(rows))
        roomy = resources.has_space(
            fresh.parent, size + resources.bytes_for_checkpoint(rows.tables)
        )
        bulk = roomy and len(rows) >= BULK_ROWS
        fresh.mkdir()
        try:
            pool = max(BUFFER_POOL_BYTES, 4096 * len(rows))
            database = Database(self.engine, fresh / self.file.name, pool_bytes=pool)
            try:
                with resources.exit_if_stuck(fresh), database.connection() as connection:
                    fill(connection, rows, position, bulk=bulk)
                    if roomy:
                        connection.checkpoint()
            finally:
                database.close()
            sys.audit("kk.fault", "graph.built")
            self.discard()
            fresh.rename(self.folder)
            sync_folder(self.folder.parent)
        finally:
            shutil.rmtree(fresh, ignore_errors=True)
        self._database = Database(self.engine, self.file)
        self._reseal()

    def apply(self, plan: Plan, position: Position) -> None:
        """With no room for the checkpoint that ends a bulk load, it goes row by row."""
        self.keys.add(plan.changes.nodes)
        self._edges_in_memory.update(key.table for key in plan.changes.edges)
        if not (plan.is_large and self._can_checkpoint(plan.changes)):
            with self.database.connection() as connection:
                plan.apply(connection, position, bulk=False)
            return
        self._unseal()
        with resources.exit_if_stuck(self.folder), self.database.connection() as connection:
            plan.apply(connection, position, bulk=True)
        self.has_loaded_in_bulk = True
        self.checkpoint()

    @property
    def wants_checkpoint(self) -> bool:
        return self._log_bytes > _CHECKPOINT_AT_LOG_BYTES and self._can_checkpoint(ChangeSet())

    def checkpoint(self) -> None:
        self._unseal()
        sys.audit("kk.fault", "checkpoint.running")
        with resources.exit_if_stuck(self.folder), self.database.connection() as connection:
            connection.checkpoint()
        sys.audit("kk.fault", "checkpoint.finished")
        self._edges_in_memory.clear()
        if self.file.stat().st_size > self.database.mapping_bytes // 2:
            self.database.close()
            self._database = Database(self.engine, self.file)
        self._reseal()

    def tidy(self) -> None:
        """Give back the 8 MB that an engine holds for each kind of edge until a checkpoint."""
        if len(self._edges_in_memory) > _KINDS_OF_EDGE_KEPT and self._can_checkpoint(ChangeSet()):
            self.checkpoint()

    def sleep(self) -> None:
        """Give back all of the engine's memory, by closing the file until it is next needed."""
        # Only with room for a checkpoint, so that the file holds every commit without its log.
        if self._database and self._can_checkpoint(ChangeSet()):
            self.close(trusted=True)
            self._asleep = True

    def wake(self) -> bool:
        """False if the file was changed while the graph slept. It then stays closed."""
        if not self._asleep:
            return True
        with self._waking:
            opened = not self._asleep or self._open_sealed() is not None
            self._asleep = False
        return opened

    def copy_to(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        resources.require_space(self.folder, self.file.stat().st_size + self._log_bytes)
        with self.database.writing:
            shutil.copytree(self.folder, folder)

    def close(self, *, trusted: bool = False) -> None:
        """Unless ``trusted``, the file is left unsealed."""
        if self._asleep and not trusted:
            self._unseal()
        self._asleep = self.has_loaded_in_bulk = False
        if not self._database:
            return
        try:
            if not trusted:
                self._unseal()
            elif self._log_bytes and self._can_checkpoint(ChangeSet()):
                self.checkpoint()
        finally:
            database, self._database = self._database, None
            database.close()

    def discard(self) -> None:
        self.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def _log_bytes(self) -> int:
        return self._log_file.stat().st_size if self._log_file.exists() else 0

    def _open_sealed(self) -> Position | None:
        database = None
        try:
            fingerprint, _, boot = self._seal.read_text().partition("\n")
            if fingerprint != self._fingerprint():
                raise EngineError("it does not match its seal or this release's schema")
            # If opening crashes the process, the next start finds no seal.
            self._unseal()
            if boot != str(psutil.boot_time()):
                self._log_file.unlink(missing_ok=True)
            database = Database(self.engine, self.file)
            with database.connection() as connection:
                row = View(connection).row(POSITION) or {}
            position = Position(row["seq"], row["hash"])
        except (OSError, EngineError, KeyError, UnicodeDecodeError) as error:
            if self.folder.exists():
                _log.warning("The graph will be rebuilt: %s", error)
            if database:
                database.close()
            return None
        self._database = database
        # On a full disk the graph still answers, and the next start rebuilds it.
        with suppress(OSError):
            self._reseal()
        return position

    def _create(self, position: Position) -> None:
        """A new store has no old file to keep, and nothing that is worth a checkpoint."""
        resources.require_space(self.folder.parent, 0)
        self.folder.mkdir()
        sync_folder(self.folder.parent)
        self._database = Database(self.engine, self.file)
        with self.database.connection() as connection:
            fill(connection, ChangeSet(), position, bulk=False)
        self._reseal()

    def _can_checkpoint(self, coming: ChangeSet) -> bool:
        tables = resources.bytes_for_checkpoint(self.database.tables | coming.tables)
        rewritten = 2 * self._log_bytes + self.file.stat().st_size // 4
        return resources.has_space(
            self.folder, tables + rewritten + resources.bytes_for_rows(coming)
        )

    def _unseal(self) -> None:
        with suppress(FileNotFoundError):
            self._seal.unlink()
            sync_folder(self.folder)

    def _reseal(self) -> None:
        sync_file(self.file)
        # The log that a checkpoint has used up must be gone for good, or it is applied twice.
        sync_folder(self.folder)
        write_atomically(self._seal, f"{self._fingerprint()}\n{psutil.boot_time()}")

    def _fingerprint(self) -> str:
        file = self.file.stat()
        tables = hashlib.sha256(repr(schema()).encode()).hexdigest()
        return f"{self.engine} {tables} {file.st_size} {file.st_mtime_ns}"
