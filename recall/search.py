"""One recall, from the request to the reply, in five stages. It only reads.

1. Find the code that the query is about (``code/``).
2. Settle what the caller may see, and which entities are in focus (``walk``, ``question``).
3. Look up the rules that bind those entities and files (``rules``).
4. Gather claims and evidence, score them and list the best (``candidates``, ``ranking``,
   ``results``).
5. Fit all of it to the budget (``budget``).
"""

import re
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import datetime

from ..codegraph.file_kinds import is_change_log
from ..ontology.feedback import Feedback
from ..ontology.following import follows
from ..ontology.names import known_names
from ..ontology.project_name import project_name
from ..ontology.records import Claim
from ..ontology.rules.binding import binding_rules
from ..ontology.rules.rule import Rule
from ..ontology.user_store import ORIGIN, UserKnowledge, user_knowledge
from ..operations import Context
from ..protocol.errors import KernelError
from ..store.changes import ChangeSet
from ..store.records import now
from . import ranking
from .answers import Explanation, FocalEntity, Hit, Recalled
from .budget import excerpt, fit
from .candidates import Gatherer, match_keywords
from .code.answers import FoundFiles, best_of
from .code.passing_commands import how_to_run
from .documents import DocumentView, DocumentViews
from .drafts import sources_first, with_sources
from .index.catalog import Catalog
from .index.columns import Rows
from .index.entries import Kind, claim_entry, overlaid
from .index.service import Indexes, Snapshot
from .index.text import Among
from .models.embedders import Embedding, embed_meanwhile
from .question import Question, focal_entities, read_question
from .results import (
    Ranked,
    close_matches,
    fresh_first,
    near_the_best,
    with_staleness,
    worth_listing,
)
from .rules import as_hit, more_rules, paths_named, shown_rules
from .sessions import with_sessions, with_verdicts
from .walk import Focus, Viewpoint, visible_rows, walk

_RESULTS = 10


@dataclass(frozen=True)
class Request:
    """What to recall. The fields with no comment are the options of ``kk recall``."""

    query: str
    #: Entities in focus beside those that the query names. The query may then be empty.
    entity_ids: Sequence[str] = ()
    #: The paths of the work, from the checkout's root. Without them, the best files stand in.
    paths: Sequence[str] = ()
    #: Without it there are up to ten results, and none that is far worse than the best.
    limit: int | None = None
    budget: int | None = None
    as_of: datetime | None = None
    known_at: datetime | None = None
    deep: bool = False
    strict: bool = False
    explain: bool = False
    without: Collection[str] = ()
    #: Whether the user's own store (``--global``) is asked too.
    user_store: bool = True

    @property
    def most(self) -> int:
        return self.limit or _RESULTS

    @property
    def is_past(self) -> bool:
        return bool(self.as_of or self.known_at)


@dataclass(frozen=True)
class _Scope:
    """What one request may see, and what it is about."""

    snapshot: Snapshot
    #: The rows in which the caller's checkout differs from the snapshot, and its catalog with them.
    overlay: ChangeSet
    catalog: Catalog
    viewpoint: Viewpoint
    among: Among
    documents: DocumentView
    focal: list[Focus]
    question: Question
    #: It is made on another core while the rules, the graph and the keywords are searched.
    embedding: Future[Embedding] | None


@dataclass(frozen=True)
class _Results:
    hits: list[Hit]
    notices: list[str]
    explanation: Explanation


