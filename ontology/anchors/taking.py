"""Taking anchors: to what a memory or a claim cites, and to what its text names."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ...codegraph.code import last_part
from ...codegraph.symbols import WHOLE_FILE
from ...operations import Context
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ..lessons import Lesson
from ..records import Claim, Memory, Supersedes, stated_by
from .citing import Target, cited
from .judging import Judge
from .naming import Mention, mentions, symbol_meant
from .records import Anchor, AnchoredTo, Holder, Replaces, anchor_id
from .staleness import Anchors

#: A text that names more than this is a log or a listing, and not about any one of them.
_MOST_NAMED = 20


def take_anchors(
    ctx: Context, draft: Draft, holder: Holder, cites: Sequence[str] = ()
) -> list[Anchor]:
    """Anchor it to the code as it is now. Its old anchors follow their targets, or are dropped."""
    service = ctx.service(Anchors)
    old = service.of.get(holder.id, ())
    inherited = () if old or cites else _inherited(service, draft, holder)
    if not (old or cites or inherited):
        return _anchor_named(ctx, draft, [holder])
    judge = service.judge(ctx)
    targets = {cited(ctx, judge, written): True for written in cites}
    for anchor in (*old, *inherited):
        if path := judge.verdict(anchor).path:
            targets.setdefault(Target(path, anchor.symbol), anchor.cited)
        else:
            draft.notices.append(f"{anchor.target} is gone, so it is no longer anchored to that.")
    [named] = _named(judge, [_mentions_in(holder)])
    taken = _put(draft, judge, holder, dict.fromkeys(named, False) | targets)
    for anchor in old:
        if all(new.id != anchor.id for new in taken):
            draft.remove(AnchoredTo.between(holder, anchor))
            draft.remove(anchor)
    return taken


def anchor_new(ctx: Context, draft: Draft) -> None:
    """Anchor the draft's new notes and claims, all at once, when it commits."""
    draft.before_commit(_Anchorer(ctx))


@dataclass(frozen=True)
class _Anchorer:
    # All are equal, so that a draft keeps one however often it is asked.
    ctx: Context = field(compare=False)

    def __call__(self, draft: Draft) -> None:
        ctx, changes = self.ctx, draft.changes
        # A transcript and a task's summary tell of the past, and a document is read line by line.
        notes = [m for m in changes.put(Memory) if m.kind == "note" and m.status == "active"]
        claims = [claim for claim in changes.put(Claim) if claim.status == "current"]
        done = {anchor.holder_id for anchor in changes.put(Anchor)}
        new = [h for h in (*notes, *claims) if h.id not in done and not draft.old_row(h.handle)]
        _anchor_named(ctx, draft, new)


def _inherited(service: Anchors, draft: Draft, holder: Holder) -> list[Anchor]:
    """A claim's new version, or a memory that replaces another, rests on what that one cited."""
    follows = Supersedes if isinstance(holder, Claim) else Replaces
    before = draft.edges(follows, holder) if service.of else []
    return [a for edge in before for a in service.of.get(edge.target.id, ()) if a.cited]


def _anchor_named(ctx: Context, draft: Draft, holders: Iterable[Holder]) -> list[Anchor]:
    found = [(holder, each) for holder in holders if (each := _mentions_in(holder))]
    taken: list[Anchor] = []
    # Nobody asked for these anchors, so a repository that git cannot read stops no write.
    with suppress(KernelError):
        if found:
            judge = ctx.service(Anchors).judge(ctx)
            named = _named(judge, [each for _, each in found])
            for (holder, _), targets in zip(found, named, strict=True):
                taken += _put(draft, judge, holder, dict.fromkeys(targets, False))
    return taken


def _mentions_in(holder: Holder) -> list[Mention]:
    """A tool's message names only the code on which it happened to fail."""
    is_output = isinstance(holder, Lesson) and holder.kind != "correction"
    return [] if is_output else mentions(stated_by(holder))


def _named(judge: Judge, texts: Sequence[Sequence[Mention]]) -> list[list[Target]]:
    """For each text, what its mentions stand for."""
    path_of = {m: m.path and judge.paths.meant(m.path) for text in texts for m in text}
    names = {last_part(m.symbol) for m, path in path_of.items() if m.symbol and not path}
    defined = judge.code.definitions(names)
    found: list[list[Target]] = []
    for text in texts:
        files = [path for mention in text if (path := path_of[mention])]
        places = (
            symbol_meant(mention, defined[last_part(mention.symbol)], files)
            for mention in text
            if mention.symbol and not path_of[mention]
        )
        targets = [*map(Target, files), *(Target(p.path, p.symbol.name) for p in places if p)]
        found.append(targets if len(set(targets)) <= _MOST_NAMED else [])
    return found


def _put(
    draft: Draft, judge: Judge, holder: Holder, targets: Mapping[Target, bool]
) -> list[Anchor]:
    """``targets`` says of each whether it was cited."""
    is_rule = holder.kind in ("constraint", "correction")
    taken: list[Anchor] = []
    for target, is_cited in targets.items():
        # "`total` in cart.py" is about the function, and not about all of its file.
        if not is_cited and any(_encloses(target, other) for other in targets):
            continue
        file, fingerprint = judge.tree.get(target.path), None
        # "List each change in CHANGES.md" does not go stale by being followed.
        if file and (target.symbol or is_cited or not is_rule):
            prints = judge.code.fingerprints(target.path, file.id)
            fingerprint = prints.get(target.symbol or WHOLE_FILE, file.id)
        anchor = Anchor(
            id=anchor_id(holder, target.path, target.symbol),
            scope=holder.scope,
            holder_id=holder.id,
            path=target.path,
            symbol=target.symbol,
            cited=is_cited,
            fingerprint=fingerprint,
            blob=file and file.id,
            head=judge.tree.head,
            at=draft.now,
        )
        old = draft.get(Anchor, anchor.id)
        unchanged = old and old.but(at=anchor.at, head=anchor.head) == anchor
        taken.append(old if old and unchanged else draft.put(anchor))
        draft.put(AnchoredTo.between(holder, anchor))
    return taken


def _encloses(outer: Target, inner: Target) -> bool:
    if outer.path.endswith("/"):
        return outer != inner and inner.path.startswith(outer.path)
    start = f"{outer.symbol}." if outer.symbol else ""
    return outer.path == inner.path and bool(inner.symbol and inner.symbol.startswith(start))
