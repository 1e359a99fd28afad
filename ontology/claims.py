"""The rules of current truth: recording, superseding and archiving a slot's values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ..operations import Context
from ..operations.secrets import screened
from ..protocol.errors import KernelError
from ..store.draft import Draft
from ..store.records import Node
from ..store.view import View, not_found
from .records import (
    Aspect,
    Assertion,
    Claim,
    Entity,
    HasClaim,
    Memory,
    Supersedes,
    SupportedBy,
)
from .scopes import visible
from .slots import Slot, claim_id, ensure_aspect, versions
from .timeline import holding, settled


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

    @classmethod
    def repeating(cls, graph: View, claim: Claim) -> "Statement":
        """What ``claim`` says, with its evidence, to be stated anew."""
        evidence = [edge.target.id for edge in graph.edges(SupportedBy, claim)]
        check = claim.check or ""
        return cls(
            claim.value, claim.kind, None, claim.confidence, evidence, claim.paths, check, True
        )


def set_claim(ctx: Context, draft: Draft, entity: Entity, slot: Slot, said: Statement) -> Claim:
    """Give a single-valued slot this value. Returns the old version if it says the same."""
    aspect = ensure_aspect(draft, entity, slot.aspect)
    known = versions(draft, aspect.id, slot.group, slot.key)
    if len(current := holding(known)) > 1:
        raise KernelError(
            "several_values",
            f"{entity.name} {slot} holds {len(current)} values, so it is unclear which to replace.",
            hint="Name one: `kk ontology claim supersede ID VALUE`, with one of "
            f"{', '.join(claim.id for claim in current[:5])}. Or use `claim add`.",
        )
    lineage = (current or known)[-1].lineage if known else None
    return _record(ctx, draft, entity, aspect, slot, known, lineage, said)


def add_claim(ctx: Context, draft: Draft, entity: Entity, slot: Slot, said: Statement) -> Claim:
    """Give the slot one more value, beside those that it has."""
    aspect = ensure_aspect(draft, entity, slot.aspect)
    known = versions(draft, aspect.id, slot.group, slot.key)
    value = screened(draft, said.value, said.keep_secrets)
    lineage = next((claim.lineage for claim in holding(known) if claim.value == value), None)
    return _record(ctx, draft, entity, aspect, slot, known, lineage, said)


def follow_claim(ctx: Context, draft: Draft, claim: Claim, said: Statement) -> Claim:
    """Record the next version of the value that ``claim`` is a version of."""
    entity = draft.need(Entity, claim.entity_id)
    aspect = draft.put(draft.need(Aspect, claim.aspect_id).but(status="active"))
    slot = Slot(aspect.name, claim.group_name, claim.key)
    known = versions(draft, aspect.id, slot.group, slot.key)
    return _record(ctx, draft, entity, aspect, slot, known, claim.lineage, said)


def restore_claim(ctx: Context, draft: Draft, claim: Claim) -> Claim:
    """Make an old value current again, as a new version: history is never rewritten."""
    return follow_claim(ctx, draft, claim, Statement.repeating(draft, claim))


def archive_claim(ctx: Context, draft: Draft, claim: Claim) -> Claim:
    """End a current value, with no successor."""
    require_current(claim)
    if claim.paths or claim.check:
        ctx.require_operator(f"Lifting the enforced constraint {claim.id}")
    return draft.put(claim.but(status="archived", archived_at=draft.now, valid_to=draft.now))


def require_current(claim: Claim) -> None:
    if claim.status != "current":
        raise KernelError(
            "claim_not_current",
            f"The claim {claim.id} is {claim.status}.",
            hint=f"See its slot with `kk knowledge history {claim.entity_id} {claim.slot}`.",
        )


def support(ctx: Context, draft: Draft, node: Node, evidence: Sequence[str]) -> None:
    """Tie a claim, an assertion or a proposal to memories and assertions."""
    for id in evidence:
        found = visible(ctx, draft, Memory, id) or visible(ctx, draft, Assertion, id)
        if found is None:
            raise not_found("memory or assertion", id)
        draft.put(SupportedBy.between(node, found))


def _record(
    ctx: Context,
    draft: Draft,
    entity: Entity,
    aspect: Aspect,
    slot: Slot,
    known: list[Claim],
    lineage_id: str | None,
    said: Statement,
) -> Claim:
    said = replace(said, value=screened(draft, said.value, said.keep_secrets))
    if said.valid_from and said.valid_from > draft.now:
        raise KernelError(
            "future_claim",
            f"A claim cannot start in the future ({said.valid_from:%Y-%m-%d %H:%M} UTC).",
            hint="State it when it holds, or `kk remember` the plan. A time needs its zone.",
        )
    group, key = (known[0].group_name, known[0].key) if known else (slot.group, slot.key)
    id = claim_id(aspect.id, group, key, len(known) + 1)
    lineage = settled(claim for claim in known if claim.lineage == lineage_id)
    blank = Claim(
        id=id,
        scope=entity.scope,
        entity_id=entity.id,
        aspect_id=aspect.id,
        entity=entity.name,
        slot=str(Slot(aspect.name, group, key)),
        group_name=group,
        key=key,
        value=said.value,
        version=len(known) + 1,
        lineage=lineage_id or id,
        valid_from=said.valid_from or draft.now,
        recorded_at=draft.now,
        actor=ctx.actor,
        reason=draft.reason,
    )
    claim = _completed(blank, said, lineage[-1] if lineage else None)
    # A dated restatement is a version of its own: it must outlast older news that comes later.
    stated = [c for c in lineage if c.valid_from == said.valid_from][-1:]
    rivals = stated if said.valid_from else holding(lineage)
    if same := next((old for old in rivals if _says_the_same(old, claim)), None):
        claim = same
    else:
        claim = _insert(ctx, draft, lineage, claim)
        draft.put(HasClaim.between(aspect, claim))
    support(ctx, draft, claim, said.evidence)
    return claim


def _completed(claim: Claim, said: Statement, before: Claim | None) -> Claim:
    """The new version, with what the statement leaves open taken from the one before."""
    base = before or claim
    kept = base if base.status == "current" else claim
    claim = claim.but(
        kind=said.kind or base.kind,
        paths=kept.paths if said.paths is None else tuple(filter(None, said.paths)),
        check=kept.check if said.check is None else said.check or None,
    )
    if said.confidence is not None or base.value == claim.value:
        claim = claim.but(
            confidence=base.confidence if said.confidence is None else said.confidence
        )
    if claim.kind != "constraint" and (claim.paths or claim.check):
        raise KernelError(
            "not_a_constraint",
            "Only a constraint can carry paths or a check.",
            hint="Add --kind constraint, or clear them with --path '' --check ''.",
        )
    return claim


def _says_the_same(old: Claim, new: Claim) -> bool:
    fields = ("value", "kind", "confidence", "paths", "check")
    return all(getattr(old, name) == getattr(new, name) for name in fields)


def _insert(ctx: Context, draft: Draft, lineage: list[Claim], claim: Claim) -> Claim:
    """Put a version at its place in time, and mend its neighbours and the SUPERSEDES chain."""
    line = settled([*lineage, claim])
    at = next(index for index, version in enumerate(line) if version.id == claim.id)
    before, after = line[at - 1] if at else None, line[at + 1] if at + 1 < len(line) else None
    claim = draft.put(line[at])
    if before:
        lifted = set(before.paths) - set(claim.paths) or before.check not in (None, claim.check)
        if lifted and not after and not before.archived_at:
            ctx.require_operator(f"Loosening the enforced constraint {before.id}")
        draft.put(Supersedes.between(claim, draft.put(before)))
    if after:
        draft.put(Supersedes.between(after, claim))
        draft.notices.append(f"Kept as history: version {after.version} holds from a later time.")
    if before and after:
        draft.remove(Supersedes.between(after, before))
    return claim
