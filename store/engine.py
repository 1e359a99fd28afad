"""Kuzu or Ladybug behind one small interface, which works around their faults."""

import re
import sys
import threading
from collections import OrderedDict
from collections.abc import Container, Generator, Iterable, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Protocol, get_args

from ..migrations import schema
from ..migrations.steps import Table
from ..protocol.errors import KernelError, missing_extra
from .heap import cleared_memory
from .records import Handle

EngineName = Literal["kuzu", "ladybug"]

# The defaults are 80% of RAM and an 8 TB mapping, which fails under `ulimit -v`.
BUFFER_POOL_BYTES = 256 << 20
_MIN_MAPPING_BYTES = 4 << 30
# A prepared statement holds pool memory; a thousand of them filled Ladybug's.
_PREPARED_PER_CONNECTION = 256
_MOST_ANSWERS, _LONGEST_ANSWER = 512, 32_000

#: What queries have answered in one state of the graph. The look-up of a node is filed under that
#: node, and any other query under its text and parameters.
Answers = dict[Handle | tuple[str, str], list[list[Any]]]


class EngineError(Exception):
    """The engine refused a statement or could not open its file."""


def engine_for(setting: EngineName) -> EngineName:
    """Where Kuzu has no wheel, Ladybug is installed in its place and serves the same projects."""
    return "ladybug" if setting == "kuzu" and find_spec("kuzu") is None else setting


def require_installed(name: EngineName) -> None:
    if find_spec(engine_for(name)) is None:
        raise missing_extra("The Ladybug engine", "ladybug")


def load(name: EngineName) -> Any:
    """The engine's module. A process can hold only one: their bindings clash, and crash it."""
    require_installed(name)
    if any(sys.modules.get(other) for other in get_args(EngineName) if other != name):
        raise KernelError(
            "daemon_restarting",
            f"This process has loaded another graph engine than {name}.",
            hint="Ask again; clients do so themselves.",
        )
    return import_module(name)


class Reader(Protocol):
    """What a view needs of a connection."""

    @property
    def database(self) -> "Database": ...
    def ask(
        self, text: str, parameters: Mapping[str, Any], node: Handle | None = None
    ) -> list[list[Any]]: ...


class Connection:
    """For one thread at a time."""

    def __init__(self, module: Any, database: "Database") -> None:
        self._module = module
        self.database = database
        self.raw = module.Connection(database.raw)
        self._prepared = OrderedDict[str, Any]()
        self._ends_added = 0
        #: During a read transaction, the answers of the state that it sees.
        self.answers: Answers | None = None

    def ask(
        self, text: str, parameters: Mapping[str, Any], node: Handle | None = None
    ) -> list[list[Any]]:
        """Run a query, unless its answer is cached. The caller must not change the rows.

        The look-up of one ``node`` is cached until that node changes, others until any commit.
        """
        answers = self.database.answers if self.answers is None else self.answers
        if answers is None:
            return self.run(text, parameters)
        if (rows := answers.get(key := node or (text, repr(parameters)))) is None:
            rows = self.run(text, parameters)
            unchanged = answers is self.answers or answers is self.database.answers
            small = len(rows) <= 100 and len(key[1]) + len(repr(rows)) <= _LONGEST_ANSWER
            if unchanged and small and len(answers) < _MOST_ANSWERS:
                answers[key] = rows
        return rows

    def run(self, text: str, parameters: Mapping[str, Any] | None = None) -> list[list[Any]]:
        """Run a statement, prepared once: Kuzu leaks memory for each unprepared one."""
        if missing := _parameter_names(text).difference(parameters or ()):
            # Kuzu would match every row.
            raise EngineError(f"No value for the parameter ${min(missing)}.")
        if not parameters:
            return self._execute(text)
        if self._ends_added != self.database.ends_added:
            # Ladybug would go on with a statement's old plan, which knows nothing of new ends.
            self._prepared.clear()
            self._ends_added = self.database.ends_added
        if (statement := self._prepared.get(text)) is None:
            statement = self._prepared[text] = self._module.PreparedStatement(self.raw, text)
            if len(self._prepared) > _PREPARED_PER_CONNECTION:
                self._prepared.popitem(last=False)
        self._prepared.move_to_end(text)
        return self._execute(statement, {name: bound(v) for name, v in parameters.items()})

    def copy(self, table: str, source: str) -> None:
        """Load rows in bulk. It is prepared, because Ladybug keeps the buffers of a plain text."""
        with self.database.changing(), cleared_memory():
            self._execute(self._module.PreparedStatement(self.raw, f"COPY {table} FROM {source}"))

    def checkpoint(self) -> None:
        with cleared_memory():
            self._execute("CHECKPOINT")

    def _execute(self, text: Any, parameters: dict[str, Any] | None = None) -> list[list[Any]]:
        try:
            with self.raw.execute(text, parameters) as result:
                return result.get_all()
        except (RuntimeError, IndexError, MemoryError, UnicodeDecodeError) as error:
            raise EngineError(str(error)) from error

    def close(self) -> None:
        self._prepared.clear()
        self.raw.close()


