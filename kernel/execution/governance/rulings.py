"""The one place that decides whether a side effect may happen."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....operations import Context
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import derive_id, new_id
from ....store.view import View
from ...model.agent_runs import AgentRun, agent_run_id
from ...model.approvals import APPROVALS, Approval
from ...model.capabilities import Layer, Rule, strictest
from ...model.modes import MODES, Mode, ModeName
from ...model.runs import Run
from .holders import Holder, capabilities, extend_lease, settle_run
from .records import ApprovedBy, CapabilityLimit, Ruling, Verdict


@dataclass(frozen=True)
class Request:
    layer: Layer
    #: What is about to happen, in words for the operator and the audit. It holds no secret.
    action: str
    #: Narrows an approval to this plan, secret, file or host.
    subject: str | None = None
    #: Why the operator must approve this even where the layer is allowed.
    concern: str | None = None
    #: What the agent can do instead of waiting for that approval.
    otherwise: str = ""
    #: A refusal that another rule has reached, to be recorded like any other.
    refusal: KernelError | None = None


def limit_id(task_id: str, layer: Layer) -> str:
    return derive_id("limit", task_id, layer)


def approval_id(holder: Holder, layer: Layer, subject: str | None) -> str:
    return derive_id("approval", holder.id, layer, subject or "")


def rule_for(graph: View, layer: Layer, holder: Holder) -> tuple[Rule, str]:
    """The strictest of the project's, the task's and the mode's rule, and whose it is."""
    rules: dict[str, Rule] = {"the policy": capabilities(graph).rule(layer)}
    if holder.task_id and (limit := graph.get(CapabilityLimit, limit_id(holder.task_id, layer))):
        rules["the task's limit"] = limit.rule
    for mode in filter(None, (holder.mode, run_mode(graph, holder.run_id))):
        rules[f"the mode {mode}"] = MODES[mode].rule(layer)
    rule = strictest(*rules.values())
    return rule, next(source for source in rules if rules[source] == rule)


def authorize(
    ctx: Context, holder: Holder, *requests: Request, seconds: float = 0
) -> list[Approval]:
    """Return, with the approvals that it rests on, only if every request may go ahead.

    Each decision is committed first, also a refusal. Call it outside any view or draft.
    ``seconds`` is how long the side effect may take.
    """
    with ctx.write("governance rule") as draft:
        draft.reason = requests[0].action
        # Nobody should be asked to approve a part of what is denied anyway.
        denied = [request for request in requests if _is_denied(draft, holder, request)]
        decided = [_decide(ctx, draft, holder, request) for request in denied or requests]
        extend_lease(draft, holder, seconds)
        if any(ruling.verdict == "waiting" for ruling, _ in decided):
            settle_run(draft, holder.run_id)
    if denied and denied[0].refusal:
        raise denied[0].refusal
    _refuse(decided, " ".join(request.otherwise for request in requests))
    return [approval for _, approval in decided if approval]


def _is_denied(graph: View, holder: Holder, request: Request) -> bool:
    return bool(request.refusal) or rule_for(graph, request.layer, holder)[0] == "deny"


def _decide(
    ctx: Context, draft: Draft, holder: Holder, request: Request
) -> tuple[Ruling, Approval | None]:
    rule, source = rule_for(draft, request.layer, holder)
    approval = None
    verdict: Verdict
    if request.refusal:
        verdict, why = "denied", request.refusal.message
    elif rule == "deny":
        verdict, why = "denied", f"{source} denies the {request.layer} layer"
    elif rule == "allow" and not request.concern:
        verdict, why = "allowed", f"the {request.layer} layer is allowed"
    else:
        approval = ask(ctx, draft, holder, request)
        if approval.status == "pending":
            verdict, why = "waiting", approval.why
        else:
            verdict = "allowed" if approval.status == "approved" else "denied"
            why = f"the operator {approval.status} it"
            why += f" ({approval.reason})" if approval.reason else ""
    ruling = draft.put(
        Ruling(
            id=new_id("ruling"),
            layer=request.layer,
            subject=request.subject,
            action=request.action,
            verdict=verdict,
            why=why,
            run_id=holder.run_id,
            mirror_id=holder.mirror_id,
            actor=ctx.actor,
            at=draft.now,
        )
    )
    holder.tie(draft, ruling)
    if approval:
        draft.put(ApprovedBy.between(ruling, approval))
    return ruling, approval


def ask(ctx: Context, draft: Draft, holder: Holder, request: Request) -> Approval:
    """The operator's answer so far. Asking twice puts one question into the inbox."""
    id = approval_id(holder, request.layer, request.subject)
    if (asked := draft.get(Approval, id)) and asked.status != "withdrawn":
        return asked
    # A grant of the whole layer covers every subject that raises no concern of its own.
    whole = draft.get(Approval, approval_id(holder, request.layer, None))
    if whole and whole.status == "approved" and not request.concern:
        return whole
    approval = draft.put(
        Approval(
            id=id,
            status="pending",
            layer=request.layer,
            subject=request.subject,
            action=request.action,
            why=request.concern or f"the {request.layer} layer needs approval",
            task_id=holder.task_id,
            run_id=holder.run_id,
            mirror_id=holder.mirror_id,
            requested_by=ctx.actor,
            requested_at=draft.now,
        )
    )
    holder.tie(draft, approval)
    return approval


def _refuse(decided: Sequence[tuple[Ruling, Approval | None]], otherwise: str) -> None:
    for ruling, _ in decided:
        if ruling.verdict == "denied":
            raise KernelError(
                "permission_denied",
                f"Refused to {ruling.action}: {ruling.why}.",
                hint="`kk capability show` has the limits. Only the operator can loosen them.",
                layer=ruling.layer,
            )
    for ruling, approval in decided:
        if approval and ruling.verdict == "waiting":
            raise KernelError(
                "waiting_for_approval",
                f"The operator must approve before the kernel can {ruling.action}: {ruling.why}.",
                hint=f"Ask the operator for `kk approvals approve {approval.id}`, then run this "
                f"again. {otherwise}".strip(),
                approval=approval.id,
                layer=ruling.layer,
            )


def withdraw(draft: Draft, approvals: Sequence[Approval]) -> None:
    """Take questions that no longer matter out of the inbox, and let their runs go on."""
    for approval in approvals:
        if APPROVALS.attempt(draft, approval.id, "withdraw", decided_at=draft.now):
            settle_run(draft, approval.run_id)


_BY_STATUS = {
    "degraded": "DEGRADED_RECOVERY",
    "recovering": "DEGRADED_RECOVERY",
    "paused": "WAITING_HUMAN",
    "waiting_approval": "WAITING_HUMAN",
}
_BY_STAGE = {"planning": "CREATING", "applying": "ACTING", "closing": "ACTING"}


def mode_of(agent: AgentRun, run: Run) -> Mode:
    if not run.live:
        return MODES["SLEEP"]
    return MODES[_BY_STATUS.get(run.status) or _BY_STAGE.get(agent.stage, "ROUTINE_RUN")]


def run_mode(graph: View, run_id: str | None) -> ModeName | None:
    """Only a live run that the kernel drives has a mode."""
    agent = graph.get(AgentRun, agent_run_id(run_id)) if run_id else None
    if agent is None or not (run := graph.need(Run, agent.run_id)).live:
        return None
    return mode_of(agent, run).name
