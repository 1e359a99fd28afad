"""Slots, ``aspect/group/key``: where an entity's claims stand."""

from itertools import count
from typing import NamedTuple

from ..protocol.errors import KernelError
from ..store.draft import Draft
from ..store.records import derive_id
from ..store.view import View
from .names import name_key
from .records import Aspect, Claim, Entity, HasAspect, HasClaim

GENERAL = "general"
# Up to here, a look-up by key for each version is cheaper than a hop from the aspect.
_PROBED_VERSIONS = 8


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


def claim_id(aspect_id: str, group: str, key: str, version: int) -> str:
    return derive_id("clm", aspect_id, name_key(group), name_key(key), str(version))


def versions(graph: View, aspect_id: str, group: str, key: str) -> list[Claim]:
    """Every claim that a slot has held, in the order of recording."""
    found: list[Claim] = []
    while claim := graph.get(Claim, claim_id(aspect_id, group, key, len(found) + 1)):
        found.append(claim)
        if len(found) > _PROBED_VERSIONS:
            every = graph.targets(Aspect.handle_of(aspect_id), HasClaim, Claim)
            found = [c for c in every if c.id == claim_id(aspect_id, group, key, c.version)]
            return sorted(found, key=lambda claim: claim.version)
    return found


def slot_versions(graph: View, entity: Entity, slot: Slot) -> list[Claim]:
    aspect = find_aspect(graph, entity, slot.aspect)
    return versions(graph, aspect.id, slot.group, slot.key) if aspect else []


def _aspect_id(entity: Entity, name: str, attempt: int) -> str:
    return derive_id("asp", entity.id, name_key(name), str(attempt))
