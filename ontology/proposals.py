"""``kk ontology proposal``: reviewing edits that were filed."""

import json
from typing import Annotated, Literal, Self

from pydantic import model_validator

from ..operations import Arg, Arguments, Context, Job, Lifecycle, Opt, Read, Reply, Write
from ..operations.secrets import screened
from ..protocol.errors import KernelError
from ..store.draft import Draft
from ..store.view import View
from .diffs import RowChange, diff
from .edits.base import Edit, basis, parse_edit, trying
from .evidence import EvidenceInfo, evidence_for
from .fields import Limit
from .records import Proposal
from .scopes import in_scopes, readable, writable

PROPOSAL = Lifecycle(
    Proposal,
    {
        "apply": (("pending",), "applied"),
        "reject": (("pending",), "rejected"),
        "fail": (("pending",), "failed"),
    },
)


class Proposals(Reply):
    proposals: list[Proposal]
    total: int


class ListProposals(Read[Proposals]):
    """List proposals, oldest first."""

    op = "ontology proposal list"

    status: Annotated[
        Literal["pending", "applied", "rejected", "failed", "all"], Opt("Which ones.")
    ] = "pending"
    limit: Limit = 200

    def read(self, ctx: Context, graph: View) -> Proposals:
        found = [p for p in in_scopes(ctx, graph, Proposal) if self.status in ("all", p.status)]
        return Proposals(proposals=_in_order(found)[: self.limit], total=len(found))


class ProposalShown(Reply):
    proposal: Proposal
    evidence: list[EvidenceInfo]
    #: What applying it now would do.
    changes: list[RowChange]
    #: Why it can no longer be applied.
    conflict: str | None


class ShowProposal(Read[ProposalShown]):
    """Show a proposal with its evidence and the changes that it would make."""

    op = "ontology proposal show"

    id: Annotated[str, Arg("The proposal's id.")]

    def read(self, ctx: Context, graph: View) -> ProposalShown:
        proposal = readable(ctx, graph, Proposal, self.id)
        changes, conflict = list[RowChange](), None
        if proposal.status == "pending":
            owner = ctx.acting_as(agent=proposal.scope)
            changes, conflict = _try_out(owner, Draft.on(graph), proposal)
        evidence = evidence_for(ctx, graph, proposal)
        return ProposalShown(
            proposal=proposal, evidence=evidence, changes=changes, conflict=conflict
        )


class _Deciding(Arguments):
    ids: Annotated[list[str], Arg("The proposals' ids.")] = []
    all: Annotated[bool, Opt("Every pending proposal of your scope.")] = False
    reason: Annotated[str | None, Opt("Why, for the audit.", max_length=10_000)] = None

    @model_validator(mode="after")
    def _some(self) -> Self:
        if bool(self.ids) == self.all:
            raise ValueError("name proposals, or pass --all")
        return self

    def chosen(self, ctx: Context, graph: View) -> list[Proposal]:
        if self.all:
            return _in_order(graph.find(Proposal, scope=ctx.scope, status="pending"))
        return [writable(ctx, graph, Proposal, id) for id in dict.fromkeys(self.ids)]


class Decided(Reply):
    proposals: list[Proposal]


class ApplyProposals(_Deciding, Job[Decided]):
    """Apply proposals, each on its own. One whose target has changed fails with the conflict."""

    op = "ontology proposal apply"

    def run(self, ctx: Context) -> Decided:
        with ctx.read() as graph:
            chosen = self.chosen(ctx, graph)
        decided: list[Proposal] = []
        for proposal in chosen:
            with ctx.write() as draft:
                decided.append(apply_proposal(ctx, draft, proposal.id, self.reason))
            ctx.progress("Applying", len(decided), len(chosen))
        if failed := [proposal for proposal in decided if proposal.status == "failed"]:
            others = f" {len(decided) - len(failed)} were applied." if len(decided) > 1 else ""
            raise KernelError(
                "proposal_conflict",
                " ".join(f"{proposal.id} failed: {proposal.outcome}" for proposal in failed)
                + others,
                hint="If the change is still wanted, make it or propose it again.",
                failed=[proposal.id for proposal in failed],
            )
        return Decided(proposals=decided)


class RejectProposals(_Deciding, Write[Decided]):
    """Reject proposals. Extraction and consolidation do not file them again."""

    op = "ontology proposal reject"

    def write(self, ctx: Context, draft: Draft) -> Decided:
        draft.reason = self.reason
        chosen = self.chosen(ctx, draft)
        return Decided(proposals=[_decide(ctx, draft, p.id, "reject", self.reason) for p in chosen])


def apply_proposal(ctx: Context, draft: Draft, id: str, reason: str | None = None) -> Proposal:
    """Draft a proposal's edit, or mark it failed. It is judged against what is committed."""
    proposal = writable(ctx, draft, Proposal, id)
    if proposal.status == "pending":
        _, conflict = _try_out(ctx, draft.trial(), proposal)
        if conflict:
            return _decide(ctx, draft, id, "fail", conflict)
        target = _edit_of(ctx, proposal).draft_into(ctx, draft)
        draft.reason = reason or proposal.reason
        return _decide(ctx, draft, id, "apply", target.id)
    return _decide(ctx, draft, id, "apply", None)


def _decide(ctx: Context, draft: Draft, id: str, move: str, outcome: str | None) -> Proposal:
    outcome = outcome and screened(draft, outcome)
    return PROPOSAL.move(
        draft, id, move, decided_by=ctx.actor, decided_at=draft.now, outcome=outcome
    )


def _try_out(ctx: Context, trial: Draft, proposal: Proposal) -> tuple[list[RowChange], str | None]:
    """The changes that the proposal would make now, and the conflict if there is one."""
    try:
        _edit_of(ctx, proposal).draft_into(trying(ctx), trial)
    except KernelError as error:
        return [], error.message
    changes = diff(trial)
    if not changes or basis(changes) == proposal.basis:
        return changes, None
    unforeseen = [c.label for c in changes if not set(basis([c])) <= set(proposal.basis)]
    now = (
        f"it would now replace {'; '.join(unforeseen)}"
        if unforeseen
        else "what it replaced is gone"
    )
    return changes, f"Its target has changed since it was filed: {now}."


def _edit_of(ctx: Context, proposal: Proposal) -> Edit:
    return parse_edit(ctx, proposal.op, json.loads(proposal.arguments))


def _in_order(proposals: list[Proposal]) -> list[Proposal]:
    return sorted(proposals, key=lambda proposal: (proposal.created_at, proposal.summary))
