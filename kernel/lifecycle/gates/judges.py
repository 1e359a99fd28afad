"""Whether work that passes its checks also passes by the judges that the run began with."""

from collections.abc import Iterable

from ....workspace.scratch import scratch_copy
from ...execution.backends.interface import Workspace
from ...model.approvals import Approved
from ...model.gates import JUDGES, Gate
from ...model.judges import Judges, differ_in_dependencies_alone
from .case import Case
from .running import run_case_checks

_SHOWN = 8


def bent_judges(case: Case) -> list[str]:
    """The judges that were changed, removed or added, less those that a task was made to change."""
    judges = Judges.of(case.rules.policy.judges, case.checks, lambda paths: _at_start(case, paths))

    def was_asked_for(path: str) -> bool:
        theirs = [o for n in case.neighbours if n.task_id == case.others.get(path) for o in n.asked]
        return judges.asked_by([*case.task.asked_outputs, *theirs], path)

    changed = [p for p in (*case.changes, *case.others) if p in judges and not was_asked_for(p)]
    old, new = _at_start(case, changed), case.ctx.checkout.read(case.files.tree, changed)
    harmless = (p for p in old.keys() & new if differ_in_dependencies_alone(p, old[p], new[p]))
    return sorted({*changed} - {*harmless})


def judges_gates(case: Case) -> list[Gate]:
    """For a case whose checks have passed: no gate if it bent no judge, and otherwise one."""
    if not (bent := bent_judges(case)):
        return []
    listed = ", ".join(bent[:_SHOWN]) + (f" and {len(bent) - _SHOWN} more" if bent[_SHOWN:] else "")
    old = _at_start(case, bent)
    before = {path: case.files.made[path].before for path in bent}
    if lost := [path for path, file in before.items() if file and path not in old]:
        fault = f"The run changed what judges it ({listed}), and the old {lost[0]} was not kept."
        return [_doubt(case, fault)]
    replaced = {path: file and (file, old[path]) for path, file in before.items()}
    with scratch_copy(case.ctx.checkout, case.files.tree, replaced) as scratch:
        workspace = Workspace(scratch.root, stands_for=case.root, borrowed=scratch.borrowed)
        results = run_case_checks(case, workspace)
    seconds = round(sum(result.outcome.seconds for result in results), 3)
    if failed := next((result for result in results if not result.passed), None):
        fault = (
            f"The checks pass only by the run's own versions of {listed}. With those as they "
            f"stood at the start, `{failed.command}` fails."
        )
        output = {"output": failed.output or None, "exit_code": failed.outcome.exit_code}
        return [_doubt(case, fault, seconds=seconds, backend=failed.backend, **output)]
    detail = f"The checks also pass with {listed} as they stood at the start."
    return [case.gate(JUDGES, "pass", detail, seconds=seconds, backend=results[0].backend)]


def weigh_review(approved: Approved, gate: Gate) -> Gate:
    """The operator's review of the work as it is now answers a doubt about its judges."""
    if gate.name != JUDGES or gate.verdict == "pass" or not approved.reviews(gate.basis):
        return gate
    return gate.but(
        verdict="pass", detail=f"{gate.detail} The operator reviewed that.", remedy=None
    )


def _doubt(case: Case, fault: str, **more: object) -> Gate:
    required = case.rules.policy.profile_for(case.task.type).check_required
    remedy = (
        "Put them back and make the work pass by them, or ask the operator to review the change "
        f"and run `kk task approve {case.task.id} --reason TEXT`."
    )
    return case.gate(JUDGES, "fail" if required else "warn", fault, "", remedy=remedy, **more)


def _at_start(case: Case, paths: Iterable[str]) -> dict[str, bytes]:
    """The content that the files would have, had nobody worked on them here."""
    made, paths = case.files.made, list(paths)
    before = {p: file for p in paths if p in made and (file := made[p].before)}
    untouched = case.ctx.checkout.read_now(path for path in paths if path not in made)
    return untouched | case.baseline.read(case.ctx.checkout, before)
