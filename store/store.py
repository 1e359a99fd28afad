"""The store: one write path from a draft through the journal to the graph and its followers."""

import logging
import shutil
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ..protocol.errors import KernelError
from ..protocol.wire import Progress
from . import heap, manifest
from .applying import Plan
from .blobs import Blobs
from .changes import ChangeSet
from .draft import Draft
from .engine import EngineError, EngineName, load, transaction
from .faults import fault_point
from .fold import fold
from .followers import Follower
from .graph import Graph
from .journal import Commit, Journal, Position
from .locks import Gate
from .records import Audit
from .view import View

_log = logging.getLogger(__name__)

JOURNAL = "journal.jsonl"
# Past this many commits, a rebuild is quicker than applying them one by one.
_MAX_CATCH_UP = 2000


class Store:
    """The caller holds the folder's lock (``lock_store``). Safe for many threads."""

    def __init__(self, folder: Path, engine: EngineName = "kuzu") -> None:
        load(engine)
        manifest.claim_format(folder)
        self.folder = folder
        self.blobs = Blobs(folder / "blobs")
        #: Copies of the graph for users' Cypher.
        self.snapshots = folder / "snapshots"
        self.graph = Graph(folder, engine)
        self.journal = Journal(folder / JOURNAL)
        self.followers: list[Follower] = []
        self._writer = threading.RLock()
        self._drafting = False
        self._gate = Gate()
        try:
            shutil.rmtree(self.snapshots, ignore_errors=True)
            for leftover in folder.glob(".*.partial"):
                leftover.unlink()
            self._open_graph()
        except BaseException:
            self.graph.close()
            self.journal.close()
            raise

    @property
    def position(self) -> Position:
        return self.journal.position

    @contextmanager
    def read(self) -> Generator[View]:
        """A consistent view. Leave it before writing: a checkpoint waits for every reader."""
        with (
            self._gate.shared(),
            self.graph.database.connection() as connection,
            transaction(connection, read_only=True),
        ):
            yield View(connection)

    @contextmanager
    def still(self) -> Generator[None]:
        """Hold back writers, so that journal, graph and followers stay at one position."""
        assert not self._gate.held_shared, "leave the read before you write"
        with self._writer:
            yield

    @contextmanager
    def write(self, audit: Callable[[Draft], Audit]) -> Generator[Draft]:
        """Yield a draft, and commit it if the block ends without error and changed something."""
        with self.still():
            with self._draft() as draft:
                yield draft
                draft.finish()
                if not draft.changes:
                    return
                self._add_audit(draft, audit(draft))
                fault_point("commit.drafted")
                commit = self.journal.append(draft.changes)
                fault_point("commit.journalled")
                plan = Plan(commit, draft)
            self._apply(plan)
            fault_point("commit.applied")
            for follower in self.followers:
                self._advance(follower, [commit])
            fault_point("commit.indexed")

    def erase(self, edit: Callable[[ChangeSet], bool], audit: Audit) -> None:
        """Rewrite past commits with ``edit``, then rebuild all that was derived from them."""
        with self.still():
            with self._draft() as draft:
                draft.put(audit.but(seq=self.position.seq + 1))
            self.journal.rewrite(edit, draft.changes)
            fault_point("erase.journalled")
            self.rebuild_graph()
            self.rebuild_followers()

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
            rows = fold(self.journal.commits())
            with self._gate.exclusive():
                shutil.rmtree(self.snapshots, ignore_errors=True)
                self.graph.build(rows, self.position)
            del rows
            heap.trim()

    def rebuild_followers(self) -> None:
        with self.still():
            for follower in self.followers:
                self._rebuild_follower(follower)

    def close(self) -> None:
        with self.still(), self._gate.exclusive():
            shutil.rmtree(self.snapshots, ignore_errors=True)
            self.graph.close(trusted=True)
            self.journal.close()

    @contextmanager
    def _draft(self) -> Generator[Draft]:
        assert not self._drafting, "one draft at a time: pass the open one down"
        self._drafting = True
        try:
            with self.graph.database.connection() as connection:
                yield Draft(connection)
        finally:
            self._drafting = False

    def _add_audit(self, draft: Draft, audit: Audit) -> None:
        changes = draft.changes
        touched = [node.id for node in [*changes.nodes, *sorted(changes.removed_nodes)]]
        touched += [k.id or k.source.id for k in [*changes.edges, *sorted(changes.removed_edges)]]
        draft.put(audit.but(seq=self.position.seq + 1, touched=tuple(dict.fromkeys(touched))))

    def _apply(self, plan: Plan) -> None:
        """The commit is in the journal. Bring the graph there, or take the commit back."""
        try:
            with self._gate.exclusive() if plan.is_bulk else nullcontext():
                self.graph.apply(plan)
            if self.graph.wants_checkpoint:
                with self._gate.exclusive():
                    self.graph.checkpoint()
        except (EngineError, OSError):
            _log.exception("The graph failed to take a commit, and will be rebuilt.")
            try:
                self.rebuild_graph()
            except BaseException:
                self.journal.retract()
                with self._gate.exclusive():
                    self.graph.close()
                raise

    def _open_graph(self) -> None:
        position = self.graph.open(self.journal.size)
        if position is not None and position.seq > self.position.seq:
            self.graph.close(trusted=True)
            raise KernelError(
                "journal_behind",
                f"The journal ends at commit {self.position.seq}, but the graph has seen "
                f"{position.seq}: the journal was cut or replaced. Nothing was overwritten.",
                hint="Restore a backup with `kk store restore FILE`, or accept the shorter "
                "journal with `kk store rebuild`.",
            )
        if position is None or not self._catch_up(position):
            self.rebuild_graph()

    def _catch_up(self, position: Position) -> bool:
        if self.position.seq - position.seq > _MAX_CATCH_UP or not self.journal.holds(position):
            return False
        try:
            for commit in self.journal.commits(position):
                if commit.erases:
                    return False
                with self._draft() as before:
                    before.changes = commit.changes
                    plan = Plan(commit, before)
                self.graph.apply(plan)
                fault_point("graph.catching_up")
        except EngineError:
            _log.exception("The graph failed to catch up, and will be rebuilt.")
            return False
        return True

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
