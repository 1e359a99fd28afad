"""Verify effects: what really changed, against the task's promises and the policy."""

import shlex

from ....operations.paths import spellings
from ....workspace.patterns import as_patterns, matches
from ...model.gates import DELETED, Gate
from ...model.policy.in_force import POLICY_FILE
from ...model.policy.verdicts import WriteVerdict
from .advice import advice
from .case import Case
from .digests import digest, listing
from .expectations import Expectation, is_blank
from .forbidden import inherited_gates, undoes_forbidden


def effect_gates(case: Case) -> list[Gate]:
    outputs = [_output_gate(case, output) for output in case.task.outputs]
    expected = [_expect_gate(case, n, text) for n, text in enumerate(case.task.expects, 1)]
    with case.ctx.read() as graph:
        undone = undoes_forbidden(graph, case)
    # These come first, since a gate on a write that is older than ``effects`` counts as undone.
    writes = _write_gates(case, undone)
    with case.ctx.read() as graph:
        inherited = inherited_gates(graph, case)
    return [*outputs, *expected, *writes, *inherited, *advice(case)]


def _changed(case: Case, path: str) -> dict[str, str]:
    """The changes to a file, a folder or a pattern, also where a link leads to them."""
    patterns = as_patterns(spellings(case.root, path) or ())
    return {name: hash for name, hash in case.changes.items() if matches(patterns, name)}


def _output_gate(case: Case, output: str) -> Gate:
    changed = _changed(case, output)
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


def _expect_gate(case: Case, number: int, text: str) -> Gate:
    expected = Expectation.parse(text)
    fault = expected.fault(case.root, changed=bool(_changed(case, expected.path)))
    name, hash = f"expect:{number}", case.hash(expected.path)
    basis, hashes = digest(text, hash), listing({expected.path: hash})
    if fault is None:
        return case.gate(name, "pass", f"`{text}` holds.", basis, hashes=hashes)
    detail, remedy = f"`{text}` does not hold: {fault}.", f"Correct {expected.path}."
    return case.gate(name, "fail", detail, basis, remedy=remedy, hashes=hashes)


def _write_gates(case: Case, undone: set[str]) -> list[Gate]:
    """One gate for all the permitted changes, then a failed one for each of the others."""
    refused = [
        verdict
        for verdict in map(case.rules.judge, case.changes)
        if not verdict.permitted and verdict.path not in undone
        if verdict.verdict != "outside_route" or verdict.path not in case.run.by_products
    ]
    detail = f"Permitted changes to files: {len(case.changes) - len(refused)}."
    if case.others:
        authors = ", ".join(sorted(set(case.others.values())))
        detail += f" Put down to {authors}, which ran in the same tree: {len(case.others)}."
    doubtful = not all(case.rules.judge(path).permitted for path in case.others)
    effects = case.gate("effects", "warn" if doubtful else "pass", detail)
    return [effects, *(_refusal(case, verdict) for verdict in refused)]


def _refusal(case: Case, verdict: WriteVerdict) -> Gate:
    path, hash = verdict.path, case.changes[verdict.path]
    added = case.files.made[path].before is None
    done = "deleted" if hash == DELETED else "added" if added else "changed"
    detail = f"{path} was {done}, but {verdict.unquoted}."
    remedy = f"If you added {path}, remove it" if added else f"If you {done} {path}, restore it"
    if path == POLICY_FILE:
        remedy += ", or ask the operator to review it and run `kk policy apply`"
    elif verdict.verdict == "human_gate":
        approve = f"kk task approve {case.task.id} --path {shlex.quote(path)} --reason TEXT"
        remedy += f", or ask the operator to run `{approve}`"
    elif verdict.verdict == "outside_route":
        remedy += ", and make that change in a task of its own"
    if company := list(dict.fromkeys(neighbour.task_id for neighbour in case.neighbours)):
        detail += f" Also at work in this tree: {', '.join(company[:5])}."
    hashes = listing({path: hash})
    return case.gate(f"write:{path}", "fail", detail, hash, remedy=f"{remedy}.", hashes=hashes)
