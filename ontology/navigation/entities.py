"""Entities: their list, one entity's page, and the store's numbers."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Literal

from ...operations import Context, Opt, Read, Reply
from ...store.records import Node
from ...store.view import View
from ..anchors.staleness import Marked, staleness
from ..entities import as_one, resolve_all, with_merged
from ..evidence import EvidenceInfo, describe_memory
from ..fields import EntityArg, Label, Limit
from ..links import links_of
from ..names import known_names, name_key
from ..records import (
    About,
    Aspect,
    Assertion,
    Claim,
    Entity,
    HasName,
    Link,
    Memory,
    Mentions,
    Name,
    Proposal,
    Source,
)
from ..rules.binding import binding_rules
from ..scopes import in_scopes
from .claims import claims_at
from .rules import RuleInfo

Offset = Annotated[int, Opt("How many rows to skip.", ge=0, le=2**31)]


class EntityRow(Reply):
    id: str
    name: str
    type: str
    scope: str
    status: str
    pinned: bool
    description: str | None
    claims: int
    constraints: int


class Entities(Reply):
    entities: list[EntityRow]
    total: int


class ListEntities(Read[Entities]):
    """List entities: pinned ones first, then by name. A search puts its exact name first."""

    op = "knowledge entities"

    search: Annotated[Label | None, Opt("Only those with this in a name or an alias.")] = None
    type: Annotated[Label | None, Opt("Only those of this type. Tasks show only so.")] = None
    status: Annotated[Literal["active", "archived", "merged"], Opt("Which ones.")] = "active"
    limit: Limit = 200
    offset: Offset = 0

    def read(self, ctx: Context, graph: View) -> Entities:
        one = as_one(in_scopes(ctx, graph, Entity, status=self.status))
        found = [entity for id, entity in one.items() if id == entity.id]
        found = [e for e in found if (e.type == self.type if self.type else e.type != "task")]
        if self.search:
            part = name_key(self.search)
            names = (name for name in known_names(ctx).names() if name.entity_id in one)
            named = {one[name.entity_id].id for name in names if part in name.key}
            found = [entity for entity in found if entity.id in named]
        found.sort(key=lambda entity: (not entity.pinned, entity.name.casefold(), entity.scope))
        if key := self.search and name_key(self.search):
            keys = {entity.id: name_key(entity.name) for entity in found}
            found.sort(key=lambda e: (keys[e.id] != key, not keys[e.id].startswith(key)))
        held = claims_held(graph, one)
        rows = [
            EntityRow(
                **vars(e), claims=held[e.id, "attribute"], constraints=held[e.id, "constraint"]
            )
            for e in found[self.offset : self.offset + self.limit]
        ]
        return Entities(entities=rows, total=len(found))


def claims_held(graph: View, one: Mapping[str, Entity]) -> Counter[tuple[str, str]]:
    """How many current claims of each kind an entity has, with those of its namesake."""
    held = Counter[tuple[str, str]]()
    for (id, kind), count in graph.tally(Claim, "entity_id", "kind", status="current").items():
        if id in one:
            held[one[id].id, kind] += count
    return held


class LinkInfo(Reply):
    id: str
    type: str
    source: str
    source_id: str
    target: str
    target_id: str
    confidence: float
    strength: float
    reason: str | None
    status: str

    @classmethod
    def of(cls, graph: View, link: Link) -> "LinkInfo":
        source, target = (graph.need(Entity, end.id) for end in (link.source, link.target))
        ends = {"source": source.name, "source_id": source.id}
        ends |= {"target": target.name, "target_id": target.id}
        return cls.model_validate(vars(link) | ends)


class EntityPage(Marked):
    entity: Entity
    aliases: list[str]
    constraints: list[Claim]
    #: The other constraints that bind it: those of what it depends on, and of the project.
    inherited: list[RuleInfo]
    claims: list[Claim]
    links: list[LinkInfo]
    assertions: list[Assertion]
    mentions: int
    #: The latest memories that mention it.
    memories: list[EvidenceInfo]


class ShowEntity(Read[EntityPage]):
    """Show all that is known of an entity."""

    op = "knowledge entity"

    entity: EntityArg
    limit: Annotated[Limit, Opt("The most memories to show.")] = 5

    def read(self, ctx: Context, graph: View) -> EntityPage:
        entities = resolve_all(ctx, graph, self.entity)
        names = {name.text for e in entities for name in graph.targets(e, HasName, Name)}
        claims = claims_at(graph, entities)
        links = [
            k for e in entities for k in links_of(graph, e, ctx.scopes) if k.status == "active"
        ]
        memories = {
            memory.id: memory
            for entity in entities
            for memory in graph.sources(entity, Mentions, Memory)
            if memory.scope in ctx.scopes and memory.status == "active"
        }
        latest = sorted(memories.values(), key=lambda m: m.at or m.recorded_at, reverse=True)
        own = {entity.id for entity in entities}
        binding = binding_rules(ctx, entities)
        return EntityPage(
            inherited=[RuleInfo.of(r) for r in binding if r.claim and r.claim.entity_id not in own],
            stale=staleness(ctx, (each.id for each in (*claims, *binding, *latest[: self.limit]))),
            entity=entities[0],
            aliases=sorted(names - {entities[0].name}),
            constraints=[claim for claim in claims if claim.kind == "constraint"],
            claims=[claim for claim in claims if claim.kind != "constraint"],
            links=sorted((LinkInfo.of(graph, k) for k in links), key=lambda k: (k.type, k.target)),
            assertions=assertions_about(ctx, graph, entities),
            mentions=len(memories),
            memories=[describe_memory(graph, memory) for memory in latest[: self.limit]],
        )


def assertions_about(ctx: Context, graph: View, entities: list[Entity]) -> list[Assertion]:
    said = [a for e in with_merged(graph, entities) for a in graph.sources(e, About, Assertion)]
    return sorted(
        (a for a in said if a.scope in ctx.scopes and a.status == "active"), key=lambda a: a.at
    )


class StatsReply(Reply):
    scopes: list[str]
    #: Without the tasks, as `kk knowledge entities` lists them.
    entities: int
    tasks: int
    aspects: int
    claims: int
    constraints: int
    superseded: int
    links: int
    memories: int
    sources: int
    assertions: int
    proposals: int


class Stats(Read[StatsReply]):
    """Count what is current in your scope and the shared one."""

    op = "knowledge stats"
    reads_documents = True

    def read(self, ctx: Context, graph: View) -> StatsReply:
        def count(kind: type[Node], /, **equal: str) -> int:
            by_scope = graph.tally(kind, "scope", **equal)
            return sum(by_scope[scope,] for scope in ctx.scopes)

        links = (link for link in graph.edges(Link) if link.scope in ctx.scopes)
        return StatsReply(
            scopes=list(ctx.scopes),
            entities=count(Entity, status="active") - count(Entity, status="active", type="task"),
            tasks=graph.count("Task"),
            aspects=count(Aspect, status="active"),
            claims=count(Claim, status="current", kind="attribute"),
            constraints=count(Claim, status="current", kind="constraint"),
            superseded=count(Claim, status="superseded"),
            links=sum(link.status == "active" for link in links),
            memories=count(Memory, status="active"),
            sources=count(Source, status="active"),
            assertions=count(Assertion, status="active"),
            proposals=count(Proposal, status="pending"),
        )