def recall(ctx: Context, request: Request) -> Recalled:
    """The rules that bind the query, and the code, claims and evidence that bear on it.

    Call it with no view or draft open: it may load a model, or ask another daemon.
    """
    request = replace(request, query=request.query.encode(errors="replace").decode())
    code = _find_code(ctx, request)
    scope = _settle_scope(ctx, request)
    paths = [*(request.paths or best_of(code.files)), *paths_named(ctx, request.query)]
    paths = list(dict.fromkeys(paths))
    rules = _binding_rules(ctx, request, scope, paths)
    found = _search(ctx, request, scope, rules)
    if code.answer or request.strict:
        # A change log says what held in some release, and these ask what holds now.
        found = replace(found, hits=[h for h in found.hits if not is_change_log(h.source or "")])
    if code.asked_about:
        found = replace(found, hits=[h for h in found.hits if _adds_to_answer(h, code.asked_about)])
    shown = shown_rules(rules, request.query, request.budget, strict=request.strict)
    user = _ask_user_store(ctx, request)
    constraints, results = _merge(request, shown, found.hits, user)
    if not request.is_past:
        constraints = with_staleness(ctx, constraints)
        results = fresh_first(with_staleness(ctx, results))
    results = with_verdicts(ctx, results, strict=request.strict)
    if not request.is_past:
        results = with_sessions(ctx, request.query, results, strict=request.strict)[: request.most]
    fitted = fit(
        constraints,
        results,
        request.budget,
        lambda text, room: excerpt(text, scope.question.terms, room),
        code.files,
        code.symbols,
        code.answer,
    )
    notices = [*scope.documents.notices, *code.notices, *found.notices, *user.notices]
    if over_budget := len(constraints) - len(fitted.constraints):
        notices.append(_over_budget(over_budget, request.budget))
    if (unshown := len(rules) - len(shown)) and not request.strict:
        notices.append(more_rules(unshown, paths))
    if not (request.is_past or request.explain):  # Looking at a ranking must not change it.
        _note_use(ctx, scope.snapshot, fitted.results)
    return Recalled(
        constraints=fitted.constraints,
        results=fitted.results,
        files=fitted.files,
        symbols=fitted.symbols,
        answer=fitted.answer,
        nothing_relevant=not results,
        constraints_omitted=over_budget + unshown,
        results_omitted=len(results) - len(fitted.results),
        tokens=fitted.tokens,
        entities=[FocalEntity(id=f.id, name=f.name, reason=f.reason) for f in scope.focal],
        notices=notices,
        explanation=found.explanation if request.explain else None,
    )


def _find_code(ctx: Context, request: Request) -> FoundFiles:
    """Only today's files are known, so a question about the past gets none."""
    if request.is_past:
        return FoundFiles()
    if (commands := how_to_run(ctx, request.query)) or not follows(ctx):
        return FoundFiles(answer=commands)
    from .code.files import find_files  # Its ranker is slow to import.

    limit, strict, without = request.most, request.strict, request.without
    return find_files(
        ctx, request.query, request.paths, limit=limit, strict=strict, without=without
    )


def _adds_to_answer(hit: Hit, names: Sequence[str]) -> bool:
    """Beside an exact answer, a document's passage must name the code that was asked about."""
    return not hit.source or any(
        re.search(rf"(?<!\w){re.escape(n)}(?!\w)", hit.text) for n in names
    )


def _settle_scope(ctx: Context, request: Request) -> _Scope:
    indexes = ctx.service(Indexes)
    loaded = None if "embeddings" in request.without else indexes.embedder()
    viewpoint = Viewpoint(ctx.scopes, now(), request.as_of, request.known_at)
    snapshot = indexes.snapshot()
    overlay = ctx.overlay() or ChangeSet()
    catalog = overlaid(snapshot.catalog, overlay)
    among = visible_rows(catalog, snapshot.count, viewpoint)
    documents = ctx.service(DocumentViews).of(ctx, snapshot.catalog, snapshot.count)
    among.visible[documents.hidden] = False
    question = read_question(request.query, catalog, among.visible, viewpoint)
    embedding = (
        embed_meanwhile(loaded.embedder, question.text) if loaded and question.terms else None
    )
    names, project = known_names(ctx), project_name(ctx)
    focal = focal_entities(request.query, request.entity_ids, project, names, catalog, viewpoint)
    return _Scope(
        snapshot, overlay, catalog, viewpoint, among, documents, focal, question, embedding
    )


def _binding_rules(
    ctx: Context, request: Request, scope: _Scope, paths: Sequence[str]
) -> list[Rule]:
    if "graph" in request.without:
        return []
    return binding_rules(ctx, scope.focal, paths, as_of=request.as_of, known_at=request.known_at)


