"""A task, its states, and the record of its steps."""

from datetime import datetime
from typing import Literal

from ...operations import Lifecycle
from ...store.records import Edge, Node

TaskStatus = Literal["backlog", "ready", "in_progress", "blocked", "completed", "cancelled"]

WAITING = ("backlog", "ready")
FINISHED = ("completed", "cancelled")


class Task(Node):
    """Belongs to the project. A shared entity of the same id lets links and claims name it.

    It is ``ready`` exactly when nothing stands in its way, and ``backlog`` until then.
    """

    title: str
    description: str | None = None
    type: str = "general"
    status: str = "backlog"
    #: Why it was last blocked, cancelled, reopened or returned, or why it ended unverified.
    reason: str | None = None
    #: 0 is the most urgent.
    priority: int = 2
    #: Files, folders or patterns with ``*``, from the project's root.
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    #: Only release 0.2.0 wrote these. They are the outputs that were added once work had begun.
    late_outputs: tuple[str, ...] = ()
    #: Commands that must pass.
    checks: tuple[str, ...] = ()
    #: Assertions about files, as ``gates.expectations`` reads them.
    expects: tuple[str, ...] = ()
    #: Criteria in words, which are shown and not enforced.
    acceptance: tuple[str, ...] = ()
    #: Names of entities, and the scope in which they were given.
    about: tuple[str, ...] = ()
    about_scope: str = "default"
    labels: tuple[str, ...] = ()
    #: Its id in the tool that it was imported from.
    ref: str | None = None
    #: Held in the backlog on purpose.
    deferred: bool = False
    #: The latest run, which is live only while the task is ``in_progress``.
    run_id: str | None = None
    attempts: int = 0
    #: Failed runs since it was created or reopened.
    failures: int = 0
    #: Once completed: ``verified``, ``unverified`` or ``overridden``.
    verification: str | None = None
    actor: str
    created_at: datetime
    updated_at: datetime
    #: ``next`` passes over it until then.
    retry_at: datetime | None = None
    #: It is cancelled if nobody works on it by then.
    expires_at: datetime | None = None
    ended_at: datetime | None = None
    #: When finished work leaves recall; cleared once it has.
    fades_at: datetime | None = None


class Step(Node):
    """One step of the lifecycle, in one attempt. ``status`` is done, skipped or failed."""

    task_id: str
    attempt: int
    name: str
    status: str = "done"
    detail: str | None = None
    actor: str
    at: datetime


class IsEntity(Edge, table="IS_ENTITY"): ...


class Concerns(Edge, table="CONCERNS"): ...


class WaitsFor(Edge, table="WAITS_FOR"): ...


class HasStep(Edge, table="HAS_STEP"): ...


TASKS = Lifecycle(
    Task,
    {
        "release": (("backlog",), "ready"),
        "hold": (("ready",), "backlog"),
        "start": (("ready",), "in_progress"),
        "return": (("in_progress",), "backlog"),
        "complete": (("in_progress",), "completed"),
        "block": ((*WAITING, "in_progress"), "blocked"),
        "cancel": ((*WAITING, "in_progress", "blocked"), "cancelled"),
        "reopen": (("blocked", *FINISHED), "backlog"),
    },
)
