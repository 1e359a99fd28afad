"""Who may write to a run, and for how long."""

from datetime import timedelta
from typing import Any

from ...operations import Context
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import now
from ...store.view import View
from .runs import RUNS, HasRun, Run
from .tasks import Task


def find_run(graph: View, id: str) -> Run:
    """The run with this id, or the latest run of the task with this id."""
    if run := graph.get(Run, id):
        return run
    if (task := graph.get(Task, id)) is None:
        raise KernelError(
            "not_found",
            f"There is no task or run with the id {id!r}.",
            hint="`kk task list` and `kk run list` print the ids.",
        )
    if task.run_id is None:
        raise KernelError(
            "not_started",
            f"The task {id} is {task.status} and was never started.",
            hint=f"Run `kk task start {id}`, which prints what you need to know, then do the work.",
        )
    return graph.need(Run, task.run_id)


def runs_of(graph: View, task_id: str) -> list[Run]:
    return sorted(graph.targets(Task.handle_of(task_id), HasRun, Run), key=lambda run: run.attempt)


def under_way(graph: View) -> list[tuple[Task, Run]]:
    """The tasks in progress that have a live run, each with that run."""
    started = graph.find(Task, status="in_progress")
    return [(task, run) for task in started if (run := live_run(graph, task))]


def live_run(graph: View, task: Task) -> Run | None:
    run = graph.get(Run, task.run_id) if task.run_id else None
    return run if run and run.live and not run.overdue(now()) else None


def held_run(ctx: Context, graph: View, id: str) -> Run:
    """The run that the caller may write to, named by its own id or its task's.

    An actor is only attribution, so a colleague may act on a live run. But whoever lost the task
    is refused, and a run's own id never leads to a later run.
    """
    run = find_run(graph, id)
    if run.id != id and run.attempt > 1 and run.holder != ctx.actor:
        lost = [old for old in runs_of(graph, run.task_id) if old.holder == ctx.actor]
        run = lost[-1] if lost else run
    if ctx.actor != run.holder and ctx.actor in run.former_holders:
        raise KernelError(
            "handed_off",
            f"{ctx.actor} handed the run {run.id} off, and {run.holder} holds it now.",
            hint="Leave the work to them. They can hand it back with `kk handoff create`.",
        )
    if run.code == "lease_expired" or run.overdue(now()):
        raise KernelError(
            "lease_expired",
            f"The lease of {run.holder} on the run {run.id} ran out, and the task was taken back.",
            hint=f"Stop writing. If `kk task show {run.task_id}` says it is ready, start it again: "
            "the files and the last checkpoint carry over.",
        )
    if not run.live:
        raise KernelError(
            "run_ended",
            f"The run {run.id} has {run.status}{f' ({run.reason})' if run.reason else ''}, "
            "and an ended run stays ended.",
            hint=f"`kk task why {run.task_id}` says how to take the task up again.",
            status=run.status,
        )
    if run.status == "paused":
        raise KernelError(
            "run_paused",
            f"The run {run.id} is paused{f' ({run.reason})' if run.reason else ''}.",
            hint=f"Wait, or carry on with `kk run resume {run.id}`.",
        )
    return run


def hold(ctx: Context, draft: Draft, id: str) -> Run:
    """``held_run`` for a write, which as a sign of life renews the lease."""
    return renew(draft, held_run(ctx, draft, id))


def renew(draft: Draft, run: Run, extra_seconds: float = 0) -> Run:
    lease = timedelta(seconds=run.lease_seconds + extra_seconds)
    return draft.put(run.but(lease_until=draft.now + lease))


def move_run(draft: Draft, id: str, move: str, /, **changes: Any) -> Run | None:
    """A move of ``RUNS`` between live states; None if the run is in no state for it.

    The lease starts anew, so time spent paused or waiting for the operator costs none of it.
    """
    if draft.need(Run, id).overdue(draft.now):
        return None
    moved = RUNS.attempt(draft, id, move, **{"code": None, "reason": None} | changes)
    return moved and renew(draft, moved)
