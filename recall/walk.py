"""The graph channel: which rows a query may see, and the walk from its entities to their facts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from ..ontology.feedback import weight_at
from ..ontology.records import Aspect
from ..ontology.rules.binder import NOT_DEPENDENCIES, is_firm
from .index.catalog import Catalog, KnownLink
from .index.columns import Mask, Rows, distinct
from .index.entries import Kind
from .index.text import Among

_MAX_ENTITIES, _MAX_LINKS, _MAX_ASPECTS, _MAX_CLAIMS, _MAX_MEMORIES = 12, 4, 10, 20, 50
_HOP = 0.8


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """Who asks, about what time, going by what was known when."""

    scopes: tuple[str, ...]
    now: datetime
    as_of: datetime | None = None
    known_at: datetime | None = None

    @property
    def moment(self) -> datetime:
        return self.as_of or self.known_at or self.now

    @property
    def is_past(self) -> bool:
        return bool(self.as_of or self.known_at)

    def sees(self, link: KnownLink) -> bool:
        """A link has no date but its recording, so ``as_of`` cannot rule out a later one."""
        known = not self.known_at or link.start <= self.known_at.timestamp()
        lasting = link.end is None or self.moment.timestamp() < link.end
        return link.scope in self.scopes and known and lasting


def visible_rows(catalog: Catalog, count: int, viewpoint: Viewpoint) -> Among:
    scopes = catalog.scope_labels(viewpoint.scopes)
    visible = catalog.shown_to(scopes, count, past=viewpoint.is_past)
    moment = viewpoint.moment.timestamp()
    if not viewpoint.is_past:
        expiring = catalog.expiring[catalog.expiring < count]
        visible[expiring[catalog.end[expiring] <= moment]] = False
    else:
        if viewpoint.as_of:
            visible &= catalog.start[:count] <= moment
        holds = moment < catalog.end[:count]
        if viewpoint.known_at:
            visible &= catalog.recorded[:count] <= viewpoint.known_at.timestamp()
            _believed(catalog, visible, holds, viewpoint.known_at, viewpoint.as_of)
        visible &= holds
    return Among(visible, scopes if len(scopes) < len(catalog.scopes) else None)


def _believed(
    catalog: Catalog, known: Mask, holds: Mask, known_at: datetime, as_of: datetime | None
) -> None:
    """Set ``holds`` for claims as ``timeline.holding`` would: by the versions known then."""
    rows = np.flatnonzero(known & (catalog.kind[: len(known)] >= Kind.CLAIM))
    rows = rows[np.lexsort((catalog.version[rows], catalog.start[rows], catalog.lineage[rows]))]
    lineage, archived = catalog.lineage[rows], catalog.archived[rows]
    is_last = np.ones(len(rows), np.bool_)
    is_last[:-1] = lineage[:-1] != lineage[1:]
    ended = archived <= min(known_at.timestamp(), as_of.timestamp() if as_of else math.inf)
    holds[rows] = is_last & ~ended


@dataclass(frozen=True, slots=True)
class Focus:
    """An entity that the query is about. ``words`` are those of the query that name it."""

    id: str
    name: str
    reason: str
    words: str = ""

    @property
    def is_asked_for(self) -> bool:
        return self.reason in ("named", "given")


@dataclass(frozen=True, slots=True)
class Reach:
    """How the walk came to a row, and how much that says for it, from 0 to 1."""

    strength: float
    focus: Focus
    path: str


@dataclass
class Walk:
    #: The rows of the rules that bind the query, which the caller fills in.
    constraints: list[int] = field(default_factory=list[int])
    reached: dict[int, Reach] = field(default_factory=dict[int, Reach])
    bounds_hit: list[str] = field(default_factory=list[str])


def walk(catalog: Catalog, visible: Mask, focal: list[Focus], viewpoint: Viewpoint) -> Walk:
    result = Walk()
    if not focal:
        return result
    walked = _entities(catalog, focal, viewpoint, result.bounds_hit)
    labels = {id: n for id in walked if (n := catalog.labels.find(id)) is not None}
    owned = catalog.rows_about(list(labels.values()), len(visible))
    owned = owned[visible[owned]]
    mentions = catalog.mentions.with_end(1, [labels[id] for id in walked if id in labels])
    for id, reach in walked.items():
        if id in labels:
            rows = owned[catalog.entity[owned] == labels[id]]
            _claims(catalog, rows[catalog.kind[rows] == Kind.CLAIM], reach, viewpoint, result)
            said = rows[catalog.kind[rows] == Kind.ASSERTION]
            _evidence(catalog, said, reach, "ABOUT", result)
            naming = distinct(mentions[0, mentions[1] == labels[id]])
            naming = naming[naming < len(visible)]
            _evidence(catalog, naming[visible[naming]], reach, "MENTIONS", result)
    return result


def hub_dampening(memories: int) -> float:
    """Mentioning an entity says less of a memory, the more others do so too."""
    return 1 / (1 + math.log1p(memories / 10))


def _entities(
    catalog: Catalog, focal: list[Focus], viewpoint: Viewpoint, bounds_hit: list[str]
) -> dict[str, Reach]:
    """The entities whose facts are worth a look."""
    asked = [focus for focus in focal if focus.is_asked_for]
    if len(asked) > _MAX_ENTITIES:
        bounds_hit.append(f"{_MAX_ENTITIES} of {len(asked)} entities")
    walked = {focus.id: Reach(1.0, focus, focus.name) for focus in asked[:_MAX_ENTITIES]}
    for focus in asked[:_MAX_ENTITIES]:
        hops: list[tuple[str, Reach]] = []
        for link in catalog.links_from(focus.id):
            target = catalog.known_entity(link.target)
            is_seen = target and target.scope in viewpoint.scopes and viewpoint.sees(link)
            if target and is_seen and is_firm(link.confidence, link.strength):
                pull = link.confidence * link.strength / (2 if link.type in NOT_DEPENDENCIES else 1)
                path = f"{focus.name} -{link.type}-> {target.name}"
                hops.append((link.target, Reach(_HOP * pull, focus, path)))
        if len(hops) > _MAX_LINKS:
            bounds_hit.append(f"{_MAX_LINKS} of {len(hops)} links of {focus.name}")
        for id, reach in sorted(hops, key=lambda hop: (-hop[1].strength, hop[0]))[:_MAX_LINKS]:
            walked.setdefault(id, reach)
    return walked


def _claims(catalog: Catalog, rows: Rows, reach: Reach, viewpoint: Viewpoint, result: Walk) -> None:
    aspects: dict[int, list[int]] = {}
    rows = _newest_first(catalog, rows)
    for row, aspect in zip(rows.tolist(), catalog.aspect[rows].tolist(), strict=True):
        aspects.setdefault(aspect, []).append(row)
    weights = {aspect: _weight(catalog, aspect, viewpoint) for aspect in aspects}
    if len(aspects) > _MAX_ASPECTS:
        result.bounds_hit.append(f"{_MAX_ASPECTS} of {len(aspects)} aspects of {reach.path}")
    for aspect in sorted(aspects, key=lambda aspect: -weights[aspect])[:_MAX_ASPECTS]:
        if len(claims := aspects[aspect]) > _MAX_CLAIMS:
            bound = f"{_MAX_CLAIMS} of {len(claims)} claims in an aspect of {reach.path}"
            result.bounds_hit.append(bound)
        strength = reach.strength * (0.9 + 0.1 * weights[aspect])
        path = f"{reach.path} -HAS_ASPECT-> -HAS_CLAIM->"
        _reach(claims[:_MAX_CLAIMS], Reach(strength, reach.focus, path), result)


def _evidence(catalog: Catalog, rows: Rows, reach: Reach, edge: str, result: Walk) -> None:
    if len(rows) > _MAX_MEMORIES:
        result.bounds_hit.append(f"{_MAX_MEMORIES} of {len(rows)} {edge} edges of {reach.path}")
    strength = 0.7 * reach.strength * hub_dampening(len(rows))
    newest = _newest_first(catalog, rows)[:_MAX_MEMORIES].tolist()
    _reach(newest, Reach(strength, reach.focus, f"{reach.path} <-{edge}-"), result)


def _reach(rows: Iterable[int], reach: Reach, result: Walk) -> None:
    for row in rows:
        if row not in result.reached or result.reached[row].strength < reach.strength:
            result.reached[row] = reach


def _newest_first(catalog: Catalog, rows: Rows) -> Rows:
    return rows[np.argsort(-catalog.start[rows], kind="stable")]


def _weight(catalog: Catalog, aspect: int, viewpoint: Viewpoint) -> float:
    if used := catalog.weights.get(catalog.labels[aspect]):
        return weight_at(used[0], datetime.fromtimestamp(used[1], UTC), viewpoint.now)
    return Aspect.weight
