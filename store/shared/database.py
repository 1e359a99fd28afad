"""Reaching PostgreSQL: connections that are made again when they break, and never hang."""

import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from typing import Any, LiteralString, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ...protocol.errors import USAGE_CODE, KernelError
from ..node import Membership

T = TypeVar("T")

#: How long the database may be silent, in seconds: after a small statement, and after a large one.
PATIENCE, LONG_PATIENCE = 4.0, 120.0

_PASSWORDS = ("password", "sslpassword", "oauth_client_secret")
_DEFAULTS = {
    # Of several hosts, libpq then takes the primary. A standby could be behind.
    "target_session_attrs": "read-write",
    "client_encoding": "UTF8",
    "connect_timeout": "2",
    "fallback_application_name": "knowledge-kernel",
}
# After a failure that took a while, requests do not try again for this many times as long.
_REST_FACTOR = 5


def split_url(url: str) -> tuple[str, dict[str, str]]:
    """libpq's settings without the passwords, and the passwords."""
    try:
        settings = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        # libpq's own message would quote the URL, password and all.
        raise KernelError(
            USAGE_CODE,
            "`url`: libpq cannot read it.",
            hint="Write postgresql://USER@HOST:PORT/DATABASE, with any @, / or % in a part "
            "percent-encoded. Nothing was changed.",
            fields=["url"],
        ) from None
    passwords = {name: settings.pop(name) for name in _PASSWORDS if name in settings}
    return make_conninfo(**settings), passwords


class Connection(psycopg.Connection[Any]):
    """TCP's own timeouts never fire while a frozen server or a proxy keeps the socket open."""

    patience = PATIENCE

    def wait(self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        return super().wait(gen, interval, self.patience if timeout is None else timeout)


class Database:
    """Where the database is, and whether it answered when it was last asked."""

    def __init__(self, settings: str, passwords: Mapping[str, str]) -> None:
        self._settings: dict[str, Any] = {**_DEFAULTS, **conninfo_to_dict(settings), **passwords}
        self._trouble: tuple[str, float] | None = None

    @classmethod
    def of(cls, membership: Membership) -> "Database":
        return cls(membership.database, membership.passwords())

    def connect(self) -> Connection:
        return Connection.connect(autocommit=True, **self._settings)

    def require_rested(self) -> None:
        if (trouble := self._trouble) and time.monotonic() < trouble[1]:
            raise _away(trouble[0])

    def note_answer(self) -> None:
        self._trouble = None

    def note_failure(self, error: psycopg.Error, seconds: float) -> KernelError:
        cause = str(error).partition("\n")[0].removeprefix("connection failed: ").rstrip(". ")
        # The classes of SQLSTATE for a lost connection, a standby and a server that is stopping.
        if (error.sqlstate or "08")[:2] not in ("08", "25", "57"):
            return KernelError(
                "database_error",
                f"PostgreSQL refused: {cause}.",
                hint="The role needs to create the schema `kk`, or to read and write its tables.",
            )
        self._trouble = cause, time.monotonic() + _REST_FACTOR * min(seconds, PATIENCE)
        return _away(cause)


class Link:
    """One connection, made when it is needed. Threads take turns with it.

    It fails at once while the database rests after a failure, unless it is ``insistent``.
    """

    def __init__(self, database: Database, *, insistent: bool = False) -> None:
        self.database = database
        self.connection: Connection | None = None
        self._insistent = insistent
        self._lock = threading.RLock()

    @contextmanager
    def use(self, patience: float = PATIENCE) -> Generator[Connection]:
        with self._lock:
            if not self._insistent:
                self.database.require_rested()
            started = time.monotonic()
            try:
                self.connection = self.connection or self.database.connect()
                self.connection.patience = patience
                yield self.connection
            except psycopg.Error as error:
                self.close()
                raise self.database.note_failure(error, time.monotonic() - started) from None
            except BaseException:
                self.close()  # It may be in the middle of an answer.
                raise
            self.database.note_answer()

    @contextmanager
    def transaction(self) -> Generator[Connection]:
        """For large work. After an error the connection is dropped, which rolls it back."""
        with self._lock:
            self.ask("SELECT")
            with self.use(LONG_PATIENCE) as connection:
                connection.execute("BEGIN")
                yield connection
                connection.execute("COMMIT")

    def ask(
        self, statement: LiteralString, patience: float = PATIENCE, /, **values: Any
    ) -> list[Any]:
        """The rows of a statement that is safe to run twice."""
        return self.run(
            lambda sql: sql.execute(statement, values, binary=True).fetchall(), patience
        )

    def run(self, work: Callable[[Connection], T], patience: float = PATIENCE) -> T:
        """``work`` runs again on a new connection if the server had closed the old one."""
        with self.use(patience) as connection:
            try:
                return work(connection)
            except psycopg.Error:
                if not connection.broken:
                    raise
            self.close()
            self.connection = self.database.connect()
            self.connection.patience = patience
            return work(self.connection)

    def close(self) -> None:
        with self._lock:
            if connection := self.connection:
                self.connection = None
                connection.close()


def _away(cause: str) -> KernelError:
    return KernelError(
        "database_away",
        f"The journal's database cannot be reached: {cause}.",
        hint="Nothing was changed. Try again once it is back, or correct the URL or the password "
        "with `kk store join`.",
    )
