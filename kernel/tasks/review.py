"""Reviewing a task's work: ``kk task review`` and ``kk task send-back``."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from ...operations import Context, Job, Opt, Reply, Text
from ...operations.fields import Seen, require_seen
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.records import derive_id, new_id
from ...store.view import View
from ..model.approvals import APPROVALS, REVIEW, WRITE, Approval
from ..model.fields import RunId, TaskId
from ..model.leases import find_run, runs_of
from ..model.runs import Run
from ..model.tasks import Task
from ..model.waiting import latest_gates, waiting_gates
from .gates.case import Case, case_of, from_listing
from .gates.checks import tests_of
from .gates.run_diffs import diff_of_run
from .gates.unaccepted import inherited
from .lifecycle.closing import receipt_of
from .lifecycle.creation import need_task
from .lifecycle.editing import reopen_task
from .lifecycle.endings import stop_run
from .lifecycle.upkeep import settle_overdue


class TaskReview(Reply):
    task: Task
    run_id: str
    #: The agent's own account, once it has completed the task.
    summary: str | None
    changed: list[str]
    #: Null if this machine has no record of it, as for a run that broke off.
    diff: str | None
    #: As `kk check` gives them, from the last time that the checks ran.
    tests: dict[str, Any]
    #: The review that waits for the operator, or the operator's latest decision on this run.
    decision: Approval | None
    #: Whether `kk task approve` would accept something, and the paths that need its `--path`.
    can_accept: bool
    gated_paths: list[str]
    can_send_back: bool
    #: For `--seen`. It changes with the files, and with each decision.
    version: str


class ReviewTask(Job[TaskReview]):
    """Show what a task changed: its diff, what became of the tests, and the operator's decision.

    `kk task approve` then accepts the work, and `kk task send-back` returns it to the agent.
    """

    op = "task review"
    local_only = repeatable = True

    id: RunId

    def run(self, ctx: Context) -> TaskReview:
        settle_overdue(ctx)
        with ctx.read() as graph:
            run = find_run(graph, self.id)
            task, receipt = graph.need(Task, run.task_id), receipt_of(graph, run)
            tests, decision = tests_of(latest_gates(graph, run)), _decision(graph, run)
            gates = [gate.name for gate in waiting_gates(ctx, graph) if gate.run_id == run.id]
        if case := live_case(ctx, run):
            changed, diff = sorted(case.changes), diff_of_run(case, inherited(case).change)
        else:
            changed = list(from_listing(receipt.changes)) if receipt else []
            kept = ctx.store.blobs.read(run.diff_blob or "")
            diff = (decision and decision.diff) or (None if kept is None else kept.decode())
        is_latest = task.run_id == run.id
        is_accepted = decision is not None and decision.status == "approved"
        is_unverified = is_latest and task.verification == "unverified" and not is_accepted
        return TaskReview(
            task=task,
            run_id=run.id,
            summary=receipt and receipt.summary,
            changed=changed,
            diff=diff,
            tests=tests,
            decision=decision and decision.but(diff=None),
            can_accept=is_unverified or any(not name.startswith(WRITE) for name in gates),
            gated_paths=[name.removeprefix(WRITE) for name in gates if name.startswith(WRITE)],
            can_send_back=is_latest and task.status in ("completed", "in_progress"),
            version=_version(run, decision, case),
        )


class SentBack(Reply):
    id: str
    status: str


class SendBack(Job[SentBack]):
    """Return a task's work to the agent. Its next run starts with your reason.

    A completed task is reopened, and a run that is under way is stopped. No file is changed.
    """

    op = "task send-back"
    operator_only = local_only = True

    id: TaskId
    reason: Annotated[Text, Opt("What the agent should do differently.")]
    seen: Seen = None

    def run(self, ctx: Context) -> SentBack:
        require_reviewed(ctx, self.id, self.seen)
        with ctx.write() as draft:
            task = need_task(draft, self.id)
            run, reason = find_run(draft, task.id), screened(draft, self.reason)
            review = _decision(draft, run)
            said = f"The operator sent the work back. {reason}"
            if run.live:
                stop_run(draft, run.id, said)
            elif task.status == "completed":
                reopen_task(draft, task.id, said)
            else:
                raise KernelError(
                    "invalid_state",
                    f"The task {task.id} is {task.status}, so it has no work to send back.",
                    hint=f"`kk task show {task.id}` says what became of it.",
                )
            draft.reason = reason
            if review is None or review.status != "pending":
                review = draft.put(_unasked_review(run, draft.now))
            decided = {"decided_by": ctx.actor, "decided_at": draft.now, "reason": reason}
            APPROVALS.move(draft, review.id, "deny", **decided)
            return SentBack(id=task.id, status=draft.need(Task, task.id).status)


def require_reviewed(ctx: Context, task_id: str, seen: str | None) -> None:
    """Refuse a decision on work that is no longer as ``kk task review`` showed it."""
    if seen is None:
        return
    with ctx.read() as graph:
        task = need_task(graph, task_id)
        decision = _decision(graph, run := find_run(graph, task.id))
    state = f"The task is {task.status.replace('_', ' ')}."
    require_seen(seen, _version(run, decision, live_case(ctx, run)), state)


def unreviewed_tasks(graph: View) -> list[Task]:
    """Those that changed files and ended unverified, with no review waiting and no decision.

    They leave this list when finished work fades from recall.
    """
    match = "MATCH (n:Task {verification: 'unverified'}) WHERE n.fades_at IS NOT NULL"
    found: list[Task] = []
    for task in graph.select(Task, match, "ORDER BY n.ended_at"):
        run = graph.get(Run, task.run_id or "")
        receipt = run and receipt_of(graph, run)
        # A review that was withdrawn counts too: its change was undone, or a later one shows it.
        if run and receipt and receipt.changes and not _reviews(graph, run):
            found.append(task)
    return found


def live_case(ctx: Context, run: Run) -> Case | None:
    """None if the run has ended, or if its checkout is gone or on another machine."""
    if run.live:
        with suppress(KernelError):
            return case_of(ctx, run)
    return None


def run_of(graph: View, decision: Approval) -> Run | None:
    """A decision on a task belongs to the run that was the latest at its time."""
    runs = runs_of(graph, decision.task_id) if decision.task_id else []
    return next((run for run in reversed(runs) if run.started_at <= decision.requested_at), None)


def _reviews(graph: View, run: Run) -> list[Approval]:
    found = graph.find(Approval, task_id=run.task_id, gate=REVIEW)
    return [review for review in found if (own := run_of(graph, review)) and own.id == run.id]


def _decision(graph: View, run: Run) -> Approval | None:
    standing = (review for review in _reviews(graph, run) if review.status != "withdrawn")
    return max(standing, key=lambda review: review.requested_at, default=None)


def _version(run: Run, decision: Approval | None, case: Case | None) -> str:
    decided = f"{decision.id} {decision.status}" if decision else ""
    return derive_id("v", run.id, str(run.live), decided, case.basis if case else "")


def _unasked_review(run: Run, at: datetime) -> Approval:
    return Approval(
        id=new_id("approval"),
        status="pending",
        kind="approval",
        gate=REVIEW,
        action="have its work accepted",
        why="the operator reviewed it",
        task_id=run.task_id,
        requested_by=run.holder,
        requested_at=at,
    )
