"""The context pack: recall, frozen as edges from the run to what it was told.

No text of the graph is copied. So erasing a memory erases it here, and each reader sees only its
own scopes.
"""

from collections.abc import Sequence

from ....ontology.records import Claim, Memory
from ....ontology.rules.binding import for_paths
from ....ontology.rules.rule import Rule
from ....operations import SHARED, Context
from ....recall.analysis import keywords
from ....recall.answers import Recalled
from ....recall.rules import best_first, within
from ....recall.search import Request, recall
from ....sources.follower import catch_up
from ....store.draft import Draft
from ...model.runs import ReliedOn, Run, WasShown
from ...model.steps import record_step
from ...model.subjects import current_claims, entities_of, task_rules, task_words, work_paths
from ...model.tasks import Task
from ..gates.anchors import stale_as_seen
from ..gates.case import digest
from ..gates.lessons import lessons_for
from ..gates.packed_rules import hold_to_old_rules, journal_rules, rule_changes

_RECALLED, _MOST_FACTS, _FILE_RULE_TOKENS = 12, 40, 1500
# A manual has many passages with a task's words, and the agent can open it.
_MOST_PASSAGES = 4


def recall_for(ctx: Context, task: Task) -> Recalled:
    """Call it with no view or draft open: the first recall loads a model."""
    catch_up(ctx)
    with ctx.read() as graph:
        subjects = [e.id for e in entities_of(graph, task, ctx.scopes) if e.id != task.id]
    request = Request(
        task_words(task),
        subjects,
        limit=_RECALLED,
        strict=True,
        without=["files"],
        user_store=False,
    )
    return recall(ctx, request)


def freeze(
    ctx: Context,
    draft: Draft,
    task: Task,
    run: Run,
    recalled: Recalled,
    changed: Sequence[str] = (),
) -> Run:
    """Replace the run's pack with what holds now. ``changed`` are the run's own changed paths."""
    rules, paths = task_rules(ctx, draft, task, run.agent), work_paths(draft, task, changed)
    if changed and run.context_hash:
        hold_to_old_rules(draft, run, rule_changes(ctx, draft, run, task, rules, paths), changed)
    binding = for_paths(ctx, rules, paths)
    claims = [*_constraints(binding, task), *_facts(draft, task, run, recalled)]
    stated = best_first([rule for rule in binding if not rule.claim], task_words(task))
    # A pack has no place for the verdict that must go with an agent's words.
    evidence = (hit.id for hit in recalled.results if hit.kind == "memory" and not hit.verdict)
    memories = [memory for id in evidence if (memory := draft.get(Memory, id))]
    surplus = [memory for memory in memories if memory.kind == "passage"][_MOST_PASSAGES:]
    memories = [memory for memory in memories if memory not in surplus]
    for edge in [*draft.edges(ReliedOn, run), *draft.edges(WasShown, run)]:
        draft.remove(edge)
    journal_rules(draft, run, rules, within(stated, _FILE_RULE_TOKENS))
    draft.preload(Claim.table, claims)
    for rank, id in enumerate(claims):
        draft.put(ReliedOn.between(run, Claim.handle_of(id), rank=rank))
    lessons = lessons_for(draft, task, (*run.checks, *task.checks))
    for rank, shown in enumerate([*memories, *lessons]):
        draft.put(WasShown.between(run, shown, rank=rank))
    counts = f"claims: {len(claims)}, memories: {len(memories)}, lessons: {len(lessons)}"
    record_step(ctx, draft, task, "context", counts)
    run = run.but(stale_seen=stale_as_seen(ctx, [*claims, *(m.id for m in memories)]))
    return draft.put(run.but(context_hash=digest(*sorted([*claims, *(r.id for r in stated)]))))


def _constraints(rules: Sequence[Rule], task: Task) -> list[str]:
    """All of them, in the order in which a briefing shows as many as it has room for."""
    ranked = best_first([rule for rule in rules if rule.claim], task_words(task))
    ranked.sort(key=lambda rule: (not rule.enforced, rule.via is not None))
    return [rule.id for rule in ranked]


def _facts(draft: Draft, task: Task, run: Run, recalled: Recalled) -> list[str]:
    # Recall always has a best match. Relying on a stray one would refuse sound work later.
    words = set(keywords(task_words(task)))
    near = [h for h in recalled.results if h.kind == "claim" and words & {*keywords(h.text)}]
    found = (draft.get(Claim, hit.id) for hit in near)
    hits = [claim for claim in found if claim and claim.status == "current"]
    own = current_claims(draft, entities_of(draft, task, [run.agent, SHARED]), "attribute")
    return list(dict.fromkeys(claim.id for claim in [*hits, *own]))[:_MOST_FACTS]
