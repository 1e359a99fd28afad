"""How a run's gates stand, and which of them wait for the operator."""

from ...operations import Context
from ...protocol.errors import KernelError
from ...store.view import View
from .approvals import REVIEW, WRITE, Approved
from .gates import DELETED, JUDGES, Gate, HasGate
from .runs import Run
from .subjects import write_rules
from .tasks import Task


def latest_gates(graph: View, run: Run) -> list[Gate]:
    """The last result of each gate, less those on writes that have since been undone."""
    latest = {g.name: g for g in sorted(graph.targets(run, HasGate, Gate), key=lambda g: g.at)}
    effects = latest.get("effects")
    return [
        gate
        for gate in latest.values()
        if gate.kind != "write" or effects is None or gate.at >= effects.at
    ]


def failed_gates(graph: View, run: Run) -> list[Gate]:
    return [gate for gate in latest_gates(graph, run) if gate.verdict == "fail"]


def waiting_gates(ctx: Context, graph: View) -> list[Gate]:
    """The failed gates of live runs that an approval would open, oldest first."""
    runs = graph.find(Run, ended_at=None)
    found = [g for run in runs for g in failed_gates(graph, run) if _waits(ctx, graph, run, g)]
    return sorted(found, key=lambda gate: gate.at)


def _waits(ctx: Context, graph: View, run: Run, gate: Gate) -> bool:
    approved = Approved.of(graph, gate.task_id)
    if approved.covering(gate):
        return False
    if not gate.name.startswith(WRITE):
        return gate.name in (REVIEW, JUDGES) and not approved.reviews(gate.basis)
    try:
        there, path = ctx.in_checkout(run.checkout), gate.name.removeprefix(WRITE)
    except KernelError:  # Its checkout is gone, or on another node.
        return False
    rules = write_rules(there, graph, graph.need(Task, run.task_id))
    still_there = (there.checkout.sha256(path) or DELETED) == gate.basis
    return still_there and rules.judge(path).verdict == "human_gate"
