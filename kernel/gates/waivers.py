"""The operator's acts on a gate: approving a human one, and overriding a failed one."""

from typing import Annotated

from ...operations import Arg, Context, Job, Opt, Reply, Write
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import new_id
from ..policy.paths import project_path
from ..runs.leases import find_run
from ..tasks.creation import need_task
from ..tasks.fields import Reason, TaskId
from ..tasks.records import FINISHED, Task
from .case import open_case
from .records import Gate, HasGate, HasWaiver, Waiver


class Waived(Reply):
    id: str
    waivers: list[Waiver]


class Approve(Job[Waived]):
    """Approve a task's work as it is now, or with --path its writing to a human-gated path.

    An approval of the work lapses when the files change again.
    """

    op = "task approve"
    operator_only = local_only = True

    id: TaskId
    paths: Annotated[list[str], Opt("A path that the task may write.", flag="--path")] = []
    reason: Reason

    def run(self, ctx: Context) -> Waived:
        gates: dict[str, str | None] = {f"write:{project_path(ctx, p)}": None for p in self.paths}
        if not gates:
            gates["review"] = open_case(ctx, self.id).gate("review", "", "").basis
        with ctx.write() as draft:
            task = need_task(draft, self.id)
            made = [_waive(ctx, draft, task, "approval", *g, self.reason) for g in gates.items()]
        return Waived(id=task.id, waivers=made)


class Override(Write[Waived]):
    """Let a task complete although a gate failed. The receipt says so, with the reason.

    It covers the failure that was recorded, and lapses when what the gate judged changes.
    """

    op = "task override"
    operator_only = True

    id: TaskId
    gates: Annotated[list[str], Arg("Gates as the refusal names them, or a kind such as `write`.")]
    reason: Reason

    def write(self, ctx: Context, draft: Draft) -> Waived:
        task = need_task(draft, self.id)
        results = sorted(draft.targets(find_run(draft, task.id), HasGate, Gate), key=lambda g: g.at)
        failed = [g for g in {gate.name: gate for gate in results}.values() if g.verdict == "fail"]
        for name in self.gates:
            if not any(name in (gate.name, gate.kind) for gate in failed):
                raise KernelError(
                    "gate_not_failed",
                    f"No gate named {name!r} has failed in this run.",
                    hint=f"Failed: {', '.join(gate.name for gate in failed[:20]) or 'none'}. "
                    f"`kk task complete {task.id}` tries them all.",
                )
        chosen = [gate for gate in failed if {gate.name, gate.kind} & {*self.gates}]
        made = [_waive(ctx, draft, task, "override", g.name, g.basis, self.reason) for g in chosen]
        return Waived(id=task.id, waivers=made)


def _waive(
    ctx: Context, draft: Draft, task: Task, kind: str, gate: str, basis: str | None, reason: str
) -> Waiver:
    if task.status in FINISHED:
        raise KernelError(
            "invalid_state",
            f"The task {task.id} is {task.status}, so it has no gate left to pass.",
            hint=f"Reopen it first: kk task reopen {task.id} --reason TEXT",
        )
    draft.reason = screened(draft, reason)
    waiver = Waiver(
        id=new_id("waiver"),
        task_id=task.id,
        kind=kind,
        gate=gate,
        basis=basis,
        reason=draft.reason,
        actor=ctx.actor,
        at=draft.now,
    )
    draft.put(HasWaiver.between(task, draft.put(waiver)))
    return waiver