@lru_cache(maxsize=2048)
def _parameter_names(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\$(\w+)", text))


def bound(value: Any) -> Any:
    """The value as the engines take it for a parameter."""
    if isinstance(value, datetime):
        # The engines drop an offset without applying it.
        return value.astimezone(UTC).replace(tzinfo=None)
    return list(value) if isinstance(value, tuple) else value  # pyright: ignore[reportUnknownArgumentType, reportUnknownVariableType]


class Database:
    """An open graph file and a pool of connections to it."""

    def __init__(
        self, engine: EngineName, path: Path, *, read_only: bool = False, pool_bytes: int = 0
    ) -> None:
        self._module = load(engine)
        self.path = path
        size = path.stat().st_size if path.exists() else 0
        # A file that outgrows its mapping is unopenable; the store reopens long before that.
        self.mapping_bytes = max(_MIN_MAPPING_BYTES, 1 << (4 * size).bit_length())
        try:
            with cleared_memory():
                self.raw = self._module.Database(
                    str(path),
                    buffer_pool_size=pool_bytes or BUFFER_POOL_BYTES,
                    max_db_size=self.mapping_bytes,
                    max_num_threads=2,
                    read_only=read_only,
                    # A checkpoint during a read stalls Kuzu and corrupts a row on Ladybug.
                    auto_checkpoint=False,
                )
        except (RuntimeError, IndexError, MemoryError, ValueError) as error:
            raise EngineError(str(error)) from error
        self._idle: list[Connection] = []
        self._idle_lock = threading.Lock()
        #: How many pairs of ends were given to edge tables that existed already.
        self.ends_added = 0
        #: Held for a write transaction. The engines refuse a second one, and then crash.
        self.writing = threading.RLock()
        #: The cached answers for the graph's present state, or None while it changes.
        self.answers: Answers | None = {}
        with self.connection() as connection:
            # Closing must not write, since the disk may be full.
            connection.run("CALL force_checkpoint_on_close=false")
            found = connection.run("CALL show_tables() RETURN name")
        #: The tables that exist. One is added here before it gets a row.
        self.tables = frozenset[str](name for (name,) in found)

    @contextmanager
    def connection(self) -> Generator[Connection]:
        with self._idle_lock:
            connection = self._idle.pop() if self._idle else None
        connection = connection or Connection(self._module, self)
        try:
            yield connection
        finally:
            with self._idle_lock:
                self._idle.append(connection)

    @contextmanager
    def changing(self, only: Container[Handle] | None = None) -> Generator[None]:
        """Empty the cache for a write. With ``only``, look-ups of other nodes stay cached."""
        with self.writing:
            # A copy, because readers of the old state may still add to it.
            known, self.answers = list((self.answers or {}).copy().items()), None
            kept: Answers = {}
            try:
                yield
                if only is not None:
                    newest = known[-_MOST_ANSWERS // 2 :]
                    kept = {k: rows for k, rows in newest if type(k) is Handle and k not in only}
            finally:
                self.answers = kept

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        self.raw.close()


@contextmanager
def transaction(
    connection: Connection, *, read_only: bool = False, only: Container[Handle] | None = None
) -> Generator[None]:
    database = connection.database
    with nullcontext() if read_only else database.changing(only):
        answers = database.answers
        connection.run("BEGIN TRANSACTION READ ONLY" if read_only else "BEGIN TRANSACTION")
        if read_only:
            # If a write came between, this transaction may see either state, so it gets no cache.
            known = answers is not None and answers is database.answers
            connection.answers = answers if known else {}
        try:
            yield
        except BaseException:
            # After its own error the engine has rolled back already, and ROLLBACK raises.
            with suppress(EngineError):
                connection.run("ROLLBACK")
            raise
        finally:
            connection.answers = None
        connection.run("COMMIT")


#: The name of a table, where a query gives one.
LABEL = re.compile(r"[:|]\s*`?(\w+)")


def create_missing(connection: Connection, names: Iterable[str]) -> None:
    """Create these tables. Call it outside a transaction.

    An empty node table takes 5 MB, so an edge table gets each pair of ends only once both exist.
    """
    database, wanted = connection.database, set(names)
    if wanted <= database.tables:
        return
    with database.writing:
        before, after, added = database.tables, database.tables | wanted, 0
        for table in map(schema().__getitem__, sorted(wanted)):
            if table.ends and not ends_among(table, after):
                after |= set(table.ends[0])
        with transaction(connection):
            for table in (table for name, table in schema().items() if name in after):
                ends = ends_among(table, after)
                if table.name not in before:
                    connection.run(definition(replace(table, ends=ends)))
                    continue
                for start, end in (pair for pair in ends if not before.issuperset(pair)):
                    connection.run(f"ALTER TABLE {table.name} ADD FROM {start} TO {end}")
                    added += 1
        database.tables = after
        database.ends_added += added


def ends_among(table: Table, tables: frozenset[str]) -> list[tuple[str, str]]:
    """The pairs of ends that an edge table has in a graph of these tables."""
    return [pair for pair in table.ends if tables.issuperset(pair)]


@lru_cache(maxsize=2048)
def named_in(query: str) -> frozenset[str]:
    return frozenset(LABEL.findall(query)).intersection(schema())


def definition(table: Table) -> str:
    columns = [f"`{name}` {type}" for name, type in table.columns.items()]
    if not table.ends:
        return f"CREATE NODE TABLE {table.name}({', '.join(columns)}, PRIMARY KEY (id))"
    ends = [f"FROM {start} TO {end}" for start, end in table.ends]
    return f"CREATE REL TABLE {table.name}({', '.join(ends + columns)})"
