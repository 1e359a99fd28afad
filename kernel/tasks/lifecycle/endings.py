"""Ending a run, and what becomes of its task."""

from datetime import timedelta
from typing import Any, Literal

from ....operations.secrets import screened
from ....store.draft import Draft
from ...execution.governance.records import ForRun
from ...execution.governance.rulings import withdraw
from ...model.approvals import Approval
from ...model.policy.in_force import policy_in_force
from ...model.runs import RUNS, Run
from ...model.tasks import TASKS, Task
from .readiness import settle

_LONGEST_BACKOFF = timedelta(days=1).total_seconds()


def end_run(
    draft: Draft, id: str, move: Literal["complete", "stop", "fail"], /, **changes: Any
) -> Run:
    """End the run alone, and take its questions out of the inbox. The caller moves its task."""
    changes = {"code": None, "reason": None} | changes
    run = RUNS.move(draft, id, move, ended_at=draft.now, **changes)
    withdraw(draft, draft.sources(run, ForRun, Approval))
    return run


def stop_run(draft: Draft, id: str, reason: str, code: str = "stopped") -> Run:
    """End the run and put its task back for anyone to take."""
    run = end_run(draft, id, "stop", code=code, reason=screened(draft, reason))
    TASKS.move(draft, run.task_id, "return", reason=run.reason, updated_at=draft.now)
    settle(draft, run.task_id)
    return run


def fail_run(draft: Draft, id: str, reason: str, code: str = "failed") -> Run:
    """End the run. Its task returns after a back-off, or is blocked once its retries are spent."""
    run = end_run(draft, id, "fail", code=code, reason=screened(draft, reason))
    rules = policy_in_force(draft).runs
    failures = draft.need(Task, run.task_id).failures + 1
    counted = {"failures": failures, "updated_at": draft.now}
    if failures > rules.retries:
        why = f"{failures} runs failed. The last: {run.reason}"
        TASKS.move(draft, run.task_id, "block", reason=why, **counted)
        return run
    # A lease that ran out has been wait enough.
    wait = 0 if code == "lease_expired" else rules.backoff_seconds * 2 ** (failures - 1)
    retry_at = draft.now + timedelta(seconds=min(wait, _LONGEST_BACKOFF)) if wait else None
    TASKS.move(draft, run.task_id, "return", reason=run.reason, retry_at=retry_at, **counted)
    settle(draft, run.task_id)
    return run
