"""A run, its states, and what it was told."""

from datetime import datetime

from ...operations import Lifecycle
from ...store.records import Edge, Node

#: The holder is expected to be at work, so its lease runs down.
WORKING = ("running", "recovering", "degraded")
LIVE = (*WORKING, "paused", "waiting_approval")


class Run(Node):
    """One attempt at a task. Once ``completed``, ``stopped`` or ``failed`` it never moves again."""

    task_id: str
    attempt: int
    status: str = "running"
    #: A stable code for the present status, such as ``lease_expired``, and the same in words.
    code: str | None = None
    reason: str | None = None
    #: The actor that started it, and the scope of knowledge that it reads.
    holder: str
    agent: str
    backend: str
    #: The checks that were due when it started. Later ones add to them.
    checks: tuple[str, ...] = ()
    #: Paths that it asked the write guard about, which tells its changes from another run's.
    claimed_paths: tuple[str, ...] = ()
    #: Files that its checks write.
    by_products: tuple[str, ...] = ()
    #: Blobs: the project's files when the work began, and when it broke off.
    baseline: str | None = None
    closing: str | None = None
    #: Names the context pack; None until there is one.
    context_hash: str | None = None
    lease_seconds: float
    lease_until: datetime
    started_at: datetime
    ended_at: datetime | None = None

    @property
    def live(self) -> bool:
        return self.status in LIVE

    def overdue(self, now: datetime) -> bool:
        return self.status in WORKING and self.lease_until < now


class HasRun(Edge, table="HAS_RUN"): ...


class ReliedOn(Edge, table="RELIED_ON"):
    rank: int = 0


class WasShown(Edge, table="WAS_SHOWN"):
    rank: int = 0


RUNS = Lifecycle(
    Run,
    {
        "pause": ((*WORKING, "waiting_approval"), "paused"),
        "resume": (("paused",), "running"),
        "await_approval": (WORKING, "waiting_approval"),
        "proceed": (("waiting_approval",), "running"),
        "degrade": (("running", "recovering"), "degraded"),
        "recover": (("running", "degraded"), "recovering"),
        "recovered": (("recovering", "degraded"), "running"),
        "complete": (WORKING, "completed"),
        "stop": (LIVE, "stopped"),
        "fail": (LIVE, "failed"),
    },
)
