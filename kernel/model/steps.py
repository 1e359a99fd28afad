"""The fixed lifecycle, and the record of how far an attempt has come."""

from ...operations import Context
from ...store.draft import Draft
from ...store.records import derive_id
from ...store.view import View
from .tasks import WAITING, HasStep, Step, Task

#: In order. Each is also a command: ``kk task route``.
STEPS = (
    *("route", "dispatch", "guard", "run", "context", "plan"),
    *("eval", "verify-context", "verify-lifecycle", "verify-effects"),
    *("complete", "receipt", "postflight"),
)


def attempt_of(task: Task) -> int:
    """The attempt under way, or for a waiting task the one to come."""
    return task.attempts + (task.status in WAITING)


def record_step(
    ctx: Context, draft: Draft, task: Task, name: str, detail: str | None, status: str = "done"
) -> Step:
    attempt = attempt_of(task)
    step = Step(
        id=derive_id("step", task.id, str(attempt), name),
        task_id=task.id,
        attempt=attempt,
        name=name,
        status=status,
        detail=detail,
        actor=ctx.actor,
        at=draft.now,
    )
    draft.put(HasStep.between(task, draft.put(step)))
    return step


def steps_of(graph: View, task_id: str, attempt: int) -> list[Step]:
    every = graph.targets(Task.handle_of(task_id), HasStep, Step)
    return sorted((s for s in every if s.attempt == attempt), key=lambda s: STEPS.index(s.name))
