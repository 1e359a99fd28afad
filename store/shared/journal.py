"""The journal in PostgreSQL, and this node's copy of it.

The commit point is the database's. The copy is a file like an embedded journal, which may be
behind, so the graph can be rebuilt and read while the database is away.
"""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ...protocol.errors import KernelError
from ...protocol.files import sync_folder
from ..blobs import Blobs
from ..changes import ChangeSet
from ..journal import JOURNAL, START, Commit, Entry, Journal, Position, checked, read_checked
from ..node import AWAY, Membership
from ..records import set_clock
from .database import Database, Link
from .tables import Head, Tables
from .transfer import downloaded, fetch_blobs, held_blobs, match_blobs, named_blobs
from .write_lock import WriteLock

# A write whose reply was lost looks for its outcome this long, which covers a usual failover.
_RECOVERY_SECONDS = 15.0
_COMMITS_AT_ONCE = 200


class SharedJournal(Journal):
    """``append`` and ``rewrite`` raise ``write_conflict`` if another node has written first."""

    def __init__(self, folder: Path, membership: Membership) -> None:
        self.name = membership.name
        self.database = Database.of(membership)
        self.turn = WriteLock(self.database, membership.id)
        # Two connections, so that a read never waits behind a write that waits for its turn.
        self.reading = Tables(Link(self.database), membership.id, self.name)
        self.writing = Tables(self.turn.link, membership.id, self.name)
        #: The entry that this node is writing now, and the last that it knows it has stored.
        self.offered: Position | None = None
        self.stored = START
        self._blobs = Blobs(folder / "blobs")
        if not (folder / JOURNAL).exists():
            self.reading.head(START)
            with downloaded(self.reading, folder, whole=False) as (copy, _):
                match_blobs(self.reading, self._blobs)
                copy.replace(folder / JOURNAL)
        super().__init__(folder / JOURNAL)

    def disconnect(self) -> None:
        self.reading.link.close()
        self.writing.link.close()

    def holds(self, position: Position) -> bool:
        """The copy may begin with a snapshot, so it is not known to hold the start."""
        return super().holds(position) if position != START else self.position == START

    def head(self) -> Head:
        """Where the database's journal ends. Refuses one that has lost what this node has seen."""
        seen = self.position
        head = self.reading.head(seen)
        set_clock(head.time)
        if not head.holds:
            raise KernelError(
                "journal_behind",
                f"The journal {self.name}, of {head.position.seq} commits, lacks commit {seen.seq} "
                "as this node has seen it: the database lost it in a failover or a restore. This "
                "node has stopped. Nothing was overwritten.",
                hint="Accept the loss with `kk store rebuild`, which keeps a backup of this "
                "node's copy, or go on from that copy with `kk store leave --force`.",
            )
        return head

    def fetch(self) -> list[tuple[Entry, Commit]]:
        """The next commits, for ``extend``. It is empty if an erasure lies ahead."""
        lines = self.reading.lines_after(self.position.seq, _COMMITS_AT_ONCE)
        fetch_blobs(self.reading, self._blobs, named_blobs(lines))
        entries = checked(lines, self.position, f"{self.name} in the database")
        return [(entry, Commit.of(entry, content)) for entry, content in entries]

    def fetch_anew(self, erasing: Callable[[ChangeSet], None]) -> None:
        """Replace the copy. ``erasing`` is first given the record of each erasure that is new."""
        with downloaded(self.reading, self.path.parent, whole=False) as (copy, end):
            for entry in filter(None, map(Entry.parse, self.reading.erasures_after(self.position))):
                erasing(ChangeSet.from_json(entry.content()))
            match_blobs(self.reading, self._blobs)
            self._take(copy, end)

    def append(self, *commits: ChangeSet) -> None:
        """A node writes with the store held still, so it has one commit at a time."""
        [changes] = commits
        entry = Entry.after(self.position, changes.to_json())
        blobs = dict(held_blobs(self._blobs, named_blobs([entry.payload])))
        self.offered = entry.position
        deadline = time.monotonic() + _RECOVERY_SECONDS
        while True:
            try:
                stored = self.writing.append(self.position, entry, blobs)
                break
            except KernelError as error:
                if error.code != AWAY:
                    raise
                if time.monotonic() > deadline:
                    raise _outcome_unknown(error) from None
            time.sleep(0.1)
        if not stored:
            raise _conflict()
        self.stored = entry.position
        sys.audit("kk.fault", "journal.shared")
        self.extend([entry])

    def rewrite(self, edit: Callable[[ChangeSet], bool], changes: ChangeSet) -> Entry:
        """It also erases the database's blobs that this node has removed."""
        with downloaded(self.reading, self.path.parent, whole=True) as (copy, end):
            if end != self.position:
                raise _conflict()
            with closing(Journal(copy)) as whole:
                last = whole.rewrite(edit, changes)
            seqs = {int(seq) for seq in last.content()["rewrites"]}
            rewritten = (entry for entry, _ in read_checked(copy) if entry.position.seq in seqs)
            removed = self.reading.blob_hashes().keys() - self._blobs.hashes()
            try:
                if not self.writing.erase(end, last, rewritten, sorted(removed)):
                    raise _conflict()
            except KernelError as error:
                raise _outcome_unknown(error) if error.code == AWAY else error from None
            self.stored = last.position
            sys.audit("kk.fault", "journal.shared")
            self._take(copy, last.position)
        return last

    def _take(self, copy: Path, end: Position) -> None:
        copy.replace(self.path)
        sync_folder(self.path.parent)
        self._reopen(end)


def _conflict() -> KernelError:
    return KernelError(
        "write_conflict",
        "This node lost its turn to write, and another wrote first. The change was not stored.",
        hint="Run the command again.",
    )


def _outcome_unknown(cause: KernelError) -> KernelError:
    return KernelError(
        "outcome_unknown",
        f"{cause.message} It went away during this write, which may or may not be stored.",
        hint="Once it is back, look at the current state. Over HTTP, send the request again "
        "with the same Idempotency-Key.",
    )
