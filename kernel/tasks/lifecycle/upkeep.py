"""What time does to work: leases run out, tasks expire, and finished work fades from recall.

No timer does this. Each command that shows a task or changes its status calls ``settle_overdue``
first, so none sees an overdue state, however long the daemon was down.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TypeVar

from ....ontology.memories import retire_memory
from ....ontology.records import Entity, Memory
from ....operations import Context, Reply, Write
from ....store.draft import Draft
from ....store.node import unless_cut_off
from ....store.records import derive_id, now
from ...model.leases import runs_of
from ...model.policy.in_force import policy_in_force
from ...model.runs import Run
from ...model.subjects import current_claims
from ...model.tasks import TASKS, Task
from .endings import fail_run
from .unfinished import close_runs

R = TypeVar("R", bound=Reply)

_OVERDUE = (
    "MATCH (n:Run) WHERE n.status IN ['running', 'recovering', 'degraded'] AND n.lease_until < $now"
)
_DUE = (
    "MATCH (n:Task) WHERE n.fades_at <= $now "
    "OR (n.status IN ['backlog', 'ready', 'blocked'] AND n.expires_at <= $now)"
)


@unless_cut_off()
def settle_overdue(ctx: Context) -> None:
    """Call it with no view or draft open. It commits only if something is due."""
    ctx = ctx.acting_as(actor="kernel", operator=False)
    with ctx.read() as graph:
        due = graph.select(Run, _OVERDUE, now=now()) or graph.select(Task, _DUE, now=now())
    if due:
        with ctx.write("task upkeep") as draft:
            for run in draft.select(Run, _OVERDUE, now=draft.now):
                silence = f"{run.holder} was silent for more than {run.lease_seconds:g} s"
                fail_run(draft, run.id, silence, "lease_expired")
        with ctx.write("task upkeep") as draft:
            faded = [t.id for t in draft.select(Task, _DUE, now=draft.now) if _age(draft, t)]
            released = [blob for id in faded for blob in release_trees(draft, id)]
        remove_trees(ctx, released)
    close_runs(ctx)


class SettledWrite(Write[R]):
    """A write that first lets time take effect."""

    def perform(self, ctx: Context) -> R:
        settle_overdue(ctx)
        return super().perform(ctx)


def finish(draft: Draft, task: Task, move: str, **changes: object) -> Task:
    """Complete or cancel the task, which starts its retention."""
    fades_at = draft.now + timedelta(days=policy_in_force(draft).runs.retention_days)
    times: dict[str, datetime] = {"updated_at": draft.now, "ended_at": draft.now}
    return TASKS.move(draft, task.id, move, fades_at=fades_at, retry_at=None, **times, **changes)


def outcome_memory_id(task: Task) -> str:
    return derive_id("mem", task.id, str(task.attempts))


def outcome_heading(task: Task) -> str:
    return f"Completed ({task.verification}): {task.title}"


def retire_outcome(draft: Draft, task: Task) -> None:
    if memory := draft.get(Memory, outcome_memory_id(task)):
        retire_memory(draft, memory)


def release_trees(draft: Draft, task_id: str) -> set[str]:
    """Drop the lists of files that a finished task's runs kept. Receipts hold what changed.

    It returns their blobs, for ``remove_trees`` once the draft is committed.
    """
    ended = [run for run in runs_of(draft, task_id) if not run.live]
    for run in ended:
        draft.put(run.but(baseline=None, closing=None))
    return {blob for run in ended for blob in (run.baseline, run.closing) if blob}


def remove_trees(ctx: Context, blobs: Iterable[str]) -> None:
    # A baseline holds the time at which it was taken, so no other run has the same one.
    with ctx.store.still():
        for blob in blobs:
            ctx.store.blobs.remove(blob)


def _age(draft: Draft, task: Task) -> bool:
    """Expire the task, or let it fade; True for the second."""
    if task.fades_at is None:
        finish(draft, task, "cancel", reason="It expired.")
        return False
    draft.put(task.but(fades_at=None))
    retire_outcome(draft, task)
    entity = draft.get(Entity, task.id)
    if entity and entity.status == "active" and not current_claims(draft, [entity]):
        draft.put(entity.but(status="archived", updated_at=draft.now))
    return True
