"""Of any fact: what held before, who said so, on what evidence, and who disagrees."""

import math
from itertools import combinations
from typing import Annotated

from ...operations import Arg, Context, Opt, Read, Reply
from ...operations.audit import commits_touching
from ...protocol.errors import KernelError
from ...store.records import Audit
from ...store.view import View
from ..anchors.staleness import Marked, stale_among
from ..entities import find_entity, resolve_all, with_merged
from ..evidence import EvidenceInfo, evidence_for
from ..fields import EntityArg, Label, Limit
from ..records import SHARED_FILE, Assertion, Claim, Entity, Memory, Proposal, Source, Supersedes
from ..scopes import in_scopes, readable, visible
from ..slots import Slot, claims_of, slot_versions
from ..timeline import holding
from .claims import AnyEntity, PathArg, below, claims_at
from .entities import Offset, assertions_about


class Versions(Reply):
    claims: list[Claim]


class History(Read[Versions]):
    """Show every version of an entity's claims, in the order in which they held."""

    op = "knowledge history"

    entity: EntityArg
    path: PathArg = None

    def read(self, ctx: Context, graph: View) -> Versions:
        if claim := visible(ctx, graph, Claim, self.entity):
            entities, path = [graph.need(Entity, claim.entity_id)], claim.slot
        else:
            entities, path = resolve_all(ctx, graph, self.entity), self.path
        every = (c for e in with_merged(graph, entities) for c in claims_of(graph, e))
        found = below((c for c in every if not c.is_absent or c.id == self.entity), path)
        if path and not found:
            raise _empty_slot(entities[0], path)
        return Versions(claims=sorted(found, key=lambda c: (c.slot, c.valid_from, c.version)))


class Grounds(Reply):
    claim: Claim
    evidence: list[EvidenceInfo]
    supersedes: Claim | None
    superseded_by: Claim | None
    #: The commits that made or changed it, newest first.
    operations: list[Audit]
    #: The proposal that it came from, whose ``actor`` stated it; the claim's own applied that.
    proposal: Proposal | None
    #: The commit that ended it with no successor.
    withdrawal: Audit | None


class Reasons(Marked):
    #: One for each value of the slot.
    claims: list[Grounds]


class Why(Read[Reasons]):
    """Show who stated a claim, and its evidence down to file and line."""

    op = "knowledge why"

    entity: Annotated[Label, Arg("A claim's id, or an entity's name.")]
    slot: Annotated[Label | None, Arg("With an entity: the claim's ASPECT/GROUP/KEY.")] = None

    def read(self, ctx: Context, graph: View) -> Reasons:
        if self.entity.startswith("clm_") and not self.slot:
            claims = [readable(ctx, graph, Claim, self.entity)]
        else:
            entities = resolve_all(ctx, graph, self.entity)
            if not (claims := below(claims_at(graph, entities), self.slot)):
                raise _empty_slot(entities[0], self.slot or "any slot")
        grounds = [_grounds(ctx, graph, claim) for claim in claims]
        return Reasons(claims=grounds, stale=stale_among(ctx, claims))


def _grounds(ctx: Context, graph: View, claim: Claim) -> Grounds:
    operations = commits_touching(ctx, graph, claim.id, 20)
    applied = graph.find(Proposal, outcome=claim.id, status="applied")
    return Grounds(
        claim=claim,
        evidence=evidence_for(ctx, graph, claim),
        supersedes=next(iter(graph.targets(claim, Supersedes, Claim)), None),
        superseded_by=next(
            (c for c in graph.sources(claim, Supersedes, Claim) if not c.is_absent), None
        ),
        operations=operations,
        proposal=next((p for p in applied if p.decided_at == claim.recorded_at), None),
        withdrawal=next((commit for commit in operations if commit.at == claim.archived_at), None),
    )


def _empty_slot(entity: Entity, path: str) -> KernelError:
    return KernelError(
        "claim_not_found",
        f"{entity.name!r} has no claim in {path}.",
        hint=f"`kk knowledge history {entity.id}` shows all that it has ever had.",
    )


class Assertions(Reply):
    assertions: list[Assertion]


class ListAssertions(Read[Assertions]):
    """List who said what, the latest last."""

    op = "knowledge assertions"

    entity: AnyEntity = None
    limit: Limit = 200

    def read(self, ctx: Context, graph: View) -> Assertions:
        return Assertions(assertions=_said(ctx, graph, self.entity)[-self.limit :])


