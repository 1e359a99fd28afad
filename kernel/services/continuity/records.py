"""Handoffs, and the milestones and checkpoints of long tasks."""

from datetime import datetime

from ....operations import Lifecycle
from ....store.records import Edge, Node


class Handoff(Node):
    """``status`` is ``open`` until it is ``taken`` or ``cancelled``."""

    task_id: str | None = None
    #: The run that is paused until somebody takes this.
    run_id: str | None = None
    status: str = "open"
    #: Where the work stands.
    summary: str
    blocker: str | None = None
    next_steps: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()
    author: str
    #: The one actor that may take it; None for anybody.
    recipient: str | None = None
    created_at: datetime
    taken_by: str | None = None
    closed_at: datetime | None = None


class Milestone(Node):
    task_id: str
    #: From 1.
    position: int
    title: str
    status: str = "open"
    reached_by: str | None = None
    reached_at: datetime | None = None


class Checkpoint(Node):
    """Where a task stood. It outlasts the run that wrote it."""

    task_id: str
    run_id: str | None = None
    position: int
    summary: str
    next_steps: tuple[str, ...] = ()
    #: JSON for a program to resume from, as ``state.spilling`` packs it.
    data: str | None = None
    spilled: tuple[str, ...] = ()
    actor: str
    at: datetime


class HandsOff(Edge, table="HANDS_OFF"): ...


class HasMilestone(Edge, table="HAS_MILESTONE"): ...


class HasCheckpoint(Edge, table="HAS_CHECKPOINT"): ...


HANDOFFS = Lifecycle(Handoff, {"take": (("open",), "taken"), "cancel": (("open",), "cancelled")})
MILESTONES = Lifecycle(Milestone, {"reach": (("open",), "reached")})
