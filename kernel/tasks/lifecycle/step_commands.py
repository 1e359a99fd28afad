"""A command for each step that ``start`` and ``complete`` otherwise take together."""

from collections.abc import Callable, Sequence
from typing import Annotated

from ....operations import Arg, Context, Job, Opt, Read, Reply, Text, Write
from ....operations.paths import callers_path
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.view import View
from ....workspace.stamps import stamp
from ...model.fields import Lease, RunId, TaskId
from ...model.gates import Gate
from ...model.leases import find_run, held_run, hold
from ...model.policy.in_force import policy_in_force
from ...model.policy.schema import Tool
from ...model.policy.verdicts import WriteVerdict, write_denied
from ...model.steps import attempt_of, record_step, steps_of
from ...model.subjects import write_rules
from ...model.tasks import Step, Task
from ..gates.artifacts import require_intact
from ..gates.case import Case, open_case
from ..gates.checks import evaluate, standing_results
from ..gates.effects import effect_gates
from ..gates.inputs import inputs_as_seen
from ..gates.judgement import judge
from ..gates.required_steps import lifecycle_gates
from ..gates.staleness import Difference, case_differences, context_gate
from .briefing import Briefing, brief
from .closing import Completion, completion_of
from .creation import need_task
from .opening import begin_run, dispatch, guard, plan_work, require_ready, route
from .packing import freeze, recall_for
from .unfinished import baseline_for
from .upkeep import SettledWrite, settle_overdue


class Stepped(Reply):
    id: str
    status: str
    step: str
    detail: str | None = None
    #: The command that comes next.
    then: str | None = None
    run: str | None = None
    tools: Sequence[Tool] = ()
    verdicts: Sequence[WriteVerdict] = ()
    gates: Sequence[Gate] = ()


def _stepped(task: Task, step: Step, then: str | None, **more: object) -> Stepped:
    known = {"id": task.id, "status": task.status, "step": step.name, "detail": step.detail}
    return Stepped.model_validate(known | {"then": then and f"kk task {then} {task.id}"} | more)


def _opening(ctx: Context, draft: Draft, id: str, *earlier: str) -> Task:
    """The task, if it is ready or held by the caller and has been through ``earlier`` steps."""
    if need_task(draft, id).status == "in_progress":
        hold(ctx, draft, id)
        return draft.need(Task, id)
    task = require_ready(draft, id)
    taken = {step.name for step in steps_of(draft, id, attempt_of(task))}
    if missing := [name for name in earlier if name not in taken]:
        raise KernelError(
            "step_skipped",
            f"The task {id} has not been through its {missing[0]} step.",
            hint=f"Run `kk task {missing[0]} {id}`, or `kk task start {id}` for all of them.",
        )
    return task


class Route(SettledWrite[Stepped]):
    """Step 1: choose the route and the eval profile for the task's type."""

    op = "task route"

    id: TaskId

    def write(self, ctx: Context, draft: Draft) -> Stepped:
        task = _opening(ctx, draft, self.id)
        return _stepped(task, route(ctx, draft, task), "dispatch")


class Dispatch(SettledWrite[Stepped]):
    """Step 2: list the tools, skills and subagents that suit the task, in dispatch order."""

    op = "task dispatch"

    id: TaskId

    def write(self, ctx: Context, draft: Draft) -> Stepped:
        task = _opening(ctx, draft, self.id, "route")
        tools = policy_in_force(draft).tools_for(task.type)
        return _stepped(task, dispatch(ctx, draft, task), "guard", tools=tools)


class Guard(SettledWrite[Stepped]):
    """Step 3: judge the task's outputs, or ask at any time whether it may write other paths.

    Asking also marks the paths as this task's, which tells its changes from another task's.
    """

    op = "task guard"

    id: TaskId
    paths: Annotated[list[str], Arg("Paths that you mean to write.")] = []

    def write(self, ctx: Context, draft: Draft) -> Stepped:
        task = _opening(ctx, draft, self.id, "route", "dispatch")
        if running := task.status == "in_progress":
            ctx = ctx.in_checkout(find_run(draft, task.id).checkout)
        rules = write_rules(ctx, draft, task, None if running else ctx.scope)
        asked = [rules.verdict(ctx.project.root, callers_path(ctx, path)) for path in self.paths]
        if refused := [verdict for verdict in asked if not verdict.permitted]:
            raise write_denied(
                refused,
                "Leave it as it is, or ask the operator. A human gate opens with "
                f"`kk task approve {task.id} --path PATH --reason TEXT`.",
            )
        if running:
            run = find_run(draft, task.id)
            claimed = dict.fromkeys([*run.claimed_paths, *(verdict.path for verdict in asked)])
            draft.put(run.but(claimed_paths=tuple(claimed)))
        verdicts = [*map(rules.judge, task.outputs), *asked]
        step = guard(ctx, draft, task, verdicts)
        return _stepped(task, step, None if running else "run", verdicts=verdicts)


class BeginRun(Job[Stepped]):
    """Step 4: take the task under a lease, and note the files as they are."""

    op = "task run"

    id: TaskId
    lease: Lease = None

    def run(self, ctx: Context) -> Stepped:
        settle_overdue(ctx)
        with ctx.read() as graph:
            task = require_ready(graph, self.id)
        baseline = baseline_for(ctx, task)
        with ctx.write() as draft:
            _opening(ctx, draft, self.id, "route", "dispatch", "guard")
            task, run = begin_run(ctx, draft, self.id, baseline, self.lease)
            return _stepped(
                task, record_step(ctx, draft, task, "run", run.id), "context", run=run.id
            )


