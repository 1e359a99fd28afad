"""Watching and steering runs."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from pydantic import ConfigDict

from ....ontology.fields import Limit
from ....operations import Context, Job, Opt, Reply, Text
from ....operations.extensions import REPORT_PARTS
from ....operations.secrets import screened
from ....store.draft import Draft
from ....store.view import View
from ...execution.governance.holders import settle_run
from ...model.approvals import Approved, Waiver
from ...model.fields import Lease, Reason, RunId
from ...model.gates import Artifact, Gate, Produced, Receipt
from ...model.leases import find_run, held_run, hold, renew, runs_of
from ...model.policy.in_force import policy_in_force
from ...model.runs import RUNS, ReliedOn, Run
from ...model.steps import steps_of
from ...model.tasks import Step, Task
from ...model.waiting import latest_gates
from .briefing import Briefing
from .closing import receipt_of
from .commands import Opening
from .editing import reopen_task
from .endings import fail_run, stop_run
from .opening import start_task
from .reading import SettledRead
from .upkeep import settle_overdue


class Runs(Reply):
    runs: list[Run]


class ListRuns(SettledRead[Runs]):
    """List the live runs, the newest first."""

    op = "run list"

    task: Annotated[str | None, Opt("Every run of this task.")] = None
    all: Annotated[bool, Opt("Ended runs too.")] = False
    limit: Limit = 100

    def read(self, ctx: Context, graph: View) -> Runs:
        if self.task:
            found = runs_of(graph, graph.need(Task, self.task).id)
        else:
            found = graph.find(Run) if self.all else graph.find(Run, ended_at=None)
        return Runs(runs=sorted(found, key=lambda r: r.started_at, reverse=True)[: self.limit])


class RunReport(Reply):
    """Every field of the run, these, and those of each ``report_part``."""

    model_config = ConfigDict(extra="allow")

    id: str
    status: str
    task: Task
    steps: list[Step]
    gates: list[Gate]
    waivers: list[Waiver]
    relied_on: list[str]
    artifacts: list[Artifact]
    receipt: Receipt | None


class ShowRun(SettledRead[RunReport]):
    """Show a whole run: with --json one document, else a short block or a post-mortem."""

    op = "run show"

    id: RunId

    def read(self, ctx: Context, graph: View) -> RunReport:
        run = find_run(graph, self.id)
        task = graph.need(Task, run.task_id)
        fields: dict[str, Any] = asdict(run)  # pyright: ignore[reportArgumentType]
        for part in REPORT_PARTS.load():
            fields |= part(ctx, graph, run)
        return RunReport(
            **fields,
            task=task,
            steps=steps_of(graph, task.id, run.attempt),
            gates=latest_gates(graph, run),
            waivers=[*Approved.of(graph, task.id).waivers],
            relied_on=[edge.target.id for edge in graph.edges(ReliedOn, run)],
            artifacts=graph.targets(run, Produced, Artifact),
            receipt=receipt_of(graph, run),
        )


class RunState(Reply):
    id: str
    status: str
    lease_until: datetime | None
    task_id: str
    task_status: str
    retry_at: datetime | None


class _Move(Job[RunState]):
    """Leases are settled before the move, and the files of an ended run are noted after it."""

    id: RunId

    def move(self, ctx: Context, draft: Draft) -> Run:
        raise NotImplementedError

    def run(self, ctx: Context) -> RunState:
        settle_overdue(ctx)
        with ctx.write() as draft:
            run = self.move(ctx, draft)
            task = draft.need(Task, run.task_id)
        if not run.live:
            settle_overdue(ctx)
        return RunState(
            id=run.id,
            status=run.status,
            lease_until=run.lease_until if run.live else None,
            task_id=task.id,
            task_status=task.status,
            retry_at=task.retry_at,
        )


class Heartbeat(_Move):
    """Renew the lease. Every other write to the run does so too."""

    op = "run heartbeat"
    repeatable = True

    lease: Lease = None

    def move(self, ctx: Context, draft: Draft) -> Run:
        before = held_run(ctx, draft, self.id)
        if self.lease:
            return renew(draft, before.but(lease_seconds=self.lease))
        # While its checks run, a run has a longer lease, which a heartbeat must not cut.
        run = hold(ctx, draft, before.id)
        return draft.put(max(before, run, key=lambda each: each.lease_until))


class Pause(_Move):
    """Hold a run: it can write nothing, and its lease does not run out."""

    op = "run pause"

    reason: Annotated[Text | None, Opt("Why, for its holder.")] = None

    def move(self, ctx: Context, draft: Draft) -> Run:
        draft.reason = self.reason and screened(draft, self.reason)
        return RUNS.move(draft, find_run(draft, self.id).id, "pause", reason=draft.reason)


class Resume(_Move):
    """Let a paused run go on, with a new lease."""

    op = "run resume"

    def move(self, ctx: Context, draft: Draft) -> Run:
        id = find_run(draft, self.id).id
        run = renew(draft, RUNS.move(draft, id, "resume", code=None, reason=None))
        settle_run(draft, run.id)
        return draft.need(Run, run.id)


class Stop(_Move):
    """End a run, and put its task back for anyone to take."""

    op = "run stop"

    reason: Annotated[Text, Opt("Why, for the record.")] = "It was stopped."

    def move(self, ctx: Context, draft: Draft) -> Run:
        draft.reason = screened(draft, self.reason)
        return stop_run(draft, find_run(draft, self.id).id, draft.reason)


class Fail(_Move):
    """Give up your run. The task returns after a back-off, until its retries are spent."""

    op = "run fail"

    reason: Reason

    def move(self, ctx: Context, draft: Draft) -> Run:
        draft.reason = screened(draft, self.reason)
        return fail_run(draft, held_run(ctx, draft, self.id).id, draft.reason)


class Retry(Opening):
    """Start a new run after one that failed or was stopped, without waiting for the back-off."""

    op = "run retry"

    id: RunId

    def open(self, ctx: Context, run_id: str | None) -> Briefing:
        settle_overdue(ctx)
        with ctx.write() as draft:
            task = draft.need(Task, find_run(draft, self.id).task_id)
            # A task that somebody blocked on purpose needs a reopening with a reason.
            if task.status == "blocked" and task.failures > policy_in_force(draft).runs.retries:
                reopen_task(draft, task.id, "It was retried.")
        return start_task(ctx, task.id, lease_seconds=self.lease, run_id=run_id)
