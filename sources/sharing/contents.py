"""What the graph holds of the shared items, as their files would say it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

from ...ontology.anchors.records import Anchor, AnchoredTo
from ...ontology.links import links_of
from ...ontology.names import name_key, spelling_id
from ...ontology.project_name import project_name
from ...ontology.records import Claim, Entity, HasName, Link, Memory, Name
from ...ontology.slots import added_rule_slot, versions
from ...ontology.timeline import holding
from ...operations import SHARED, Context
from ...store.draft import Draft
from ...store.view import View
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
from .items import Key, key_of

# Past this many keys, reading whole tables is quicker than looking each one up.
_FEW_KEYS = 200


def contents(ctx: Context, graph: View, keys: Collection[Key] | None) -> dict[Key, KnowledgeFile]:
    """The file of each of these keys that has one; None stands for all."""
    rows = _all_rows(graph) if keys is None or len(keys) > _FEW_KEYS else _rows_of(graph, keys)
    builder = _Builder(ctx, rows)
    files = chain(builder.slots(), builder.links(), builder.entities(), builder.memories())
    return {key: file for key, file in files if keys is None or key in keys}


def slot_file(ctx: Context, graph: View, claims: list[Claim]) -> KnowledgeFile | None:
    """The file that a slot would have if these versions were its current ones."""
    anchors = [anchor for claim in claims for anchor in graph.targets(claim, AnchoredTo, Anchor)]
    rows = _Rows(claims, [], [graph.need(Entity, claims[0].entity_id)], [], [], anchors)
    return next((file for _, file in _Builder(ctx, rows).slots()), None)


def changed_keys(draft: Draft) -> set[Key]:
    """The items whose files the draft may change."""
    changes = draft.changes
    records: list[Claim | Link | Entity | Memory | None] = [
        *changes.put(Claim),
        *changes.put_edges(Link),
        *changes.put(Memory),
    ]
    anchored = {edge.source for edge in changes.cut_edges(AnchoredTo)}
    holders, entities = {node.id for node in anchored}, {e.id for e in changes.put(Entity)}
    for node in (*changes.nodes, *changes.removed_nodes):
        if node.table in (Anchor.table, Name.table):
            for row in filter(None, (draft.row(node), draft.old_row(node))):
                holders.update([row["holder_id"]] if node.table == Anchor.table else [])
                entities.update([row["entity_id"]] if node.table == Name.table else [])
    records += (draft.get(Claim if id.startswith("clm_") else Memory, id) for id in holders)
    for entity in filter(None, (draft.get(Entity, id) for id in entities)):
        records.append(entity)
        # A link's file has the names of its ends.
        if (old := draft.old_row(entity.handle)) and old["name"] != entity.name:
            records += links_of(draft, entity, SCOPES)
    shared = (
        r for r in records if r and r.scope in SCOPES if not isinstance(r, Memory) or r.shared
    )
    return {key for key in map(key_of, shared) if not any(map(_is_task, key[1:3]))}


def _is_task(entity_id: str) -> bool:
    """A task is an entity too, but exists only in the store that has it."""
    return entity_id.startswith("task_")


@dataclass
class _Rows:
    claims: list[Claim]
    links: list[Link]
    entities: list[Entity]
    names: list[Name]
    memories: list[Memory]
    anchors: list[Anchor]


def _all_rows(graph: View) -> _Rows:
    claims, memories = graph.find(Claim, status="current"), graph.find(Memory, shared=True)
    entities, names, anchors = graph.find(Entity), graph.find(Name), graph.find(Anchor)
    return _Rows(claims, graph.edges(Link), entities, names, memories, anchors)


def _rows_of(graph: View, keys: Collection[Key]) -> _Rows:
    def ids(table: str) -> set[str]:
        return {key[1] for key in keys if key[0] == table}

    slots = (key[2:] for key in keys if key[0] == Claim.table)
    claims = [claim for slot in slots for claim in holding(versions(graph, *slot))]
    memories = [memory for id in ids(Memory.table) if (memory := graph.get(Memory, id))]
    links = [link for id in ids(Link.table) for link in graph.edges(Link, Entity.handle_of(id))]
    links = [link for link in links if key_of(link) in keys]
    named = ids(Entity.table) | {claim.entity_id for claim in claims}
    named |= {end.id for link in links for end in (link.source, link.target)}
    own = map(Entity.handle_of, ids(Entity.table))
    return _Rows(
        claims,
        links,
        [entity for id in named if (entity := graph.get(Entity, id))],
        [name for entity in own for name in graph.targets(entity, HasName, Name)],
        memories,
        [a for holder in (*claims, *memories) for a in graph.targets(holder, AnchoredTo, Anchor)],
    )


_Files = Iterator[tuple[Key, KnowledgeFile]]


class _Builder:
    def __init__(self, ctx: Context, rows: _Rows) -> None:
        self._rows, self._project = rows, name_key(project_name(ctx))
        self._anchored = defaultdict[str, list[Anchor]](list)
        for anchor in sorted(rows.anchors, key=lambda each: (not each.cited, each.target)):
            self._anchored[anchor.holder_id].append(anchor)
        self._entities = {
            entity.id: entity
            for entity in rows.entities
            if entity.scope in SCOPES and entity.status == "active" and not _is_task(entity.id)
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
