"""Marking the runs that use this node's VM as degraded while it is unhealthy."""

from ....store.draft import Draft
from ....store.node import LocalNode
from ...model.leases import move_run
from ...model.runs import Run

_CODE = "vm_unhealthy"


def degrade_runs(draft: Draft, node: LocalNode, problem: str) -> None:
    for run in draft.find(Run, backend="vm", status="running"):
        if node.owns(run.checkout):
            move_run(draft, run.id, "degrade", code=_CODE, reason=problem)


def restore_runs(draft: Draft, node: LocalNode) -> None:
    """Restore only the runs that the VM degraded, since a new guest fixes no other cause."""
    for run in draft.find(Run, status="degraded", code=_CODE):
        if node.owns(run.checkout):
            move_run(draft, run.id, "recovered")
