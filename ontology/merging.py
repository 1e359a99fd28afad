"""Merging two entities, and taking a merge back.

The merged entity keeps its history: its current claims and links are archived and stated anew
on the target. So what held in the past is never rewritten, and an undo is the same in reverse.
"""

from ..operations import Context
from ..protocol.errors import KernelError
from ..store.draft import Draft
from ..store.records import derive_id
from .claims import Statement, add_claim, archive_claim, restore_claim, set_claim
from .entities import require_active
from .links import archive_link, ensure_link, find_link, links_of
from .names import name_id
from .records import Claim, Entity, EntityMerge, HasName, Link, Memory, Mentions, Name
from .slots import Slot, claims_of, slot_versions
from .timeline import holding


def merge(ctx: Context, draft: Draft, source: Entity, target: Entity) -> Entity:
    if source.id == target.id:
        raise KernelError(
            "same_entity",
            f"Both names are the entity {target.name!r} already.",
            hint="There is nothing to merge.",
        )
    claims = sorted(
        holding(claims_of(draft, source)), key=lambda claim: (claim.slot, claim.version)
    )
    links = [link for link in links_of(draft, source, (ctx.scope,)) if link.status == "active"]
    names = draft.targets(source, HasName, Name)
    linked = {edge.source for edge in draft.edges(Mentions, target=target)}
    memories = [e.source for e in draft.edges(Mentions, target=source) if e.source not in linked]
    copies = _copy_claims(ctx, draft, claims, target)
    link_copies = [c for link in links if (c := _copy_link(ctx, draft, link, source, target))]
    for claim in claims:
        archive_claim(ctx, draft, claim)
    for link in links:
        archive_link(draft, link)
    _move_names(draft, names, source, target)
    draft.preload_edges(Mentions.table, memories)
    for memory in memories:
        draft.put(Mentions.between(memory, target))
    draft.put(source.but(status="merged", merged_into=target.id, updated_at=draft.now))
    earlier = len(draft.find(EntityMerge, source_id=source.id))
    draft.put(
        EntityMerge(
            id=derive_id("mrg", source.id, str(earlier)),
            scope=ctx.scope,
            source_id=source.id,
            target_id=target.id,
            name_ids=tuple(name.id for name in names),
            claim_ids=tuple(claim.id for claim in claims),
            copy_ids=tuple(claim.id for claim in copies),
            link_ids=tuple(link.id for link in links),
            link_copy_ids=tuple(link.id for link in link_copies),
            memory_ids=tuple(memory.id for memory in memories),
            at=draft.now,
        )
    )
    if source.pinned and not target.pinned:
        # The constraints that came over must go on binding every recall.
        return draft.put(target.but(pinned=True, updated_at=draft.now))
    return target


def unmerge(ctx: Context, draft: Draft, name: str) -> Entity:
    record = _merge_of(ctx, draft, name)
    source, target = draft.need(Entity, record.source_id), draft.need(Entity, record.target_id)
    if target.merged_into:
        raise KernelError(
            "merged_again",
            f"{target.name!r} has since been merged into another entity.",
            hint=f"Undo that first: kk ontology entity unmerge {target.id}",
        )
    require_active(target)
    source = draft.put(source.but(status="active", merged_into=None, updated_at=draft.now))
    for id in record.copy_ids:
        if (copy := draft.need(Claim, id)).status == "current":
            archive_claim(ctx, draft, copy)
    for id in record.claim_ids:
        restore_claim(ctx, draft, draft.need(Claim, id))
    for link in links_of(draft, target, (ctx.scope,)):
        if link.id in record.link_copy_ids:
            archive_link(draft, link)
    for link in links_of(draft, source, (ctx.scope,)):
        if link.id in record.link_ids:
            draft.put(link.but(status="active", archived_at=None, updated_at=draft.now))
    names = [name for name in draft.targets(target, HasName, Name) if name.id in record.name_ids]
    _move_names(draft, names, target, source)
    for id in record.memory_ids:
        draft.remove(Mentions.between(Memory.handle_of(id), target))
    draft.put(record.but(status="undone"))
    return source


def _merge_of(ctx: Context, draft: Draft, name: str) -> EntityMerge:
    id = name_id(ctx.scope, name)
    merges = draft.find(EntityMerge, scope=ctx.scope, status="applied")
    if found := [m for m in merges if name == m.source_id or id in m.name_ids]:
        # A name travels on with each later merge; it means the entity that had it first.
        return min(found, key=lambda merge: merge.at)
    raise KernelError(
        "not_merged",
        f"No entity named {name!r} has been merged into another.",
        hint="Name the entity that was merged away, not the one that stayed.",
    )


def _copy_claims(ctx: Context, draft: Draft, claims: list[Claim], target: Entity) -> list[Claim]:
    slots = {claim.slot: Slot.parse(claim.slot) for claim in claims}
    held = {path: holding(slot_versions(draft, target, slot)) for path, slot in slots.items()}
    copies: list[Claim] = []
    for claim in claims:
        slot, theirs = slots[claim.slot], held[claim.slot]
        if any((other.value, other.kind) == (claim.value, claim.kind) for other in theirs):
            continue
        if theirs and claim.kind != "constraint":
            draft.notices.append(f"Kept {theirs[0].text}, rather than {claim.value!r}.")
            continue
        state = add_claim if holding(slot_versions(draft, target, slot)) else set_claim
        copies.append(state(ctx, draft, target, slot, Statement.repeating(draft, claim)))
    return copies


def _copy_link(
    ctx: Context, draft: Draft, link: Link, source: Entity, target: Entity
) -> Link | None:
    start, end = (
        target if handle.id == source.id else draft.need(Entity, handle.id)
        for handle in (link.source, link.target)
    )
    old = find_link(draft, ctx.scope, start, link.type, end)
    if start.id == end.id or (old and old.status == "active"):
        return None
    columns = {"confidence": link.confidence, "strength": link.strength, "reason": link.reason}
    return ensure_link(ctx, draft, start, link.type, end, source_id=link.source_id, **columns)


def _move_names(draft: Draft, names: list[Name], old: Entity, new: Entity) -> None:
    for name in names:
        draft.remove(HasName.between(old, name))
        draft.put(HasName.between(new, draft.put(name.but(entity_id=new.id))))
