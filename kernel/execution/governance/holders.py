"""On whose behalf something is done, and what governance does to that run."""

from dataclasses import dataclass

from ....operations import Context
from ....store.draft import Draft
from ....store.records import Handle, Node
from ....store.view import View
from ...model.approvals import Approval
from ...model.capabilities import Capabilities
from ...model.leases import held_run, move_run, renew
from ...model.modes import ModeName
from ...model.policy.in_force import policy_in_force
from ...model.runs import Run
from .records import ForRun, InMirror


@dataclass(frozen=True)
class Holder:
    """Grants belong to the run. A mirror without a task holds its own."""

    task_id: str | None = None
    run_id: str | None = None
    mirror_id: str | None = None
    #: Limits the kernel's own agent further.
    mode: ModeName | None = None

    @property
    def id(self) -> str:
        return self.run_id or self.mirror_id or "project"

    def tie(self, draft: Draft, node: Node) -> None:
        """Join the node to the mirror, and what governance made also to the run."""
        if self.mirror_id:
            draft.put(InMirror.between(node, Handle("Mirror", self.mirror_id)))
        if self.run_id and node.table in ("Mirror", "Approval", "Ruling"):
            draft.put(ForRun.between(node, Run.handle_of(self.run_id)))


def holder_for(ctx: Context, graph: View, task_or_run: str) -> Holder:
    run = held_run(ctx, graph, task_or_run)
    return Holder(run.task_id, run.id)


def capabilities(graph: View) -> Capabilities:
    return policy_in_force(graph).capabilities


def extend_lease(draft: Draft, holder: Holder, seconds: float) -> None:
    """Work in a mirror is a sign of life, and a command's time does not count against the run."""
    run = draft.get(Run, holder.run_id) if holder.run_id else None
    if run and run.live and not run.overdue(draft.now):
        renew(draft, run, seconds)


def settle_run(draft: Draft, run_id: str | None) -> None:
    """A run waits exactly as long as a question of its own is in the inbox."""
    if run_id is None:
        return
    asked = draft.sources(Run.handle_of(run_id), ForRun, Approval)
    if pending := next((approval for approval in asked if approval.status == "pending"), None):
        reason = f"{pending.id}: {pending.why}"
        move_run(draft, run_id, "await_approval", code="waiting_for_approval", reason=reason)
    elif draft.need(Run, run_id).code == "waiting_for_approval":
        move_run(draft, run_id, "proceed")
