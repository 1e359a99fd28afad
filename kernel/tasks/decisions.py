"""The operator's decisions: ``kk approvals``, ``kk task approve`` and ``override``."""

from typing import Annotated, ClassVar

from ...ontology.claims import archive_claim
from ...ontology.edits.rules import AddRule
from ...ontology.lessons import LESSONS, Lesson, decided_corrections, waiting_corrections
from ...ontology.records import Claim, Memory
from ...ontology.scopes import visible
from ...ontology.turns import Turn
from ...operations import Arg, Context, Job, Opt, Read, Reply, Write
from ...operations.fields import Seen, require_seen
from ...operations.paths import project_path
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.node import unless_cut_off
from ...store.records import Handle, derive_id
from ...store.view import View
from ..execution.governance.holders import holder_for, settle_run
from ..execution.governance.rulings import Request, ask
from ..model.approvals import APPROVALS, REVIEW, WRITE, Approval, Waiver, review_of, waive, waivers
from ..model.capabilities import Layer
from ..model.fields import Reason, TaskId
from ..model.gates import JUDGES, Gate, RestsOn, UnacceptedChange
from ..model.leases import find_run, held_run
from ..model.tasks import Task
from ..model.waiting import failed_gates, waiting_gates
from .gates.case import case_of
from .gates.unaccepted import forget, lapsed, on_record, on_remote_main
from .lifecycle.closing import doubts_of, receipt_of
from .lifecycle.creation import need_task, require_unfinished
from .lifecycle.editing import reopen_task
from .lifecycle.upkeep import outcome_heading, outcome_memory_id
from .review import require_reviewed
from .turn_reviews import doubt_again, review_to_decide, verify_accepted

ApprovalId = Annotated[str, Arg("The id of the approval or the correction.")]


class Approvals(Reply):
    approvals: list[Approval]
    #: The gates that stopped a live run at its last try, and that only the operator can open.
    gates: list[Gate]
    #: With ``--all``, the gates that the operator approved or overrode.
    waivers: list[Waiver]
    #: What a user said that sounds like a standing rule. Approving one makes it a rule.
    corrections: list[Lesson]


class ListApprovals(Job[Approvals]):
    """List what waits for the operator, oldest first."""

    op = "approvals list"
    repeatable = True

    all: Annotated[bool, Opt("Also those that were decided.")] = False

    def run(self, ctx: Context) -> Approvals:
        settle_reviews(ctx)
        with ctx.read() as graph:
            found = graph.find(Approval) if self.all else graph.find(Approval, status="pending")
            asked = (approval for approval in found if approval.layer or approval.hashes)
            decided = decided_corrections(ctx, graph) if self.all else []
            return Approvals(
                approvals=sorted(asked, key=lambda approval: approval.requested_at),
                gates=waiting_gates(ctx, graph),
                waivers=waivers(graph) if self.all else [],
                corrections=[*decided, *waiting_corrections(ctx, graph)],
            )


class Question(Reply):
    #: One of these two is given.
    approval: Approval | None = None
    correction: Lesson | None = None
    #: What a plan would write, or what a task did to the tests.
    diff: str | None = None
    #: All that approving it allows.
    grants: str
    #: For `--seen`. It changes when the question is decided, or asked anew.
    version: str


class ShowApproval(Read[Question]):
    """Show a question in full, with the diff if it is about a plan or about changed tests."""

    op = "approvals show"

    id: ApprovalId

    def read(self, ctx: Context, graph: View) -> Question:
        if correction := _correction(ctx, graph, self.id):
            grants = _rule_granted(graph, correction)
            return Question(correction=correction, grants=grants, version=_version(correction))
        approval = graph.need(Approval, self.id)
        plan = graph.row(Handle("Plan", approval.subject or "")) or {}
        turn = visible(ctx, graph, Turn, approval.turn_id or "")
        version = _version(approval)
        return Question(
            approval=approval,
            diff=approval.diff
            or plan.get("diff")
            or (turn.diff if turn and turn.is_shown else None),
            grants=approval.grants,
            version=version,
        )


def _version(asked: Approval | Lesson) -> str:
    is_lesson = isinstance(asked, Lesson)
    times = (asked.at, asked.ended_at) if is_lesson else (asked.requested_at, asked.decided_at)
    return derive_id("v", asked.status, *(str(at and at.timestamp()) for at in times))


