"""What the operator lets through, and the only code that says what that covers.

The operator approves two things. A side effect is asked about before it happens, so its
``Approval`` waits in the inbox. A gate is judged afterwards, so its approval is a ``Waiver``,
which holds for what the operator saw. Each has its own table, since queries name them.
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
from .gates import Gate
from .tasks import Task

#: The gate of the work as a whole, and the start of the name of each path's gate.
REVIEW, WRITE = "review", "write:"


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

    @property
    def grants(self) -> str:
        """All that approving it allows, which may be more than the action that was asked about."""
        holder = f"the run {self.run_id}" if self.run_id else f"the mirror {self.mirror_id}"
        to = holder if self.run_id or self.mirror_id else "any work outside a task or a mirror"
        if self.subject:
            return f"the {self.layer} layer for {self.subject} alone, to {to}"
        return f"every use of the {self.layer} layer, not only this one, to {to}"


APPROVALS = Lifecycle(
    Approval,
    {
        "approve": (("pending", "denied"), "approved"),
        "deny": (("pending", "approved"), "denied"),
        "withdraw": (("pending",), "withdrawn"),
    },
)


class Waiver(Node):
    """The operator's ``approval`` of a human gate, or ``override`` of a failed one."""

    task_id: str
    kind: str
    gate: str
    #: What the operator saw; None for a path that may be written with any content.
    basis: str | None = None
    reason: str
    actor: str
    at: datetime


class HasWaiver(Edge, table="HAS_WAIVER"): ...


@dataclass(frozen=True)
class Approved:
    """What the operator has let through for one task."""

    #: Oldest first.
    waivers: Sequence[Waiver]

    @classmethod
    def of(cls, graph: View, task_id: str) -> "Approved":
        found = graph.targets(Task.handle_of(task_id), HasWaiver, Waiver)
        return cls(sorted(found, key=lambda waiver: waiver.at))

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
    return bool(graph.find(Waiver, gate=WRITE + path, basis=hash))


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
    waiver = Waiver(
        id=new_id("waiver"),
        task_id=task_id,
        kind=kind,
        gate=gate,
        basis=basis,
        reason=reason,
        actor=actor,
        at=draft.now,
    )
    draft.put(HasWaiver.between(Task.handle_of(task_id), draft.put(waiver)))
    return waiver
