"""Governance in the graph."""

from datetime import datetime
from typing import Literal

from ...operations import Lifecycle
from ...store.records import Edge, Node
from .limits import Layer, Rule

Verdict = Literal["allowed", "denied", "waiting"]


class Ruling(Node):
    """One decision on one side effect, made before it."""

    layer: Layer
    subject: str | None = None
    action: str
    verdict: Verdict
    why: str
    run_id: str | None = None
    mirror_id: str | None = None
    actor: str
    at: datetime


class Approval(Node):
    """A question for the operator. Approved, it grants one layer to one run or mirror."""

    status: Literal["pending", "approved", "denied", "withdrawn"]
    layer: Layer
    #: What it is narrowed to: a plan's id, a secret's name, a file or a private host.
    subject: str | None = None
    action: str
    why: str
    task_id: str | None = None
    run_id: str | None = None
    mirror_id: str | None = None
    requested_by: str
    requested_at: datetime
    decided_by: str | None = None
    decided_at: datetime | None = None
    reason: str | None = None


APPROVALS = Lifecycle(
    Approval,
    {
        "approve": (("pending", "denied"), "approved"),
        "deny": (("pending", "approved"), "denied"),
        "withdraw": (("pending",), "withdrawn"),
    },
)


class CapabilityLimit(Node):
    """A task's own rule for a layer. It counts only where it is stricter than the project's."""

    task_id: str
    layer: Layer
    rule: Rule


class SecretLease(Node):
    """That a secret was lent. Its value is in the daemon's memory and nowhere else."""

    name: str
    status: Literal["active", "ended"]
    task_id: str | None = None
    granted_at: datetime
    expires_at: datetime


LEASES = Lifecycle(SecretLease, {"end": (("active",), "ended")})


class InMirror(Edge, table="IN_MIRROR"): ...


class ForRun(Edge, table="FOR_RUN"): ...


class ApprovedBy(Edge, table="APPROVED_BY"): ...
