"""The workbench's constellation: a part of the entity graph small enough to draw."""

from collections import Counter, defaultdict
from typing import Annotated

from pydantic import Field

from ...ontology.entities import resolve_all
from ...ontology.fields import Label
from ...operations import Context, Read, Reply
from ...store.view import View


class Star(Reply):
    id: str
    name: str
    type: str
    description: str | None
    pinned: bool
    claims: int
    constraints: int
    #: How many entities it is tied to, drawn or not.
    neighbours: int


class Tie(Reply):
    source: str
    type: str
    target: str


class Sky(Reply):
    #: Those that were shown and still exist, then the new ones.
    entities: list[Star]
    #: Every tie between two of them.
    ties: list[Tie]
    total: int
    #: The id of the entity that ``around`` named.
    centre: str | None


class Constellation(Read[Sky]):
    """Add up to ``limit`` entities to those ``shown``: one's neighbours, or the most central."""

    op = "workbench graph"
    internal = True

    around: Label | None = None
    shown: Annotated[list[str], Field(max_length=5000)] = []
    limit: Annotated[int, Field(ge=0, le=500)] = 60

    def read(self, ctx: Context, graph: View) -> Sky:
        rows = {row[0]: row for row in graph.query(_ENTITIES, scopes=ctx.scopes)}
        found = (
            graph.query(_LINKS, scopes=ctx.scopes) + graph.query(_CONCERNS) + graph.query(_WAITS)
        )
        ties = {(a, type, b) for a, type, b in found if a in rows and b in rows}
        near = defaultdict[str, set[str]](set)
        for a, _, b in ties:
            near[a].add(b)
            near[b].add(a)
        held = Counter({(id, kind): n for id, kind, n in graph.query(_HELD, scopes=ctx.scopes)})

        def rank(id: str) -> tuple[bool, int, str]:
            _, name, *_, pinned = rows[id]
            weight = 2 * len(near[id]) + held[id, "attribute"] + held[id, "constraint"]
            return not pinned, -weight, name

        chosen = dict.fromkeys(id for id in self.shown if id in rows)
        centre = resolve_all(ctx, graph, self.around)[0].id if self.around else None
        if centre is None:
            waiting = sorted(rows.keys() - chosen.keys(), key=rank)
            new = _spread(waiting, near, self.limit)
        else:
            chosen |= {centre: None} if centre in rows else {}
            new = sorted(near[centre] - chosen.keys(), key=rank)[: self.limit]
        chosen |= dict.fromkeys(new)
        stars = [
            Star(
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
        return Sky(
            entities=stars,
            ties=[Tie(source=a, type=type, target=b) for a, type, b in drawn],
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


_ENTITIES = (
    "MATCH (e:Entity {status: 'active'}) WHERE e.scope IN $scopes "
    "RETURN e.id, e.name, e.type, e.description, coalesce(e.pinned, false)"
)
_LINKS = (
    "MATCH (a:Entity)-[k:LINK {status: 'active'}]->(b:Entity) WHERE k.scope IN $scopes "
    "RETURN a.id, k.type, b.id"
)
_CONCERNS = "MATCH (a:Task)-[:CONCERNS]->(b:Entity) RETURN a.id, 'concerns', b.id"
_WAITS = "MATCH (a:Task)-[:WAITS_FOR]->(b:Task) RETURN a.id, 'waits_for', b.id"
_HELD = (
    "MATCH (c:Claim {status: 'current'}) WHERE c.scope IN $scopes "
    "RETURN c.entity_id, c.kind, count(*)"
)
