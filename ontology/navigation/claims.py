"""Down the tree: an entity's aspects, groups and claims, now or at another time."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from typing import Annotated

from ...operations import Arg, Arguments, Context, Opt, Read, Reply
from ...store.records import now
from ...store.view import View
from ..anchors.judging import Stale
from ..anchors.staleness import Marked, stale_among
from ..entities import resolve_all, with_merged
from ..feedback import weight_at
from ..fields import AsOf, EntityArg, KnownAt, Label, Limit
from ..names import name_key
from ..records import Claim, ClaimKind, Entity
from ..scopes import in_scopes
from ..slots import Slot, aspects_of, claims_of, need_aspect
from ..timeline import holding

AnyEntity = Annotated[Label | None, Arg("The entity's name, alias or id. [default: all]")]
PathArg = Annotated[Label | None, Arg("Only below ASPECT, ASPECT/GROUP or a whole slot.")]


def claims_at(
    graph: View,
    entities: list[Entity],
    as_of: datetime | None = None,
    known_at: datetime | None = None,
) -> list[Claim]:
    """What held for the entities; in the past, also for those since merged into them."""
    entities = with_merged(graph, entities) if as_of or known_at else entities
    return in_order(holding([c for e in entities for c in claims_of(graph, e)], as_of, known_at))


def in_order(claims: Iterable[Claim]) -> list[Claim]:
    return sorted(
        claims, key=lambda c: (c.entity.casefold(), c.entity_id, Slot.parse(c.slot), c.version)
    )


def below(claims: Iterable[Claim], path: str | None) -> list[Claim]:
    """The claims whose slot starts with ``path``, or is the slot that it abbreviates."""
    if not (path := (path or "").strip("/ ")):
        return list(claims)
    start, whole = [name_key(part) for part in path.split("/", 2)], Slot.parse(path)
    slots = ((claim, Slot.parse(claim.slot)) for claim in claims)
    return [c for c, s in slots if [*map(name_key, s)][: len(start)] == start or s.same_as(whole)]


class _Timed(Arguments):
    as_of: AsOf = None
    known_at: KnownAt = None

    def held(self, ctx: Context, graph: View, entity: str | None) -> list[Claim]:
        if entity:
            return claims_at(graph, resolve_all(ctx, graph, entity), self.as_of, self.known_at)
        status = {} if self.as_of or self.known_at else {"status": "current"}
        return in_order(holding(in_scopes(ctx, graph, Claim, **status), self.as_of, self.known_at))

    def stale(self, ctx: Context, claims: list[Claim]) -> dict[str, Stale]:
        return {} if self.as_of or self.known_at else stale_among(ctx, claims)


class Claims(Marked):
    claims: list[Claim]
    total: int


class _Listing(_Timed, Read[Claims]):
    entity: AnyEntity = None
    path: PathArg = None
    limit: Limit = 500

    def listed(self, ctx: Context, graph: View, kind: str | None) -> Claims:
        found = [
            c
            for c in below(self.held(ctx, graph, self.entity), self.path)
            if kind in (None, c.kind)
        ]
        shown = found[: self.limit]
        return Claims(claims=shown, total=len(found), stale=self.stale(ctx, shown))


class ListClaims(_Listing):
    """List current claims: facts and rules, with their ids."""

    op = "knowledge claims"

    kind: Annotated[ClaimKind | None, Opt("Only facts, or only rules.")] = None

    def read(self, ctx: Context, graph: View) -> Claims:
        return self.listed(ctx, graph, self.kind)


class ListAttributes(_Listing):
    """List current facts, without the rules."""

    op = "knowledge attributes"

    def read(self, ctx: Context, graph: View) -> Claims:
        return self.listed(ctx, graph, "attribute")


class AspectRow(Reply):
    id: str
    name: str
    #: With its decay up to now.
    weight: float
    used_at: datetime | None
    claims: int


class Aspects(Reply):
    aspects: list[AspectRow]


class ListAspects(Read[Aspects]):
    """List an entity's aspects, the most used first."""

    op = "knowledge aspects"

    entity: EntityArg

    def read(self, ctx: Context, graph: View) -> Aspects:
        entities = resolve_all(ctx, graph, self.entity)
        held = Counter(claim.aspect_id for claim in claims_at(graph, entities))
        rows = [
            AspectRow(
                id=aspect.id,
                name=aspect.name,
                weight=round(weight_at(aspect.weight, aspect.used_at, now()), 3),
                used_at=aspect.used_at,
                claims=held[aspect.id],
            )
            for entity in entities
            for aspect in aspects_of(graph, entity)
            if aspect.status == "active"
        ]
        return Aspects(aspects=sorted(rows, key=lambda row: (-row.weight, row.name)))


class GroupRow(Reply):
    aspect: str
    name: str
    claims: int


class Groups(Reply):
    groups: list[GroupRow]


class ListGroups(Read[Groups]):
    """List the groups in which an entity has claims."""

    op = "knowledge groups"

    entity: EntityArg
    aspect: Annotated[Label | None, Arg("Only this aspect's.")] = None

    def read(self, ctx: Context, graph: View) -> Groups:
        entities = resolve_all(ctx, graph, self.entity)
        claims = below(claims_at(graph, entities), self.aspect)
        if self.aspect and not claims:
            need_aspect(graph, entities[0], self.aspect)
        held = Counter(Slot.parse(claim.slot)[:2] for claim in claims)
        return Groups(groups=[GroupRow(aspect=a, name=g, claims=n) for (a, g), n in held.items()])


class GroupBranch(Reply):
    name: str
    claims: list[Claim]


class AspectBranch(Reply):
    name: str
    groups: list[GroupBranch]


class EntityBranch(Reply):
    id: str
    name: str
    type: str
    scope: str
    aspects: list[AspectBranch]


class TreeReply(Marked):
    entities: list[EntityBranch]
    #: How many entities have claims, shown or not.
    total: int


class Tree(_Timed, Read[TreeReply]):
    """Show entities, aspects, groups and claims as a tree."""

    op = "knowledge tree"

    entity: AnyEntity = None
    limit: Annotated[Limit, Opt("The most entities to show.")] = 50

    def read(self, ctx: Context, graph: View) -> TreeReply:
        held = self.held(ctx, graph, self.entity)
        owners = {id: list(claims) for id, claims in groupby(held, lambda c: c.entity_id)}
        if self.entity and not owners:
            owners = {resolve_all(ctx, graph, self.entity)[0].id: held}
        branches = [
            EntityBranch(**vars(graph.need(Entity, id)), aspects=_branches(claims))
            for id, claims in list(owners.items())[: self.limit]
        ]
        return TreeReply(entities=branches, total=len(owners), stale=self.stale(ctx, held))


def _branches(claims: list[Claim]) -> list[AspectBranch]:
    return [
        AspectBranch(
            name=aspect,
            groups=[
                GroupBranch(name=g, claims=list(c))
                for g, c in groupby(under, lambda c: c.group_name)
            ],
        )
        for aspect, under in groupby(claims, lambda claim: Slot.parse(claim.slot).aspect)
    ]
