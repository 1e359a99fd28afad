"""What a task's page needs beside `task show`, `run show` and `task review`."""

from ...kernel.model.approvals import REVIEW, WRITE, Approved
from ...kernel.model.gates import JUDGES, Gate
from ...kernel.model.runs import Run
from ...kernel.model.waiting import failed_gates
from ...kernel.tasks.gates.case import Case
from ...kernel.tasks.gates.staleness import (
    Difference,
    case_differences,
    change_of,
    context_gate,
    relied_on,
)
from ...kernel.tasks.lifecycle.briefing import Briefing, brief
from ...kernel.tasks.review import live_case
from ...ontology.records import Claim
from ...operations import Context, Operation, Reply


class RunPage(Reply):
    #: The claims that it relied on, without those of another scope.
    claims: list[Claim]
    #: How knowledge has moved on from its pack: what its context gate would say now.
    differences: list[Difference]
    #: For each gate that failed and that something has since overtaken, by name, what that was:
    #: ``approved``, ``overridden``, ``refreshed`` or ``edited``.
    since: dict[str, str]


class ShowRunPage(Operation[RunPage]):
    op = "workbench run"
    internal = local_only = True

    run: str

    def perform(self, ctx: Context) -> RunPage:
        with ctx.read() as graph:
            run = graph.need(Run, self.run)
        case = live_case(ctx, run)
        with ctx.read() as graph:
            claims, approved = relied_on(graph, run), Approved.of(graph, run.task_id)
            if case and run.context_hash:
                found = case_differences(graph, case)
            else:
                found = list(filter(None, (change_of(graph, c, ctx.scopes) for c in claims)))
            since = {g.name: _since(g, approved, case, found) for g in failed_gates(graph, run)}
        return RunPage(
            claims=[claim for claim in claims if claim.scope in ctx.scopes],
            differences=found,
            since={name: what for name, what in since.items() if what},
        )


def _since(
    gate: Gate, approved: Approved, case: Case | None, found: list[Difference]
) -> str | None:
    path = gate.name.removeprefix(WRITE)
    if case and gate.kind == "context" and context_gate(case, found).verdict == "pass":
        return "refreshed"
    if case and _is_edited(gate, case):
        return "edited"
    if waiver := approved.covering(gate):
        return "overridden" if waiver.kind == "override" else "approved"
    if gate.kind == "write":
        is_gated = f"human-gate {path}" in gate.findings
        return "approved" if is_gated and approved.allows(path, gate.basis) else None
    return "approved" if gate.kind == JUDGES and approved.reviews(gate.basis) else None


def _is_edited(gate: Gate, case: Case) -> bool:
    if gate.kind == "write":
        return case.changes.get(gate.name.removeprefix(WRITE)) != gate.basis
    now = case.gate(gate.name, "", "", command=gate.command or "")
    return gate.kind in ("check", REVIEW, JUDGES) and now.basis != gate.basis


class ShowBriefing(Operation[Briefing]):
    """What the run was told. Unlike `task context`, it never packs anything anew."""

    op = "workbench briefing"
    internal = local_only = True

    run: str

    def perform(self, ctx: Context) -> Briefing:
        return brief(ctx, self.run)
