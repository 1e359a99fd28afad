"""Mirrors, and all that happens in them, as the graph holds it."""

from datetime import datetime
from typing import Literal

from ...operations import Lifecycle
from ...store.records import Edge, Node
from ..execution.governance.holders import Holder
from ..model.modes import ModeName
from .trees import FileEdit, FileState, Kind


class Mirror(Node):
    status: Literal["open", "discarded"]
    task_id: str | None = None
    run_id: str | None = None
    #: The worktree that it fetches from and applies to, named as a run names it.
    checkout: str | None = None
    #: Its own checks, beside those of its task.
    checks: tuple[str, ...] = ()
    network: bool = False
    mode: ModeName | None = None
    #: The blob that lists hash and mode of each file as it was fetched or last applied.
    base: str
    actor: str
    created_at: datetime

    @property
    def holder(self) -> Holder:
        return Holder(self.task_id, self.run_id, self.id, self.mode)


MIRRORS = Lifecycle(Mirror, {"discard": (("open",), "discarded")})


class Fetch(Node):
    mirror_id: str
    kind: Literal["path", "url", "git"]
    sources: tuple[str, ...]
    files: int
    bytes: int
    #: One hash over the paths, contents and modes of what came in.
    tree: str
    at: datetime


class Execution(Node):
    mirror_id: str
    command: str
    #: The kernel ran it as a declared check, on a clean copy.
    is_check: bool = False
    backend: str
    exit_code: int
    #: The limit that ended it, as an error code.
    stopped: str | None = None
    #: The end of its output.
    output: str | None = None
    seconds: float
    tree_before: str
    tree: str
    actor: str
    at: datetime

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and self.stopped is None


class Plan(Node):
    mirror_id: str
    status: Literal["planned", "superseded", "applying", "applied", "rolling_back", "rolled_back"]
    #: Of its changes; ``base`` and ``tree`` are those of the mirror before and after them.
    hash: str
    base: str
    tree: str
    diff: str = ""
    created_folders: tuple[str, ...] = ()
    created_at: datetime
    applied_at: datetime | None = None


# `applying` and `rolling_back` are committed before a file is touched: found at a start,
# they say what a crash left to undo.
PLANS = Lifecycle(
    Plan,
    {
        "supersede": (("planned",), "superseded"),
        "begin": (("planned",), "applying"),
        "abort": (("applying",), "planned"),
        "finish": (("applying",), "applied"),
        "begin_rollback": (("applied",), "rolling_back"),
        "finish_rollback": (("rolling_back",), "rolled_back"),
    },
)


class FileChange(Node):
    plan_id: str
    path: str
    kind: Kind
    binary: bool = False
    hash_before: str | None = None
    hash_after: str | None = None
    mode_before: int | None = None
    mode_after: int | None = None

    @property
    def change(self) -> FileEdit:
        before = FileState(self.hash_before, self.mode_before or 0) if self.hash_before else None
        after = FileState(self.hash_after, self.mode_after or 0) if self.hash_after else None
        return FileEdit(self.path, before, after)


class Changes(Edge, table="CHANGES"): ...


class CheckedBy(Edge, table="CHECKED_BY"): ...


class RanOn(Edge, table="RAN_ON"): ...


class UsedSecret(Edge, table="USED_SECRET"): ...
