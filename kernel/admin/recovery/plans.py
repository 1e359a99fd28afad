"""Plans on disk. They lie beside the graph, not in it, so that they outlast a hard reset."""

import re
from collections.abc import Generator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import ValidationError

from ....operations import Reply
from ....protocol.errors import KernelError
from ....protocol.files import write_atomically
from ....protocol.project import Project
from ....store.backup import RECOVERY
from ....store.records import Node, derive_id

Kind = Literal["soft_reset", "hard_reset", "migrate", "archive"]


class Recovery(Node):
    """The audit's record of a plan that was applied or undone."""

    kind: str
    status: str
    summary: str
    actor: str
    at: datetime


class Move(Reply):
    source: str
    target: str
    sha256: str
    why: str


class Left(Reply):
    """A file that a reader of the plan might expect to move, and why it does not."""

    path: str
    why: str


class RecoveryPlan(Reply):
    kind: Kind
    summary: str
    created_at: datetime
    #: Nothing is kept to undo it with.
    purge: bool = False
    moves: list[Move] = []
    left: list[Left] = []
    #: For a reset, how many records of each table it changes or removes.
    effects: dict[str, int] = {}
    #: For a reset, a digest of those records, to tell whether the plan still describes them.
    basis: str = ""
    notes: list[str] = []

    @property
    def id(self) -> str:
        """Derived from the content, so that an id names exactly what was reviewed."""
        return derive_id("rec", self.model_dump_json())


class SavedPlan:
    """A plan's folder. It is planned, applying, applied, undoing or undone."""

    def __init__(self, project: Project, plan: RecoveryPlan) -> None:
        self.plan = plan
        self.id = plan.id
        self.folder = project.store / RECOVERY / self.id
        self.file = self.folder / "plan.json"

    @classmethod
    def create(cls, project: Project, plan: RecoveryPlan) -> "SavedPlan":
        filed = cls(project, plan)
        write_atomically(filed.file, plan.model_dump_json(indent=1) + "\n")
        return filed

    @classmethod
    def load(cls, project: Project, id: str) -> "SavedPlan":
        file = plan_folder(project, id) / "plan.json"
        try:
            plan = RecoveryPlan.model_validate_json(file.read_bytes())
        except (ValidationError, FileNotFoundError):
            plan = None
        if plan is None or plan.id != id:
            raise KernelError(
                "plan_altered",
                f"{file} is not the plan that was written under this id.",
                hint="Make a new plan; --except leaves paths out. "
                f"`kk project discard {id}` removes this one.",
            )
        return cls(project, plan)

    @property
    def status(self) -> str:
        file = self.folder / "status"
        return file.read_text().strip() if file.exists() else "planned"

    def mark(self, status: str) -> None:
        write_atomically(self.folder / "status", f"{status}\n")


def plan_ids(project: Project) -> list[str]:
    return sorted(folder.name for folder in (project.store / RECOVERY).glob("rec_*"))


def plan_folder(project: Project, id: str) -> Path:
    folder = project.store / RECOVERY / id
    if not re.fullmatch("rec_[0-9a-f]+", id) or not folder.is_dir():
        raise KernelError(
            "not_found", f"There is no plan with the id {id!r}.", hint="See `kk project plans`."
        )
    return folder


@contextmanager
def one_at_a_time(project: Project) -> Generator[None]:
    try:
        held = FileLock(project.store / RECOVERY / "lock").acquire(timeout=0)
    except Timeout:
        raise KernelError(
            "recovery_busy",
            "Another plan is being applied or undone.",
            hint="Wait for it to end, then see `kk project plans`.",
        ) from None
    with held:
        yield


def stale(what: str) -> KernelError:
    return KernelError(
        "plan_stale",
        f"The project has changed since this plan was written: {what}. Nothing was done.",
        hint="Make a new plan, and review that.",
    )


def cannot_undo(what: str, hint: str) -> KernelError:
    return KernelError(
        "undo_conflict", f"It cannot be undone: {what}. Nothing was done.", hint=hint
    )
