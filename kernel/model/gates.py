"""Gate results, and what a completed or refused task leaves behind."""

from datetime import datetime

from ...store.records import Edge, Node
from ...workspace.tree import File

#: Stands for the hash of a file that is gone.
DELETED = "deleted"
#: The gate that says whether the work silenced a test or changed what one expects.
JUDGES = "judges"
#: The gate that says whether the citations that the work wrote were found in their sources.
CITATIONS = "citation"


def version_name(file: File | None) -> str:
    return f"{file.mode} {file.id}" if file else DELETED


def version_named(name: str) -> File | None:
    return None if name == DELETED else File(*reversed(name.split(" ", 1)))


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
    #: How many tests a check's runner reported. None if the check counts by its exit status alone.
    tests_ran: int | None = None
    #: ``KIND SUBJECT`` for each of the verifier's findings. A subject is a test, path or command.
    findings: tuple[str, ...] = ()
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
    #: Why it is not verified, and the tests, scripts and test configuration that the run changed.
    reason: str | None = None
    judges: tuple[str, ...] = ()
    #: ``HASH PATH`` for each file that the run changed; ``deleted`` stands for a hash.
    changes: tuple[str, ...] = ()
    #: For each thing that those made stale: its id or ``PATH:LINE``, a tab, and the reason.
    made_stale: tuple[str, ...] = ()
    policy_hash: str
    actor: str
    at: datetime


class ForbiddenChange(Node):
    """Left by a run that did not complete. ``before`` and ``after`` are ``MODE ID`` or deleted."""

    task_id: str
    checkout: str
    path: str
    before: str
    after: str
    #: The content is not the one that was committed, so a checkout that has it got it from here.
    novel: bool = False
    why: str
    at: datetime


class UnacceptedChange(Node):
    """A file whose change was not verified. It moves no base unless its review is approved."""

    task_id: str
    #: The review that waits for the operator. None if nothing has judged the change yet.
    approval_id: str | None = None
    checkout: str
    path: str
    #: ``MODE ID`` or deleted, and the blob of the old content if git does not have it.
    before: str
    after: str
    content: str | None = None
    #: Digests of lines that came and went. They show the change in a file that was edited again.
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    #: The commands that can show whether the change does the tests any harm.
    commands: tuple[str, ...] = ()
    at: datetime


class HasGate(Edge, table="HAS_GATE"): ...


class HasReceipt(Edge, table="HAS_RECEIPT"): ...


class RestsOn(Edge, table="RESTS_ON"): ...


class Produced(Edge, table="PRODUCED"): ...


class DerivedFrom(Edge, table="DERIVED_FROM"): ...


class LearnedFrom(Edge, table="LEARNED_FROM"): ...
