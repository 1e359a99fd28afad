"""One recall, from the query to the reply."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import orjson

from ..ontology.feedback import Feedback
from ..ontology.names import Names
from ..ontology.user_store import ORIGIN, UserKnowledge
from ..operations import Context
from ..protocol.errors import KernelError
from ..store.records import now
from . import ranking
from .answers import Explanation, FocalEntity, Hit, Recalled, Why
from .budget import fit
from .candidates import Candidates, Gatherer
from .columns import Mask, Rows, Scores
from .entries import Kind, claim_entry
from .indexes import Indexes, Snapshot
from .question import focal_entities, read_question
from .relevance import close_matches, worth_listing
from .rerankers import load_reranker
from .settings import RecallSettings
from .visibility import Viewpoint, visible_rows
from .walk import Reach, walk

_RERANKED = 30
_RERANKER_WEIGHT = 0.4
# The rank score that is reported as 0.63.
_SCORE_SCALE = 10.0


def recall(
    ctx: Context,
    query: str,
    *,
    entity_ids: Sequence[str] = (),
    limit: int = 10,
    budget: int | None = None,
    as_of: datetime | None = None,
    known_at: datetime | None = None,
    deep: bool = False,
    strict: bool = False,
    explain: bool = False,
    without: Collection[str] = (),
    besides: UserKnowledge | None = None,
) -> Recalled:
    """The rules that bind ``query``, and the claims and evidence that bear on it.

    ``entity_ids`` are in focus beside those that the query names; the query may then be empty.
    ``besides`` is what the user's own store says, to be merged in.
    It opens no view and takes no writer's lock, so a rule may call it while it holds a draft.
    """
    query = query.encode(errors="replace").decode()
    indexes = ctx.service(Indexes)
    loaded = None if "embeddings" in without else indexes.embedder()
    if loaded:
        indexes.catch_up()
    snapshot, viewpoint = indexes.snapshot(), Viewpoint(ctx.scopes, now(), as_of, known_at)
    catalog = snapshot.catalog
    among = visible_rows(catalog, snapshot.count, viewpoint)
    names, project = ctx.service(Names).matcher, ctx.project.root.name
    focal = focal_entities(query, entity_ids, project, names, catalog, viewpoint)
    walked = walk(catalog, among.visible, [] if "graph" in without else focal, viewpoint)
    question = read_question(query, catalog, among.visible, viewpoint)
    embedding = loaded.embedder.embed_query(question.text) if loaded and question.terms else None

    among.visible[list(walked.constraints)] = False
    gatherer = Gatherer(snapshot, ctx.scopes, among, question, embedding, walked, limit, without)
    candidates = gatherer.gather()
    parts = ranking.contributions(ranking.signals(candidates.pool), without)
    ranked = _Ranked(snapshot, candidates, parts, walked.reached)
    keep = (close_matches if strict else worth_listing)(candidates, ranked.scores)
    order = ranked.order(keep & (not (strict and question.is_small_talk)))
    notices = indexes.notices()
    if deep:
        try:
            order = ranked.reranked(ctx, query, order)
        except KernelError as error:
            notices.append(f"The results were not reranked. {error.message} {error.hint}")
    results = ranked.hits(order, limit, explain)
    constraints = _constraints(snapshot, walked.constraints, explain)
    if besides:
        rules = [claim_entry(claim).fields for claim in besides.rules]
        constraints += [Hit(**fields, score=1.0, origin=ORIGIN) for fields in rules]
        results = _merged(results, besides)[:limit]
        notices += besides.notices
    fitted = fit(constraints, results, budget)
    if left := len(constraints) - len(fitted.constraints):
        notices.append(
            f"{left} more binding constraint{'s' * (left > 1)} did not fit the budget of {budget} "
            "tokens. Recall again with a larger --budget, or with none, before you act."
        )
    if not (viewpoint.is_past or explain):  # To look at a ranking must not change it.
        _note_use(ctx, snapshot, fitted.results)
    period = question.period
    return Recalled(
        constraints=fitted.constraints,
        results=fitted.results,
        nothing_relevant=not results,
        constraints_omitted=left,
        results_omitted=len(results) - len(fitted.results),
        tokens=fitted.tokens,
        entities=[FocalEntity(id=each.id, name=each.name, reason=each.reason) for each in focal],
        notices=notices,
        explanation=Explanation(
            terms=question.terms,
            period=period and (period.start, period.end),
            candidates={name: len(rows) for name, rows in candidates.channels.items()},
            bounds_hit=walked.bounds_hit + [f"{limit} results"] * (len(order) > limit),
        )
        if explain
        else None,
    )


@dataclass(frozen=True)
class _Ranked:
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
                duplicates=[catalog.ids.strings[rows[place]] for place in others] or None,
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


def _constraints(snapshot: Snapshot, binding: Mapping[int, Reach], explain: bool) -> list[Hit]:
    fields = _fields(snapshot, list(binding))
    return [
        Hit(
            **fields[row],
            score=1.0,
            via=reach.path if fields[row]["entity_id"] != reach.focus.id else None,
            why=Why(channels=["graph"], path=reach.path) if explain else None,
        )
        for row, reach in binding.items()
        if row in fields
    ]


def _merged(results: list[Hit], besides: UserKnowledge) -> list[Hit]:
    rules = {claim.id for claim in besides.rules}
    theirs = [Hit(**hit, origin=ORIGIN) for hit in besides.results if hit["id"] not in rules]
    return sorted([*results, *theirs], key=lambda hit: -hit.score)


def _fields(snapshot: Snapshot, rows: list[int]) -> dict[int, dict[str, Any]]:
    found = {row: orjson.loads(payload) for row, payload in snapshot.text.payloads(rows).items()}
    for fields in found.values():
        fields["source"] = snapshot.catalog.sources.get(fields.get("source_id"))
    return found


def _as_read(fields: Mapping[str, Any]) -> str:
    text = fields.get("searched") or fields["text"]
    return f"{fields['speaker']}: {text}" if "speaker" in fields else text


def _note_use(ctx: Context, snapshot: Snapshot, results: list[Hit]) -> None:
    """The aspects of the claims among the three best results count as used."""
    catalog = snapshot.catalog
    rows = [row for hit in results[:3] if (row := catalog.ids.find(hit.id)) is not None]
    if aspects := [int(catalog.aspect[row]) for row in rows if catalog.kind[row] >= Kind.CLAIM]:
        ctx.service(Feedback).used(catalog.labels.strings[aspect] for aspect in aspects)