def _search(ctx: Context, request: Request, scope: _Scope, rules: Sequence[Rule]) -> _Results:
    """The claims and evidence, best first, without the rules that are listed apart."""
    snapshot, among, question = scope.snapshot, scope.among, scope.question
    limit, without, indexes = request.most, request.without, ctx.service(Indexes)
    focal = [] if "graph" in without else scope.focal
    walked = walk(scope.catalog, among.visible, focal, scope.viewpoint)
    rows = (snapshot.catalog.ids.find(rule.id) for rule in rules if rule.claim)
    walked.constraints += [row for row in rows if row is not None and row < snapshot.count]
    among.visible[walked.constraints] = False
    worded = match_keywords(snapshot, among, question, limit, without)
    if embedding := scope.embedding and scope.embedding.result():
        # This comes late, so that the last write is embedded in the background meanwhile.
        snapshot = indexes.caught_up(snapshot)
    candidates = Gatherer(
        snapshot, ctx.scopes, among, question, embedding, worded, walked, limit, without
    ).gather()
    ranked = Ranked(snapshot, candidates, ranking.fuse(candidates.pool, without), walked.reached)
    keep = (close_matches if request.strict else worth_listing)(candidates, ranked.scores)
    order = ranked.order(keep & (not (request.strict and question.is_small_talk)))
    notices = indexes.notices()
    if request.deep:
        try:
            order = ranked.reranked(ctx, request.query, order)
        except KernelError as error:
            notices.append(f"The results were not reranked. {error.message} {error.hint}")
    relevant = order
    if request.limit is None:
        order = order[near_the_best(candidates, ranked.scores, keep)[order]]
    if not request.is_past:
        order = ranked.with_stale_lower(ctx, order, limit)
    explanation = Explanation(
        terms=question.terms,
        period=question.period and (question.period.start, question.period.end),
        candidates={name: len(rows) for name, rows in candidates.channels.items()},
        bounds_hit=walked.bounds_hit + [f"{limit} results"] * (len(order) > limit),
    )

    def listed(order: Rows) -> list[Hit]:
        found = ranked.hits(order, limit, request.explain)
        return with_sources(ctx, [scope.documents.placed(hit) for hit in found])

    hits = listed(order)
    if any(hit.rests_on for hit in hits):
        hits = listed(sources_first(ctx, ranked, relevant, order, hits))
    laid = {claim.id: claim_entry(claim).fields for claim in scope.overlay.put(Claim)}
    hits = [hit.model_copy(update=laid[hit.id]) if hit.id in laid else hit for hit in hits]
    return _Results(hits, notices, explanation)


def _ask_user_store(ctx: Context, request: Request) -> UserKnowledge:
    """Scores compare the candidates of one store, so the other offers close matches only."""
    if not request.user_store:
        return UserKnowledge()
    as_of, known_at = request.as_of, request.known_at
    return user_knowledge(
        ctx, request.query, as_of=as_of, known_at=known_at, limit=request.most, strict=True
    )


def _merge(
    request: Request, rules: Sequence[Rule], results: list[Hit], user: UserKnowledge
) -> tuple[list[Hit], list[Hit]]:
    """The constraints and the results of both stores. The user's rules follow those set by hand."""
    constraints = [as_hit(rule, explain=request.explain) for rule in rules]
    by_hand = sum(rule.claim is not None for rule in rules)
    constraints[by_hand:by_hand] = [
        Hit(**claim_entry(claim).fields, score=1.0, origin=ORIGIN, enforced=False)
        for claim in user.rules
    ]
    listed = {claim.id for claim in user.rules}
    theirs = [Hit(**hit, origin=ORIGIN) for hit in user.results if hit["id"] not in listed]
    return constraints, sorted([*results, *theirs], key=lambda hit: -hit.score)[: request.most]


def _over_budget(count: int, budget: int | None) -> str:
    return (
        f"{count} more binding constraint{'s' * (count > 1)} did not fit the budget of {budget} "
        "tokens. Recall again with a larger --budget, or with none, before you act."
    )


def _note_use(ctx: Context, snapshot: Snapshot, results: list[Hit]) -> None:
    """The aspects of the claims among the three best results count as used."""
    catalog = snapshot.catalog
    rows = [row for hit in results[:3] if (row := catalog.ids.find(hit.id)) is not None]
    if aspects := [int(catalog.aspect[row]) for row in rows if catalog.kind[row] >= Kind.CLAIM]:
        ctx.service(Feedback).used(catalog.labels[aspect] for aspect in aspects)
