"""What the repository's history says that a run may have forgotten. It refuses nothing."""

from ....ontology.following import follows
from ....recall.code.index import CodeIndex
from ....recall.code.neighbours import left_behind
from ...model.gates import Gate
from .case import Case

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
