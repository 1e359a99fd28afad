"""Verify lifecycle: no step was skipped, every check stands, and a due review was given."""

from collections.abc import Iterator, Sequence

from ....store.view import View
from ...model.approvals import REVIEW
from ...model.gates import Gate
from ...model.steps import steps_of
from ...verify.findings import NOTHING_RAN
from ..state.slices import build_fault
from .case import Case, digest


def lifecycle_gates(graph: View, case: Case, results: Sequence[Gate] | None) -> list[Gate]:
    """``results`` are those of the checks that stand; None if they are not in question."""
    gates = [*_omissions(graph, case, results), *_build(graph, case)]
    profile = case.rules.policy.profile_for(case.task.type)
    if not case.terms.commands:
        add = f"Add one: kk task edit {case.task.id} --check COMMAND"
        verdict, remedy = ("fail", add) if profile.check_required else ("warn", None)
        gates.append(case.gate("unchecked", verdict, NOTHING_RAN, remedy=remedy))
    if profile.human_gate:
        remedy = (
            f"Ask the operator to review it and run `kk task approve {case.task.id} --reason TEXT`."
        )
        detail = "The operator must review the work as it is now."
        gates.append(case.gate(REVIEW, "fail", detail, remedy=remedy))
    return gates


def _omissions(graph: View, case: Case, results: Sequence[Gate] | None) -> Iterator[Gate]:
    id, faults = case.task.id, list[tuple[str, str]]()
    steps = {step.name: step for step in steps_of(graph, id, case.run.attempt)}
    route = case.rules.policy.routes.get(case.task.type)
    if route and route.plan_required and not ("plan" in steps and steps["plan"].status == "done"):
        faults.append((f"The route `{case.task.type}` needs a plan.", f"kk task plan {id} TEXT"))
    elif "plan" not in steps:
        faults.append(("The plan step was skipped.", f"kk task plan {id} TEXT"))
    how = "is stale: what it judged has changed" if "eval" in steps else "has not run"
    seen = case.terms.commands if results is None else [gate.command for gate in results]
    unseen = [check for check in case.terms.commands if check not in seen]
    faults += [(f"The check `{check}` {how}.", f"kk task eval {id}") for check in unseen]
    if not faults:
        yield case.gate("lifecycle", "pass", "No step was left out.", digest())
        return
    detail = " ".join(fault for fault, _ in faults)
    remedy = "Run " + " and ".join(dict.fromkeys(f"`{command}`" for _, command in faults)) + "."
    yield case.gate("lifecycle", "fail", detail, digest(case.basis, detail), remedy=remedy)


def _build(graph: View, case: Case) -> Iterator[Gate]:
    if found := build_fault(graph, case.run):
        fault, remedy = found
        yield case.gate("build", "fail", fault, digest(fault), remedy=remedy)
