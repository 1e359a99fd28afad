"""The opening steps: route, dispatch, write guard, run, context pack and plan."""

import threading
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta

from ....operations import Context, Host, Service
from ....operations.secrets import screened
from ....operations.settings import ProjectSettings
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import new_id, now
from ....store.view import View
from ....workspace.baseline import Baseline
from ...model.policy.in_force import adopt_policy, policy_in_force
from ...model.policy.verdicts import WriteRules, WriteVerdict
from ...model.runs import HasRun, Run
from ...model.steps import record_step
from ...model.subjects import due_checks, write_rules
from ...model.tasks import TASKS, Step, Task
from .briefing import Briefing, brief
from .creation import need_task
from .packing import freeze, recall_for
from .readiness import obstacles, settle
from .unfinished import baseline_for
from .upkeep import settle_overdue

_ALL = 1_000_000


class _Turns(Service):
    """Callers of ``next`` take turns, so that they do not all prepare the same task."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.lock = threading.Lock()


def start_task(
    ctx: Context,
    id: str,
    *,
    lease_seconds: float | None = None,
    plan: str | None = None,
    run_id: str | None = None,
) -> Briefing:
    """All the opening steps, in one commit. Call it with no view or draft open."""
    settle_overdue(ctx)
    with ctx.read() as graph:
        task = require_ready(graph, id)
    return brief(ctx, _open(ctx, task, lease_seconds, plan, run_id).id)


def take_next(
    ctx: Context,
    *,
    lease_seconds: float | None = None,
    types: Sequence[str] = (),
    run_id: str | None = None,
) -> Briefing:
    """Start the most urgent ready task. No two callers get the same one."""
    settle_overdue(ctx)
    lost: set[str] = set()
    with ctx.service(_Turns).lock:
        while True:
            with ctx.read() as graph:
                task = next(
                    (t for t in ready_tasks(graph, types, len(lost) + 1) if t.id not in lost), None
                )
            if task is None:
                return Briefing()
            try:
                run = _open(ctx, task, lease_seconds, None, run_id)
                break
            except KernelError as error:
                if error.code != "task_not_ready":
                    raise
                lost.add(task.id)
    return brief(ctx, run.id)


def ready_tasks(graph: View, types: Sequence[str] = (), limit: int = _ALL) -> list[Task]:
    """In the order in which ``next`` hands them out."""
    match = (
        "MATCH (n:Task) WHERE n.status = 'ready' AND n.type IN $types "
        "AND (n.retry_at IS NULL OR n.retry_at <= $now)"
    )
    order = "ORDER BY n.priority, n.created_at, n.id LIMIT $most"
    routed = list(types or policy_in_force(graph).routes)
    return graph.select(Task, match, order, types=routed, now=now(), most=limit) if routed else []


def require_ready(graph: View, id: str) -> Task:
    task = need_task(graph, id)
    if found := obstacles(graph, task):
        raise KernelError(
            "task_not_ready",
            f"The task {id} cannot be started. {' '.join(o.message for o in found[:5])}",
            hint=found[0].hint,
            status=task.status,
            obstacles=[asdict(obstacle) for obstacle in found],
        )
    return task


def route(ctx: Context, draft: Draft, task: Task) -> Step:
    chosen = policy_in_force(draft).routes.get(task.type)
    profile = f", judged by the profile {chosen.profile}" if chosen and chosen.profile else ""
    return record_step(ctx, draft, task, "route", f"{task.type}{profile}")


def dispatch(ctx: Context, draft: Draft, task: Task) -> Step:
    tools = [tool.id for tool in policy_in_force(draft).tools_for(task.type)]
    return record_step(ctx, draft, task, "dispatch", ", ".join(tools) or "the agent itself")


def guard(ctx: Context, draft: Draft, task: Task, verdicts: Sequence[WriteVerdict]) -> Step:
    said = ", ".join(f"{verdict.path}: {verdict.verdict}" for verdict in verdicts[:20])
    return record_step(ctx, draft, task, "guard", said or "no output is declared")


def plan_work(ctx: Context, draft: Draft, task: Task, plan: str | None) -> Step:
    if plan:
        return record_step(ctx, draft, task, "plan", screened(draft, plan))
    return record_step(ctx, draft, task, "plan", "None was given at the start.", "skipped")


def begin_run(
    ctx: Context,
    draft: Draft,
    id: str,
    baseline: Baseline,
    lease_seconds: float | None = None,
    run_id: str | None = None,
) -> tuple[Task, Run]:
    require_ready(draft, id)
    task, policy = settle(draft, id), policy_in_force(draft)
    seconds = lease_seconds or policy.runs.lease_seconds
    run = Run(
        id=run_id or new_id("run"),
        task_id=id,
        attempt=task.attempts + 1,
        holder=ctx.actor,
        agent=ctx.scope,
        backend=ProjectSettings.of(ctx.project).checks_backend,
        checkout=ctx.checkout_name,
        checks=due_checks(task, WriteRules(policy)),
        baseline=ctx.store.blobs.put(baseline.to_bytes()),
        lease_seconds=seconds,
        lease_until=draft.now + timedelta(seconds=seconds),
        started_at=draft.now,
    )
    task = TASKS.move(
        draft, id, "start", run_id=run.id, attempts=run.attempt, retry_at=None, updated_at=draft.now
    )
    draft.put(HasRun.between(task, draft.put(run)))
    record_step(ctx, draft, task, "run", run.id)
    return task, run


def _open(
    ctx: Context, task: Task, lease_seconds: float | None, plan: str | None, run_id: str | None
) -> Run:
    recalled, baseline = recall_for(ctx, task), baseline_for(ctx, task)
    with ctx.write() as draft:
        adopt_policy(ctx, draft)
        task, run = begin_run(ctx, draft, task.id, baseline, lease_seconds, run_id)
        route(ctx, draft, task)
        dispatch(ctx, draft, task)
        run = freeze(ctx, draft, task, run, recalled)
        rules = write_rules(ctx, draft, task)
        guard(ctx, draft, task, [rules.judge(output) for output in task.outputs])
        plan_work(ctx, draft, task, plan)
    return run