def _said(ctx: Context, graph: View, entity: str | None) -> list[Assertion]:
    if entity:
        return assertions_about(ctx, graph, resolve_all(ctx, graph, entity))
    return sorted(in_scopes(ctx, graph, Assertion, status="active"), key=lambda said: said.at)


class Conflict(Reply):
    entity: str
    slot: str
    claims: list[Claim]
    assertions: list[Assertion]


class Conflicts(Reply):
    conflicts: list[Conflict]


class ListConflicts(Read[Conflicts]):
    """List the slots where what somebody said disagrees with the current value.

    Where a slot has no current value, two sources that give it different values are a conflict.
    What agreed with the value at the time, and has only been overtaken, is no conflict.
    """

    op = "knowledge conflicts"

    entity: AnyEntity = None

    def read(self, ctx: Context, graph: View) -> Conflicts:
        found: dict[str, Conflict] = {}
        #: For each slot without a value, the last word of each speaker in each source.
        unsettled: dict[tuple[str, str, str], dict[tuple[str, str | None], Assertion]] = {}
        for said in _said(ctx, graph, self.entity):
            if not said.slot or said.predicate == "questions":
                continue
            about = graph.need(Entity, said.entity_id)
            entity = find_entity(graph, about.scope, about.id) or about
            known = slot_versions(graph, entity, Slot.parse(said.slot))
            current, then = holding(known), holding(known, said.at)
            if not current:
                voices = unsettled.setdefault((entity.id, entity.name, said.slot), {})
                voices[said.speaker, said.source] = said
            elif _disagrees(said, current) and (not then or _disagrees(said, then)):
                first = current[0]
                empty = Conflict(
                    entity=first.entity, slot=first.slot, claims=current, assertions=[]
                )
                found.setdefault(first.id, empty).assertions.append(said)
        disputed = [
            Conflict(entity=name, slot=slot, claims=[], assertions=list(voices.values()))
            for (_, name, slot), voices in unsettled.items()
            if any(_contradict(*pair) for pair in combinations(voices.values(), 2))
        ]
        return Conflicts(conflicts=[*found.values(), *disputed])


def _contradict(one: Assertion, other: Assertion) -> bool:
    denials = [one.predicate, other.predicate].count("denies")
    return denials == (1 if _plain(one.text) == _plain(other.text) else 0)


def _disagrees(said: Assertion, claims: list[Claim]) -> bool:
    named = any(_plain(claim.value) == _plain(said.text) for claim in claims)
    return bool(claims) and named == (said.predicate == "denies")


def _plain(value: str) -> list[str]:
    return value.casefold().rstrip(".").split()


class Memories(Marked):
    memories: list[Memory]


class ListMemories(Read[Memories]):
    """List memories, the latest first, or show one by its id."""

    op = "knowledge memories"
    reads_documents = True

    id: Annotated[str | None, Arg("A memory's id, or a source's to list its memories.")] = None
    limit: Limit = 20
    offset: Offset = 0

    def read(self, ctx: Context, graph: View) -> Memories:
        found = self._found(ctx, graph)
        return Memories(memories=found, stale=stale_among(ctx, found))

    def _found(self, ctx: Context, graph: View) -> list[Memory]:
        if self.id and not visible(ctx, graph, Source, self.id):
            return [readable(ctx, graph, Memory, self.id)]
        found = graph.select(
            Memory,
            "MATCH (n:Memory {status: 'active'}) WHERE n.scope IN $scopes "
            "AND ($source = '' OR n.source_id = $source)",
            "ORDER BY n.recorded_at DESC, n.line, n.id LIMIT $most",
            scopes=ctx.scopes,
            source=self.id or "",
            most=self.offset + self.limit + len(graph.overlay or ()),
        )
        found = [
            memory
            for memory in graph.with_overlaid(Memory, found)
            if memory.status == "active" and memory.scope in ctx.scopes
            if self.id in (None, memory.source_id)
        ]
        found.sort(key=lambda m: (-m.recorded_at.timestamp(), m.line or math.inf, m.id))
        return found[self.offset : self.offset + self.limit]


class Sources(Reply):
    sources: list[Source]
    total: int


class ListSources(Read[Sources]):
    """List the files that were imported."""

    op = "knowledge sources"

    limit: Annotated[Limit, Opt("The most files to show.")] = 200

    def read(self, ctx: Context, graph: View) -> Sources:
        sources = in_scopes(ctx, graph, Source, status="active")
        found = sorted((s for s in sources if s.kind != SHARED_FILE), key=lambda s: s.uri)
        return Sources(sources=found[: self.limit], total=len(found))
