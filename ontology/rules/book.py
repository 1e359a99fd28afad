"""The graph's constraints and dependencies, in memory: a hop in the engine costs milliseconds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from ...operations import Context, Host
from ...store.changes import ChangeSet
from ...store.view import View
from ..indexes import Index
from ..project_name import keep_name
from ..records import Claim, Entity, Link, Source, StatedIn
from ..timeline import holding
from .binder import NOT_DEPENDENCIES, is_dependency
from .rule import Rule

_DEPENDENCIES = (
    "MATCH (a:Entity)-[l:LINK]->(b:Entity) WHERE NOT l.type IN $others RETURN a.id, l.id, b.id, "
    "l.scope, l.type, l.confidence, l.strength, l.created_at, l.status, l.archived_at, l.updated_at"
)
_STATED = (
    "MATCH (c:Claim)-[e:STATED_IN]->(s:Source) WHERE c.kind = 'constraint' "
    "RETURN c.id, s.id, e.line"
)
#: The other versions of a constraint that was replaced, since a plain fact may have ended it.
_FACTS_BESIDE = (
    "MATCH (c:Claim) WHERE c.kind = 'constraint' AND c.status <> 'current' "
    "WITH DISTINCT c.lineage AS lineage "
    "MATCH (n:Claim) WHERE n.lineage = lineage AND n.kind <> 'constraint'"
)


class Dependency(NamedTuple):
    target: str
    scope: str
    type: str
    start: datetime
    end: datetime | None


_Dependencies = dict[str, dict[str, Dependency]]
_Places = dict[str, tuple[str, int | None]]


@dataclass
class Rulebook:
    """One thread changes it while others read, so a reader copies what it goes through."""

    pinned: dict[str, Entity] = field(default_factory=dict[str, Entity])
    #: Every version of every constraint, by its entity.
    _claims: dict[str, dict[str, Claim]] = field(default_factory=dict[str, dict[str, Claim]])
    _lineages: set[str] = field(default_factory=set[str])
    _dependencies: _Dependencies = field(default_factory=_Dependencies)
    #: The source and the line of each claim that was imported, and each source's path.
    _stated: _Places = field(default_factory=_Places)
    _sources: dict[str, str] = field(default_factory=dict[str, str])

    @classmethod
    def of(cls, graph: View) -> "Rulebook":
        book = cls()
        claims = graph.find(Claim, kind="constraint")
        if any(claim.status != "current" for claim in claims):
            claims += graph.select(Claim, _FACTS_BESIDE)
        book._take(claims, graph.find(Entity, pinned=True), graph.find(Source))
        book._stated = {id: (source, line) for id, source, line in graph.query(_STATED)}
        for row in graph.query(_DEPENDENCIES, others=sorted(NOT_DEPENDENCIES)):
            source, id, target, scope, type, confidence, strength, start, status, *ends = row
            if is_dependency(type, confidence, strength):
                end = None if status == "active" else ends[0] or ends[1]
                known = Dependency(target, scope, type, start, end)
                book._dependencies.setdefault(source, {})[id] = known
        return book

    def copy(self) -> "Rulebook":
        return Rulebook(
            {**self.pinned},
            {id: {**versions} for id, versions in list(self._claims.items())},
            {*self._lineages},
            {id: {**links} for id, links in list(self._dependencies.items())},
            {**self._stated},
            {**self._sources},
        )

    def constraints(
        self, entity_id: str | None, as_of: datetime | None = None, known_at: datetime | None = None
    ) -> list[Claim]:
        """Those that hold for an entity, or with None for any, the oldest first."""
        ids = list(self._claims) if entity_id is None else [entity_id]
        versions = [claim for id in ids for claim in list(self._claims.get(id, {}).values())]
        held = (c for c in holding(versions, as_of, known_at) if c.kind == "constraint")
        return sorted(held, key=lambda claim: (claim.recorded_at, claim.slot, claim.version))

    def dependencies(self, entity_id: str) -> list[Dependency]:
        return list(self._dependencies.get(entity_id, {}).values())

    def rule(self, claim: Claim) -> Rule:
        source_id, line = self._stated.get(claim.id, ("", None))
        return Rule(
            claim.id,
            claim.text,
            self._sources.get(source_id),
            line,
            claim.applies_to,
            protects=claim.paths,
            check=claim.check,
            claim=claim,
        )

    def apply(self, changes: ChangeSet) -> None:
        for id in changes.removed(Claim):
            for versions in self._claims.values():
                versions.pop(id, None)
        for id in changes.removed(Entity):
            self._dependencies.pop(id, None)
            self.pinned.pop(id, None)
        for key in changes.cut_edges(Link):
            self._dependencies.get(key.source.id, {}).pop(key.id, None)
        for key in changes.cut_edges(StatedIn):
            self._stated.pop(key.source.id, None)
        self._take(changes.put(Claim), changes.put(Entity), changes.put(Source))
        for edge in changes.put_edges(StatedIn):
            self._stated[edge.source.id] = edge.target.id, edge.line
        for link in changes.put_edges(Link):
            self._dependencies.get(link.source.id, {}).pop(link.id, None)
            if is_dependency(link.type, link.confidence, link.strength):
                end = None if link.status == "active" else link.archived_at or link.updated_at
                known = Dependency(link.target.id, link.scope, link.type, link.created_at, end)
                self._dependencies.setdefault(link.source.id, {})[link.id] = known

    def _take(
        self, claims: list[Claim], entities: Iterable[Entity], sources: Iterable[Source]
    ) -> None:
        self._lineages |= {claim.lineage for claim in claims if claim.kind == "constraint"}
        changed: dict[str, dict[str, Claim]] = {}
        for claim in claims:
            # A version that is set aside leaves its lineage.
            if claim.lineage in self._lineages or claim.id in self._claims.get(claim.entity_id, ()):
                changed.setdefault(claim.entity_id, {})[claim.id] = claim
        # At once, so that no reader sees a version ended and its successor not yet there.
        for id, versions in changed.items():
            self._claims.setdefault(id, {}).update(versions)
        for entity in entities:
            if entity.pinned and entity.status == "active":
                self.pinned[entity.id] = entity
            else:
                self.pinned.pop(entity.id, None)
        self._sources |= {source.id: source.uri for source in sources}


class Rules(Index[Rulebook]):
    """Keeps the rulebook in step with the journal."""

    eager, kind = True, Rulebook
    made_of = (Claim, Entity, Link, Source, StatedIn)

    def __init__(self, host: Host) -> None:
        keep_name(host)
        super().__init__(host)


def rulebook(ctx: Context) -> Rulebook:
    """The constraints and dependencies that the caller's checkout knows."""
    return ctx.service(Rules).seen_by(ctx)
