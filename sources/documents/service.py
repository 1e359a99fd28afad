"""Keeping up with each checkout's documents. A request notices, and a thread does the work."""

import logging
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from ...ontology.following import follows
from ...ontology.memories import retire_memory
from ...ontology.records import Memory, Source
from ...ontology.rules.binding import file_rules
from ...operations import SHARED, Context, Host, Service
from ...operations.extensions import DOCUMENT_ROWS
from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...store.draft import Draft
from ...store.records import Handle, Row
from ...store.view import View
from ...workspace.tree import Tree
from ..formats.readers import needs_library
from ..importing.contents import Contents
from ..importing.registry import exclusions
from .history import is_rewritten, on_other_branches, purge
from .listings import Listing, load_listings
from .passages import (
    StoredPassages,
    Version,
    is_readable,
    put_passages,
    read_version,
    source_id,
    unread_version,
)
from .selection import bears_on_documents, documents_of

_log = logging.getLogger(__name__)

# A reply waits for an edit or a change of branch, but not for a first reading of everything.
_FEW_DOCUMENTS, _WAIT_FOR_FEW, _WAIT_FOR_MANY = 100, 20.0, 2.0
# A batch also ends after some seconds, so that progress shows while slow formats are converted.
_BATCH_DOCUMENTS, _BATCH_PASSAGES, _BATCH_SECONDS = 200, 2000, 3.0
#: Among the paths that are due, it stands for a look at what git has purged or now ignores.
_PURGE = ""


@dataclass(frozen=True)
class Followed:
    """A checkout's documents, as far as they have been read."""

    #: Only those that are as the checkout has them now.
    versions: Mapping[str, Version] = field(default_factory=dict[str, Version])
    #: The instruction files and what they import, which are rules and no documents.
    instructions: Collection[str] = ()
    unread: int = 0
    #: Why reading has stopped.
    trouble: str | None = None

    @property
    def problems(self) -> list[Problem]:
        return [
            problem for path in sorted(self.versions) for problem in self.versions[path].problems
        ]


def follow_documents(ctx: Context, *, wait: bool = False) -> Followed:
    """Notice what has changed in the caller's checkout. No view or draft may be open.

    Without ``wait``, a long reading goes on behind.
    """
    if follows(ctx):
        ctx.service(Documents).follow(ctx, wait)
    return followed_documents(ctx)


def followed_documents(ctx: Context) -> Followed:
    """What has been read so far. It is the same object for as long as that stays the same."""
    return ctx.service(Documents).as_read(ctx) if follows(ctx) else _NOTHING


@DOCUMENT_ROWS.add
def rows_of_other_checkouts(ctx: Context, graph: View) -> dict[Handle, Row]:
    """For the caller, a passage that only another worktree or branch has is retired."""
    ids = sorted(ctx.service(Documents).of_other_checkouts(ctx)) if follows(ctx) else []
    match = "UNWIND $ids AS id MATCH (n:Memory {id: id}) WHERE n.status = 'active'"
    found = graph.select(Memory, match, ids=ids) if ids else []
    return {memory.handle: memory.but(status="retired").row() for memory in found}


def _may_be_purged(ctx: Context, listing: Listing) -> bool:
    return listing.committed is None or is_rewritten(ctx.checkout.git, listing.head)


_NOTHING = Followed()


@dataclass
class _Watch:
    """What was last seen of a checkout, and what is left to do for it."""

    listing: Listing
    ctx: Context | None = None
    #: What the documents were chosen by.
    tree: Tree | None = None
    terms: object = None
    #: The content that each path is to have; None if it is gone. The last is the most urgent.
    due: dict[str, str | None] = field(default_factory=dict[str, str | None])
    error: Exception | None = None
    answer: tuple[tuple[object, ...], Followed] | None = None


