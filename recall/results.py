"""From scored candidates to the listed results: which are relevant, in what order, and why."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from ..ontology.anchors.staleness import Anchors, broken_anchors, staleness
from ..operations import Context
from .answers import Hit, Why
from .candidates import Candidates
from .index.columns import Mask, Rows, Scores
from .index.service import Indexes, Snapshot
from .models.loading import RecallSettings
from .models.rerankers import load_reranker
from .walk import Reach

_NEAR, _CLOSE, _CLOSE_COSINE = 0.26, 0.32, 0.25
_MOST_KEYWORDS = 0.8
# A result this far below the best, in the units of the ranking, is filler.
_TRAILING = 10.0
# Unless the caller asks for a number of results, the list ends this far below the best,
# and sooner for a result that is much less close to the query than the closest.
_FAR_WORSE, _WORSE, _RELATED = 8.0, 4.5, 0.6
# The walk gives at least this to the facts of an entity in focus, and less to all else.
_OWN_FACT = 0.9

# In the units of the ranking: enough to give way to a fresh match, and not to a stray one.
_STALE_PENALTY = 3.0
_RERANKED, _RERANKER_WEIGHT = 30, 0.4
# The rank score that is reported as 0.63.
_SCORE_SCALE = 10.0


@dataclass(frozen=True)
class Ranked:
    """Candidates with their scores. An order is an array of places among the candidates."""

    snapshot: Snapshot
    candidates: Candidates
    parts: dict[str, Scores]
    reached: Mapping[int, Reach]

    @property
    def scores(self) -> Scores:
        return np.sum(list(self.parts.values()), axis=0)

    def order(self, keep: Mask) -> Rows:
        """Those to keep, best first; of two that score the same, the newer."""
        scores, rows = self.scores, self.candidates.rows
        catalog = self.snapshot.catalog
        order = np.lexsort((catalog.key[rows], -catalog.start[rows], -scores.round(4)))
        return order[keep[order]]

    def reranked(self, ctx: Context, query: str, order: Rows) -> Rows:
        """Adds the cross-encoder's opinion of the best, which never sinks one below the rest."""
        settings = RecallSettings.of(ctx.project)
        model = ctx.service(Indexes).models.located(settings.reranker)
        reranker = load_reranker(settings.embedder, model, settings.device)
        rows = self.candidates.rows[order[:_RERANKED]].tolist()
        fields = _fields(self.snapshot, rows)
        if not (best := [p for p, row in zip(order, rows, strict=False) if row in fields]):
            return order
        texts = [_as_read(fields[row]) for row in rows if row in fields]
        opinions = reranker.score(query, texts)
        self.parts["reranker"] = np.zeros(len(self.candidates.rows), np.float32)
        self.parts["reranker"][best] = _RERANKER_WEIGHT * (opinions - opinions.min())
        return order[np.argsort(-self.scores[order], kind="stable")]

    def with_stale_lower(self, ctx: Context, order: Rows, limit: int) -> Rows:
        """Lowers those near the top that are about code which has changed since."""
        if not ctx.service(Anchors).of:
            return order
        ids, rows = self.snapshot.catalog.ids, self.candidates.rows
        places = {ids[int(rows[place])]: place for place in order[: 3 * limit].tolist()}
        if not (stale := [places[id] for id in broken_anchors(ctx, places)]):
            return order
        self.parts["stale"] = np.zeros(len(rows), np.float32)
        self.parts["stale"][stale] = -_STALE_PENALTY
        return order[np.argsort(-self.scores[order], kind="stable")]

    def hits(self, order: Rows, limit: int, explain: bool) -> list[Hit]:
        catalog, rows, scores = self.snapshot.catalog, self.candidates.rows, self.scores
        alike: dict[int, list[int]] = {}
        for place, gist in zip(order.tolist(), catalog.gist[rows[order]].tolist(), strict=True):
            alike.setdefault(gist or -place, []).append(place)
        groups = list(alike.values())[:limit]
        fields = _fields(self.snapshot, [int(rows[group[0]]) for group in groups])
        return [
            Hit(
                **fields[rows[first]],
                score=round(1 - math.exp(-max(scores[first], 0) / _SCORE_SCALE), 4),
                outdated=bool(self.candidates.pool.outdated[first]) or None,
                duplicates=[catalog.ids[rows[place]] for place in others] or None,
                why=self._why(first) if explain else None,
            )
            for first, *others in groups
            if rows[first] in fields
        ]

    def _why(self, place: int) -> Why:
        row = int(self.candidates.rows[place])
        channels = [name for name, rows in self.candidates.channels.items() if row in rows]
        reach, name = self.reached.get(row), self.candidates.joined_by.get(row)
        neighbour = None if channels else "a better match -NEXT-"
        added = {signal: round(float(values[place]), 2) for signal, values in self.parts.items()}
        return Why(
            channels=channels or ["context"],
            path=reach.path if reach else f"shares the name {name}" if name else neighbour,
            signals={signal: value for signal, value in added.items() if value},
        )


