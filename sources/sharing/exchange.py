"""Keeping the store and each checkout's knowledge files in step.

The journal takes each version of a file once, when it is first seen in any checkout. The graph
stands as the checkout left it that last brought news or wrote shared knowledge. Every other
checkout sees the graph through an *overlay*: the draft that would make the graph say what its
files say. An overlay is worked out again whenever either has changed and is never stored, so a
switch of branch writes nothing.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Generator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ...operations import Context, Host, Service
from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...store.changes import ChangeSet
from ...store.draft import Draft, Screen
from ...store.followers import Follower
from ...store.journal import Commit, Position
from ...store.records import Audit
from ...store.view import View
from ...workspace.tree import Tree
from .contents import changed_keys
from .folder import Folder
from .format import DEFAULT_SCOPE, FOLDER, MARKER, KnowledgeFile
from .incoming import WAITS, Outcome, reconcile
from .items import Key, SharedItem, item_id, items_since, put_items, revision_of
from .outgoing import Outbox, no_longer_pending, record_own, write_file
from .upgrade import LEDGER, doubtful_files, upgrade


def is_sharing(ctx: Context) -> bool:
    """Whether the caller's checkout has knowledge files that git does not ignore."""
    return (ctx.project.root / MARKER).exists() and ctx.tree.get(MARKER) is not None


@dataclass
class Written:
    files: dict[str, KnowledgeFile] = field(default_factory=dict[str, KnowledgeFile])
    removed: list[str] = field(default_factory=list[str])
    notices: list[str] = field(default_factory=list[str])


class _Standing(NamedTuple):
    """How a checkout stands to the graph. It holds for one folder and one revision."""

    folder: Folder
    revision: int
    overlay: ChangeSet
    outcome: Outcome


