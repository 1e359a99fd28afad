"""Handoffs and progress as text for a model. Stored text is quoted, so it cannot pose as a rule."""

import json
from collections.abc import Sequence

from .records import Checkpoint, Handoff, Milestone


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def one_line(text: str) -> str:
    return " ".join(text.split())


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
