"""The workbench's constellation: a part of the entity graph small enough to draw."""

from collections import defaultdict
from typing import Annotated

from pydantic import Field

from ...ontology.entities import as_one, resolve_all
from ...ontology.fields import Label
from ...ontology.navigation.entities import claims_held
from ...ontology.records import Entity, Link
from ...ontology.scopes import in_scopes
from ...operations import Context, Read, Reply
from ...store.view import View


class DrawnEntity(Reply):
    id: str
    name: str
    type: str
    description: str | None
    pinned: bool
    claims: int
    constraints: int
    #: How many entities it is tied to, drawn or not.
    neighbours: int


class DrawnEdge(Reply):
    source: str
    type: str
    target: str


class Drawing(Reply):
    #: Those that were shown and still exist, then the new ones.
    entities: list[DrawnEntity]
    #: Every tie between two of them.
    ties: list[DrawnEdge]
    total: int
    #: The id of the entity that ``around`` named.
    centre: str | None


class Constellation(Read[Drawing]):
    """Add up to ``limit`` entities to those ``shown``: one's neighbours, or the most central."""

    op = "workbench graph"
    internal = True

    around: Label | None = None
    shown: Annotated[list[str], Field(max_length=5000)] = []
    limit: Annotated[int, Field(ge=0, le=500)] = 60

    def read(self, ctx: Context, graph: View) -> Drawing:
        one = as_one(in_scopes(ctx, graph, Entity, status="active"))
        rows = {e.id: (e.id, e.name, e.type, e.description, e.pinned) for e in one.values()}
        links = (k for k in graph.edges(Link) if k.status == "active" and k.scope in ctx.scopes)
        found = [[link.source.id, link.type, link.target.id] for link in links]
        found += graph.query(_CONCERNS) + graph.query(_WAITS)
        ties = {(one[a].id, type, one[b].id) for a, type, b in found if a in one and b in one}
        near = defaultdict[str, set[str]](set)
        for a, _, b in ties:
            near[a].add(b)
            near[b].add(a)
        held = claims_held(graph, one)

        def rank(id: str) -> tuple[bool, int, str]:
            _, name, *_, pinned = rows[id]
            weight = 2 * len(near[id]) + held[id, "attribute"] + held[id, "constraint"]
            return not pinned, -weight, name

        chosen = dict.fromkeys(id for id in self.shown if id in rows)
        centre = resolve_all(ctx, graph, self.around)[0].id if self.around else None
        centre = one[centre].id if centre in one else centre
        if centre is None:
            waiting = sorted(rows.keys() - chosen.keys(), key=rank)
            new = _spread(waiting, near, self.limit)
        else:
            chosen |= {centre: None} if centre in rows else {}
            new = sorted(near[centre] - chosen.keys(), key=rank)[: self.limit]
        chosen |= dict.fromkeys(new)
        entities = [
            DrawnEntity(
                id=id,
                name=name,
                type=type,
                description=description,
                pinned=pinned,
                claims=held[id, "attribute"],
                constraints=held[id, "constraint"],
                neighbours=len(near[id]),
            )
            for id, name, type, description, pinned in (rows[id] for id in chosen)
        ]
        drawn = sorted(tie for tie in ties if tie[0] in chosen and tie[2] in chosen)
        return Drawing(
            entities=entities,
            ties=[DrawnEdge(source=a, type=type, target=b) for a, type, b in drawn],
            total=len(rows),
            centre=centre if centre in rows else None,
        )


def _spread(ranked: list[str], near: dict[str, set[str]], limit: int) -> list[str]:
    """The best-ranked fifth of ``limit``, which then take turns to bring their best neighbour.

    Rank alone would draw a large store's hubs with nothing between them.
    """
    place = {id: index for index, id in enumerate(ranked)}
    hubs = ranked[: max(limit // 5, 1)]
    turns = sorted(
        (turn, place[hub], id)
        for hub in hubs
        for turn, id in enumerate(sorted(near[hub] & place.keys(), key=place.__getitem__)[:limit])
    )
    return list(dict.fromkeys([*hubs, *(id for _, _, id in turns), *ranked[:limit]]))[:limit]


_CONCERNS = "MATCH (a:Task)-[:CONCERNS]->(b:Entity) RETURN a.id, 'concerns', b.id"
_WAITS = "MATCH (a:Task)-[:WAITS_FOR]->(b:Task) RETURN a.id, 'waits_for', b.id"
