"""The rules of current truth: recording, superseding and archiving a slot's values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, count

from ..operations import Context
from ..operations.secrets import screened
from ..protocol.errors import KernelError
from ..store.draft import Draft
from ..store.records import Node
from ..store.view import View, not_found
from .anchors.taking import anchor_new
from .records import (
    EXTRACTED_RULES,
    Aspect,
    Assertion,
    Claim,
    Entity,
    Memory,
    Source,
    StatedIn,
    Supersedes,
    SupportedBy,
)
from .scopes import visible
from .slot_history import SlotHistory
from .slots import Slot, attach_claim, claim_id, ensure_aspect
from .timeline import settled


@dataclass(frozen=True)
class Statement:
    """A value, with what is known about it. ``None`` keeps what the version before had."""

    value: str
    kind: str | None = None
    #: Since when it holds; by default, from this commit.
    valid_from: datetime | None = None
    confidence: float | None = None
    #: Ids of memories and assertions.
    evidence: Sequence[str] = ()
    paths: Sequence[str] | None = None
    check: str | None = None
    keep_secrets: bool = False
    applies_to: Sequence[str] | None = None
    #: Whether to anchor it to the code that it names.
    anchored: bool = True

    @classmethod
    def repeating(cls, graph: View, claim: Claim) -> "Statement":
        """What ``claim`` says, with its evidence, to be stated anew."""
        evidence = [edge.target.id for edge in graph.edges(SupportedBy, claim)]
        return cls(
            claim.value,
            claim.kind,
            confidence=claim.confidence,
            evidence=evidence,
            paths=claim.paths,
            check=claim.check or "",
            keep_secrets=True,
            applies_to=claim.applies_to,
        )


def set_claim(ctx: Context, draft: Draft, entity: Entity, slot: Slot, said: Statement) -> Claim:
    """Give a single-valued slot this value. Returns the old version if it says the same."""
    aspect = ensure_aspect(draft, entity, slot.aspect)
    known = SlotHistory.of(draft, aspect.id, slot.group, slot.key)
    if len(current := known.current) > 1:
        raise KernelError(
            "several_values",
            f"{entity.name} {slot} holds {len(current)} values, so it is unclear which to replace.",
            hint="Name one: `kk ontology claim supersede ID VALUE`, with one of "
            f"{', '.join(claim.id for claim in current[:5])}. Or use `claim add`.",
        )
    earlier = current or [claim for claim in known.claims if not claim.is_absent]
    lineage = earlier[-1].lineage if earlier else None
    return _record(ctx, draft, entity, aspect, slot, known, lineage, said)


def add_claim(ctx: Context, draft: Draft, entity: Entity, slot: Slot, said: Statement) -> Claim:
    """Give the slot one more value, beside those that it has."""
    aspect = ensure_aspect(draft, entity, slot.aspect)
    known = SlotHistory.of(draft, aspect.id, slot.group, slot.key)
    value = screened(draft, said.value, said.keep_secrets, name=str(slot))
    lineage = next((claim.lineage for claim in known.current if claim.value == value), None)
    return _record(ctx, draft, entity, aspect, slot, known, lineage, said)


def follow_claim(ctx: Context, draft: Draft, claim: Claim, said: Statement) -> Claim:
    """Record the next version of the value that ``claim`` is a version of."""
    entity = draft.need(Entity, claim.entity_id)
    aspect = draft.put(draft.need(Aspect, claim.aspect_id).but(status="active"))
    slot = Slot(aspect.name, claim.group_name, claim.key)
    known = SlotHistory.of(draft, aspect.id, slot.group, slot.key)
    if claim.is_absent:
        return set_claim(ctx, draft, entity, slot, said)
    return _record(ctx, draft, entity, aspect, slot, known, claim.lineage, said)


def restore_claim(ctx: Context, draft: Draft, claim: Claim) -> Claim:
    """Make an old value current again, as a new version: history is never rewritten."""
    return follow_claim(ctx, draft, claim, Statement.repeating(draft, claim))


def archive_claim(ctx: Context, draft: Draft, claim: Claim) -> Claim:
    """End a current value, with no successor."""
    require_current(claim)
    if claim.enforced:
        ctx.require_operator(f"Lifting the enforced constraint {claim.id}")
    return draft.put(claim.but(status="archived", archived_at=draft.now, valid_to=draft.now))


def require_current(claim: Claim) -> None:
    if claim.status != "current":
        raise KernelError(
            "claim_not_current",
            f"The claim {claim.id} is {claim.status}.",
            hint=f"See its slot with `kk knowledge history {claim.entity_id} {claim.slot}`.",
        )


def is_extracted_rule(node: Node) -> bool:
    """Whether it stands where `kk ontology extract` puts the rules that it takes from notes."""
    return (
        isinstance(node, Claim)
        and node.kind == "constraint"
        and node.slot.startswith(EXTRACTED_RULES)
    )


def support(ctx: Context, draft: Draft, node: Node, evidence: Sequence[str]) -> None:
    """Tie a claim, an assertion or a proposal to memories and assertions."""
    for id in evidence:
        found = visible(ctx, draft, Memory, id) or visible(ctx, draft, Assertion, id)
        if found is None:
            raise not_found("memory or assertion", id)
        draft.put(SupportedBy.between(node, found))
        passage = found if isinstance(found, Memory) and found.kind == "passage" else None
        if passage and passage.source_id and is_extracted_rule(node):
            note = Source.handle_of(passage.source_id)
            draft.put(StatedIn.between(node, note, line=passage.line))


def _record(
    ctx: Context,
    draft: Draft,
    entity: Entity,
    aspect: Aspect,
    slot: Slot,
    known: SlotHistory,
    lineage_id: str | None,
    said: Statement,
) -> Claim:
    said = replace(said, value=screened(draft, said.value, said.keep_secrets, name=str(slot)))
    if said.valid_from and said.valid_from > draft.now:
        raise KernelError(
            "future_claim",
            f"A claim cannot start in the future ({said.valid_from:%Y-%m-%d %H:%M} UTC).",
            hint="State it when it holds, or `kk remember` the plan. A time needs its zone.",
        )
    first, version = next(iter(known.claims), None), len(known.claims) + 1
    group, key = (first.group_name, first.key) if first else (slot.group, slot.key)
    blank = Claim(
        id="",
        scope=entity.scope,
        entity_id=entity.id,
        aspect_id=aspect.id,
        entity=entity.name,
        slot=str(Slot(aspect.name, group, key)),
        group_name=group,
        key=key,
        value=said.value,
        version=version,
        lineage=lineage_id or "",
        valid_from=said.valid_from or draft.now,
        recorded_at=draft.now,
        actor=ctx.actor,
        reason=draft.reason,
    )
    claim = _completed(blank, said, known.latest(blank.lineage))
    # A dated restatement is a version of its own: it must outlast older news that comes later.
    stated = known.starting_at(said.valid_from) if said.valid_from else known.current
    rivals = [old for old in stated if old.lineage == lineage_id][-1:]
    if same := next((old for old in rivals if _says_the_same(old, claim)), None):
        claim = same
    else:
        id = _new_id(draft, claim)
        claim = _insert(ctx, draft, known, claim.but(id=id, lineage=lineage_id or id))
        attach_claim(draft, claim)
        if said.anchored:
            anchor_new(ctx, draft)
    support(ctx, draft, claim, said.evidence)
    return claim


def _new_id(draft: Draft, claim: Claim) -> str:
    """What has been said before gets a number too."""
    terms = (claim.paths, claim.check, claim.applies_to)
    said = [claim.value, claim.kind, *([repr(terms)] if any(terms) else [])]
    slot, numbers = Slot.parse(claim.slot), ([str(n)] for n in count(claim.version))
    ids = (claim_id(claim.scope, claim.entity, slot, *said, *n) for n in chain([[]], numbers))
    return next(id for id in ids if draft.row(Claim.handle_of(id)) is None)


def _completed(claim: Claim, said: Statement, before: Claim | None) -> Claim:
    """The new version, with what the statement leaves open taken from the one before."""
    base = before or claim
    kept = base if base.status == "current" else claim
    claim = claim.but(
        kind=said.kind or base.kind,
        paths=kept.paths if said.paths is None else tuple(filter(None, said.paths)),
        check=kept.check if said.check is None else said.check or None,
    )
    if claim.kind == "constraint":
        reach = kept.applies_to if said.applies_to is None else said.applies_to
        claim = claim.but(applies_to=tuple(reach))
    if said.confidence is not None or base.value == claim.value:
        claim = claim.but(
            confidence=base.confidence if said.confidence is None else said.confidence
        )
    if claim.kind != "constraint" and claim.enforced:
        raise KernelError(
            "not_a_constraint",
            "Only a constraint can carry paths or a check.",
            hint="Add --kind constraint, or clear them with --path '' --check ''.",
        )
    return claim


def _says_the_same(old: Claim, new: Claim) -> bool:
    fields = ("value", "kind", "confidence", "paths", "check", "applies_to")
    return all(getattr(old, name) == getattr(new, name) for name in fields)


def _loosens(old: Claim, new: Claim) -> bool:
    """Whether ``new`` may let through what ``old`` stops."""
    narrowed = new.applies_to and (not old.applies_to or _drops(old.applies_to, new.applies_to))
    lifted = _drops(old.paths, new.paths) or old.check not in (None, new.check)
    return old.enforced and bool(lifted or narrowed)


def _drops(old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether a pattern went, or an exception came."""
    return bool(old) and (bool({*old} - {*new}) or any(p[:1] == "!" for p in {*new} - {*old}))


def _insert(ctx: Context, draft: Draft, known: SlotHistory, claim: Claim) -> Claim:
    """Put a version at its place in time, and mend its neighbours and the SUPERSEDES chain."""
    before, after = known.neighbours(claim)
    claim = known.put(settled([claim, after] if after else [claim])[0])
    if before:
        before = settled([before, claim])[0]
        if _loosens(before, claim) and not after and not before.archived_at:
            ctx.require_operator(f"Loosening the enforced constraint {before.id}")
        draft.put(Supersedes.between(claim, known.put(before)))
    if after:
        draft.put(Supersedes.between(after, claim))
        draft.notices.append(f"Kept as history: version {after.version} holds from a later time.")
    if before and after:
        draft.remove(Supersedes.between(after, before))
    return claim