def closeness(candidates: Candidates) -> Scores:
    """From 0 to 1, on a scale that means the same for every query."""
    pool = candidates.pool
    likeness = (candidates.cosine + pool.word_weights @ pool.matches) / 2
    exact = np.maximum(0.7 * candidates.coverage, pool.literal)
    return np.maximum(likeness + 0.1 * (pool.date + pool.speaker), exact)


def worth_listing(candidates: Candidates, scores: Scores) -> Mask:
    """Nothing, unless some candidate is near the query or is tied to what the query names."""
    pool = candidates.pool
    named = (pool.graph > 0) | (pool.date == 1) | (pool.speaker == 1)
    # Without a vector there is no telling a weak match from none, so any keyword will do.
    unjudged = ~candidates.compared & (pool.keywords > 0)
    has_footing = np.any(named | unjudged | (closeness(candidates) >= _NEAR))
    linked = (pool.graph > 0) | (pool.names > 0)
    return has_footing & (linked | _keeps_up(scores))


def close_matches(candidates: Candidates, scores: Scores) -> Mask:
    """Each is close to the query by itself, and not merely by a word that they share."""
    pool = candidates.pool
    is_exact = (pool.literal > 0) | (pool.date == 1) | (candidates.coverage >= _MOST_KEYWORDS)
    is_meant = (candidates.cosine >= _CLOSE_COSINE) | is_exact | ~candidates.compared
    is_close = is_meant & (closeness(candidates) >= _CLOSE) & _keeps_up(scores)
    return is_close | (pool.graph >= _OWN_FACT)


def near_the_best(candidates: Candidates, scores: Scores, keep: Mask) -> Mask:
    """Of those to keep, the ones that rival the best, or that say more of what it names."""
    pool, close = candidates.pool, closeness(candidates)
    related = close >= _RELATED * close[keep].max(initial=0)
    # A reply such as "I will" has its meaning from the turn before.
    related |= (pool.is_turn & (pool.before >= 0) & related[pool.before]) | (pool.graph > 0)
    allowed = np.select([pool.names > 0, related], [_TRAILING, _FAR_WORSE], _WORSE)
    return keep & (scores >= scores[keep].max(initial=0) - allowed)


def _keeps_up(scores: Scores) -> Mask:
    return scores >= scores.max(initial=0) - _TRAILING


def with_staleness(ctx: Context, hits: list[Hit]) -> list[Hit]:
    why = staleness(ctx, (hit.id for hit in hits if not hit.origin))
    return [hit.model_copy(update={"stale": why[hit.id]}) if hit.id in why else hit for hit in hits]


def fresh_first(hits: list[Hit]) -> list[Hit]:
    """The stale ones go to the end, with scores that still fall."""
    fresh = [hit for hit in hits if not hit.stale]
    ceiling = min((hit.score for hit in fresh), default=1.0)
    stale = (hit for hit in hits if hit.stale)
    return fresh + [hit.model_copy(update={"score": min(hit.score, ceiling)}) for hit in stale]


def _fields(snapshot: Snapshot, rows: list[int]) -> dict[int, dict[str, Any]]:
    found = {row: orjson.loads(payload) for row, payload in snapshot.text.payloads(rows).items()}
    for fields in found.values():
        fields["source"] = snapshot.catalog.sources.get(fields.get("source_id"))
    return found


def _as_read(fields: Mapping[str, Any]) -> str:
    text = fields.get("searched") or fields["text"]
    return f"{fields['speaker']}: {text}" if "speaker" in fields else text
