"""A store whose journal is shared: it also takes the commits that other nodes make."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ...protocol.errors import KernelError
from ..changes import ChangeSet
from ..draft import Draft, Screen
from ..engine import EngineName
from ..journal import Commit, Entry
from ..node import AWAY, Membership
from ..records import Audit, set_clock
from ..store import Erasing, Store
from ..view import View
from .database import Link
from .journal import SharedJournal
from .tables import Head, Tables
from .transfer import match_blobs, take_snapshot
from .write_lock import alone

_log = logging.getLogger(__name__)

_POLL_SECONDS, _LINGER_SECONDS = 1.0, 0.05
# A snapshot is taken anew once the tail is this long, and a quarter of what the old one covers.
_LEAST_TAIL = 1000
_SNAPSHOT_PAUSE_SECONDS = 60
_ERASING_SECONDS = 3600


class Replica(Store):
    """``erasing`` is called for another node's erasure while the graph still has the text."""

    def __init__(
        self,
        folder: Path,
        engine: EngineName,
        membership: Membership,
        erasing: Erasing,
    ) -> None:
        self._membership = membership
        self._erasing = erasing
        self._asking = threading.Lock()
        #: The database's last answer, and when it was asked for.
        self._heard: tuple[float, Head] | None = None
        self._next_snapshot = 0.0
        #: Why this node must not answer, which holds while the database is away too.
        self._stopped: KernelError | None = None
        self._closed = threading.Event()
        super().__init__(folder, engine)
        #: The last commit that the graph and all followers have.
        self._applied = self.position.seq
        threading.Thread(target=self._listen, name="journal-listener", daemon=True).start()

    def refresh(self) -> str | None:
        try:
            self._pull(time.monotonic())
        except KernelError as error:
            if error.code != AWAY:
                raise
            if self._stopped:
                raise self._stopped from None
            return f"{error.message} This answer may be behind: it is as of commit {self._applied}."
        return None

    def require_journal(self) -> None:
        """No backup is needed of a copy that was displaced: the database has all of it."""
        self.journal.require_in_place()

    @contextmanager
    def write(
        self,
        audit: Callable[[Draft], Audit],
        screen: Screen | None = None,
        overlay: Callable[[View], ChangeSet | None] | None = None,
    ) -> Generator[Draft]:
        with self._in_turn(), super().write(audit, screen, overlay) as draft:
            yield draft

    def erase(
        self,
        edit: Callable[[ChangeSet], bool],
        last: Callable[[Draft], Audit],
        unwanted: Callable[[bytes], bool],
    ) -> None:
        with self._in_turn():
            self.shared.turn.extend(_ERASING_SECONDS)
            match_blobs(self.shared.reading, self.blobs)
            super().erase(edit, last, unwanted)

    @contextmanager
    def alone(self, job: str) -> Generator[bool]:
        with alone(self.shared.database, self._membership.id, job) as link:
            yield link is not None

    def take_snapshot(self) -> None:
        """Take a snapshot, unless another node is taking one. Writes go on meanwhile."""
        id, name = self._membership.id, self._membership.name
        with alone(self.shared.database, id, "snapshot") as link:
            if link is None:
                return
            tables, position = Tables(link, id, name), self.position
            if tables.head(position).snapshot_at < position.seq:
                take_snapshot(tables, self.shared.path, position)

    def close(self) -> None:
        with self.still():
            self._closed.set()
            self.shared.disconnect()
            set_clock(None)
            super().close()

    def _open_journal(self) -> SharedJournal:
        self.shared = SharedJournal(self.folder, self._membership)
        return self.shared

    def _open_graph(self) -> None:
        """Rebuild a graph that does not fit the journal. The database reports lost commits."""
        position = self.graph.open(self.journal.size)
        if position is None or not (self.journal.holds(position) and self._catch_up(position)):
            self.rebuild_graph()

    @contextmanager
    def _in_turn(self) -> Generator[None]:
        """Hold the writer's lock and the node's turn, with every earlier commit applied."""
        turn = self.shared.turn
        # Catch up before taking either lock, so that a node that is far behind blocks nobody.
        self._pull(time.monotonic() - _POLL_SECONDS)
        with turn.wanted():
            while True:
                with self.still():
                    if turn.is_ours:
                        with self._writing():
                            self._pull(turn.since)
                            yield
                        return
                # Outside the lock, so that this node goes on following while it waits.
                turn.take()

    @contextmanager
    def _writing(self) -> Generator[None]:
        stored = self.shared.stored
        try:
            yield
            self._applied = self.position.seq
        except Exception as error:
            self._heard = None
            if self.shared.stored == stored:
                raise
            _log.exception("A commit is in the database, but not on this node.")
            raise KernelError(
                "node_behind",
                f"The write is stored in the database, but this node could not take it: {error}",
                hint="Do not repeat it. See to this node's disk; it then catches up by itself.",
            ) from error
        finally:
            self.shared.offered = None
            self.shared.turn.pass_on()

    def _head(self, since: float) -> Head:
        """The journal's end as of ``since`` or later. Threads that wait share one answer."""
        with self._asking:
            if (heard := self._heard) and heard[0] >= since:
                return heard[1]
            self._heard, asked = None, time.monotonic()
            try:
                head = self.shared.head()
            except KernelError as error:
                self._stopped = self._stopped if error.code == AWAY else error
                raise
            self._heard, self._stopped = (asked, head), None
            return head

    def _pull(self, since: float) -> Head:
        """Apply every commit that was acknowledged anywhere before that monotonic time."""
        head = self._head(since)
        # This node's own write is acknowledged only once it is applied, so no read waits for it.
        if head.position != self.shared.offered and head.position.seq > self._applied:
            with self.still():
                while self.position.seq < head.position.seq and not self._closed.is_set():
                    self._take_next()
                self._applied = self.position.seq
        return head

    def _take_next(self) -> None:
        if fetched := self.shared.fetch():
            for run in _runs(fetched):
                self._take(run)
        elif self.shared.head().erased_at > self.position.seq:
            self.shared.fetch_anew(lambda record: self._erasing(self, record))
            self._rebuild_after_erasure()
            self._note_last_time()
        else:
            raise KernelError(
                "journal_behind",
                f"The database had commit {self.position.seq + 1}, and no longer has it.",
                hint="Run the command again. If it stays so, restore the database.",
            )

    def _take(self, run: list[tuple[Entry, Commit]]) -> None:
        """Several commits go to the disk with one flush, and to the graph in one transaction."""
        commits = [replace(commit, foreign=True) for _, commit in run]
        merged = ChangeSet()
        for commit in commits:
            merged.extend(commit.changes)
        plan = self._plan(merged)
        self.shared.extend([entry for entry, _ in run])
        self._last_time = max([self._last_time, *(audit.at for audit in merged.put(Audit))])
        self._apply(plan)
        for follower in self.followers:
            self._advance(follower, commits)

    def _listen(self) -> None:
        """Follow by notification. A notification can be lost, so it also looks once a second."""
        link = Link(self.shared.database, insistent=True)
        trouble = None
        while not self._closed.is_set():
            try:
                self._await_news(link)
                if not self._closed.is_set():
                    self._keep_snapshot(self._pull(time.monotonic()))
                trouble = None
            except Exception as error:
                if str(error) != trouble and not self._closed.is_set():
                    trouble = str(error)
                    unexpected = not isinstance(error, KernelError)
                    _log.warning("Not following: %s", error, exc_info=unexpected)
                self._closed.wait(_POLL_SECONDS / 4)
        link.close()
        self.shared.disconnect()

    def _await_news(self, link: Link) -> None:
        if link.connection is None:
            link.run(self.shared.reading.listen)
            return
        with link.use() as connection:
            if not list(connection.notifies(timeout=_POLL_SECONDS, stop_after=1)):
                connection.execute("SELECT")  # A broken link is silent too.
            # Commits come in bursts, and several are applied for little more than one costs.
            list(connection.notifies(timeout=_LINGER_SECONDS))

    def _keep_snapshot(self, head: Head) -> None:
        is_due = head.position.seq - head.snapshot_at >= max(_LEAST_TAIL, head.snapshot_at // 4)
        if is_due and time.monotonic() > self._next_snapshot:
            self._next_snapshot = time.monotonic() + _SNAPSHOT_PAUSE_SECONDS
            self.take_snapshot()


def _runs(fetched: list[tuple[Entry, Commit]]) -> Iterator[list[tuple[Entry, Commit]]]:
    """A change set's removals come before its puts, so only a run's first commit may have any."""
    run: list[tuple[Entry, Commit]] = []
    for entry, commit in fetched:
        if run and commit.changes.removes:
            yield run
            run = []
        run.append((entry, commit))
    yield run