class Answered(Reply):
    id: str
    status: str
    layer: str | None = None
    gate: str | None = None
    #: For a correction that was approved, the id of its rule.
    subject: str | None = None
    run_id: str | None = None
    grants: str


class _Answer(Write[Answered]):
    operator_only = True
    move: ClassVar[str]

    id: Annotated[str, Arg("The id of the approval, the correction or the turn.")]
    reason: Annotated[str | None, Opt("Why, for the agent and the audit.")] = None
    seen: Seen = None

    def write(self, ctx: Context, draft: Draft) -> Answered:
        # A turn with no review has its own id as its version, which lapses once one is filed.
        is_unasked = draft.get(Turn, self.id) and not review_of(draft, self.id)
        asked = _correction(ctx, draft, self.id) or self._approval(ctx, draft)
        by = f" by {asked.decided_by}" if asked.decided_by else ""
        version = self.id if is_unasked else _version(asked)
        require_seen(self.seen, version, f"It is {asked.status}{by}.")
        draft.reason = self.reason
        if isinstance(asked, Lesson):
            return _decide_correction(ctx, draft, asked, accept=self.move == "approve")
        approval = APPROVALS.move(
            draft,
            asked.id,
            self.move,
            decided_by=ctx.actor,
            decided_at=draft.now,
            reason=self.reason,
        )
        settle_run(draft, approval.run_id)
        if approval.hashes and approval.status == "approved":
            _accept(draft, approval)
        elif approval.hashes and approval.task_id:
            _send_back(draft, approval)
        elif asked.status == "approved" and approval.turn_id:
            doubt_again(draft, approval)
        return Answered.model_validate(approval, from_attributes=True)

    def _approval(self, ctx: Context, draft: Draft) -> Approval:
        if draft.get(Turn, self.id):
            return review_to_decide(ctx, draft, self.id)
        return draft.need(Approval, self.id)


class Approve(_Answer):
    """Grant what `approvals show` says.

    That resumes a run, accepts a turn or changed tests, or makes a user's correction a rule.
    """

    op = "approvals approve"
    move = "approve"


class Deny(_Answer):
    """Refuse a request, take an approval back, or dismiss a correction.

    A task whose changes to tests are refused goes back to work. A turn is sent back: the agent
    is given the reason at its next hook, or else the next session in that checkout is.
    """

    op = "approvals deny"
    move = "deny"


def _correction(ctx: Context, graph: View, id: str) -> Lesson | None:
    lesson = visible(ctx, graph, Lesson, id)
    return lesson if lesson and lesson.kind == "correction" else None


def _decide_correction(ctx: Context, draft: Draft, lesson: Lesson, *, accept: bool) -> Answered:
    """An accepted correction becomes a rule, and ends the rule that an opposite one became."""
    grants, move = _rule_granted(draft, lesson), "accept" if accept else "dismiss"
    decision = {"decided_by": ctx.actor, "ended_at": draft.now, "reason": draft.reason}
    lesson = LESSONS.move(draft, lesson.id, move, **decision)
    if not accept:
        return Answered(id=lesson.id, status="denied", grants=grants)
    owner = ctx.acting_as(agent=lesson.scope)
    for earlier, rule in _opposite_rules(draft, lesson):
        LESSONS.attempt(draft, earlier.id, "replace", ended_at=lesson.at)
        archive_claim(owner, draft, rule)
    rule = AddRule(text=lesson.text, reason=draft.reason).draft_into(owner, draft)
    draft.put(lesson.but(rule_id=rule.id))
    return Answered(id=lesson.id, status="approved", subject=rule.id, grants=grants)


def _opposite_rules(graph: View, correction: Lesson) -> list[tuple[Lesson, Claim]]:
    earlier = filter(None, (graph.get(Lesson, id) for id in correction.replaces))
    rules = ((old, graph.get(Claim, old.rule_id)) for old in earlier if old.rule_id)
    return [(old, rule) for old, rule in rules if rule and rule.status == "current"]


def _rule_granted(graph: View, correction: Lesson) -> str:
    ended = (f", in place of “{rule.value}”" for _, rule in _opposite_rules(graph, correction))
    return f"an advisory rule for the whole project: “{correction.text}”{''.join(ended)}"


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


class Waived(Reply):
    id: str
    waivers: list[Waiver]


