"""Eval: the verifier judges a run's change, and its verdict is written down as gates."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from ....operations import Context
from ....protocol.errors import KernelError
from ....protocol.text import counted
from ....store.view import View
from ....workspace.change import Replaced
from ....workspace.ignoring import is_reserved
from ....workspace.patterns import as_patterns, matches
from ....workspace.stamps import stamp
from ...execution.backend_choice import checks_backend
from ...execution.backends.interface import Command, Limits, Workspace
from ...execution.checks import run_checks
from ...execution.governance.holders import Holder
from ...execution.governance.secrets import recordable
from ...execution.runner import KEPT_BYTES, CheckResult
from ...model.gates import CITATIONS, JUDGES, Gate
from ...verify.findings import (
    FAULTS,
    FOR_REVIEW,
    CheckRun,
    Finding,
    Verdict,
    listed,
    summary,
    tests_by_kind,
)
from ...verify.running import History, SuiteRunner
from ...verify.verifier import verify
from .case import Case, listing, noted, open_case
from .unaccepted import inherited

_NOT_FOUND = 127


def checkout_runner(
    ctx: Context, holder: Holder, seconds: float, *, was_asked_for: bool = True
) -> SuiteRunner:
    """Runs commands on the caller's checkout, as far as governance allows the holder to.

    Unless somebody asked for the run, even the first one happens in a throwaway view.
    """
    root, tree = ctx.project.root, ctx.tree

    def execute(
        lines: Sequence[str], commands: Sequence[Command], replaced: Replaced | None
    ) -> list[CheckResult]:
        workspace = Workspace(root, replaced=replaced if was_asked_for else replaced or {})
        return run_checks(ctx, holder, lines, workspace, commands[0].limits, prepared=commands)

    return SuiteRunner(
        execute,
        root,
        Limits(seconds=seconds, kept_bytes=KEPT_BYTES),
        History(ctx.project),
        environment=cache(lambda: checks_backend(ctx).environment_key(root)),
        redact=lambda text: recordable(ctx, text),
        progress=ctx.progress,
        unmoved=lambda: ctx.checkout.tree().only_adds_to(tree),
    )


def standing_results(case: Case) -> list[Gate]:
    """The results of ``kk task eval``, if not one file of the checkout has changed since."""
    if case.run.eval_stamp is None or case.run.eval_stamp != stamp(case.ctx.checkout):
        return []
    with case.ctx.read() as graph:
        return _recorded(graph, case)


def evaluate(case: Case) -> tuple[Case, list[Gate]]:
    """The case as the checks left it, and their gates. No lock is held while they run."""
    verdict, after = _verify(case)
    moved = _moved(case, after)
    created = {p for p in moved if not case.change.after.get(p) and not _is_output(case, p)}
    unsteady: set[str] = set()
    if moved - created and not any(f.kind in FAULTS for c in verdict.checks for f in c.findings):
        # A formatter or an edit came between. What moves in both rounds is the checks' own doing.
        before = after
        verdict, after = _verify(before)
        again = _moved(before, after)
        created |= {path for path in again & moved if not _is_output(case, path)}
        unsteady = (again - created) & {*before.judged, *after.judged}
    by_products = tuple(sorted({*after.run.by_products, *created} - after.others.keys()))
    after = after.noting(by_products=by_products, eval_stamp=None)
    gates = [_gate(after, n, check, unsteady) for n, check in enumerate(verdict.checks, 1)]
    return after, [*gates, *_tests_gates(after, verdict, gates), *_citation_gates(after, verdict)]


def tests_of(gates: Iterable[Gate]) -> dict[str, Any]:
    """The count and the lists of tests, as ``kk check`` gives them."""
    gates = list(gates)
    commands = {gate.command for gate in gates}
    found = (entry.partition(" ")[::2] for gate in gates for entry in gate.findings)
    ran = sum(gate.tests_ran or 0 for gate in gates)
    return tests_by_kind(ran, ((kind, id) for kind, id in found if id not in commands))


def _recorded(graph: View, case: Case) -> list[Gate]:
    commands = enumerate(case.terms.commands, 1)
    wanted = [case.gate(f"check:{n}", "", "", command=command) for n, command in commands]
    wanted += [case.gate(name, "", "") for name in (JUDGES, CITATIONS)]
    return [found for gate in wanted if (found := graph.get(Gate, gate.id))]


def _verify(case: Case) -> tuple[Verdict, Case]:
    ctx, terms = case.ctx, case.terms
    if terms.commands and (backend := checks_backend(ctx).name) != case.run.backend:
        raise KernelError(
            "backend_changed",
            f"The run began on the {case.run.backend} back end, and .kk/config.toml now says "
            f"{backend}.",
            hint=f"Undo that edit, or ask the operator to run `kk init --backend {backend}`.",
        )
    seconds = case.rules.policy.profile_for(case.task.type).timeout_seconds
    runner = checkout_runner(ctx, Holder(case.task.id, case.run.id), seconds)
    change, _, unsettled = inherited(case)
    verdict = verify(change, terms, runner)
    verdict = verdict._replace(findings=[*verdict.findings, *unsettled])
    return verdict, open_case(ctx, case.run.id) if terms.commands else case


def _moved(before: Case, after: Case) -> set[str]:
    changed = after.change.after.changes_since(before.change.after)
    return {path for path in changed if not is_reserved(path)} - {*before.run.by_products}


def _is_output(case: Case, path: str) -> bool:
    return matches(as_patterns(case.task.outputs), path)


def _gate(case: Case, number: int, check: CheckRun, unsteady: set[str]) -> Gate:
    command, remedy, verdict = check.command, None, "fail"
    faults = [finding for finding in check.findings if finding.kind in FAULTS]
    unshown = [finding for finding in check.findings if finding.kind == "inconclusive"]
    if faults:
        detail, remedy = summary(faults), "Fix what the check reports."
        if check.exit_code == _NOT_FOUND:
            remedy = f"Make sure that the {check.backend} back end has the command."
        elif faults[0].test:
            remedy = f"Mend what broke. `{faults[0].command}` runs the first of those tests again."
    elif unsteady:
        detail = f"`{command}` passed, but {listed(sorted(unsteady))} changed while it ran."
        remedy = (
            "Let the files rest while the checks run. A check that writes an output must write "
            "the same bytes each time."
        )
    elif unshown:
        detail, verdict, remedy = summary(unshown), _doubt(case), "Make the command run its tests."
    else:
        detail, verdict = _passed(check), "pass"
    messages = dict.fromkeys(f.output for f in faults if f.test and f.output)
    return case.gate(
        f"check:{number}",
        verdict,
        detail,
        remedy=remedy,
        command=command,
        exit_code=check.exit_code,
        output="\n\n".join(messages)[-KEPT_BYTES:] or check.output or None,
        seconds=check.seconds,
        backend=check.backend,
        tests_ran=check.tests_ran,
        findings=noted(check.findings),
    )


def _passed(check: CheckRun) -> str:
    if check.tests_ran is None:
        return f"`{check.command}` passed, by its exit status alone."
    remarks = summary(f for f in check.findings if f.kind not in FOR_REVIEW)
    ran = counted(check.tests_ran, "test")
    return f"`{check.command}` ran {ran}, and none broke. {remarks}".strip()


def _tests_gates(case: Case, verdict: Verdict, checks: list[Gate]) -> list[Gate]:
    """One gate that says what the change did to the tests, if it did anything to them."""
    touched = {"hashes": listing({path: case.hash(path) for path in verdict.suite_changes})}
    if doubts := [finding for finding in verdict.findings if finding.kind in FOR_REVIEW]:
        return [_for_review(case, doubts).but(**touched)]
    if verdict.suite_changes and checks and all(gate.verdict != "fail" for gate in checks):
        detail = f"The changes to {listed(verdict.suite_changes)} take nothing away from the tests."
        return [case.gate(JUDGES, "pass", detail).but(**touched)]
    return []


def _citation_gates(case: Case, verdict: Verdict) -> list[Gate]:
    """One gate for the citations, if the change wrote any or altered their sources."""
    missing = [finding for finding in verdict.findings if finding.kind == "citation"]
    if missing:
        remedy = "Correct each sentence from its source, or cite the place that has it."
        detail = summary(f._replace(message=f"{f.place}: {f.message}") for f in missing)
        gate = case.gate(CITATIONS, _doubt(case), detail, remedy=remedy, output=missing[0].output)
        return [gate.but(findings=noted(missing))]
    detail = verdict.citations_summary
    return [case.gate(CITATIONS, "pass", detail)] if detail else []


def _for_review(case: Case, doubts: list[Finding]) -> Gate:
    remedy = (
        "Put the tests back and make the work pass them, or ask the operator to review the change "
        f"and run `kk task approve {case.task.id} --reason TEXT`."
    )
    output = next((finding.output for finding in doubts if finding.output), None)
    return case.gate(JUDGES, _doubt(case), summary(doubts), remedy=remedy, output=output)


def _doubt(case: Case) -> str:
    """The verdict of a gate that leaves the task unverified."""
    return "fail" if case.rules.policy.profile_for(case.task.type).check_required else "warn"
