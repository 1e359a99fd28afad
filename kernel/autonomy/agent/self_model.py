"""What the kernel knows of its own work, and how that changes what it tries.

It is counted from outcomes whenever it is asked for. No claim or memory holds it, so it never
turns up in recall as if it were knowledge of the world.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from ....ontology.lessons import Lesson
from ....store.view import View
from ...model.agent_runs import AgentRun, ticks_of
from ...model.gates import DELETED, Receipt
from ...model.runs import Run, WasShown
from ...model.tasks import Task
from ...tasks.gates.case import from_listing
from ..models.routing import Tally, tallies

#: Fewer cases than this are no pattern.
_PATTERN = 3
_RECENT_RUNS = 20
_LESSON_FILES = 3


def by_task_type(graph: View) -> dict[str, Tally]:
    """Verified runs, whichever agent did them."""
    text = (
        "MATCH (t:Task)-[:HAS_RUN]->(r:Run) WHERE r.status = 'completed' OR r.status = 'failed' "
        "OPTIONAL MATCH (r)-[:HAS_RECEIPT]->(c:Receipt) "
        "RETURN t.type, coalesce(c.verification, '') = 'verified', count(*)"
    )
    return tallies(graph.query(text))


def by_action(graph: View, model: str | None = None) -> dict[str, Tally]:
    """The actions that models chose, and that no rule refused."""
    text = (
        "MATCH (t:Tick) WHERE t.action IS NOT NULL AND t.status <> 'decided' "
        "AND t.model IS NOT NULL AND ($model = '' OR t.model = $model) "
        "RETURN t.action, t.status = 'ok', count(*)"
    )
    return tallies(graph.query(text, model=model or ""))


def weak_actions(graph: View, model: str) -> dict[str, Tally]:
    """The model's actions that were mostly not accepted."""
    tried = by_action(graph, model).items()
    return {action: t for action, t in tried if t.tries >= _PATTERN and t.chance < 0.5}


@dataclass(frozen=True)
class Habits:
    """What earlier runs suggest for one model on one type of task."""

    #: For an action, the one that most often came next in verified runs.
    successors: dict[str, str]
    cautions: list[str]

    @classmethod
    def of(cls, graph: View, task_type: str, model: str) -> "Habits":
        weak = weak_actions(graph, model)
        pairs = Counter(pair for steps in _verified(graph, task_type) for pair in pairwise(steps))
        return cls(
            successors={a: b for (a, b), n in reversed(pairs.most_common()) if n >= _PATTERN},
            cautions=[
                f"Only {t} of your earlier `{a}` actions were accepted." for a, t in weak.items()
            ],
        )

    def advice(self, last_action: str | None) -> list[str]:
        if following := self.successors.get(last_action or ""):
            return [*self.cautions, f"In verified runs, `{following}` mostly came next."]
        return self.cautions


def _verified(graph: View, task_type: str) -> list[list[str]]:
    match = "MATCH (n:AgentRun) WHERE n.outcome = 'verified' AND n.task_type = $type"
    then = "ORDER BY n.started_at DESC LIMIT $most"
    runs = graph.select(AgentRun, match, then, type=task_type, most=_RECENT_RUNS)
    return [_steps(graph, run.run_id) for run in runs]


def _steps(graph: View, run_id: str) -> list[str]:
    actions = (t.action for t in ticks_of(graph, run_id) if t.action and t.status == "ok")
    return [action for action, _ in groupby(actions)]


def files_from_lessons(graph: View, run: Run) -> list[str]:
    """The files whose change ended the failures that this run was warned of."""
    solved = [lesson for lesson in graph.targets(run, WasShown, Lesson) if lesson.resolution]
    receipts = (r for lesson in solved for r in graph.find(Receipt, task_id=lesson.task_id))
    return list(dict.fromkeys(path for r in receipts for path in _paths(r)))[:_LESSON_FILES]


def models_behind(graph: View, lessons: Sequence[Lesson]) -> Counter[str]:
    """How often each model failed at the tasks that left these lessons."""
    tasks = {lesson.task_id for lesson in lessons}
    return Counter(a.model for a in graph.find(AgentRun, outcome="failed") if a.task_id in tasks)


@dataclass(frozen=True)
class Skill:
    """Work that has succeeded often enough to be worth writing down."""

    task_type: str
    folder: str
    checks: list[str]
    #: The commonest order of actions, where the kernel's own agent did the work.
    steps: list[str]
    receipts: list[str]


def suggested_skills(graph: View) -> list[Skill]:
    """Verified work of one type, under the same checks and mostly in the same folder."""
    alike = defaultdict[tuple[str, str, tuple[str, ...]], dict[str, Receipt]](dict)
    for receipt in sorted(graph.find(Receipt, verification="verified"), key=lambda r: r.at):
        if folders := Counter(path.rpartition("/")[0] or "." for path in _paths(receipt)):
            type, checks = (
                graph.need(Task, receipt.task_id).type,
                graph.need(Run, receipt.run_id).checks,
            )
            alike[type, folders.most_common(1)[0][0], checks][receipt.task_id] = receipt
    skills: list[Skill] = []
    for (type, folder, checks), by_task in alike.items():
        if len(receipts := list(by_task.values())) >= _PATTERN:
            orders = Counter(tuple(_steps(graph, r.run_id)) for r in receipts[-_RECENT_RUNS:])
            steps = next((order for order, _ in orders.most_common() if order), ())
            skills.append(Skill(type, folder, [*checks], [*steps], [r.id for r in receipts]))
    return skills


def _paths(receipt: Receipt) -> list[str]:
    return [path for path, hash in from_listing(receipt.changes).items() if hash != DELETED]
