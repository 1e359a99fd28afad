"""What changes of the code have made stale while a run was at work: others' changes, or its own."""

from collections.abc import Iterable, Iterator

from ....ontology.anchors.commands import recalled_holder
from ....ontology.anchors.judging import Stale
from ....ontology.anchors.overtaken import Overtaken
from ....ontology.anchors.records import Anchor, Holder
from ....ontology.anchors.staleness import Anchors, broken_anchors, why_stale
from ....ontology.records import Claim, Memory
from ....ontology.rules.binding import file_rules
from ....operations import Context, Reply
from ....store.records import derive_id
from ....store.view import View
from ....workspace.tree import Tree
from ...model.gates import Receipt
from ...model.runs import ReliedOn, WasShown
from .case import Case

_MOST_LINES = 50


class MadeStale(Reply):
    #: A memory's or a claim's id, or ``PATH:LINE`` of a document.
    id: str
    text: str | None
    reason: str


def stale_as_seen(ctx: Context, ids: Iterable[str]) -> tuple[str, ...]:
    """For ``Run.stale_seen``: what a pack of these memories and claims marks as stale."""
    return tuple(_key(a) for anchors in broken_anchors(ctx, ids).values() for a in anchors)


def stale_by_others(graph: View, case: Case) -> Iterator[tuple[Holder, Stale]]:
    """What the pack gave as fresh, and changes that are not the run's have made stale since."""
    if not (case.work.arrived or case.others):
        return
    ctx, run = case.ctx, case.run
    packed = [edge.target.id for kind in (ReliedOn, WasShown) for edge in graph.edges(kind, run)]
    if not (broken := broken_anchors(ctx, packed, any_scope=True)):
        return
    theirs = _change(ctx, case.baseline.tree(ctx.checkout), _without_the_run(case))
    for id, anchors in broken.items():
        news = (a for a in anchors if _key(a) not in run.stale_seen and theirs.reached(a))
        if (anchor := next(news, None)) and (holder := _still_told(graph, id)):
            yield holder, why_stale(ctx, anchor)


def stale_by_the_run(case: Case) -> tuple[str, ...]:
    """For ``Receipt.made_stale``. Call it with no view or draft open: it parses files."""
    ctx = case.ctx
    own, found = _change(ctx, _without_the_run(case), ctx.tree), dict[str, Stale]()
    for id, anchors in broken_anchors(ctx).items() if case.changes else ():
        for anchor in anchors:
            # One that was taken in the middle of the work never held in the files without it.
            is_newer = anchor.at > case.run.started_at
            if own.reached(anchor) if is_newer else own.broke(anchor):
                found.setdefault(id, why_stale(ctx, anchor))
    with ctx.read() as graph:
        found = {id: why for id, why in found.items() if recalled_holder(ctx, graph, id)}
    for line, why in list(own.lines(file_rules(ctx).sources).items())[:_MOST_LINES]:
        found[f"{line.source}:{line.number}"] = why
    return tuple(f"{name}\t{why.reason}" for name, why in found.items())


def made_stale(ctx: Context, graph: View, receipt: Receipt) -> list[MadeStale]:
    """The receipt's list, with the texts that the caller may read."""
    entries = (entry.split("\t", 1) for entry in receipt.made_stale)
    return [
        MadeStale(id=id, text=(held := recalled_holder(ctx, graph, id)) and held.text, reason=why)
        for id, why in entries
    ]


def _without_the_run(case: Case) -> Tree:
    return case.ctx.tree.edited({path: case.change.before.get(path) for path in case.changes})


def _change(ctx: Context, before: Tree, after: Tree) -> Overtaken:
    return Overtaken(ctx.service(Anchors).code(ctx), before, after)


def _key(anchor: Anchor) -> str:
    """Once it is confirmed, an anchor can be news again."""
    return derive_id("seen", anchor.id, anchor.fingerprint or "")


def _still_told(graph: View, id: str) -> Holder | None:
    """A claim that was superseded is reported as that."""
    holder = graph.get(Claim, id) or graph.get(Memory, id)
    return holder if holder and holder.status in ("current", "active", "replaced") else None
