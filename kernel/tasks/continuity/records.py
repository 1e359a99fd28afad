"""Handoffs, milestones and checkpoints, and their text for a model.

Stored text is quoted there, so that it cannot pose as a rule.
"""

import json
from collections.abc import Sequence
from datetime import datetime

from ....operations import Lifecycle
from ....protocol.text import one_line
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
    #: JSON for a program to resume from, as ``state.values`` packs it.
    data: str | None = None
    spilled: tuple[str, ...] = ()
    actor: str
    at: datetime


class HandsOff(Edge, table="HANDS_OFF"): ...


class HasMilestone(Edge, table="HAS_MILESTONE"): ...


class HasCheckpoint(Edge, table="HAS_CHECKPOINT"): ...


HANDOFFS = Lifecycle(Handoff, {"take": (("open",), "taken"), "cancel": (("open",), "cancelled")})
MILESTONES = Lifecycle(Milestone, {"reach": (("open",), "reached")})


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def handoff_lines(handoff: Handoff) -> list[str]:
    task = f" for {handoff.task_id}" if handoff.task_id else ""
    return [
        f"{handoff.id}{task}, from {one_line(handoff.author)} on {handoff.created_at:%Y-%m-%d}: "
        f"{quoted(handoff.summary)}",
        *([f"blocker: {quoted(handoff.blocker)}"] if handoff.blocker else []),
        *_steps(handoff.next_steps),
        *([f"files: {', '.join(map(quoted, handoff.files))}"] if handoff.files else []),
        *(f"risk: {quoted(risk)}" for risk in handoff.risks),
    ]


def progress_lines(milestones: Sequence[Milestone], last: Checkpoint | None) -> list[str]:
    lines: list[str] = []
    if milestones:
        due = [milestone for milestone in milestones if milestone.status == "open"]
        coming = f"; next is {due[0].position}: {quoted(due[0].title)}" if due else ""
        lines.append(
            f"{len(milestones) - len(due)} of {len(milestones)} milestones reached{coming}"
        )
    if last:
        when = f"{last.at:%Y-%m-%d %H:%M} UTC"
        lines.append(f"last checkpoint, by {last.actor} at {when}: {quoted(last.summary)}")
        lines += [f"  {step}" for step in _steps(last.next_steps)]
        lines += [f"  its data: kk job show {last.task_id} --json"] if last.data else []
    return lines


def _steps(steps: Sequence[str]) -> list[str]:
    return [f"next {number}: {quoted(step)}" for number, step in enumerate(steps, 1)]
