"""``kk approvals``: the operator's inbox."""

from typing import Annotated, ClassVar

from ....operations import Arg, Context, Opt, Read, Reply, Write
from ....operations.seen import Seen, require_seen
from ....store.draft import Draft
from ....store.records import Handle, derive_id
from ....store.view import View
from ...model.approvals import APPROVALS, Approval, Waiver
from ...model.capabilities import Layer
from ...model.gates import Gate
from ...model.waiting import waiting_gates
from .holders import holder_for, settle_run
from .rulings import Request, ask

ApprovalId = Annotated[str, Arg("The approval's id.")]


class Inbox(Reply):
    approvals: list[Approval]
    #: The gates that stopped a live run at its last try, and that only the operator can open.
    gates: list[Gate]
    #: With ``--all``, the gates that the operator approved or overrode.
    waivers: list[Waiver]


class ListApprovals(Read[Inbox]):
    """List what waits for the operator, oldest first."""

    op = "approvals list"

    all: Annotated[bool, Opt("Also those that were decided.")] = False

    def read(self, ctx: Context, graph: View) -> Inbox:
        found = graph.find(Approval) if self.all else graph.find(Approval, status="pending")
        return Inbox(
            approvals=sorted(found, key=lambda approval: approval.requested_at),
            gates=waiting_gates(ctx, graph),
            waivers=sorted(graph.find(Waiver), key=lambda waiver: waiver.at) if self.all else [],
        )


class Question(Reply):
    approval: Approval
    #: What would be written, when the question is about a plan.
    diff: str | None
    #: All that approving it allows.
    grants: str
    #: For `--seen`. It changes when the question is decided, or asked anew.
    version: str


class ShowApproval(Read[Question]):
    """Show a question in full, with the diff if it is about a plan."""

    op = "approvals show"

    id: ApprovalId

    def read(self, ctx: Context, graph: View) -> Question:
        approval = graph.need(Approval, self.id)
        plan = graph.row(Handle("Plan", approval.subject or "")) or {}
        version = _version(approval)
        return Question(
            approval=approval, diff=plan.get("diff"), grants=approval.grants, version=version
        )


def _version(approval: Approval) -> str:
    times = (str(at and at.timestamp()) for at in (approval.requested_at, approval.decided_at))
    return derive_id("v", approval.status, *times)


class Answered(Reply):
    id: str
    status: str
    layer: str
    subject: str | None
    run_id: str | None
    grants: str


class _Answer(Write[Answered]):
    operator_only = True
    move: ClassVar[str]

    id: ApprovalId
    reason: Annotated[str | None, Opt("Why, for the agent and the audit.")] = None
    seen: Seen = None

    def write(self, ctx: Context, draft: Draft) -> Answered:
        asked = draft.need(Approval, self.id)
        by = f" by {asked.decided_by}" if asked.decided_by else ""
        require_seen(self.seen, _version(asked), f"It is {asked.status}{by}.")
        draft.reason = self.reason
        approval = APPROVALS.move(
            draft,
            self.id,
            self.move,
            decided_by=ctx.actor,
            decided_at=draft.now,
            reason=self.reason,
        )
        settle_run(draft, approval.run_id)
        return Answered.model_validate(approval, from_attributes=True)


class Approve(_Answer):
    """Grant what `approvals show` says, to the run that asked, which then resumes."""

    op = "approvals approve"
    move = "approve"


class Deny(_Answer):
    """Refuse a request, or take an approval back."""

    op = "approvals deny"
    move = "deny"


class Grant(Write[Answered]):
    """Approve a layer for a run before it asks.

    A denied layer stays denied. A private address, a gated file and an unchecked plan are
    still asked about one by one.
    """

    op = "approvals grant"
    operator_only = True

    run: Annotated[str, Arg("The run, or its task.")]
    layer: Annotated[Layer, Arg("The layer.")]

    def write(self, ctx: Context, draft: Draft) -> Answered:
        holder = holder_for(ctx, draft, self.run)
        approval = ask(ctx, draft, holder, Request(self.layer, f"use the {self.layer} layer"))
        if approval.status == "approved":
            return Answered.model_validate(approval, from_attributes=True)
        return Approve(id=approval.id).write(ctx, draft)