class ApproveTask(Job[Waived]):
    """Approve a task's work as it is now, or with --path its writing to a human-gated path.

    An approval of a running task's work lapses when the files change again. For a completed task,
    it accepts the changes to tests that left it unverified.
    """

    op = "task approve"
    operator_only = local_only = True

    id: TaskId
    paths: Annotated[list[str], Opt("A path that the task may write.", flag="--path")] = []
    reason: Reason
    seen: Seen = None

    def run(self, ctx: Context) -> Waived:
        require_reviewed(ctx, self.id, self.seen)
        with ctx.read() as graph:
            task = need_task(graph, self.id)
        if task.verification == "unverified" and not self.paths:
            return self._after_completion(ctx, task)
        gates: dict[str, str | None] = {WRITE + project_path(ctx, p): None for p in self.paths}
        if not gates:
            with ctx.read() as graph:
                run = find_run(graph, require_unfinished(task).id)
                # A live run need not be the operator's, and may be paused. An ended one is refused.
                run = run if run.live else held_run(ctx, graph, run.id)
            gates[REVIEW] = case_of(ctx, run).gate(REVIEW, "", "").basis
        with ctx.write() as draft:
            task = require_unfinished(need_task(draft, self.id))
            draft.reason = reason = screened(draft, self.reason)
            made = [
                waive(draft, task.id, "approval", gate, basis, reason=reason, actor=ctx.actor)
                for gate, basis in gates.items()
            ]
        return Waived(id=task.id, waivers=made)

    def _after_completion(self, ctx: Context, task: Task) -> Waived:
        with ctx.write() as draft:
            draft.reason = reason = screened(draft, self.reason)
            review = draft.get(Approval, derive_id("approval", task.run_id or "", REVIEW))
            if review and review.status != "approved":
                waiver = Waiver.of(_accepted(draft, review.id, ctx.actor, reason))
            else:
                waiver = waive(
                    draft, task.id, "approval", REVIEW, "", reason=reason, actor=ctx.actor
                )
                _accept(draft, draft.need(Approval, waiver.id))
        return Waived(id=task.id, waivers=[waiver])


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
        task = require_unfinished(need_task(draft, self.id))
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


@unless_cut_off()
def settle_reviews(ctx: Context) -> None:
    """Take out of the inbox what has reached the remote's main branch, and what was undone."""
    with ctx.read() as graph:
        records, expired = on_record(graph)
        gone = [*expired, *lapsed(ctx, records)]
    if not (merged := on_remote_main(ctx, records)) and not gone:
        return
    with ctx.acting_as(actor="kernel", operator=False).write("task upkeep") as draft:
        unmerged = {r.approval_id for r in records if r.commands and r not in merged}
        for id in {record.approval_id for record in merged if record.commands} - unmerged:
            if id and APPROVALS.allows(draft.need(Approval, id), "accept"):
                _accepted(draft, id, "kernel", "It has reached the remote's main branch.")
        forget(draft, [r for r in (*merged, *gone) if draft.get(UnacceptedChange, r.id)])


def _accepted(draft: Draft, id: str, actor: str, reason: str) -> Approval:
    decision = {"decided_by": actor, "decided_at": draft.now, "reason": reason}
    _accept(draft, review := APPROVALS.move(draft, id, "accept", **decision))
    return review


def _accept(draft: Draft, review: Approval) -> None:
    """The changes become the base, and each task or turn that waited only for this is verified."""
    owner = review.task_id or review.turn_id or ""
    forget(draft, [record for record in on_record(draft).unaccepted if record.task_id == owner])
    for id in {owner, *(r.task_id for r in draft.find(UnacceptedChange, approval_id=review.id))}:
        verify_accepted(draft, id)
        task = draft.get(Task, id)
        if not task or task.verification != "unverified":
            continue
        if receipt := receipt_of(draft, find_run(draft, task.id)):
            gates = draft.targets(receipt, RestsOn, Gate)
            reason = doubts_of([gate for gate in gates if gate.name != JUDGES])
            outcome = {"verification": "unverified" if reason else "verified", "reason": reason}
            task = draft.put(task.but(**outcome, updated_at=draft.now))
            if (memory := draft.get(Memory, outcome_memory_id(task))) and memory.heading:
                draft.put(memory.but(heading=outcome_heading(task)))
            draft.put(RestsOn.between(draft.put(receipt.but(**outcome)), review))


def _send_back(draft: Draft, review: Approval) -> None:
    if (task := draft.need(Task, review.task_id or "")).status == "completed":
        said = f"The operator did not accept its changes to the tests. {review.reason or ''}"
        reopen_task(draft, task.id, said.strip())
