"""Governance in the graph."""

from datetime import datetime
from typing import Literal

from ....operations import Lifecycle
from ....store.records import Edge, Node
from ...model.capabilities import Layer, Rule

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
