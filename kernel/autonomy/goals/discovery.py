"""``kk goal discover``: ranking leads, and making each a task once."""

import re
from collections.abc import Sequence
from typing import Annotated

from ....ontology.edits.base import DryRun
from ....ontology.fields import Limit
from ....operations import Context, Job, Opt, Read, Reply
from ....store.draft import Draft
from ....store.view import View
from ...model.policy.in_force import policy_in_force
from ...tasks.lifecycle.creation import create_task
from ..agent.self_model import by_task_type
from ..models.routing import Tally
from .leads import Lead, leads
from .ledger import Discovery, Goal, GroundedIn, LedTo, discovery_id

#: By type of task: how easily its work is undone, how much it can break, and what it takes.
_NATURE = {"research": (1.0, 0.0, 0.4), "docs": (1.0, 0.1, 0.3), "code": (0.7, 0.5, 0.6)}
_USUAL_NATURE = (0.8, 0.3, 0.4)
_WEIGHTS = {
    "value": 0.45,
    "fit": 0.2,
    "evidence": 0.15,
    "feasibility": 0.1,
    "reversibility": 0.1,
    "risk": -0.1,
    "cost": -0.05,
}
_ENOUGH_EVIDENCE = 3
_MOST_EDGES = 50
_TITLE_CHARACTERS = 200


class Found(Reply):
    #: The task; None in a dry run.
    id: str | None = None
    kind: str
    title: str
    score: float
    priority: int
    #: Each term of the score.
    reasons: list[str]
    evidence: list[str]


def ranked(graph: View, found: Sequence[Lead]) -> list[tuple[Lead, Found]]:
    """The leads that have no task yet, each with its score, the best first."""
    aims = [
        policy_in_force(graph).project.goal,
        *(g.title for g in graph.find(Goal, status="active")),
    ]
    record = by_task_type(graph)
    new = (
        lead for lead in found if not graph.get(Discovery, discovery_id(lead.kind, lead.subject))
    )
    scored = [(lead, _scored(lead, aims, record.get(lead.type, Tally()))) for lead in new]
    return sorted(scored, key=lambda pair: (-pair[1].score, pair[1].title))


def _scored(lead: Lead, aims: list[str], record: Tally) -> Found:
    reversibility, risk, cost = _NATURE.get(lead.type, _USUAL_NATURE)
    of_type = f"{lead.type} work"
    terms = {
        "value": (lead.value, lead.why),
        "fit": _fit(lead, aims),
        "evidence": (
            min(1, len(lead.evidence) / _ENOUGH_EVIDENCE),
            f"{len(lead.evidence)} piece(s)",
        ),
        "feasibility": (record.chance, f"{record} runs of {of_type} were verified"),
        "reversibility": (reversibility, of_type),
        "risk": (risk / 2, "it has a check") if lead.checks else (risk, f"{of_type}, unchecked"),
        "cost": (cost, of_type),
    }
    score = round(sum(_WEIGHTS[name] * share for name, (share, _) in terms.items()), 3)
    return Found(
        kind=lead.kind,
        title=" ".join(lead.title.split())[:_TITLE_CHARACTERS],
        score=score,
        priority=1 if score >= 0.6 else 2 if score >= 0.4 else 3,
        reasons=[f"{n} {_WEIGHTS[n] * share:+.2f}: {why}" for n, (share, why) in terms.items()],
        evidence=[handle.id for handle in lead.evidence],
    )


def _fit(lead: Lead, aims: list[str]) -> tuple[float, str]:
    if lead.goal:
        return 1.0, f"it closes a gap of {lead.goal.id}"
    own = _words(f"{lead.title} {lead.description}")
    if shared := max((own & _words(aim) for aim in aims), key=len):
        return min(0.8, 0.3 * len(shared)), f"a goal also speaks of {', '.join(sorted(shared)[:3])}"
    return 0.0, "no goal speaks of it"


def _words(text: str) -> set[str]:
    """The words of five letters or more, which usually carry the subject."""
    return set(re.findall(r"[^\W_]{5,}", text.casefold()))


def adopt(ctx: Context, draft: Draft, lead: Lead, found: Found, *, deferred: bool) -> Found | None:
    """Make the task; None if somebody else just did."""
    id = discovery_id(lead.kind, lead.subject)
    if draft.get(Discovery, id):
        return None
    task = create_task(
        ctx,
        draft,
        found.title,
        description=lead.description,
        type=lead.type,
        priority=found.priority,
        checks=lead.checks,
        acceptance=lead.acceptance,
        labels=("discovered", lead.kind),
        deferred=deferred,
    )
    discovery = Discovery(
        id=id,
        kind=lead.kind,
        subject=lead.subject,
        task_id=task.id,
        title=task.title,
        score=found.score,
        reasons=tuple(found.reasons),
        evidence=tuple(found.evidence),
        at=draft.now,
    )
    draft.put(LedTo.between(draft.put(discovery), task))
    for ground in lead.evidence[:_MOST_EDGES]:
        if draft.row(ground):
            draft.put(GroundedIn.between(discovery, ground))
    return found.model_copy(update={"id": task.id})


class Discovered(Reply):
    tasks: list[Found]
    #: Leads beyond the limit, which the next call will take.
    left: int


class Discover(Job[Discovered]):
    """Make tasks of repeated failures, gaps, open hypotheses, untidy and changed knowledge.

    Each task comes with its evidence and an explained priority. Nothing is discovered twice, even
    if its task was cancelled.
    """

    op = "goal discover"
    repeatable = True

    limit: Annotated[Limit, Opt("The most tasks to make.")] = 10
    dry_run: DryRun = False

    def run(self, ctx: Context) -> Discovered:
        with ctx.read() as graph:
            best = ranked(graph, leads(ctx, graph))
        taken, left = best[: self.limit], len(best[self.limit :])
        if self.dry_run:
            return Discovered(tasks=[found for _, found in taken], left=left)
        with ctx.write() as draft:
            made = [adopt(ctx, draft, lead, found, deferred=False) for lead, found in taken]
        return Discovered(tasks=[found for found in made if found], left=left)


class Discoveries(Reply):
    discoveries: list[Discovery]


class ListDiscoveries(Read[Discoveries]):
    """List the tasks that were discovered, each with its evidence and the terms of its score."""

    op = "goal discoveries"

    limit: Limit = 50

    def read(self, ctx: Context, graph: View) -> Discoveries:
        then = "ORDER BY n.at DESC, n.score DESC LIMIT $most"
        latest = graph.select(Discovery, "MATCH (n:Discovery)", then, most=self.limit)
        return Discoveries(discoveries=latest)