class PackContext(Job[Briefing]):
    """Step 5: print the run's context pack, which stays frozen until it is refreshed."""

    op = "task context"
    repeatable = True

    id: RunId
    refresh: Annotated[bool, Opt("Pack it anew, and show what has changed.")] = False

    def run(self, ctx: Context) -> Briefing:
        settle_overdue(ctx)
        with ctx.read() as graph:
            run = find_run(graph, self.id)
            if packing := self.refresh or run.context_hash is None:
                run = held_run(ctx, graph, self.id)
            task = graph.need(Task, run.task_id)
        if not packing:
            return brief(ctx, run.id)
        ctx = (case := open_case(ctx, run.id)).ctx
        recalled = recall_for(ctx, task)
        with ctx.write() as draft:
            run = hold(ctx, draft, run.id)
            absorbed = case_differences(draft, case) if run.context_hash else []
            run = run.but(agent=ctx.scope, inputs_seen=inputs_as_seen(case))
            freeze(ctx, draft, task, run, recalled, list(case.changes))
        return brief(ctx, run.id, recalled.notices, absorbed)


class PlanTask(Write[Stepped]):
    """Step 6: record how you mean to go about the task."""

    op = "task plan"

    id: RunId
    text: Annotated[Text, Arg("The plan; - reads standard input.", stdin=True)]
    skip: Annotated[bool, Opt("The text is the reason for having no plan.")] = False

    def write(self, ctx: Context, draft: Draft) -> Stepped:
        task = draft.need(Task, hold(ctx, draft, self.id).task_id)
        step = plan_work(ctx, draft, task, self.text)
        return _stepped(task, draft.put(step.but(status="skipped")) if self.skip else step, "eval")


Finder = Callable[[Draft], tuple[list[Gate], list[Difference]]]


class _Verify(Job[Stepped]):
    repeatable = True

    id: RunId

    def case(self, ctx: Context) -> Case:
        settle_overdue(ctx)
        return open_case(ctx, self.id)

    def judged(self, ctx: Context, case: Case, then: str, find: Finder) -> Stepped:
        name = self.op.removeprefix("task ")
        with ctx.write() as draft:
            hold(ctx, draft, case.run.id)
            gates, found = find(draft)
            judgement = judge(ctx, draft, case, {name: gates}, found)
        if judgement.failed:
            raise judgement.step_refusal()
        task, command = case.task, f"kk task {then} {case.task.id}"
        return Stepped(
            id=task.id, status=task.status, step=name, then=command, gates=judgement.gates
        )


class Eval(_Verify):
    """Step 7: run the task's checks. Their results stand until any file changes."""

    op = "task eval"

    def run(self, ctx: Context) -> Stepped:
        case, gates = evaluate(self.case(ctx))
        case = case.noting(eval_stamp=stamp(case.ctx.checkout))
        return self.judged(ctx, case, "verify-context", lambda _: (gates, []))


class VerifyContext(_Verify):
    """Step 8: see whether the facts and rules that the run relied on still hold."""

    op = "task verify-context"

    def run(self, ctx: Context) -> Stepped:
        case = self.case(ctx)

        def find(draft: Draft) -> tuple[list[Gate], list[Difference]]:
            found = case_differences(draft, case)
            return [context_gate(case, found)], found

        return self.judged(ctx, case, "verify-lifecycle", find)


class VerifyLifecycle(_Verify):
    """Step 9: see that no step was left out, and that no check's result is missing or stale."""

    op = "task verify-lifecycle"

    def run(self, ctx: Context) -> Stepped:
        standing = standing_results(case := self.case(ctx))

        def find(draft: Draft) -> tuple[list[Gate], list[Difference]]:
            return lifecycle_gates(draft, case, standing), []

        return self.judged(ctx, case, "verify-effects", find)


class VerifyEffects(_Verify):
    """Step 10: compare what really changed with the task's outputs, its route and the policy."""

    op = "task verify-effects"

    def run(self, ctx: Context) -> Stepped:
        gates = effect_gates(case := self.case(ctx))
        return self.judged(ctx, case, "complete", lambda _: (gates, []))


class ShowReceipt(Read[Completion]):
    """Step 12: print what the kernel saw when it completed the task."""

    op = "task receipt"

    id: RunId

    def read(self, ctx: Context, graph: View) -> Completion:
        return completion_of(ctx, graph, find_run(graph, self.id))


class Postflight(Job[Stepped]):
    """Step 13: confirm that a completed task's artifacts are still as its receipt has them."""

    op = "task postflight"
    repeatable = True

    id: TaskId

    def run(self, ctx: Context) -> Stepped:
        with ctx.read() as graph:
            run = find_run(graph, self.id)
            artifacts = completion_of(ctx, graph, run).artifacts
        ctx = ctx.in_checkout(run.checkout)
        current = [artifact for artifact in artifacts if artifact.status == "current"]
        require_intact(ctx.project.root, current)
        with ctx.write() as draft:
            task = need_task(draft, self.id)
            detail = f"artifacts intact: {len(current)}"
            return _stepped(task, record_step(ctx, draft, task, "postflight", detail), None)