class Documents(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._folder = host.project.store / "documents"
        self._watches = {
            root: _Watch(listing) for root, listing in load_listings(self._folder).items()
        }
        self._stored: StoredPassages | None = None
        self._changed = threading.Condition()
        self._reader: threading.Thread | None = None
        self._closing = False

    @property
    def busy(self) -> bool:
        return self._reader is not None

    def close(self) -> None:
        self._closing = True
        if reader := self._reader:
            reader.join()

    def follow(self, ctx: Context, wait: bool) -> None:
        with self._changed:
            watch = self._watch(ctx.project.root)
            awaited = self._notice(ctx, watch, thorough=wait)
            awaited = set(watch.due) if wait else awaited
            if watch.due and not self._reader:
                self._reader = threading.Thread(target=self._read, name="documents", daemon=True)
                self._reader.start()
        patience = _WAIT_FOR_FEW if len(awaited) <= _FEW_DOCUMENTS else _WAIT_FOR_MANY
        started = time.monotonic()
        while left := sum(path in watch.due for path in awaited):
            waited = time.monotonic() - started
            if not wait and waited > patience:
                break
            if waited > 1:
                ctx.progress("Reading documents", len(awaited) - left, len(awaited))
            with self._changed:
                if not awaited.isdisjoint(watch.due):
                    self._changed.wait(0.25)
        if wait and watch.error:
            raise watch.error

    def as_read(self, ctx: Context) -> Followed:
        watch, tree = self._watch(ctx.project.root), ctx.tree
        versions, due = watch.listing.versions, watch.due
        state = (tree, versions, due, watch.error)
        answer = watch.answer
        if not (answer and all(a is b for a, b in zip(answer[0], state, strict=True))):
            current = {
                path: version
                for path, version in versions.items()
                if (file := tree.get(path)) and file.id == version.blob and due.get(path, True)
            }
            unread = sum(blob is not None for blob in due.values())
            trouble = watch.error and getattr(watch.error, "message", "See `kk logs`.")
            followed = Followed(current, file_rules(ctx).sources, unread, trouble)
            answer = watch.answer = (
                state,
                answer[1] if answer and answer[1] == followed else followed,
            )
        return answer[1]

    def checked_out(self) -> set[str]:
        """The passages that some checkout or some branch has now."""
        listings = [watch.listing for watch in list(self._watches.values())]
        every = (v for s in listings for path in s.versions | s.kept for v in s.all_of(path))
        return {id for version in every for id in version.ids}

    def of_other_checkouts(self, ctx: Context) -> set[str]:
        """The passages that only other worktrees and branches have."""
        every = self.checked_out()
        return every.difference(*(version.ids for version in self.as_read(ctx).versions.values()))

    def _watch(self, root: Path) -> _Watch:
        return self._watches.get(root) or self._watches.setdefault(root, _Watch(Listing(root)))

    def _notice(self, ctx: Context, watch: _Watch, *, thorough: bool) -> set[str]:
        """Set what is due, and return the paths that were not due before."""
        if self._stored is None:
            ctx.store.follow(stored := StoredPassages())
            self._stored = stored
        tree, skip, kept_out = ctx.tree, file_rules(ctx).sources, exclusions(ctx)
        terms = (skip, [rule.terms for rule in kept_out], self._stored.losses)
        listing = watch.listing
        has_moved = thorough or listing.head != tree.head or listing.committed is None
        if watch.tree and watch.terms == terms and not has_moved:
            changes = () if tree is watch.tree else tree.changes_since(watch.tree)
            if not any(map(bears_on_documents, changes)):
                watch.tree = tree
                return set()
        wanted, held = documents_of(ctx.project.root, tree, skip, kept_out), watch.listing.versions
        due: dict[str, str | None] = dict.fromkeys(held.keys() - wanted.keys())
        if due or thorough or (has_moved and _may_be_purged(ctx, listing)) or _PURGE in watch.due:
            due = {_PURGE: None} | due
        if has_moved:
            kept = {(path, old.blob) for path, versions in listing.kept.items() for old in versions}
            if outdated := kept - on_other_branches(ctx, kept):
                due = {_PURGE: None} | due | {path: wanted.get(path) for path, _ in outdated}
            listing.head = tree.head
            if listing.committed is not None:
                listing.committed |= wanted.keys() & tree.committed.keys()
            with suppress(OSError):  # It is a cache, and a full disk must not stop a recall.
                listing.save(self._folder)
        for path, blob in sorted(wanted.items(), reverse=True):
            if path not in held or not self._stands_for(held[path], path, blob):
                due[path] = blob
        new = {path: blob for path, blob in due.items() if watch.due.get(path, "") != blob}
        watch.due = {path: blob for path, blob in due.items() if path not in new} | new
        watch.ctx, watch.tree, watch.terms, watch.error = ctx, tree, terms, None
        for other in list(self._watches.values()):
            if other.listing.versions and not other.listing.root.is_dir():
                other.ctx, other.due = (
                    ctx,
                    dict.fromkeys(other.listing.versions | other.listing.kept),
                )
        return set(new)

    def _read(self) -> None:
        while True:
            with self._changed:
                waiting = [watch for watch in list(self._watches.values()) if watch.due]
                if self._closing or not waiting:
                    for watch in waiting:
                        watch.due = {}
                    self._reader = None
                    return
                # A checkout that is gone comes last: it may only have been moved.
                watch = min(waiting, key=lambda w: (not w.listing.root.is_dir(), len(w.due)))
                batch = dict(islice(reversed(watch.due.items()), _BATCH_DOCUMENTS))
            try:
                self._take(watch, batch)
            except Exception as error:
                _log.warning(
                    "Reading documents failed.", exc_info=not isinstance(error, KernelError)
                )
                with self._changed:
                    watch.due, watch.tree, watch.error = {}, None, error
                    self._changed.notify_all()

    def _take(self, watch: _Watch, batch: dict[str, str | None]) -> None:
        """Bring the graph and the listing in step with as much of the batch as fills one commit."""
        assert watch.ctx
        ctx = watch.ctx
        read, listing = self._versions(ctx, batch), watch.listing
        left = {
            path: [old for old in listing.all_of(path) if old.blob != batch[path]] for path in read
        }
        pairs = ((path, old.blob) for path, olds in left.items() for old in olds)
        wanted = on_other_branches(ctx, pairs if listing.root.is_dir() else ())
        kept = {path: [v for v in olds if (path, v.blob) in wanted] for path, olds in left.items()}
        with replace(ctx, name="sync").acting_as(agent=SHARED).write() as draft:
            self._write(ctx, draft, listing, read, kept)
        if _PURGE in read:
            purge(ctx, listing.committed)
        with self._changed:
            listing.kept = {path: olds for path, olds in (listing.kept | kept).items() if olds}
            if listing.committed is None and _PURGE in read:
                listing.committed = listing.versions.keys() & ctx.tree.committed.keys()
            versions = watch.listing.versions | {
                path: version for path, (version, _) in read.items()
            }
            watch.listing.versions = {
                path: version for path, version in versions.items() if version
            }
            watch.due = {
                p: blob for p, blob in watch.due.items() if p not in read or blob != batch[p]
            }
            if ctx is not watch.ctx:
                watch.tree = None  # The files changed meanwhile, so the next request looks again.
            watch.listing.save(self._folder)
            self._changed.notify_all()

    def _versions(
        self, ctx: Context, batch: dict[str, str | None]
    ) -> dict[str, tuple[Version | None, Contents | None]]:
        """A version that another checkout holds is not parsed again."""
        read: dict[str, tuple[Version | None, Contents | None]] = {}
        for path, blob in batch.items():
            held = self._held(path)
            known = next((v for v in held if v.blob == blob), None)
            if blob is None or (known and self._stands_for(known, path, blob)):
                read[path] = known, None
            elif not is_readable(path):
                read[path] = unread_version(ctx, path, blob, known or next(iter(held), None)), None
        # Text is read all at once. Other files may be large, and the batch may end before them.
        texts = [path for path in batch if path not in read and not needs_library(path)]
        files, passages = ctx.checkout.read(ctx.tree, texts), 0
        until = time.monotonic() + _BATCH_SECONDS
        for path, blob in batch.items():
            if passages >= _BATCH_PASSAGES or (read and time.monotonic() > until):
                break
            if blob and path not in read:
                data = (files if path in texts else ctx.checkout.read(ctx.tree, [path])).get(path)
                version, _ = read[path] = read_version(path, blob, data)
                passages += len(version.places)
        return read

    def _stands_for(self, version: Version, path: str, blob: str) -> bool:
        """Whether reading that content of the file would add nothing to the version."""
        assert self._stored
        if version.is_unread:
            return version.blob == blob and not is_readable(path)
        return version.blob == blob and not self._stored.missing(version)

    def _write(
        self,
        ctx: Context,
        draft: Draft,
        listing: Listing,
        read: dict[str, tuple[Version | None, Contents | None]],
        kept: dict[str, list[Version]],
    ) -> None:
        assert self._stored
        parsed = [version for version, contents in read.values() if version and contents]
        draft.preload(Memory.table, [id for version in parsed for id in version.ids])
        draft.preload(Source.table, [source_id(path) for path in read])
        unheld: list[str] = []
        for path, (version, contents) in read.items():
            if version and contents:
                put_passages(
                    ctx, draft, path, version, contents, set(self._stored.missing(version))
                )
            if olds := listing.all_of(path):
                others = [*self._held(path, besides=listing), *filter(None, [version]), *kept[path]]
                ids = {id for old in olds for id in old.ids}
                unheld += ids.difference(*(other.ids for other in others))
                if not others and (source := draft.get(Source, source_id(path))):
                    draft.put(source.but(status="retired", records=0))
        unheld = sorted(self._stored.active.intersection(unheld))
        draft.preload(Memory.table, unheld)
        for id in unheld:
            retire_memory(draft, draft.need(Memory, id))

    def _held(self, path: str, besides: Listing | None = None) -> list[Version]:
        listings = (watch.listing for watch in list(self._watches.values()))
        return [version for s in listings if s is not besides for version in s.all_of(path)]
