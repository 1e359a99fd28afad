"""The daily path: start a task or take the next one, then complete it."""

from typing import Annotated

from ....ontology.fields import Label
from ....operations import Context, Job, Opt, Text
from ....store.records import derive_id
from ...model.fields import Lease, RunId, TaskId
from ...model.leases import find_run
from ...model.runs import Run
from .briefing import Briefing, brief
from .closing import Completion, complete_task, completion_of, receipt_of
from .opening import start_task, take_next


class Opening(Job[Briefing]):
    """Starts one run, however often its request is retried."""

    repeatable = True

    lease: Lease = None

    def open(self, ctx: Context, run_id: str | None) -> Briefing:
        raise NotImplementedError

    def run(self, ctx: Context) -> Briefing:
        if ctx.name != self.op:
            return self.open(ctx, None)
        run_id = derive_id("run", ctx.caller.request_id)
        with ctx.read() as graph:
            begun = graph.get(Run, run_id)
        return brief(ctx, run_id) if begun else self.open(ctx, run_id)


class Start(Opening):
    """Start a task, and print the rules, facts and lessons that bear on it."""

    op = "task start"

    id: TaskId
    plan: Annotated[Text | None, Opt("How you mean to go about it.")] = None

    def open(self, ctx: Context, run_id: str | None) -> Briefing:
        return start_task(ctx, self.id, lease_seconds=self.lease, plan=self.plan, run_id=run_id)


class Next(Opening):
    """Take the most urgent ready task and start it. No two callers get the same one."""

    op = "task next"

    types: Annotated[list[Label], Opt("Only this type.", flag="--type")] = []

    def open(self, ctx: Context, run_id: str | None) -> Briefing:
        return take_next(ctx, lease_seconds=self.lease, types=self.types, run_id=run_id)


class Complete(Job[Completion]):
    """Have the kernel run the task's checks and gates, and complete it if they pass."""

    op = "task complete"
    repeatable = True

    id: RunId
    summary: Annotated[Text, Opt("What was done.")]

    def run(self, ctx: Context) -> Completion:
        if ctx.caller.retry:
            with ctx.read() as graph:
                if receipt_of(graph, run := find_run(graph, self.id)):
                    return completion_of(ctx, graph, run)
        return complete_task(ctx, self.id, self.summary)
