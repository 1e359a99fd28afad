"""A run, its states, and what it was told."""

from datetime import datetime

from ...ontology.rules.rule import Rule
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
    #: Git's name for the worktree in which it started; empty for the main one or a plain folder.
    checkout: str | None = None
    #: Those who handed it off, and may write to it no more.
    former_holders: tuple[str, ...] = ()
    #: The checks that were due when it started. Later ones add to them.
    checks: tuple[str, ...] = ()
    #: Paths that it asked the write guard about, which tells its changes from another run's.
    claimed_paths: tuple[str, ...] = ()
    #: Files that its checks write.
    by_products: tuple[str, ...] = ()
    #: ``HASH PATH`` for each input whose change by somebody else it has been shown.
    inputs_seen: tuple[str, ...] = ()
    #: A key for each anchor that its pack marked as stale.
    stale_seen: tuple[str, ...] = ()
    #: Of the whole checkout after ``kk task eval``, whose results stand while it is the same.
    eval_stamp: str | None = None
    #: Blobs: the files when the work began, and what the run had replaced when it broke off.
    baseline: str | None = None
    closing: str | None = None
    #: Once it is completed, the blob that holds its diff.
    diff_blob: str | None = None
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


class FileRule(Node):
    """A rule as an instruction file stated it when a run's context was packed."""

    text: str
    source: str
    line: int
    applies_to: tuple[str, ...] = ()

    def as_rule(self) -> Rule:
        return Rule(self.id, self.text, self.source, self.line, self.applies_to)


class RuleSet(Node):
    """The rules of instruction files, and the constraints for some paths, at one time."""

    rule_ids: tuple[str, ...] = ()


class PackedUnder(Edge, table="PACKED_UNDER"): ...


class HeldTo(Edge, table="HELD_TO"):
    """To a rule that the run's own changes took out of its file, or put in other words."""

    reworded: bool = False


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
