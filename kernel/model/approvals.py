"""What the operator lets through, and the only code that says what that covers.

Every decision is an ``Approval``. A side effect is asked about before it happens. A gate is decided
afterwards, and that decision holds for what the operator saw.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ...operations import Lifecycle
from ...store.draft import Draft
from ...store.records import Edge, Node, new_id
from ...store.view import View
from ...workspace.patterns import as_patterns, matches
from .capabilities import Layer
from .gates import Gate, Receipt, RestsOn

#: The gate of the work as a whole, and the start of the name of each path's gate.
REVIEW, WRITE = "review", "write:"


class Approval(Node):
    """A question for the operator, or a decision. It is about a ``layer`` or about a ``gate``."""

    status: Literal["pending", "approved", "denied", "withdrawn"]
    #: Approved, it grants this to one run or mirror.
    layer: Layer | None = None
    #: What it is narrowed to: a plan's id, a secret's name, a file or a private host.
    subject: str | None = None
    #: An ``override`` lets a failed gate through, and an ``approval`` opens a human one.
    kind: Literal["approval", "override"] | None = None
    gate: str | None = None
    #: What the operator saw. None for a path that may be written with any content.
    basis: str | None = None
    #: For a review of changed tests: ``HASH PATH`` for each file, and how they differ.
    hashes: tuple[str, ...] = ()
    diff: str | None = None
    action: str
    why: str
    task_id: str | None = None
    run_id: str | None = None
    mirror_id: str | None = None
    turn_id: str | None = None
    requested_by: str
    requested_at: datetime
    decided_by: str | None = None
    decided_at: datetime | None = None
    reason: str | None = None

    @property
    def grants(self) -> str:
        """All that approving it allows, which may be more than the action that was asked about."""
        if self.turn_id:
            return f"the changes of the turn {self.turn_id}, as the base of later work"
        if self.gate:
            return f"the gate {self.gate} of the task {self.task_id}, for the files that it shows"
        holder = f"the run {self.run_id}" if self.run_id else f"the mirror {self.mirror_id}"
        to = holder if self.run_id or self.mirror_id else "any work outside a task or a mirror"
        if self.subject:
            return f"the {self.layer} layer for {self.subject} alone, to {to}"
        return f"every use of the {self.layer} layer, not only this one, to {to}"


APPROVALS = Lifecycle(
    Approval,
    {
        "approve": (("pending", "denied"), "approved"),
        "accept": (("pending", "denied", "withdrawn"), "approved"),
        "deny": (("pending", "approved"), "denied"),
        "withdraw": (("pending",), "withdrawn"),
    },
)


class Waiver(Node):
    """An approval of a gate, as replies show it. Releases up to 0.2.0 also stored it so."""

    task_id: str
    kind: str
    gate: str
    #: What the operator saw; None for a path that may be written with any content.
    basis: str | None = None
    reason: str
    actor: str
    at: datetime

    @classmethod
    def of(cls, approval: Approval) -> "Waiver":
        return cls(
            id=approval.id,
            task_id=approval.task_id or "",
            kind=approval.kind or "approval",
            gate=approval.gate or "",
            basis=approval.basis,
            reason=approval.reason or "",
            actor=approval.decided_by or "",
            at=approval.decided_at or approval.requested_at,
        )


def waivers(graph: View, **where: str) -> list[Waiver]:
    """The gates that the operator has let through, oldest first."""
    approved = (a for a in graph.find(Approval, status="approved", **where) if a.gate)
    approved = (approval for approval in approved if not approval.turn_id)
    return sorted([*graph.find(Waiver, **where), *map(Waiver.of, approved)], key=lambda w: w.at)


def record_of(graph: View, waiver: Waiver) -> Node:
    return graph.get(Approval, waiver.id) or waiver


class HasWaiver(Edge, table="HAS_WAIVER"): ...


@dataclass(frozen=True)
class Approved:
    """What the operator has let through for one task."""

    #: Oldest first.
    waivers: Sequence[Waiver]

    @classmethod
    def of(cls, graph: View, task_id: str) -> "Approved":
        return cls(waivers(graph, task_id=task_id))

    @property
    def paths(self) -> tuple[str, ...]:
        """Patterns of the human-gated paths that the task may write with any content."""
        return as_patterns(w.gate.removeprefix(WRITE) for w in self.waivers if w.basis is None)

    def covering(self, gate: Gate) -> Waiver | None:
        """The newest waiver of this gate on what it judges now."""
        same = (w for w in reversed(self.waivers) if (w.gate, w.basis) == (gate.name, gate.basis))
        return next(same, None)

    def reviews(self, basis: str) -> bool:
        return any((waiver.gate, waiver.basis) == (REVIEW, basis) for waiver in self.waivers)

    def allows(self, path: str, hash: str) -> bool:
        """Whether the task may leave this content in the file."""
        seen = any((waiver.gate, waiver.basis) == (WRITE + path, hash) for waiver in self.waivers)
        return seen or matches(self.paths, path)


def is_accepted(graph: View, path: str, hash: str) -> bool:
    """Whether the operator has let this content of the file through, for whichever task."""
    return bool(waivers(graph, gate=WRITE + path, basis=hash))


def review_of(graph: View, turn_id: str) -> Approval | None:
    """The review of a turn that waits for the operator, or else the latest decision on it."""
    reviews = (a for a in graph.find(Approval, turn_id=turn_id) if a.status != "withdrawn")
    return max(reviews, key=lambda a: (a.status == "pending", a.requested_at), default=None)


def waive(
    draft: Draft,
    task_id: str,
    kind: Literal["approval", "override"],
    gate: str,
    basis: str | None,
    *,
    reason: str,
    actor: str,
) -> Waiver:
    approval = Approval(
        id=new_id("approval"),
        status="approved",
        kind=kind,
        gate=gate,
        basis=basis,
        action=f"pass the gate {gate}",
        why="only the operator can open it",
        task_id=task_id,
        requested_by=actor,
        requested_at=draft.now,
        decided_by=actor,
        decided_at=draft.now,
        reason=reason,
    )
    return Waiver.of(draft.put(approval))


def rested_on(graph: View, receipt: Receipt) -> list[Waiver]:
    approvals = (a for a in graph.targets(receipt, RestsOn, Approval) if a.status == "approved")
    return [*graph.targets(receipt, RestsOn, Waiver), *map(Waiver.of, approvals)]
