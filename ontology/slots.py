"""Slots, ``aspect/group/key``: where an entity's claims stand."""

from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from ..protocol.errors import KernelError
from ..store.draft import Draft
from ..store.records import derive_id
from ..store.view import View
from .names import name_key
from .records import ADDED_RULES, Aspect, Claim, Entity, HasAspect, HasClaim

GENERAL = "general"
_CLAIMS_OF = (
    "MATCH (a:Aspect {id: $id})-[:HAS_CLAIM]->(c:Claim) RETURN a.id, c.id, c.group_name, c.key"
)
_Slots = dict[tuple[str, str], list[str]]


class Slot(NamedTuple):
    aspect: str
    group: str
    key: str

    @classmethod
    def parse(cls, path: str) -> "Slot":
        """``aspect/key`` and ``key`` leave out what is ``general``. A key may hold slashes."""
        parts = [part.strip() for part in path.split("/", 2)]
        if not all(parts):
            raise KernelError(
                "invalid_slot",
                f"The slot {path!r} has an empty part.",
                hint="Write it as ASPECT/GROUP/KEY, such as deploy/production/region.",
            )
        *front, key = parts
        aspect, group = [*front, GENERAL, GENERAL][:2]
        return cls(aspect, group, key)

    def __str__(self) -> str:
        return "/".join(self)

    def same_as(self, other: "Slot") -> bool:
        return list(map(name_key, self)) == list(map(name_key, other))


def find_aspect(graph: View, entity: Entity, name: str) -> Aspect | None:
    key = name_key(name)
    first = graph.get(Aspect, _aspect_id(entity, name, 0))
    # An aspect that was renamed keeps the id that its first name gave it.
    candidates = [first] if first and name_key(first.name) == key else aspects_of(graph, entity)
    return next((aspect for aspect in candidates if name_key(aspect.name) == key), None)


def need_aspect(graph: View, entity: Entity, name: str) -> Aspect:
    if aspect := find_aspect(graph, entity, name):
        return aspect
    known = ", ".join(sorted(aspect.name for aspect in aspects_of(graph, entity)))
    raise KernelError(
        "aspect_not_found",
        f"{entity.name!r} has no aspect {name!r}.",
        hint=f"Its aspects: {known or 'none yet'}.",
    )


def ensure_aspect(draft: Draft, entity: Entity, name: str) -> Aspect:
    if aspect := find_aspect(draft, entity, name):
        return draft.put(aspect.but(status="active"))
    ids = (_aspect_id(entity, name, attempt) for attempt in count())
    id = next(id for id in ids if draft.get(Aspect, id) is None)
    aspect = draft.put(
        Aspect(id=id, scope=entity.scope, entity_id=entity.id, name=name, used_at=draft.now)
    )
    draft.put(HasAspect.between(entity, aspect))
    return aspect


def aspects_of(graph: View, entity: Entity) -> list[Aspect]:
    return graph.targets(entity, HasAspect, Aspect)


def claims_of(graph: View, entity: Entity) -> list[Claim]:
    """Every version of every claim of the entity."""
    return [
        c for aspect in aspects_of(graph, entity) for c in graph.targets(aspect, HasClaim, Claim)
    ]


def claim_id(scope: str, entity: str, slot: Slot, *said: str) -> str:
    """From what the claim says, so that no two stores give one id to different claims."""
    return derive_id("clm", scope, *map(name_key, (entity, *slot)), *said)


def versions(graph: View, aspect_id: str, group: str, key: str) -> list[Claim]:
    """Every claim that a slot has held, in the order of recording."""
    ids = _claim_ids(graph, [aspect_id])[aspect_id].get((name_key(group), name_key(key)), [])
    if isinstance(graph, Draft):
        graph.preload(Claim.table, ids)
    found = (claim for id in ids if (claim := graph.get(Claim, id)))
    return sorted(found, key=lambda claim: claim.version)


def attach_claim(draft: Draft, claim: Claim) -> None:
    """Put a new claim under its aspect."""
    draft.put(HasClaim.between(Aspect.handle_of(claim.aspect_id), claim))
    slots = _claim_ids(draft, [claim.aspect_id])[claim.aspect_id]
    slots.setdefault((name_key(claim.group_name), name_key(claim.key)), []).append(claim.id)


def preload_claims(draft: Draft, aspect_ids: Collection[str]) -> None:
    known = _claim_ids(draft, aspect_ids)
    slots = (ids for aspect_id in aspect_ids for ids in known[aspect_id].values())
    draft.preload(Claim.table, [id for ids in slots for id in ids])


def _claim_ids(graph: View, aspect_ids: Collection[str]) -> dict[str, _Slots]:
    """By aspect and slot. A draft asks the engine once for each aspect that is not its own."""
    known = graph.derived.setdefault(HasClaim.table, {}) if isinstance(graph, Draft) else {}
    asked = [id for id in aspect_ids if id not in known]
    known.update({id: {} for id in asked})
    if isinstance(graph, Draft):
        asked = [id for id in asked if graph.old_row(Aspect.handle_of(id))]
    if len(asked) > 1:
        rows = graph.query(f"UNWIND $ids AS id {_CLAIMS_OF.replace('$id', 'id')}", ids=asked)
    else:
        rows = graph.query(_CLAIMS_OF, id=asked[0]) if asked else []
    if overlay := graph.overlay:
        laid = (key.target.id for key in overlay.edges if key.table == HasClaim.table)
        new = (claim for id in laid if (claim := graph.need(Claim, id)).aspect_id in asked)
        rows += [[claim.aspect_id, claim.id, claim.group_name, claim.key] for claim in new]
    for aspect_id, id, group, key in rows:
        known[aspect_id].setdefault((name_key(group), name_key(key)), []).append(id)
    return known


def slot_versions(graph: View, entity: Entity, slot: Slot) -> list[Claim]:
    aspect = find_aspect(graph, entity, slot.aspect)
    return versions(graph, aspect.id, slot.group, slot.key) if aspect else []


def _aspect_id(entity: Entity, name: str, attempt: int) -> str:
    return derive_id("asp", entity.id, name_key(name), str(attempt))


def added_rule_slot(text: str) -> Slot:
    return Slot.parse(ADDED_RULES + derive_id("rule", " ".join(text.split())))