class Exchange(Service, Follower):
    """It does nothing until some checkout shares, and is the host's ``Overlays`` from then on."""

    eager = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._is_new = host.store.position.seq == 0
        self._items: tuple[int, dict[str, SharedItem]] = 0, {}
        self._folders: dict[Path, Folder] = {}
        self._standings: dict[Path, _Standing] = {}
        self._outboxes = defaultdict[Path, Outbox](Outbox)
        #: The checkout of each request that is running, which was looked at when it began.
        self._requests: dict[str, Path] = {}
        self._looking = threading.Lock()
        host.store.follow(self)

    @contextmanager
    def serving(self, ctx: Context) -> Generator[None]:
        self._requests[ctx.caller.request_id] = ctx.project.root
        try:
            yield
        finally:
            self._requests.pop(ctx.caller.request_id, None)

    def read(self, ctx: Context, accepted: Collection[str] = ()) -> None:
        """Journal what is new in the caller's checkout. The operator has ``accepted`` some files.

        A new store trusts what it finds, as it does the policy: the clone was the choice.
        """
        is_new, self._is_new = self._is_new, False
        if not (self.host.overlays or is_sharing(ctx) or (ctx.store.folder / LEDGER).exists()):
            return
        self.host.overlays = self
        if (ledger := ctx.store.folder / LEDGER).exists():
            with self._journalling(ctx) as (draft, folder):
                upgrade(ctx, draft, folder)
            ledger.unlink(missing_ok=True)
        folder = self._look(ctx, ctx.tree)
        if is_new or accepted or self._standing(ctx, folder).outcome.is_news:
            with self._journalling(ctx) as (draft, folder):
                outcome = self._reconcile(ctx, draft, folder, lambda p: is_new or p in accepted)
                if not outcome.is_news:
                    draft.discard()
        if any(no_longer_pending(folder, self._standing(ctx, folder).outcome)):
            with self._journalling(ctx) as (draft, folder):
                stored = self._items_in(draft)
                if done := list(no_longer_pending(folder, self._standing(ctx, folder).outcome)):
                    put_items(draft, [item.but(blob=stored[item.id].blob) for item in done])

    def write_files(self, ctx: Context) -> Written:
        """Write what the requests of the caller's checkout have changed."""
        outbox, written = self._outboxes.get(ctx.project.root), Written()
        if not outbox:
            return written
        with ctx.store.still():
            written.notices, outbox.notices = outbox.notices, []
            try:
                for id, write in list(outbox.writes.items()):
                    if write_file(ctx.checkout, write):
                        written.files |= {write.path: write.file} if write.file else {}
                        written.removed += [] if write.file else [write.path]
                    del outbox.writes[id]
            finally:
                self._standings.pop(ctx.project.root, None)
                self._look(ctx)
            self._outboxes.pop(ctx.project.root, None)
        self.read(ctx.afresh())
        return written

    def share_all(self, ctx: Context) -> None:
        """Have ``write_files`` write all that the checkout knows and its files lack."""
        self.host.overlays = self
        self._look(ctx)
        with self._writing(ctx, _audit(ctx), ctx.screen, everything=True):
            pass

    def problems(self, ctx: Context) -> list[Problem]:
        """The files of the caller's checkout that are broken or wait for the operator."""
        return list(outcome.problems.values()) if (outcome := self._outcome(ctx)) else []

    def unwritten(self, ctx: Context) -> list[str]:
        """The files that the caller's checkout lacks for own writes that hold in it."""
        if not (outcome := self._outcome(ctx)):
            return []
        blobs = self._folder(ctx).blobs
        own = (i for i in outcome.items.values() if i.pending and i.blob == i.own_blob)
        paths = ((item, outcome.paths.get(item.id) or item.paths[-1]) for item in own)
        return sorted(path for item, path in paths if blobs.get(path, "") != item.blob)

    def doubtful(self, ctx: Context) -> list[str]:
        """The files that release 0.2.0 may have copied here from another branch."""
        return doubtful_files(ctx, self._folder(ctx)) if self.host.overlays else []

    def paths_of(self, ctx: Context, keys: Collection[Key]) -> list[str]:
        """Every path that these items have had."""
        items = outcome.items if (outcome := self._outcome(ctx)) else {}
        return sorted(path for key in keys if (i := items.get(item_id(key))) for path in i.paths)

    def status(self, ctx: Context) -> dict[str, Any]:
        waiting = sum(problem.code == WAITS for problem in self.problems(ctx))
        counts = {"waiting": waiting, "broken": len(self.problems(ctx)) - waiting}
        return {"shared_knowledge": counts} if is_sharing(ctx) else {}

    def of(self, ctx: Context, graph: View) -> ChangeSet | None:
        return self._standing(ctx, self._folder(ctx), graph).overlay

    @contextmanager
    def write(
        self, ctx: Context, audit: Callable[[Draft], Audit], screen: Screen
    ) -> Generator[Draft]:
        with self._writing(ctx, audit, screen) as draft:
            yield draft

    def position(self) -> Position | None:
        return None

    def apply(self, commit: Commit) -> None:
        if SharedItem.table in commit.changes.tables:
            self.host.overlays = self

    def must_see(self, changes: ChangeSet) -> bool:
        return SharedItem.table in changes.tables

    def rebuild(self, graph: View, position: Position) -> None:
        """An erasure changes rows without a new revision, and its text must leave memory too."""
        self._items, self._standings, self._folders = (0, {}), {}, {}
        if revision_of(graph):
            self.host.overlays = self

    @contextmanager
    def _writing(
        self,
        ctx: Context,
        audit: Callable[[Draft], Audit],
        screen: Screen,
        everything: bool = False,
    ) -> Generator[Draft]:
        root, new = ctx.project.root, None
        with ctx.store.still():
            folder = self._folder(ctx)
            with ctx.store.write(
                audit, screen, lambda g: self._standing(ctx, folder, g).overlay
            ) as draft:
                yield draft
                draft.finish()
                if (keys := None if everything else changed_keys(draft)) != set():
                    known = self._standing(ctx, folder, draft.under(None)).outcome
                    waiting = self._outboxes[root].writes
                    new = record_own(ctx, draft, folder, known, keys, waiting)
            if new:
                self._outboxes[root].writes |= new.writes
                self._outboxes[root].notices += new.notices
                self._standings.pop(root, None)

    @contextmanager
    def _journalling(self, ctx: Context) -> Generator[tuple[Draft, Folder]]:
        """A draft on the graph itself, and a new look at the files, which cannot change now."""
        with ctx.store.write(_audit(ctx), ctx.screen) as draft:
            yield draft, self._look(ctx)
            draft.reason = f"Read from {FOLDER}"

    def _outcome(self, ctx: Context) -> Outcome | None:
        return self._standing(ctx, self._folder(ctx)).outcome if self.host.overlays else None

    def _standing(self, ctx: Context, folder: Folder, graph: View | None = None) -> _Standing:
        if graph is None:
            with ctx.store.read() as stored:
                return self._standing(ctx, folder, stored)
        root, revision = ctx.project.root, revision_of(graph)
        known = self._standings.get(root)
        if not (known and known.folder is folder and known.revision == revision):
            draft = Draft.on(graph, ctx.store.now())
            draft.screen = ctx.screen
            outcome = self._reconcile(ctx, draft, folder, lambda path: False)
            draft.finish()
            known = self._standings[root] = _Standing(folder, revision, draft.changes, outcome)
        return known

    def _reconcile(
        self, ctx: Context, draft: Draft, folder: Folder, trusted: Callable[[str], bool]
    ) -> Outcome:
        outbox = self._outboxes.get(ctx.project.root)
        unwritten = set(outbox.writes) if outbox else set[str]()
        items = self._items_in(draft)
        return reconcile(ctx, draft, folder, items, unwritten=unwritten, trusted=trusted)

    def _items_in(self, graph: View) -> dict[str, SharedItem]:
        """The graph's own. Only those that changed since the last call are read."""
        revision, (last, items) = revision_of(graph), self._items
        if revision < last:
            return items_since(graph, 0)
        if revision > last:
            self._items = revision, (items := items | items_since(graph, last))
        return items

    def _folder(self, ctx: Context) -> Folder:
        """A request looks once. Work in the background, or on another checkout, looks each time."""
        known = self._folders.get(ctx.project.root)
        if known and self._requests.get(ctx.caller.request_id) == ctx.project.root:
            return known
        try:
            return self._look(ctx)
        except KernelError:
            # Where git fails, the request has been warned, and goes on with what was last seen.
            return known or Folder(ctx.checkout, Tree(None, {}, {}), ctx.checkout_name)

    def _look(self, ctx: Context, seen: Tree | None = None) -> Folder:
        """If the tree that was ``seen`` differs, it may be the older one, so git is asked again."""
        root, known = ctx.project.root, self._folders.get(ctx.project.root)
        if known and seen and known.is_as_in(seen):
            return known
        with self._looking:
            known, tree = self._folders.get(root), ctx.checkout.tree()
            if not (known and known.is_as_in(tree)):
                known = self._folders[root] = Folder(ctx.checkout, tree, ctx.checkout_name)
            return known


def _audit(ctx: Context) -> Callable[[Draft], Audit]:
    sharing = replace(ctx, name="share").acting_as(agent=DEFAULT_SCOPE)
    return lambda draft: sharing.audit(None, draft.reason).but(at=draft.now)
