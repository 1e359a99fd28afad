"""The workbench's constellation: a part of the graph of entities, tasks and code, to draw."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from ...ontology.entities import as_one, resolve_all
from ...ontology.following import follows
from ...ontology.navigation.entities import claims_held
from ...ontology.records import Entity, Link
from ...ontology.scopes import in_scopes
from ...operations import Context, Operation, Reply
from ...recall.code.index import CodeIndex
from ...store.view import View
from .code_ties import CODE, CodeTies, Tie

_FIRST_FILES = 30


class DrawnEntity(Reply):
    """An entity, a task, a file or a symbol."""

    id: str
    name: str
    type: str
    description: str | None = None
    pinned: bool = False
    claims: int = 0
    constraints: int = 0
    #: How many others it is tied to, drawn or not. Null for code, where that is costly.
    neighbours: int | None = None
    #: For code, its place and its length.
    path: str | None = None
    symbol: str | None = None
    lines: int = 0


class DrawnEdge(Reply):
    source: str
    type: str
    target: str


class Drawing(Reply):
    #: Those that were shown and still exist, then the new ones.
    entities: list[DrawnEntity]
    #: Every tie between two of them.
    ties: list[DrawnEdge]
    #: How many entities and tasks there are, and how many source files.
    total: int
    files: int
    #: The id of what ``around`` named, and how many of its neighbours are still not drawn.
    centre: str | None
    beyond: int


class Constellation(Operation[Drawing]):
    """Add up to ``limit`` to those ``shown``: one's neighbours, or else the most central.

    The room that entities leave goes to the source files that change most.
    """

    op = "workbench graph"
    internal = True

    around: Annotated[str | None, Field(max_length=5000)] = None
    shown: Annotated[list[str], Field(max_length=5000)] = []
    limit: Annotated[int, Field(ge=0, le=500)] = 60

    def perform(self, ctx: Context) -> Drawing:
        code = CodeTies(ctx.service(CodeIndex).current(ctx) if follows(ctx) else None)
        with ctx.read() as graph:
            one = as_one(in_scopes(ctx, graph, Entity, status="active"))
            ties = _ties(ctx, graph, one) | code.to_knowledge(ctx, graph, one)
            held, centre = claims_held(graph, one), self.around
            if centre and not centre.startswith(CODE):
                centre = resolve_all(ctx, graph, centre)[0].id
                centre = one[centre].id if centre in one else centre
        rows = {entity.id: entity for entity in one.values()}
        if centre and code.place(centre):
            ties |= {*code.onward(centre), *code.backward(centre)}
        near = defaultdict[str, set[str]](set)
        for a, _, b in ties:
            near[a].add(b)
            near[b].add(a)

        def rank(id: str) -> tuple[bool, bool, int, str]:
            if id not in rows:
                return True, True, code.order(id), id
            weight = 2 * len(near[id]) + held[id, "attribute"] + held[id, "constraint"]
            return False, not rows[id].pinned, -weight, rows[id].name

        def drawn(id: str) -> DrawnEntity:
            if id not in rows:
                return DrawnEntity(id=id, **code.described(id))
            counts = {"claims": held[id, "attribute"], "constraints": held[id, "constraint"]}
            return DrawnEntity.model_validate(
                vars(rows[id]) | counts | {"neighbours": len(near[id])}
            )

        wanted = (*self.shown, *filter(None, [centre]))
        chosen = dict.fromkeys(id for id in wanted if id in rows or code.place(id))
        if centre is None:
            new = _spread(sorted(rows.keys() - chosen.keys(), key=rank), near, self.limit)
            files = [id for id in code.busiest if id not in chosen][:_FIRST_FILES]
            new = [*new, *files][: self.limit]
        else:
            new = sorted(near[centre] - chosen.keys(), key=rank)[: self.limit]
        chosen |= dict.fromkeys(new)
        ties |= {tie for id in chosen if id not in rows for tie in code.onward(id)}
        between = sorted(tie for tie in ties if tie[0] in chosen and tie[2] in chosen)
        return Drawing(
            entities=list(map(drawn, chosen)),
            ties=[DrawnEdge(source=a, type=type, target=b) for a, type, b in between],
            total=len(rows),
            files=len(code.busiest),
            centre=centre if centre in chosen else None,
            beyond=len(near[centre] - chosen.keys()) if centre else 0,
        )


def _ties(ctx: Context, graph: View, one: Mapping[str, Entity]) -> set[Tie]:
    links = (k for k in graph.edges(Link) if k.status == "active" and k.scope in ctx.scopes)
    found = [[link.source.id, link.type, link.target.id] for link in links]
    found += graph.query(_CONCERNS) + graph.query(_WAITS)
    return {(one[a].id, type, one[b].id) for a, type, b in found if a in one and b in one}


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
