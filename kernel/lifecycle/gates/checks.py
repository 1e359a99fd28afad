"""Eval: the kernel runs a task's checks itself, and knows which files they saw."""

from ....protocol.errors import KernelError
from ....store.view import View
from ....workspace.ignoring import is_reserved
from ....workspace.patterns import as_patterns, matches
from ....workspace.stamps import stamp
from ...execution.backends.interface import Workspace
from ...execution.runner import CheckResult
from ...model.gates import JUDGES, Gate
from .case import Case, open_case
from .judges import judges_gates
from .running import run_case_checks

_NOT_FOUND = 127


def standing_results(case: Case) -> list[Gate]:
    """The results of ``kk task eval``, if not one file of the checkout has changed since."""
    if case.run.eval_stamp is None or case.run.eval_stamp != stamp(case.ctx.checkout):
        return []
    with case.ctx.read() as graph:
        return _recorded(graph, case)


def evaluate(case: Case) -> tuple[Case, list[Gate]]:
    """The case as the checks left it, and their gates. No lock is held while they run."""
    if not case.checks:
        return case, []
    results, after = _run(case)
    moved = _moved(case, after)
    created = {p for p in moved if not case.files.tree.get(p) and not _is_output(case, p)}
    unsteady: set[str] = set()
    if moved - created and all(result.passed for result in results):
        # A formatter or an edit came between. What moves in both rounds is the checks' own doing.
        before = after
        results, after = _run(before)
        again = _moved(before, after)
        created |= {path for path in again & moved if not _is_output(case, path)}
        unsteady = (again - created) & {*before.judged, *after.judged}
    by_products = tuple(sorted({*after.run.by_products, *created} - after.others.keys()))
    after = after.noting(by_products=by_products, eval_stamp=None)
    gates = [_gate(after, number, result, unsteady) for number, result in enumerate(results, 1)]
    if all(gate.verdict == "pass" for gate in gates) and (verdict := judges_gates(after)):
        _require_unmoved(after)
        gates += verdict
    return after, gates


def _recorded(graph: View, case: Case) -> list[Gate]:
    checks = [case.gate(f"check:{n}", "", "", command=c) for n, c in enumerate(case.checks, 1)]
    wanted = [*checks, case.gate(JUDGES, "", "")]
    return [found for gate in wanted if (found := graph.get(Gate, gate.id))]


def _run(case: Case) -> tuple[list[CheckResult], Case]:
    return run_case_checks(case, Workspace(case.root)), open_case(case.ctx, case.run.id)


def _require_unmoved(case: Case) -> None:
    later = open_case(case.ctx, case.run.id)
    if moved := sorted(_moved(case, later) & {*case.judged, *later.judged}):
        raise KernelError(
            "task_changed",
            f"{moved[0]} changed while the task {case.task.id} was being judged.",
            hint="Let the files rest, and run the command again.",
        )


def _moved(before: Case, after: Case) -> set[str]:
    changed = after.files.tree.changes_since(before.files.tree)
    return {path for path in changed if not is_reserved(path)} - {*before.run.by_products}


def _is_output(case: Case, path: str) -> bool:
    return matches(as_patterns(case.task.outputs), path)


def _gate(case: Case, number: int, result: CheckResult, unsteady: set[str]) -> Gate:
    command, outcome, remedy = result.command, result.outcome, None
    if stopped := outcome.refusal():
        detail, remedy = f"`{command}`: {stopped.message}", stopped.hint
    elif not outcome.passed:
        detail = f"`{command}` failed with exit code {outcome.exit_code}."
        remedy = "Fix what the check reports."
        if outcome.exit_code == _NOT_FOUND:
            remedy = f"Make sure that the {result.backend} back end has the command."
    elif unsteady:
        detail = f"`{command}` passed, but {', '.join(sorted(unsteady)[:5])} changed while it ran."
        remedy = (
            "Let the files rest while the checks run. A check that writes an output must write "
            "the same bytes each time."
        )
    else:
        detail = f"`{command}` passed."
    return case.gate(
        f"check:{number}",
        "fail" if remedy else "pass",
        detail,
        remedy=remedy,
        command=command,
        exit_code=outcome.exit_code,
        output=result.output or None,
        seconds=round(outcome.seconds, 3),
        backend=result.backend,
    )
