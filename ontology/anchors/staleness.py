"""Which knowledge is stale for a caller. It is worked out for the checkout, and never stored."""

import threading
from collections.abc import Iterable
from pathlib import Path

from ...operations import Context, Host, Reply, Service
from ...store.followers import Follower
from ...store.journal import Commit, Position
from ...store.view import View
from ...workspace.code import Code
from .judging import Judge, Stale
from .records import Anchor, Holder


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
        checkout, tree = ctx.checkout, ctx.tree
        with self._lock:
            last = self._judges.get(checkout.root)
            if last is None or last.code.checkout is not checkout:
                self._judges = {root: j for root, j in self._judges.items() if root.is_dir()}
                last = Judge(Code(checkout), tree)
            elif last.tree is not tree:
                last = Judge(last.code, tree, last)
            self._judges[checkout.root] = last
            return last

    def code(self, ctx: Context) -> Code:
        return self.judge(ctx).code

    def position(self) -> Position | None:
        return None

    def apply(self, commit: Commit) -> None:
        for id in commit.changes.removed(Anchor):
            self._drop(id)
        self._add(commit.changes.put(Anchor))

    def rebuild(self, graph: View, position: Position) -> None:
        self._all, self.of, self._judges = {}, {}, {}
        self._add(graph.find(Anchor))

    def _add(self, anchors: Iterable[Anchor]) -> None:
        for anchor in anchors:
            others = (a for a in self.of.get(anchor.holder_id, ()) if a.id != anchor.id)
            self._all[anchor.id] = anchor
            # What its author cited is the first thing to report.
            ordered = sorted([*others, anchor], key=lambda each: (not each.cited, each.target))
            self.of[anchor.holder_id] = tuple(ordered)

    def _drop(self, id: str) -> None:
        if anchor := self._all.pop(id, None):
            self.of[anchor.holder_id] = tuple(a for a in self.of[anchor.holder_id] if a.id != id)


def broken_anchors(
    ctx: Context, ids: Iterable[str] | None = None, *, any_scope: bool = False
) -> dict[str, list[Anchor]]:
    """The anchors that do not hold, for each of these memories and claims that has any.

    None stands for all in the caller's scopes, whether or not they are still recalled.
    """
    service = ctx.service(Anchors)
    held = [
        anchor
        for id in (list(service.of) if ids is None else ids)
        for anchor in service.of.get(id, ())
    ]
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
