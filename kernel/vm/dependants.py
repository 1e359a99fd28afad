"""The runs that work through the machine, and share its health."""

from ...store.draft import Draft
from ..runs.leases import move_run
from ..runs.records import Run

_CODE = "vm_unhealthy"


def degrade_runs(draft: Draft, problem: str) -> None:
    for run in draft.find(Run, backend="vm", status="running"):
        move_run(draft, run.id, "degrade", code=_CODE, reason=problem)


def restore_runs(draft: Draft) -> None:
    """Only those that the machine degraded: another cause is not mended by a new guest."""
    for run in draft.find(Run, status="degraded", code=_CODE):
        move_run(draft, run.id, "recovered")
