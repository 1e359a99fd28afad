"""What the store holds that is shared, as the files would say it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

from ...operations import SHARED, Context
from ...store.view import View
from ..anchors.staleness import Anchors
from ..names import name_key, spelling_id
from ..project_name import project_name
from ..records import Aspect, Claim, Entity, HasClaim, HasName, Link, Memory, Name
from ..rules.commands import added_rule_slot
from ..timeline import holding
from .format import (
    SCOPES,
    KnowledgeFile,
    SharedAnchor,
    SharedClaim,
    SharedEntity,
    SharedLink,
    SharedMemory,
    SharedSlot,
)
from .keys import Key, key_of

# Past this many keys, reading whole tables is quicker than looking each one up.
_FEW_KEYS = 200


def contents(ctx: Context, graph: View, keys: Collection[Key] | None) -> dict[Key, KnowledgeFile]:
    """The file of each of these keys that has one; None stands for all."""
    rows = _all_rows(graph) if keys is None or len(keys) > _FEW_KEYS else _rows_of(graph, keys)
    builder = _Builder(ctx, rows)
    files = chain(builder.slots(), builder.links(), builder.entities(), builder.memories())
    return {key: file for key, file in files if keys is None or key in keys}


@dataclass
class _Rows:
    claims: list[Claim]
    links: list[Link]
    entities: list[Entity]
    names: list[Name]
    memories: list[Memory]


def _all_rows(graph: View) -> _Rows:
    claims, memories = graph.find(Claim, status="current"), graph.find(Memory, shared=True)
    return _Rows(claims, graph.edges(Link), graph.find(Entity), graph.find(Name), memories)


def _rows_of(graph: View, keys: Collection[Key]) -> _Rows:
    def ids(table: str) -> set[str]:
        return {key[1] for key in keys if key[0] == table}

    aspects = map(Aspect.handle_of, ids(Claim.table))
    claims = [claim for aspect in aspects for claim in graph.targets(aspect, HasClaim, Claim)]
    links = [link for id in ids(Link.table) for link in graph.edges(Link, Entity.handle_of(id))]
    links = [link for link in links if key_of(link) in keys]
    named = ids(Entity.table) | {claim.entity_id for claim in claims}
    named |= {end.id for link in links for end in (link.source, link.target)}
    own = map(Entity.handle_of, ids(Entity.table))
    return _Rows(
        holding(claims),
        links,
        [entity for id in named if (entity := graph.get(Entity, id))],
        [name for entity in own for name in graph.targets(entity, HasName, Name)],
        [memory for id in ids(Memory.table) if (memory := graph.get(Memory, id))],
    )


_Files = Iterator[tuple[Key, KnowledgeFile]]


class _Builder:
    def __init__(self, ctx: Context, rows: _Rows) -> None:
        self._rows, self._project = rows, name_key(project_name(ctx))
        self._anchored = ctx.service(Anchors).of
        # A task is an entity too, but exists only in the store that has it.
        self._entities = {
            entity.id: entity
            for entity in rows.entities
            if entity.scope in SCOPES and entity.status == "active"
            if not entity.id.startswith("task_")
        }

    def slots(self) -> _Files:
        slots = defaultdict[Key, list[Claim]](list)
        for claim in sorted(self._rows.claims, key=lambda claim: claim.value):
            if claim.entity_id in self._entities:
                slots[key_of(claim)].append(claim)
        for key, claims in slots.items():
            values = tuple(self._claim(claim, alone=len(claims) == 1) for claim in claims)
            yield key, KnowledgeFile(claims[0].scope, SharedSlot(values))

    def links(self) -> _Files:
        for link in self._rows.links:
            source, target = (self._entities.get(end.id) for end in (link.source, link.target))
            if source and target and link.status == "active" and link.scope in SCOPES:
                terms = link.confidence, link.strength, (link.reason or "").strip() or None
                said = SharedLink(source.name, link.type, target.name, *terms)
                yield key_of(link), KnowledgeFile(link.scope, said)

    def entities(self) -> _Files:
        """One of which only the name is known needs no file, since what names it creates it."""
        names = defaultdict[str, list[Name]](list)
        for name in self._rows.names:
            names[name.entity_id].append(name)
        for entity in self._entities.values():
            own, exact = name_key(entity.name), spelling_id(entity.scope, entity.name)
            said = SharedEntity(
                name=entity.name,
                type=entity.type,
                description=entity.description or None,
                aliases=tuple(sorted(name.text for name in names[entity.id] if name.key != own)),
                pinned=entity.pinned,
                exact=any(name.id == exact for name in names[entity.id]),
            )
            if said != SharedEntity(entity.name) or entity.scope == SHARED:
                yield key_of(entity), KnowledgeFile(entity.scope, said)

    def memories(self) -> _Files:
        for memory in self._rows.memories:
            if memory.shared and memory.status == "active" and memory.scope in SCOPES:
                said = SharedMemory(
                    text=memory.text,
                    ref=memory.ref or None,
                    speaker=memory.speaker,
                    session=memory.session,
                    # Only a time that its author gave.
                    at=None if memory.at == memory.recorded_at else memory.at,
                    expires_at=memory.expires_at,
                    hints=tuple(sorted(memory.hints)),
                    tags=tuple(sorted(memory.tags)),
                    anchors=self._anchors(memory.id),
                )
                yield key_of(memory), KnowledgeFile(memory.scope, said)

    def _claim(self, claim: Claim, *, alone: bool) -> SharedClaim:
        is_rule = alone and claim.kind == "constraint" and name_key(claim.entity) == self._project
        is_rule = is_rule and claim.slot == str(added_rule_slot(claim.value))
        return SharedClaim(
            entity=None if is_rule else claim.entity,
            slot=None if is_rule else claim.slot,
            value=claim.value,
            kind=claim.kind,
            confidence=claim.confidence,
            applies_to=claim.applies_to,
            protects=claim.paths,
            check=claim.check,
            anchors=self._anchors(claim.id),
        )

    def _anchors(self, holder_id: str) -> tuple[SharedAnchor, ...]:
        """A symbol's anchor goes without its file's id, which any edit of the file changes."""
        return tuple(
            SharedAnchor(
                path=anchor.path,
                symbol=anchor.symbol,
                cited=anchor.cited,
                fingerprint=anchor.fingerprint,
                blob=anchor.blob if anchor.fingerprint and not anchor.symbol else None,
            )
            for anchor in self._anchored.get(holder_id, ())
        )
