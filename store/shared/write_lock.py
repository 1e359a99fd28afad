"""Whose turn it is to write: a lock in the database, which nodes get in the order of asking.

A rule runs while its node has the turn and has caught up, so it reads nothing stale and need not
run twice. Safety does not rest on the lock, which a broken connection loses unnoticed: the append
itself is refused unless the journal still ends where the rule saw it end.
"""

import threading
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress

from psycopg.errors import LockNotAvailable

from ...protocol.errors import KernelError
from .database import Connection, Database, Link

#: The database drops a node that holds the turn and is silent for this long.
SILENCE_SECONDS = 15
_LONGEST_WAIT_SECONDS = 30
# A node with more writes waiting keeps the turn this long, since each handover costs a catch-up.
_SHARE_SECONDS = 0.1

_SILENCE = "SELECT set_config('idle_session_timeout', %(silence)s, false)"


class WriteLock:
    """It belongs to the node, not to a thread. Appends go over its ``link``."""

    def __init__(self, database: Database, key: int) -> None:
        self.link = Link(database)
        self._key = key
        self._holder: Connection | None = None
        #: When it was last taken, by the monotonic clock.
        self.since = 0.0
        self._taking = threading.Lock()
        self._writers: list[None] = []

    @property
    def is_ours(self) -> bool:
        return self._holder is not None and self._holder is self.link.connection

    @contextmanager
    def wanted(self) -> Generator[None]:
        """Count the calling thread among this node's writers."""
        self._writers.append(None)
        try:
            yield
        finally:
            self._writers.pop()

    def take(self) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        with self._taking:
            while not self.is_ours:
                if time.monotonic() > deadline:
                    self.link.close()
                    raise KernelError(
                        "store_busy",
                        "Another node has been writing for too long. Nothing was changed.",
                        hint="Try again. If it stays so, see whether the database waits for a "
                        "synchronous standby that is gone.",
                    )
                self.link.run(self._wait_a_while)

    def extend(self, seconds: int) -> None:
        """Let this node stay silent for longer without losing the lock, until it is released."""
        self.link.ask(_SILENCE, silence=f"{seconds}s")

    def pass_on(self) -> None:
        """Call it after each write, and never during one."""
        more_to_write = len(self._writers) > 1
        if self.is_ours and not (more_to_write and time.monotonic() < self.since + _SHARE_SECONDS):
            with self._taking:
                self._holder = None
                try:
                    self.link.ask(f"{_SILENCE}, pg_advisory_unlock_all()", silence="0")
                except KernelError:
                    self.link.close()

    def _wait_a_while(self, connection: Connection) -> None:
        """The wait is cut into pieces, so that a silent database is told from a busy one."""
        with suppress(LockNotAvailable):
            connection.execute(
                f"{_SILENCE}, set_config('lock_timeout', '2s', true), pg_advisory_lock(%(key)s)",
                {"silence": f"{SILENCE_SECONDS}s", "key": self._key},
            )
            self.since = time.monotonic()
            self._holder = connection


@contextmanager
def alone(database: Database, key: int, job: str) -> Generator[Link | None]:
    """Yield a link of its own if no other node is doing this job, and otherwise None."""
    link = Link(database)
    try:
        [(free,)] = link.ask(
            "SELECT pg_try_advisory_lock(hashtextextended(%(job)s, %(key)s))", job=job, key=key
        )
        yield link if free else None
    finally:
        link.close()
