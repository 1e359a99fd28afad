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
from ..ontology.project_name import project_name
from ..ontology.rules.binding import binding_rules
from ..ontology.user_store import ORIGIN, UserKnowledge
from ..operations import Context
from ..protocol.errors import KernelError
from ..store.records import now
from . import ranking
from .answers import Explanation, FocalEntity, Hit, Recalled, Why
from .budget import fit
from .candidates import Candidates, Gatherer
from .code.answers import FoundFiles, best_of
from .columns import Mask, Rows, Scores
from .documents import DocumentViews
from .entries import Kind, claim_entry
from .excerpts import excerpt
from .indexes import Indexes, Snapshot
from .question import focal_entities, read_question
from .relevance import close_matches, near_the_best, worth_listing
from .rerankers import load_reranker
from .rules import as_hit, more_rules, paths_named, shown_rules
from .settings import RecallSettings
from .stale import fresh_first, marked, penalties
from .visibility import Viewpoint, visible_rows
from .walk import Reach, walk

RESULTS = 10
_RERANKED = 30
_RERANKER_WEIGHT = 0.4
# The rank score that is reported as 0.63.
_SCORE_SCALE = 10.0


def recall(
    ctx: Context,
    query: str,
    *,
    entity_ids: Sequence[str] = (),
    paths: Sequence[str] = (),
    limit: int | None = None,
    budget: int | None = None,
    as_of: datetime | None = None,
    known_at: datetime | None = None,
    deep: bool = False,
    strict: bool = False,
    explain: bool = False,
    without: Collection[str] = (),
    besides: UserKnowledge | None = None,
    found: FoundFiles | None = None,
) -> Recalled:
    """The rules that bind ``query``, and the claims and evidence that bear on it.

    ``entity_ids`` are in focus beside those that the query names; the query may then be empty.
    ``paths``, from the checkout's root, are those of the work, beside those that the query names.
    Without a ``limit`` there are up to ten results, and none that is far worse than the best.
    ``besides`` is what the user's own store says, to be merged in.
    ``found`` is from ``find_files``. Without ``paths``, its best files stand for those of the work.
    It opens no view and takes no writer's lock, so a rule may call it while it holds a draft.
    """
    query = query.encode(errors="replace").decode()
    fills_limit, limit = limit is not None, limit or RESULTS
    indexes = ctx.service(Indexes)
    loaded = None if "embeddings" in without else indexes.embedder()
    snapshot, viewpoint = indexes.snapshot(), Viewpoint(ctx.scopes, now(), as_of, known_at)
    catalog = snapshot.catalog
    among = visible_rows(catalog, snapshot.count, viewpoint)
    documents = ctx.service(DocumentViews).of(ctx, catalog, snapshot.count)
    among.visible[documents.hidden] = False
    names, project = ctx.service(Names).matcher, project_name(ctx)
    focal = focal_entities(query, entity_ids, project, names, catalog, viewpoint)
    walked = walk(catalog, among.visible, [] if "graph" in without else focal, viewpoint)
    question = read_question(query, catalog, among.visible, viewpoint)
    embedding = loaded.embedder.embed_query(question.text) if loaded and question.terms else None

    found = found or FoundFiles()
    paths = list(dict.fromkeys([*(paths or best_of(found.files)), *paths_named(ctx, query)]))
    rules = binding_rules(ctx, focal, paths, as_of=as_of, known_at=known_at)
    rules = [] if "graph" in without else rules
    rows = (catalog.ids.find(rule.id) for rule in rules if rule.claim)
    walked.constraints += [row for row in rows if row is not None and row < snapshot.count]
    among.visible[walked.constraints] = False
    # As late as can be, so that the last write is embedded in the background meanwhile.
    snapshot = indexes.caught_up(snapshot) if loaded else snapshot
    gatherer = Gatherer(snapshot, ctx.scopes, among, question, embedding, walked, limit, without)
    candidates = gatherer.gather()
    parts = ranking.contributions(ranking.signals(candidates.pool), without)
    parts = ranking.behind_successors(parts, candidates.pool)
    ranked = _Ranked(snapshot, candidates, parts, walked.reached)
    keep = (close_matches if strict else worth_listing)(candidates, ranked.scores)
    order = ranked.order(keep & (not (strict and question.is_small_talk)))
    notices = documents.notices + indexes.notices() + found.notices
    if deep:
        try:
            order = ranked.reranked(ctx, query, order)
        except KernelError as error:
            notices.append(f"The results were not reranked. {error.message} {error.hint}")
    if not fills_limit:
        order = order[near_the_best(candidates, ranked.scores, keep)[order]]
    if not viewpoint.is_past:
        order = ranked.with_stale_lower(ctx, order, limit)
    results = [documents.placed(hit) for hit in ranked.hits(order, limit, explain)]
    shown = shown_rules(rules, query, budget, strict=strict)
    constraints = [as_hit(rule, explain=explain) for rule in shown]
    if besides:
        own = [claim_entry(claim).fields for claim in besides.rules]
        by_hand = sum(rule.claim is not None for rule in shown)
        constraints[by_hand:by_hand] = [
            Hit(**fields, score=1.0, origin=ORIGIN, enforced=False) for fields in own
        ]
        results = _merged(results, besides)[:limit]
        notices += besides.notices
    if not viewpoint.is_past:
        constraints, results = marked(ctx, constraints), fresh_first(marked(ctx, results))
    fitted = fit(
        constraints,
        results,
        budget,
        lambda text, room: excerpt(text, question.terms, room),
        found.files,
    )
    if left := len(constraints) - len(fitted.constraints):
        notices.append(
            f"{left} more binding constraint{'s' * (left > 1)} did not fit the budget of {budget} "
            "tokens. Recall again with a larger --budget, or with none, before you act."
        )
    if (unshown := len(rules) - len(shown)) and not strict:
        notices.append(more_rules(unshown, paths))
    if not (viewpoint.is_past or explain):  # To look at a ranking must not change it.
        _note_use(ctx, snapshot, fitted.results)
    period = question.period
    return Recalled(
        constraints=fitted.constraints,
        results=fitted.results,
        files=fitted.files,
        nothing_relevant=not results,
        constraints_omitted=left + unshown,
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

    def with_stale_lower(self, ctx: Context, order: Rows, limit: int) -> Rows:
        lost = penalties(ctx, self.snapshot.catalog, self.candidates.rows, order[: 3 * limit])
        if not lost.any():
            return order
        self.parts["stale"] = lost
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
