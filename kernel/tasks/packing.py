"""The context pack: recall, frozen as edges from the run to what it was told.

No text is copied. So erasing a memory erases it here, and each reader sees only its own scopes.
"""

from ...ontology.records import Claim, Memory
from ...operations import SHARED, Context
from ...recall.analysis import keywords
from ...recall.answers import Recalled
from ...recall.search import recall
from ...store.draft import Draft
from ..gates.lessons import lessons_for
from ..gates.tree import digest
from ..runs.records import ReliedOn, Run, WasShown
from .records import Task
from .steps import record_step
from .subjects import constraints_on, current_claims, entities_of

_RECALLED, _MOST_FACTS, _QUERY_CHARACTERS = 12, 40, 1000


def recall_for(ctx: Context, task: Task) -> Recalled:
    """Call it with no view or draft open: the first recall loads a model."""
    with ctx.read() as graph:
        subjects = [e.id for e in entities_of(graph, task, ctx.scopes) if e.id != task.id]
    return recall(ctx, _query(task), entity_ids=subjects, limit=_RECALLED, strict=True)


def freeze(ctx: Context, draft: Draft, task: Task, run: Run, recalled: Recalled) -> Run:
    """Replace the run's pack with what holds now."""
    claims = _claims(draft, task, run, recalled)
    evidence = (hit.id for hit in recalled.results if hit.kind == "memory")
    memories = [memory for id in evidence if (memory := draft.get(Memory, id))]
    for edge in [*draft.edges(ReliedOn, run), *draft.edges(WasShown, run)]:
        draft.remove(edge)
    for rank, id in enumerate(claims):
        draft.put(ReliedOn.between(run, Claim.handle_of(id), rank=rank))
    lessons = lessons_for(draft, task, (*run.checks, *task.checks))
    for rank, shown in enumerate([*memories, *lessons]):
        draft.put(WasShown.between(run, shown, rank=rank))
    counts = f"claims: {len(claims)}, memories: {len(memories)}, lessons: {len(lessons)}"
    record_step(ctx, draft, task, "context", counts)
    return draft.put(run.but(context_hash=digest(*sorted(claims))))


def _claims(draft: Draft, task: Task, run: Run, recalled: Recalled) -> list[str]:
    """Every rule that binds the task, then the facts that bear on it."""
    # Recall always has a best match. Relying on a stray one would refuse sound work later.
    words = set(keywords(_query(task)))
    near = [h for h in recalled.results if h.kind == "claim" and words & {*keywords(h.text)}]
    found = (draft.get(Claim, hit.id) for hit in [*recalled.constraints, *near])
    hits = [claim for claim in found if claim and claim.status == "current"]
    own = current_claims(draft, entities_of(draft, task, [run.agent, SHARED]))
    rules = [*constraints_on(draft, task, run.agent), *(c for c in hits if c.kind == "constraint")]
    facts = dict.fromkeys(claim.id for claim in [*hits, *own] if claim.kind != "constraint")
    return list(dict.fromkeys([*(rule.id for rule in rules), *list(facts)[:_MOST_FACTS]]))


def _query(task: Task) -> str:
    return " ".join([task.title, *task.about, task.description or ""])[:_QUERY_CHARACTERS]
