"""Which knowledge is stale for a caller. It is worked out for the checkout, and never stored."""

import threading
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path

from ...codegraph.cache import Cache
from ...codegraph.code import Code
from ...operations import Context, Host, Reply, Service
from ...store.changes import ChangeSet
from ...store.followers import Follower
from ...store.journal import Commit, Position
from ...store.view import View
from .judging import Judge, Stale
from .records import Anchor, Holder


class CheckoutCode(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.folder = host.project.store / "code"
        self.cache = Cache(self.folder)
        self._latest: dict[Path, Code] = {}
        self._lock = threading.Lock()

    def of(self, ctx: Context) -> Code:
        """The caller's checkout as it is now. Nothing is read until it is asked for."""
        checkout, tree = ctx.checkout, ctx.tree
        with self._lock:
            code = self._latest.get(checkout.root)
            if code is None or code.checkout is not checkout:
                self._latest = {root: c for root, c in self._latest.items() if root.is_dir()}
                code = Code(checkout, tree=tree, cache=self.cache)
            code = self._latest[checkout.root] = code.at(tree)
            return code

    def clear(self) -> None:
        with self._lock:
            self._latest = {}
            self.cache.clear()

    def close(self) -> None:
        self.cache.close()


class Marked(Reply):
    """A reply that lists memories or claims."""

    #: Those of them that the code has overtaken, by id.
    stale: dict[str, Stale] = {}


class Anchors(Service, Follower):
    """Every committed anchor, in memory, and a judge for each checkout."""

    eager = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._all: dict[str, Anchor] = {}
        #: By the id of the memory or the claim. A value is replaced, never changed.
        self.of: dict[str, tuple[Anchor, ...]] = {}
        self._judges: dict[Path, Judge] = {}
        self._lock = threading.Lock()
        host.store.follow(self)

    def judge(self, ctx: Context) -> Judge:
        code = self.code(ctx)
        with self._lock:
            last = self._judges.get(root := code.checkout.root)
            if last is None or last.code.checkout is not code.checkout:
                self._judges = {root: j for root, j in self._judges.items() if root.is_dir()}
                last = Judge(code, code.tree)
            elif last.code is not code:
                last = Judge(code, code.tree, last)
            self._judges[root] = last
            return last

    def code(self, ctx: Context) -> Code:
        return ctx.service(CheckoutCode).of(ctx)

    def seen_by(self, ctx: Context) -> Mapping[str, tuple[Anchor, ...]]:
        """``of`` in the caller's checkout, whose knowledge files may give other anchors."""
        if not (overlay := ctx.overlay()) or Anchor.table not in overlay.tables:
            return self.of
        kept = (a for a in list(self._all.values()) if not overlay.changes_node(a.handle))
        ordered = sorted([*kept, *overlay.put(Anchor)], key=_in_order)
        return {id: tuple(own) for id, own in groupby(ordered, lambda anchor: anchor.holder_id)}

    def position(self) -> Position | None:
        return None

    def apply(self, commit: Commit) -> None:
        for id in commit.changes.removed(Anchor):
            self._drop(id)
        self._add(commit.changes.put(Anchor))

    def must_see(self, changes: ChangeSet) -> bool:
        return Anchor.table in changes.tables

    def rebuild(self, graph: View, position: Position) -> None:
        self._all, self.of, self._judges = {}, {}, {}
        self._add(graph.find(Anchor))

    def _add(self, anchors: Iterable[Anchor]) -> None:
        for anchor in anchors:
            others = (a for a in self.of.get(anchor.holder_id, ()) if a.id != anchor.id)
            self._all[anchor.id] = anchor
            self.of[anchor.holder_id] = tuple(sorted([*others, anchor], key=_in_order))

    def _drop(self, id: str) -> None:
        if anchor := self._all.pop(id, None):
            self.of[anchor.holder_id] = tuple(a for a in self.of[anchor.holder_id] if a.id != id)


def _in_order(anchor: Anchor) -> tuple[str, bool, str]:
    """What its author cited is the first thing to report of a memory or a claim."""
    return anchor.holder_id, not anchor.cited, anchor.target


def broken_anchors(
    ctx: Context, ids: Iterable[str] | None = None, *, any_scope: bool = False
) -> dict[str, list[Anchor]]:
    """The anchors that do not hold, for each of these memories and claims that has any.

    None stands for all in the caller's scopes, whether or not they are still recalled.
    """
    service = ctx.service(Anchors)
    of = service.seen_by(ctx)
    held = [anchor for id in (list(of) if ids is None else ids) for anchor in of.get(id, ())]
    if not (held := [anchor for anchor in held if any_scope or anchor.scope in ctx.scopes]):
        return {}
    judge, broken = service.judge(ctx), dict[str, list[Anchor]]()
    for anchor in held:
        if not judge.verdict(anchor).holds:
            broken.setdefault(anchor.holder_id, []).append(anchor)
    return broken


def staleness(ctx: Context, ids: Iterable[str]) -> dict[str, Stale]:
    """Why each of these memories and claims is stale. The fresh ones are left out."""
    broken = broken_anchors(ctx, ids)
    return {id: why_stale(ctx, anchors[0]) for id, anchors in broken.items()}


def stale_among(ctx: Context, listed: Iterable[Holder]) -> dict[str, Stale]:
    """``staleness`` for records, of which those that were replaced are past being stale."""
    return staleness(ctx, (each.id for each in listed if each.status in ("current", "active")))


def mark(stale: Stale | None) -> str:
    """What follows a text for a model to read: nothing, if it is fresh."""
    return f" [{stale.label}]" if stale else ""


def why_stale(ctx: Context, anchor: Anchor) -> Stale:
    return ctx.service(Anchors).judge(ctx).stale(anchor)
