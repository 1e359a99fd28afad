"""Lessons: what the kernel has learned from work, with no model. A lesson informs and never binds.

| Kind | ``text`` | Its other fields |
| --- | --- | --- |
| ``gate`` | How a task's gate failed | ``resolution`` sums up the work that then passed |
| ``correction`` | A user's standing correction | ``rule_id`` is the rule that it became |
| ``command`` | The error that ``command`` gave | ``resolution`` is the command that then worked |
| ``failure`` | A linter's message | ``command`` reported the rule ``code`` in ``paths`` |
"""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from ..operations import SHARED, Context, Lifecycle
from ..protocol.text import clean, one_line
from ..store.records import Node
from ..store.view import View
from .scopes import in_scopes

LessonKind = Literal["gate", "correction", "command", "failure"]


class Lesson(Node):
    """Only an ``active`` lesson is told. One that is ``noted`` still lacks its evidence."""

    kind: LessonKind = "gate"
    scope: str = SHARED
    status: str = "active"
    text: str
    command: str | None = None
    resolution: str | None = None
    task_id: str | None = None
    gate: str | None = None
    code: str | None = None
    paths: tuple[str, ...] = ()
    #: How often it has happened, and when it last did.
    times: int = 1
    at: datetime
    #: The ids of the latest sessions in which it happened.
    sessions: tuple[str, ...] = ()
    #: The sessions since then that changed one of ``paths`` and passed ``command``.
    clean_sessions: tuple[str, ...] = ()
    #: The ids of the earlier corrections that said the opposite.
    replaces: tuple[str, ...] = ()
    rule_id: str | None = None
    #: When it stopped being active, and for the operator's decision, who made it and why.
    ended_at: datetime | None = None
    decided_by: str | None = None
    reason: str | None = None

    @property
    def summary(self) -> str:
        """It reads on its own, as an error's text alone does not."""
        if self.kind == "command":
            return f"`{self.command}` failed, and `{self.resolution}` worked instead: {self.text}"
        if self.kind == "failure":
            return f"`{self.command}` reported {self.code} in {self.times} sessions: {self.text}"
        return self.text


LESSONS = Lifecycle(
    Lesson,
    {
        "accept": (("active", "dismissed"), "accepted"),
        "dismiss": (("active",), "dismissed"),
        "replace": (("active", "accepted"), "replaced"),
        "drop": (("noted", "active"), "dropped"),
        "forget": (
            ("noted", "active", "accepted", "dismissed", "replaced", "dropped"),
            "forgotten",
        ),
    },
)


def active_lessons(ctx: Context, graph: View, kind: LessonKind) -> list[Lesson]:
    """Those that the caller may see, oldest first."""
    found = in_scopes(ctx, graph, Lesson, status="active")
    return sorted((lesson for lesson in found if lesson.kind == kind), key=lambda each: each.at)


def waiting_corrections(ctx: Context, graph: View) -> list[Lesson]:
    return active_lessons(ctx, graph, "correction")


def decided_corrections(ctx: Context, graph: View) -> list[Lesson]:
    """Those that became rules, were dismissed or were replaced, oldest first."""
    found = (lesson for lesson in in_scopes(ctx, graph, Lesson) if lesson.kind == "correction")
    decided = (each for each in found if each.status in ("accepted", "dismissed", "replaced"))
    return sorted(decided, key=lambda lesson: lesson.at)


def corrections_from(graph: View, scope: str, prompts: Iterable[str]) -> list[Lesson]:
    """The corrections that quote one of these prompts. A long prompt is stored in parts."""
    said = "\n".join(one_line(clean(prompt)).casefold() for prompt in prompts)
    return [
        lesson
        for lesson in graph.find(Lesson, scope=scope)
        if lesson.kind == "correction"
        and lesson.status != "erased"
        and max(re.split(r"(?<=[.!?]) ", lesson.text.casefold()), key=len) in said
    ]
