"""The store: one write path from a draft through the journal to the graph and its followers."""

import logging
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from ..migrations import schema
from ..protocol.errors import KernelError
from ..protocol.files import sync_folder
from ..protocol.wire import Progress
from . import heap, manifest, resources
from .backup import BACKUPS, STAGING, write_backup
from .blobs import Blobs
from .changes import ChangeSet
from .draft import Draft, Screen
from .engine import EngineError, EngineName, engine_for, load, transaction
from .followers import Follower
from .graph import Graph
from .group import Group, GroupReader
from .journal import JOURNAL, Commit, Journal, Position, fold, verify
from .locks import ReadWriteLock, WriterLock
from .records import Audit, Row, new_id, now
from .view import View
from .writer import POSITION, Plan, position_row

_log = logging.getLogger(__name__)

# Past this many commits, a rebuild is quicker than applying them one by one.
_MAX_CATCH_UP = 2000

#: Given the record of another node's erasure, it removes the text from this node's own files.
Erasing = Callable[["Store", ChangeSet], None]


class Store:
    """The caller holds the folder's lock (``lock_store``). Safe for many threads.

    This is the embedded store. ``shared.replica`` adds what one node of several needs.
    """

    def __init__(self, folder: Path, engine: EngineName = "kuzu") -> None:
        load(engine := engine_for(engine))
        manifest.claim_format(folder)
        self.folder = folder
        self.blobs = Blobs(folder / "blobs")
        #: Copies of the graph for users' Cypher.
        self.snapshots = folder / "snapshots"
        self.graph = Graph(folder, engine)
        self.journal = self._open_journal()
        self.followers: list[Follower] = []
        self._writer = WriterLock()
        self._group = Group()
        self._drafting = False
        self._access = ReadWriteLock()
        self._last_time = datetime.fromtimestamp(0, UTC)
        try:
            for scratch in (self.snapshots, folder / STAGING, folder / "graph.new"):
                shutil.rmtree(scratch, ignore_errors=True)
            for leftover in (*folder.glob(".*.partial"), *folder.glob("*/.*.partial")):
                leftover.unlink()
            self._open_graph()
            self._note_last_time()
        except BaseException:
            self.graph.close()
            self.journal.close()
            raise

    @property
    def position(self) -> Position:
        return self.journal.position

    @property
    def next_seq(self) -> int:
        """The number that the open draft's commit will have."""
        return self.position.seq + len(self._group.commits) + 1

    def now(self) -> datetime:
        """The time, but always later than the last commit, even if the clock has stepped back."""
        return max(now(), self._last_time + timedelta(microseconds=1))

    def refresh(self) -> str | None:
        """Apply what other nodes have committed. If that cannot be done, return the reason."""
        return None

    @contextmanager
    def alone(self, job: str) -> Generator[bool]:
        """Yield whether this node may do the job now, which no other node then does."""
        yield True

    def require_journal(self) -> None:
        """Refuse if the journal is no longer in its place, and save what it held if that can be."""
        try:
            self.journal.require_in_place()
        except KernelError as error:
            if self.journal.is_whole:
                saved = self.folder / BACKUPS / f"displaced-{self.position.hash[:12]}.tar.gz"
                if not saved.exists():
                    with self.journal.content() as commits:
                        write_backup(self.folder, saved, commits)
                error.hint = f"Nothing is lost: `kk store restore {saved}` puts it back."
            raise

    @contextmanager
    def read(self) -> Generator[View]:
        """A consistent view. Leave it before writing: a checkpoint waits for every reader."""
        if self._writer.is_held:
            self._store_group()
        with self._access.shared(), self.graph.database.connection() as connection:
            while True:
                view = View(connection)
                with transaction(connection, read_only=True):
                    # If a table was created meanwhile, the view would take it for empty.
                    if view.tables is connection.database.tables:
                        yield view
                        return

    @contextmanager
    def still(self) -> Generator[None]:
        """Hold back writers, so that journal, graph and followers stay at one position."""
        assert not self._access.held_shared, "leave the read before you write"
        with self._writer:
            self._store_group()
            yield

    @contextmanager
    def write(
        self,
        audit: Callable[[Draft], Audit],
        screen: Screen | None = None,
        overlay: Callable[[View], ChangeSet | None] | None = None,
    ) -> Generator[Draft]:
        """Yield a draft, and commit it if the block ends without error and changed something.

        The draft sees the graph through the ``overlay``, which is committed first if it must be.
        A writer that others wait behind leaves its commit in a group, which the last one stores.
        """
        assert not self._access.held_shared, "leave the read before you write"
        with self._writer:
            earlier, may_wait = self._group, False
            try:
                with self._draft(overlay) as draft:
                    draft.screen = screen
                    yield draft
                    draft.finish()
                    record = audit(draft) if draft.changes else None
                if record is None:
                    # The caller is told that its data is stored, although nothing is written.
                    earlier.raise_if_failed()
                    self.require_journal()
                elif draft.rests_on_overlay():
                    self._add_with_overlay(draft, record, earlier)
                else:
                    self._add_to_group(draft, record, earlier)
                stored = self._group.stored if self._group.commits else None
                may_wait = self._can_wait(draft.changes)
            finally:
                if not may_wait:
                    self._store_group()
        if stored:
            stored.result()

    def erase(
        self,
        edit: Callable[[ChangeSet], bool],
        last: Callable[[Draft], Audit],
        unwanted: Callable[[bytes], bool],
    ) -> None:
        """Remove ``unwanted`` blobs, rewrite past commits with ``edit``, and rebuild the rest.

        ``last`` drafts the commit that records the erasure, and returns its audit.
        """
        with self.still():
            self.require_journal()
            self.blobs.remove_where(unwanted)
            with self._draft() as draft:
                audit = last(draft)
                draft.put(audit.but(seq=self.next_seq, at=draft.now))
            edit(draft.changes)
            self.journal.rewrite(edit, draft.changes)
            self._last_time = draft.now
            sys.audit("kk.fault", "erase.journalled")
            self._rebuild_after_erasure()

    def follow(self, follower: Follower) -> None:
        """Bring a follower up to date, and keep it so."""
        with self.still():
            position = follower.position()
            if position is None or not self.journal.holds(position):
                self._rebuild_follower(follower)
            else:
                self._advance(follower, self.journal.commits(position))
            self.followers.append(follower)

    def settle(self, progress: Progress) -> None:
        """Return once every commit so far is fully indexed."""
        for follower in self.followers:
            follower.settle(progress)
        heap.trim()

    def rebuild_graph(self) -> None:
        """Make the graph anew from the journal. Readers go on until it is ready to load."""
        with self.still():
            self.require_journal()
            rows = fold(self.journal.commits())
            with self._access.exclusive():
                shutil.rmtree(self.snapshots, ignore_errors=True)
                self.graph.build(rows, self.position)
            del rows
            heap.trim()

    def rebuild_followers(self) -> None:
        with self.still():
            for follower in self.followers:
                self._rebuild_follower(follower)

    def rest(self, *, long: bool) -> None:
        """Give memory back, unless a reader is at work. A ``long`` rest closes the graph."""
        with self.still(), suppress(TimeoutError), self._access.exclusive(timeout=0):
            try:
                if not long:
                    self.graph.tidy()
                    return
                # Each rest is a checkpoint, and a daemon that stays never opens its file anew.
                if self.graph.is_bloated(self.journal.size):
                    self.rebuild_graph()
                self.graph.sleep()
            except (EngineError, OSError):
                _log.exception("The graph failed in a checkpoint, and will be rebuilt.")
                self.rebuild_graph()

    def wake(self) -> None:
        """Open the graph after a long rest. Any use of it does so too, but cannot rebuild it."""
        with self._access.shared():
            opened = self.graph.wake()
        if not opened:
            self.rebuild_graph()

    def close(self) -> None:
        with self.still(), self._access.exclusive():
            shutil.rmtree(self.snapshots, ignore_errors=True)
            try:
                with suppress(KernelError):
                    self.require_journal()
                self.graph.close(trusted=True)
            finally:
                self.journal.close()

    def _open_journal(self) -> Journal:
        return Journal(self.folder / JOURNAL)

    def _note_last_time(self) -> None:
        with self.read() as graph:
            last = graph.select(Audit, "MATCH (n:Operation)", "ORDER BY n.at DESC LIMIT 1")
        self._last_time = last[0].at if last else self._last_time

    def _rebuild_after_erasure(self) -> None:
        try:
            self.rebuild_graph()
            self.rebuild_followers()
        except BaseException:
            # Nothing may be built on the old graph. The next opening finishes the erasure.
            with self._access.exclusive():
                self.graph.discard()
            raise
        for folder, _, _ in os.walk(self.folder):
            with suppress(FileNotFoundError):
                sync_folder(Path(folder))

    @contextmanager
    def _draft(self, overlay: Callable[[View], ChangeSet | None] | None = None) -> Generator[Draft]:
        assert not self._drafting, "one draft at a time: pass the open one down"
        self._drafting = True
        try:
            reader = GroupReader(self.graph, self._group, self._store_group)
            yield Draft(reader, self.now(), overlay(View(reader)) if overlay else None)
        finally:
            self._drafting = False

    def _add_with_overlay(self, drafted: Draft, audit: Audit, earlier: Group) -> None:
        """As two commits, so that the audit does not count the overlay's rows to the caller."""
        assert drafted.overlay
        first = Audit(
            id=new_id("op"), name="share", actor="kernel", scope="default", at=drafted.now
        )
        laid = replace(drafted.overlay, nodes=dict(drafted.overlay.nodes))
        for changes, record in ((laid, first), (drafted.changes, audit)):
            self._store_group()
            with self._draft() as draft:
                draft.changes, draft.now = changes, drafted.now
                self._add_to_group(draft, record, earlier)
            earlier = self._group

    def _add_to_group(self, draft: Draft, audit: Audit, earlier: Group) -> None:
        """The draft has seen the commits of ``earlier``, and so cannot stand without them."""
        self._add_audit(draft, audit)
        plan, size = Plan.of(draft.changes, draft), resources.bytes_for_rows(draft.changes)
        if not self._group.takes(draft.changes):
            self._store_group()
        earlier.raise_if_failed()
        resources.require_space(self.folder, self._group.bytes + size)
        self._group.add(plan, size)
        self._last_time = draft.now

    def _can_wait(self, last: ChangeSet) -> bool:
        """Whether the group may be left to the next writer, whose draft must see it whole."""
        return (
            self._writer.passes_on
            and self._group.takes(last)
            and last.tables <= self.graph.database.tables
            and not any(follower.must_see(last) for follower in self.followers)
        )

    def _store_group(self) -> None:
        """It does not raise: a failure goes to the writers that wait for the group."""
        with self._writer:
            if not (group := self._group).commits:
                return
            self._group = Group()
            try:
                self.require_journal()
                sys.audit("kk.fault", "commit.drafted")
                self.journal.append(*group.commits)
                sys.audit("kk.fault", "commit.journalled")
                self._apply(group.plan)
                sys.audit("kk.fault", "commit.applied")
                for follower in self.followers:
                    self._advance(follower, [Commit(self.position, group.plan.changes)])
                sys.audit("kk.fault", "commit.indexed")
            except BaseException as error:
                group.stored.set_exception(error)
            else:
                group.stored.set_result(None)

    def _add_audit(self, draft: Draft, audit: Audit) -> None:
        changes = draft.changes
        touched = [node.id for node in [*changes.nodes, *sorted(changes.removed_nodes)]]
        touched += [k.id or k.source.id for k in [*changes.edges, *sorted(changes.removed_edges)]]
        draft.put(audit.but(seq=self.next_seq, touched=tuple(dict.fromkeys(touched))))

    def _apply(self, plan: Plan) -> None:
        """The commits are in the journal. Bring the graph there, or take them back."""
        try:
            with self._access.exclusive() if plan.is_large else nullcontext():
                self.graph.apply(plan, self.position)
            if self.graph.wants_checkpoint:
                with self._access.exclusive():
                    self.graph.checkpoint()
        except (EngineError, OSError):
            _log.exception("The graph failed to take a commit, and will be rebuilt.")
            try:
                self.rebuild_graph()
            except BaseException:
                self.journal.retract()
                with self._access.exclusive():
                    self.graph.close()
                raise

    def _open_graph(self) -> None:
        position = self.graph.open(self.journal.size)
        if position is not None and not self.journal.holds(position):
            if position.seq <= self.position.seq:
                verify(self.journal.path)  # It names the line, if that is the cause.
            self.graph.close(trusted=True)
            raise KernelError(
                "journal_behind",
                f"The journal, of {self.position.seq} commits, lacks commit {position.seq} as the "
                "graph has seen it: the journal was cut or replaced. Nothing was overwritten.",
                hint="Restore a backup with `kk store restore FILE`, or accept the journal "
                "as it is with `kk store rebuild`.",
            )
        if position is None or not self._catch_up(position):
            self.rebuild_graph()

    def _catch_up(self, position: Position) -> bool:
        if self.position.seq - position.seq > _MAX_CATCH_UP:
            return False
        try:
            for commit in self.journal.commits(position):
                if commit.erases:
                    return False
                self.graph.apply(self._plan(commit.changes), commit.position)
                sys.audit("kk.fault", "graph.catching_up")
        except EngineError:
            _log.exception("The graph failed to catch up, and will be rebuilt.")
            return False
        return True

    def _plan(self, changes: ChangeSet) -> Plan:
        """Plan the graph's changes for a commit that was drafted earlier or on another node."""
        resources.require_space(self.folder, resources.bytes_for_rows(changes))
        with self._draft() as before:
            before.changes = changes
            return Plan.of(changes, before)

    def _advance(self, follower: Follower, commits: Iterable[Commit]) -> None:
        try:
            for commit in commits:
                if commit.erases:
                    break
                follower.apply(commit)
            else:
                return
        except Exception:
            _log.exception("%s failed to follow, and will be rebuilt.", type(follower).__name__)
        self._rebuild_follower(follower)

    def _rebuild_follower(self, follower: Follower) -> None:
        with self.read() as graph:
            follower.rebuild(graph, self.position)
        heap.trim()


def disagreements(store: Store) -> list[str]:
    """What disagrees with the journal, in words. Raises if the journal's own chain is broken."""
    with store.still():
        store.require_journal()
        rows = fold(store.journal.commits())
        rows.nodes[POSITION] = position_row(store.position)
        expected = defaultdict[str, dict[Any, Row]](dict)
        for key, row in [*rows.nodes.items(), *rows.edges.items()]:
            expected[key.table][key.id if key in rows.nodes else key] = row
        found: list[str] = []
        with store.read() as graph:
            for name, table in schema().items():
                held: Mapping[Any, Row] = (
                    graph.edge_rows(name) if table.ends else {r["id"]: r for r in graph.rows(name)}
                )
                wanted = expected[name]
                if wrong := [
                    k for k in wanted.keys() | held.keys() if wanted.get(k) != held.get(k)
                ]:
                    found.append(f"{len(wrong)} rows of {name} differ, such as {min(wrong)}")
                if doubles := graph.count(name) - len(held):
                    found.append(f"{doubles} rows of {name} are there twice")
            for follower in store.followers:
                found += follower.verify(graph)
        return found + [
            f"the blob {hash} does not match its hash" for hash in store.blobs.damaged()
        ]
