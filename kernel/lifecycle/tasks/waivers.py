"""The operator's acts on a gate: approving a human one, and overriding a failed one."""

from typing import Annotated

from ....operations import Arg, Context, Job, Opt, Reply, Write
from ....operations.paths import project_path
from ....operations.secrets import screened
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ...model.approvals import REVIEW, WRITE, Waiver, waive
from ...model.fields import Reason, TaskId
from ...model.leases import find_run
from ...model.tasks import FINISHED, Task
from ...model.waiting import failed_gates
from ..gates.case import open_case
from .creation import need_task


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
        gates: dict[str, str | None] = {WRITE + project_path(ctx, p): None for p in self.paths}
        if not gates:
            gates[REVIEW] = open_case(ctx, self.id).gate(REVIEW, "", "").basis
        with ctx.write() as draft:
            task = _open_task(draft, self.id)
            draft.reason = reason = screened(draft, self.reason)
            made = [
                waive(draft, task.id, "approval", gate, basis, reason=reason, actor=ctx.actor)
                for gate, basis in gates.items()
            ]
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
        task = _open_task(draft, self.id)
        failed = failed_gates(draft, find_run(draft, task.id))
        for name in self.gates:
            if not any(name in (gate.name, gate.kind) for gate in failed):
                raise KernelError(
                    "gate_not_failed",
                    f"No gate named {name!r} has failed in this run.",
                    hint=f"Failed: {', '.join(gate.name for gate in failed[:20]) or 'none'}. "
                    f"`kk task complete {task.id}` tries them all.",
                )
        draft.reason = reason = screened(draft, self.reason)
        made = [
            waive(draft, task.id, "override", gate.name, gate.basis, reason=reason, actor=ctx.actor)
            for gate in failed
            if {gate.name, gate.kind} & {*self.gates}
        ]
        return Waived(id=task.id, waivers=made)


def _open_task(draft: Draft, id: str) -> Task:
    task = need_task(draft, id)
    if task.status in FINISHED:
        raise KernelError(
            "invalid_state",
            f"The task {task.id} is {task.status}, so it has no gate left to pass.",
            hint=f"Reopen it first: kk task reopen {task.id} --reason TEXT",
        )
    return task
