"""What an agent's run did, as the graph has it. The model's own words are marked as such."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ....operations import Context, Reply
from ....operations.extensions import REPORT_PARTS
from ....protocol.errors import KernelError
from ....store.view import View
from ...mirror.planning import file_changes
from ...mirror.records import Plan
from ...model.agent_runs import AgentRun, Tick, agent_run_id, ticks_of
from ...model.approvals import Approval
from ...model.gates import Receipt
from ...model.leases import find_run
from ...model.runs import Run
from ...model.subjects import checks_of
from ...model.tasks import Task
from ...tasks.lifecycle.closing import receipt_of
from .acting import CHECKS_FAILED
from .actions import Finish, action_of, subject_of
from .deciding import calls_of

_LAST_TICKS = 12


class Usage(Reply):
    calls: int
    input_tokens: int
    output_tokens: int
    #: None if a price is not known.
    cost: float | None
    seconds: float
    #: How many calls failed in each way.
    faults: dict[str, int]


class Patch(Reply):
    id: str
    status: str
    #: The task's checks passed on exactly these bytes, in the mirror.
    verified: bool
    files: list[str]
    diff: str


class Step(Reply):
    number: int
    #: The model, or ``kernel``.
    by: str
    action: str | None
    subject: str
    why: str | None
    status: str
    code: str | None
    observation: str

    @classmethod
    def of(cls, tick: Tick) -> "Step":
        told = {name: getattr(tick, name) for name in cls.model_fields if hasattr(tick, name)}
        return cls(by=tick.model or "kernel", subject=subject_of(tick), **told)

    def __str__(self) -> str:
        line = f"{self.number}. {self.action or 'no action'} {self.subject[:80]}".strip()
        fault = self.observation.partition("\n")[0][:200] if self.code else ""
        return f"{line}: {self.code or self.status}{f' - {fault}' if fault else ''}"


class Report(Reply):
    #: The run's id and status.
    id: str
    status: str
    code: str | None
    reason: str | None
    task_id: str
    title: str
    #: The task is complete, and the kernel saw its checks pass in the project.
    verified: bool
    model: str
    why_model: str
    #: The model's account of its work, which nothing has checked.
    summary: str | None
    checks: list[str]
    #: False means that the checks do not tell the change from no change.
    checks_failed_before: bool | None
    plan: Patch | None
    approval: str | None
    receipt: Receipt | None
    ticks: list[Step]
    usage: Usage
    remedy: str | None

    def refusal(self) -> KernelError | None:
        """The post-mortem of a run that failed, was stopped, or is held up by a fault."""
        details = {"run": self.model_dump(mode="json")}
        if self.status in ("paused", "waiting_approval") and self.remedy and self.code:
            hint = f"{self.remedy} Then carry on: `kk agent resume {self.id}`."
            return KernelError.from_json(
                {"code": self.code, "message": self.reason, "hint": hint, **details}
            )
        if self.status not in ("failed", "stopped"):
            return None
        applied = self.plan and self.plan.status == "applied"
        lines = [
            f"The run {self.id} {self.status}, and the task is not done. {self.reason}",
            *(f"  {step}" for step in self.ticks[-_LAST_TICKS:]),
            "Its plan had been applied." if applied else "The project's files are unchanged.",
        ]
        return KernelError(
            "agent_failed",
            "\n".join(lines),
            hint=f"{self.remedy or ''} `kk agent show {self.id}` has every tick, and "
            f"`kk agent run --task {self.task_id}` tries again.".strip(),
            cause=self.code,
            **details,
        )


def agent_of(graph: View, id: str) -> AgentRun:
    """By the id of the run or of its task."""
    run = find_run(graph, id)
    if (agent := graph.get(AgentRun, agent_run_id(run.id))) is None:
        raise KernelError(
            "not_an_agent_run",
            f"The run {run.id} is {run.holder}'s, and the kernel does not drive it.",
            hint=f"`kk run show {run.id}` shows it.",
        )
    return agent


def report(ctx: Context, graph: View, agent: AgentRun) -> Report:
    run, task = graph.need(Run, agent.run_id), graph.need(Task, agent.task_id)
    ticks, receipt = ticks_of(graph, run.id), receipt_of(graph, run)
    checks = checks_of(ctx, graph, task)
    first = next((t for t in ticks[:1] if t.action == "test" and t.status == "ok"), None)
    asked = graph.find(Approval, run_id=run.id, status="pending")
    return Report(
        id=run.id,
        status=run.status,
        code=run.code,
        reason=run.reason,
        task_id=task.id,
        title=task.title,
        verified=receipt is not None and receipt.verification == "verified",
        model=agent.model,
        why_model=agent.why_model,
        summary=agent.summary,
        checks=list(checks),
        checks_failed_before=first and first.code == CHECKS_FAILED,
        plan=_patch(graph, agent, bool(checks) and _finished(ticks)),
        approval=asked[0].id if asked else None,
        receipt=receipt,
        ticks=[Step.of(tick) for tick in ticks],
        usage=_usage(graph, agent),
        remedy=agent.remedy,
    )


def _finished(ticks: list[Tick]) -> bool:
    """Whether the last word was a finish that the checks let through."""
    accepted = (action_of(tick) for tick in ticks[-1:] if tick.action and tick.status == "ok")
    return any(isinstance(action, Finish) and action.solved for action in accepted)


def _patch(graph: View, agent: AgentRun, verified: bool) -> Patch | None:
    if agent.plan_id is None:
        return None
    plan = graph.need(Plan, agent.plan_id)
    files = [change.path for change in file_changes(graph, plan)]
    return Patch(id=plan.id, status=plan.status, verified=verified, files=files, diff=plan.diff)


def _usage(graph: View, agent: AgentRun) -> Usage:
    calls = calls_of(graph, agent.run_id)
    priced = all(call.cost is not None for call in calls)
    return Usage(
        calls=len(calls),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        cost=round(sum(call.cost or 0 for call in calls), 6) if priced else None,
        seconds=agent.seconds,
        faults=Counter(call.status for call in calls if call.status != "ok"),
    )


@REPORT_PARTS.add
def run_report(ctx: Context, graph: View, run: Run) -> Mapping[str, Any]:
    agent = graph.get(AgentRun, agent_run_id(run.id))
    return {"model": agent.model, "usage": _usage(graph, agent).model_dump()} if agent else {}
