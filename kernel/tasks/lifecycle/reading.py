"""Looking at tasks."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, TypeVar

from pydantic import ConfigDict

from ....ontology.fields import Label, Limit
from ....ontology.names import name_key
from ....ontology.navigation.rules import RuleList
from ....operations import Context, Job, Operation, Opt, Reply
from ....store.view import View
from ...model.approvals import Approved, Waiver
from ...model.fields import TaskId
from ...model.gates import Gate, Receipt
from ...model.leases import runs_of
from ...model.runs import Run
from ...model.steps import attempt_of, steps_of
from ...model.subjects import checks_of, task_rules, work_paths
from ...model.tasks import FINISHED, Step, Task, TaskStatus, WaitsFor
from ...model.waiting import latest_gates
from .closing import receipt_of
from .creation import need_task
from .opening import ready_tasks
from .readiness import Obstacle, dependencies, obstacles
from .upkeep import settle_overdue

R = TypeVar("R", bound=Reply)

_LISTED_FIRST = ("in_progress", "ready", "blocked", "backlog", *FINISHED)


class SettledRead(Job[R]):
    """A read that first lets time take effect."""

    repeatable = True

    def read(self, ctx: Context, graph: View) -> R:
        raise NotImplementedError

    def run(self, ctx: Context) -> R:
        settle_overdue(ctx)
        with ctx.read() as graph:
            return self.read(ctx, graph)


class Tasks(Reply):
    tasks: list[Task]
    #: How many there are before the limit.
    total: int


class ListTasks(SettledRead[Tasks]):
    """List the open tasks: those under way, then by urgency."""

    op = "task list"

    status: Annotated[list[TaskStatus], Opt("Only tasks in this state.")] = []
    all: Annotated[bool, Opt("Finished tasks too.")] = False
    type: Annotated[Label | None, Opt("Only this type.")] = None
    about: Annotated[Label | None, Opt("Only tasks about this entity.")] = None
    label: Annotated[Label | None, Opt("Only tasks with this label.")] = None
    limit: Limit = 200

    def read(self, ctx: Context, graph: View) -> Tasks:
        wanted = self.status or [s for s in _LISTED_FIRST if self.all or s not in FINISHED]
        found = [
            task
            for task in graph.select(Task, "MATCH (n:Task) WHERE n.status IN $s", s=wanted)
            if self.type in (None, task.type) and self.label in (None, *task.labels)
            if not self.about or name_key(self.about) in map(name_key, task.about)
        ]
        found.sort(key=lambda t: (_LISTED_FIRST.index(t.status), t.priority, t.created_at))
        return Tasks(tasks=found[: self.limit], total=len(found))


class Ready(SettledRead[Tasks]):
    """List the tasks that can be started, in the order in which `next` takes them."""

    op = "task ready"

    types: Annotated[list[Label], Opt("Only this type.", flag="--type")] = []
    limit: Limit = 200

    def read(self, ctx: Context, graph: View) -> Tasks:
        found = ready_tasks(graph, self.types)
        return Tasks(tasks=found[: self.limit], total=len(found))


class Readiness(Reply):
    id: str
    status: str
    ready: bool
    obstacles: list[Obstacle]
    #: After a failure, `next` passes over it until then.
    retry_at: datetime | None


class Why(SettledRead[Readiness]):
    """Say why a task is not ready, and what would change that."""

    op = "task why"

    id: TaskId

    def read(self, ctx: Context, graph: View) -> Readiness:
        task = need_task(graph, self.id)
        found = obstacles(graph, task)
        return Readiness(
            id=task.id, status=task.status, ready=not found, obstacles=found, retry_at=task.retry_at
        )


class TaskReport(Reply):
    """Every field of the task, and these."""

    model_config = ConfigDict(extra="allow")

    id: str
    status: str
    verified: bool
    #: Its own checks, its profile's and its constraints'.
    due_checks: Sequence[str]
    after: list[str]
    before: list[str]
    obstacles: list[Obstacle]
    steps: list[Step]
    #: The results of the latest judging.
    gates: list[Gate]
    waivers: list[Waiver]
    runs: list[Run]
    receipt: Receipt | None


class ShowTask(SettledRead[TaskReport]):
    """Show a task, with its steps, gates, runs and receipt."""

    op = "task show"

    id: TaskId

    def read(self, ctx: Context, graph: View) -> TaskReport:
        task = need_task(graph, self.id)
        runs = runs_of(graph, task.id)
        return TaskReport(
            **asdict(task),  # pyright: ignore[reportArgumentType]
            verified=task.verification == "verified",
            due_checks=checks_of(ctx, graph, task),
            after=[other.id for other in dependencies(graph, task)],
            before=[edge.source.id for edge in graph.edges(WaitsFor, target=task)],
            obstacles=obstacles(graph, task) if task.status in ("backlog", "blocked") else [],
            steps=steps_of(graph, task.id, attempt_of(task)),
            gates=latest_gates(graph, runs[-1]) if runs else [],
            waivers=[*Approved.of(graph, task.id).waivers],
            runs=runs,
            receipt=receipt_of(graph, runs[-1]) if runs and task.status == "completed" else None,
        )


class ListTaskRules(Operation[RuleList]):
    """List every rule that binds a task, of which its context pack may show only some."""

    op = "task rules"

    id: TaskId

    def perform(self, ctx: Context) -> RuleList:
        with ctx.read() as graph:
            task = need_task(graph, self.id)
            rules = task_rules(ctx, graph, task, paths=work_paths(graph, task))
        seen = (rule for rule in rules if not rule.claim or rule.claim.scope in ctx.scopes)
        return RuleList.of(ctx, seen)
