"""Where work comes from. Each source reads the graph and yields leads with their evidence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....ontology.hygiene import findings
from ....ontology.lessons import Lesson
from ....ontology.records import Claim, Entity
from ....operations import SHARED, Context
from ....store.records import Handle
from ....store.view import View
from ...model.gates import Receipt
from ...model.leases import runs_of
from ...model.runs import Run
from ...model.tasks import FINISHED, Task
from ...tasks.gates.impact import Impact
from ..agent.self_model import suggested_skills
from ..hypotheses.evidence import LIVE, Hypothesis, gist, standing
from .ledger import DiscoveryKind, Gap, Goal, HasGap

#: How often something must have failed to count as repeated.
REPEATED = 2

#: A task is seen from every scope, so it quotes only what these hold.
_OPEN_SCOPES = ("default", SHARED)
_MOST_LISTED = 20


@dataclass(frozen=True, kw_only=True)
class Lead:
    kind: DiscoveryKind
    #: It identifies the lead: two leads of the same kind and subject are the same work.
    subject: str
    title: str
    description: str
    evidence: Sequence[Handle]
    #: How much it is worth, from 0 to 1, and in words.
    value: float
    why: str
    type: str = "general"
    checks: Sequence[str] = ()
    acceptance: Sequence[str] = ()
    goal: Goal | None = None


def leads(ctx: Context, graph: View) -> list[Lead]:
    return [
        *_failures(graph),
        *_gaps(graph),
        *_hypotheses(ctx, graph),
        *_hygiene(ctx, graph),
        *_changed_facts(ctx, graph),
        *_skills(graph),
    ]


def _failures(graph: View) -> Iterator[Lead]:
    """A check that keeps failing, in whichever tasks, and a task whose runs keep failing."""
    by_command = defaultdict[str, list[Lesson]](list)
    for lesson in sorted(graph.find(Lesson, resolution=None), key=lambda lesson: lesson.at):
        task = graph.get(Task, lesson.task_id) if lesson.task_id else None
        if lesson.command and task and task.status not in FINISHED:
            by_command[lesson.command].append(lesson)
    covered: set[str] = set()
    for command, lessons in by_command.items():
        if (times := sum(lesson.times for lesson in lessons)) >= REPEATED:
            covered |= {lesson.task_id for lesson in lessons if lesson.task_id}
            yield Lead(
                kind="failure",
                subject=command,
                title=f"Find out why `{command}` keeps failing",
                description=f"The latest failure: {lessons[-1].text}",
                evidence=[lesson.handle for lesson in lessons],
                value=min(1, 0.5 + 0.1 * times),
                why=f"it has failed {times} times",
                type="code",
                checks=[command],
            )
    for task in graph.select(Task, "MATCH (n:Task) WHERE n.failures >= $least", least=REPEATED):
        if task.status not in FINISHED and task.id not in covered:
            failed = [run for run in runs_of(graph, task.id) if run.status == "failed"]
            yield Lead(
                kind="failure",
                subject=task.id,
                title=f"Find out why the runs of {task.id} keep failing",
                description="\n".join([task.title, *(f"{r.id}: {r.reason}" for r in failed)]),
                evidence=[run.handle for run in failed],
                value=min(1, 0.5 + 0.1 * task.failures),
                why=f"{task.failures} runs have failed",
                type="research",
            )


def _gaps(graph: View) -> Iterator[Lead]:
    for goal in graph.find(Goal, status="active"):
        for gap in graph.targets(goal, HasGap, Gap):
            yield Lead(
                kind="gap",
                subject=gap.id,
                title=gap.text,
                description=f"This is missing for the goal: {goal.title}",
                evidence=[gap.handle],
                value=1 - 0.15 * goal.priority,
                why=f"its goal has priority {goal.priority}",
                type=gap.type,
                checks=gap.checks,
                acceptance=goal.constraints,
                goal=goal,
            )


def _hypotheses(ctx: Context, graph: View) -> Iterator[Lead]:
    """Rivals make one lead: a test that tells them apart."""
    by_question = defaultdict[str, list[Hypothesis]](list)
    for hypothesis in standing(ctx, graph):
        if hypothesis.status in LIVE:
            question = hypothesis.question and f"{hypothesis.scope}: {gist(hypothesis.question)}"
            by_question[question or hypothesis.id].append(hypothesis)
    for live in by_question.values():
        first, doubt = live[0], max(1 - 2 * abs(h.belief - 0.5) for h in live)
        quoted = all(h.scope in _OPEN_SCOPES for h in live)
        lines = [f"{h.id}: {h.statement}" + (f" Test: {h.test}" if h.test else "") for h in live]
        title = f"Test the hypothesis {first.statement if quoted else first.id}"
        if len(live) > 1:
            title = f"Tell apart the answers to {first.question if quoted else first.id}"
        yield Lead(
            kind="hypothesis",
            subject=" ".join(h.id for h in live[:2]),
            title=title,
            description="\n".join(lines if quoted else [h.id for h in live]),
            evidence=[h.handle for h in live],
            value=0.2 + 0.3 * doubt + 0.2 * (len(live) > 1),
            why=f"{len(live)} live answers" if len(live) > 1 else f"belief is {first.belief:.2f}",
            type="research",
            acceptance=["The result is recorded with `kk hypothesis support` or `contradict`."],
        )


_CHORES = {
    "duplicate": (0.4, "Merge or tell apart entities that look alike", Entity),
    "source_gone": (0.5, "Confirm or archive claims whose source is gone", Claim),
    "no_evidence": (0.2, "Find evidence for claims that have none", Claim),
    "orphan": (0.1, "Describe or archive entities that nothing refers to", Entity),
    "hub": (0.2, "Split entities that are too wide to guide recall", Entity),
}


def _hygiene(ctx: Context, graph: View) -> Iterator[Lead]:
    """One lead for each kind of finding, of those that no earlier task covers."""
    covered = {
        (subject.partition(" ")[0], id)
        for subject, ids in graph.query(
            "MATCH (d:Discovery) WHERE d.kind = 'hygiene' RETURN d.subject, d.evidence"
        )
        for id in ids or ()
    }
    unfinished = {
        subject.partition(" ")[0]
        for (subject,) in graph.query(
            "MATCH (d:Discovery)-[:LED_TO]->(t:Task) WHERE d.kind = 'hygiene' "
            "AND t.ended_at IS NULL RETURN d.subject"
        )
    }
    found = findings(graph, ctx.scope)
    for kind, (value, title, table) in _CHORES.items():
        new = [f for f in found if f.kind == kind and (kind, f.ids[0]) not in covered]
        if new and kind not in unfinished:
            texts = [f.text if ctx.scope in _OPEN_SCOPES else f.ids[0] for f in new[:_MOST_LISTED]]
            yield Lead(
                kind="hygiene",
                subject=f"{kind} {new[0].ids[0]}",
                title=title,
                description="\n".join([f"`kk knowledge hygiene --kind {kind}` lists all.", *texts]),
                evidence=[table.handle_of(finding.ids[0]) for finding in new],
                value=value,
                why=f"{len(new)} found",
            )


def _changed_facts(ctx: Context, graph: View) -> Iterator[Lead]:
    by_claim = defaultdict[str, list[Task]](list)
    for affected in Impact().read(ctx, graph).tasks:
        for difference in affected.differences:
            by_claim[difference.claim_id].append(graph.need(Task, affected.id))
    for id, tasks in by_claim.items():
        claim = graph.need(Claim, id)
        fact = f"{claim.entity} {claim.slot}" if claim.scope in _OPEN_SCOPES else id
        listed = [f"{task.id}: {task.title}" for task in tasks[:_MOST_LISTED]]
        yield Lead(
            kind="changed_fact",
            subject=id,
            title=f"Review the finished work that relied on the old {fact}",
            description="\n".join([f"`kk knowledge impact {id}` shows the change.", *listed]),
            evidence=[claim.handle, *(Run.handle_of(task.run_id or "") for task in tasks)],
            value=0.9 if claim.kind == "constraint" else 0.7,
            why=f"{len(tasks)} finished task(s) relied on this {claim.kind}",
        )


def _skills(graph: View) -> Iterator[Lead]:
    for skill in suggested_skills(graph):
        steps = f" The usual steps: {', '.join(skill.steps)}." if skill.steps else ""
        yield Lead(
            kind="skill",
            subject=" ".join([skill.task_type, skill.folder, *skill.checks]),
            title=f"Write a skill for {skill.task_type} work in {skill.folder}",
            description=f"The checks were: {'; '.join(skill.checks)}.{steps} Register the skill "
            "under `tools` in the policy.",
            evidence=[Receipt.handle_of(id) for id in skill.receipts],
            value=0.3,
            why=f"{len(skill.receipts)} such tasks were verified",
            type="docs",
        )
