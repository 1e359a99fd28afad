"""Gate results, the operator's waivers, and what a completed or refused task leaves behind."""

from datetime import datetime

from ...store.records import Edge, Node


class Gate(Node):
    """One judgement. ``verdict`` is ``pass``, ``warn`` or ``fail``.

    It holds no text of a claim or a memory, because every scope reads it.
    """

    task_id: str
    run_id: str
    #: Unique among the gates of one completion, such as ``check:1`` or ``write:.env``.
    name: str
    kind: str
    verdict: str
    detail: str
    remedy: str | None = None
    command: str | None = None
    exit_code: int | None = None
    output: str | None = None
    seconds: float | None = None
    backend: str | None = None
    #: A digest of what it judged. The result, and any override of it, holds while this does.
    basis: str
    #: ``HASH PATH`` for the files among that.
    hashes: tuple[str, ...] = ()
    at: datetime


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


class Artifact(Node):
    """One version of a file. ``status`` is ``current`` until the path is registered anew."""

    path: str
    hash: str
    bytes: int = 0
    description: str | None = None
    status: str = "current"
    task_id: str | None = None
    run_id: str | None = None
    actor: str
    at: datetime


class Receipt(Node):
    task_id: str
    run_id: str
    summary: str
    verification: str
    #: ``HASH PATH`` for each file that the run changed; ``deleted`` stands for a hash.
    changes: tuple[str, ...] = ()
    policy_hash: str
    actor: str
    at: datetime


class Lesson(Node):
    """How a gate failed for a task, and the summary of the work that then passed it."""

    task_id: str
    gate: str
    command: str | None = None
    text: str
    resolution: str | None = None
    times: int = 1
    at: datetime


class HasGate(Edge, table="HAS_GATE"): ...


class HasWaiver(Edge, table="HAS_WAIVER"): ...


class HasReceipt(Edge, table="HAS_RECEIPT"): ...


class RestsOn(Edge, table="RESTS_ON"): ...


class Produced(Edge, table="PRODUCED"): ...


class DerivedFrom(Edge, table="DERIVED_FROM"): ...


class LearnedFrom(Edge, table="LEARNED_FROM"): ...
