"""Verify effects: what really changed, against the task's promises and the policy."""

import shlex

from ....ontology.following import follows
from ....recall.code.index import CodeIndex
from ....recall.code.neighbours import left_behind
from ....store.view import View
from ....workspace.patterns import as_patterns, matches, spellings
from ...model.gates import DELETED, Gate, Receipt
from ...model.policy.schema import POLICY_FILE
from ...verify.findings import Finding
from ...verify.verifier import path_findings
from .case import Case, Changes, digest, from_listing, listing, noted
from .expectations import Expectation, is_blank
from .forbidden import inherited_gates, undoes_forbidden


def effect_gates(case: Case) -> list[Gate]:
    with case.ctx.read() as graph:
        undone, made = undoes_forbidden(graph, case), _made_by_the_task(graph, case)
    outputs = [_output_gate(case, made, output) for output in case.task.outputs]
    expected = [_expect_gate(case, made, n, text) for n, text in enumerate(case.task.expects, 1)]
    # These come first, since a gate on a write that is older than ``effects`` counts as undone.
    writes = _write_gates(case, undone)
    with case.ctx.read() as graph:
        inherited = inherited_gates(graph, case)
    return [*outputs, *expected, *writes, *inherited, *advice(case)]


def _made_by_the_task(graph: View, case: Case) -> Changes:
    """The run's changes and, if it has any, what still stands of the task's earlier completions."""
    has_worked = any(path not in case.run.by_products for path in case.changes)
    receipts = graph.find(Receipt, task_id=case.task.id) if has_worked else []
    earlier = (each for receipt in receipts for each in from_listing(receipt.changes).items())
    return {path: hash for path, hash in earlier if case.hash(path) == hash} | dict(case.changes)


def _changed(case: Case, made: Changes, path: str) -> dict[str, str]:
    """The changes to a file, a folder or a pattern, also where a link leads to them."""
    patterns = as_patterns(spellings(case.root, path) or ())
    return {name: hash for name, hash in made.items() if matches(patterns, name)}


def _output_gate(case: Case, made: Changes, output: str) -> Gate:
    changed = _changed(case, made, output)
    written = [path for path, hash in changed.items() if hash != DELETED]
    file = case.root / output
    if spellings(case.root, output) is None:
        fault = "leads outside the project"
    elif "*" not in output and not file.exists():
        fault = "does not exist"
    elif not changed:
        fault = "is empty" if file.is_file() and is_blank(file) else "has not changed in this task"
    elif all(is_blank(case.root / path) for path in written):
        fault = "is empty" if file.is_file() else "gained no file with content"
    else:
        fault = None
    name, hashes = f"output:{output}", listing(changed)
    basis = digest(fault or "", *hashes)
    if fault is None:
        return case.gate(name, "pass", f"The output {output} was written.", basis, hashes=hashes)
    remedy = f"Write the task's result to {output}."
    return case.gate(name, "fail", f"The output {output} {fault}.", basis, remedy=remedy)


def _expect_gate(case: Case, made: Changes, number: int, text: str) -> Gate:
    expected = Expectation.parse(text)
    fault = expected.fault(case.root, changed=bool(_changed(case, made, expected.path)))
    name, hash = f"expect:{number}", case.hash(expected.path)
    basis, hashes = digest(text, hash), listing({expected.path: hash})
    if fault is None:
        return case.gate(name, "pass", f"`{text}` holds.", basis, hashes=hashes)
    detail, remedy = f"`{text}` does not hold: {fault}.", f"Correct {expected.path}."
    return case.gate(name, "fail", detail, basis, remedy=remedy, hashes=hashes)


def _write_gates(case: Case, undone: set[str]) -> list[Gate]:
    """One gate for all the permitted changes, then a failed one for each of the others."""
    refused = [
        finding
        for finding in path_findings(case.change, case.rules)
        if finding.path not in undone
        if finding.kind != "route" or finding.path not in case.run.by_products
    ]
    detail = f"Permitted changes to files: {len(case.changes) - len(refused)}."
    if case.others:
        authors = ", ".join(sorted(set(case.others.values())))
        detail += f" Put down to {authors}, which ran in the same tree: {len(case.others)}."
    doubtful = not all(case.rules.judge(path).permitted for path in case.others)
    effects = case.gate("effects", "warn" if doubtful else "pass", detail)
    return [effects, *(_refusal(case, finding) for finding in refused)]


def _refusal(case: Case, finding: Finding) -> Gate:
    path, hash, done = finding.path, case.changes[finding.path], case.change.verb(finding.path)
    detail = finding.message
    if finding.rule:
        detail = f"{path} was {done}, but the constraint {finding.rule.id} protects it."
    remedy = f"If you {done} {path}, {'remove' if done == 'added' else 'restore'} it"
    if path == POLICY_FILE:
        remedy += ", or ask the operator to review it and run `kk policy apply`"
    elif finding.kind == "human-gate":
        approve = f"kk task approve {case.task.id} --path {shlex.quote(path)} --reason TEXT"
        remedy += f", or ask the operator to run `{approve}`"
    elif finding.kind == "route":
        remedy += ", and make that change in a task of its own"
    if company := list(dict.fromkeys(neighbour.task_id for neighbour in case.neighbours)):
        detail += f" Also at work in this tree: {', '.join(company[:5])}."
    hashes = listing({path: hash})
    more = {"remedy": f"{remedy}.", "hashes": hashes, "findings": noted([finding])}
    return case.gate(f"write:{path}", "fail", detail, hash, **more)


_MOST = 3


def advice(case: Case) -> list[Gate]:
    """A warning for each file that nearly always changes with one of the run's, and did not."""
    if not (case.changes and follows(case.ctx)):
        return []
    found = case.ctx.service(CodeIndex).ask(case.ctx, lambda code: left_behind(code, case.changes))
    return [
        case.gate(
            f"advice:{path}",
            "warn",
            f"{path} changed in {together} of the last {commits} commits to {of}, but not here.",
        )
        for path, of, together, commits in found[:_MOST]
    ]
