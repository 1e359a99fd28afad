"""Goals, their gaps, and the record of each task that was discovered."""

from datetime import datetime
from typing import Literal

from ....operations import Lifecycle
from ....store.records import Edge, Node, derive_id

DiscoveryKind = Literal["failure", "gap", "hypothesis", "hygiene", "changed_fact", "skill"]


class Goal(Node):
    """A step toward the North Star, which is ``project.goal`` in the policy."""

    title: str
    status: str = "active"
    #: 0 is the most urgent.
    priority: int = 2
    constraints: tuple[str, ...] = ()
    reason: str | None = None
    actor: str
    created_at: datetime
    ended_at: datetime | None = None


GOALS = Lifecycle(
    Goal,
    {
        "achieve": (("active",), "achieved"),
        "drop": (("active",), "dropped"),
        "reopen": (("achieved", "dropped"), "active"),
    },
)


class Gap(Node):
    """What a goal still lacks. It is open until the task that was made of it is finished."""

    goal_id: str
    text: str
    type: str
    checks: tuple[str, ...] = ()
    created_at: datetime


class Discovery(Node):
    """Its id follows from its kind and subject, so nothing is discovered twice."""

    kind: str
    subject: str
    task_id: str
    title: str
    score: float
    reasons: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    at: datetime


class HasGap(Edge, table="HAS_GAP"): ...


class LedTo(Edge, table="LED_TO"): ...


class GroundedIn(Edge, table="GROUNDED_IN"): ...


def discovery_id(kind: DiscoveryKind, subject: str) -> str:
    return derive_id("found", kind, subject)
