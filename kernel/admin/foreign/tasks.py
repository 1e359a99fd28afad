"""Another tool's tasks, kept in step with its files until somebody works on them here.

A task that is in progress elsewhere comes in as waiting, since it has no run here. If both sides
have changed, ours stays and the import reports ``edited_here``.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from ....ontology.fields import MAX_NAME_CHARACTERS
from ....ontology.links import ensure_link
from ....ontology.records import Entity
from ....operations.secrets import screened
from ....protocol.errors import KernelError
from ....protocol.problems import Problem
from ....sources.importing.importer import Importer
from ....store.draft import Draft
from ....store.records import Edge, Node, derive_id
from ...model.tasks import FINISHED, WAITING, Task, WaitsFor
from ...tasks.continuity.jobs import add_checkpoint, add_milestones, last_checkpoint
from ...tasks.continuity.records import MILESTONES
from ...tasks.lifecycle.creation import add_dependency, create_task
from ...tasks.lifecycle.readiness import settle, settle_waiters

_BATCH = 250

Status = Literal["backlog", "blocked", "completed", "cancelled"]


class Origin(Node):
    """What an import last read of a task, and how it left it. It has the task's id."""

    tool: str
    #: Digests of the other tool's record, and of the task as it was made from that.
    record: str
    imprint: str
    #: The dependencies that the import made; ``related`` is false while any is still missing.
    waits_for: tuple[str, ...] = ()
    related: bool = False
    #: When the other tool says that the record last changed.
    changed_at: datetime | None = None


class CameFrom(Edge, table="CAME_FROM"): ...


@dataclass(frozen=True, kw_only=True)
class FoundTask:
    """``ref`` is the other tool's id, by which ``after`` and ``links`` name tasks too."""

    ref: str
    title: str
    file: str
    line: int | None = None
    description: str | None = None
    type: str = "general"
    status: Status = "backlog"
    deferred: bool = False
    reason: str | None = None
    priority: int = 2
    labels: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    acceptance: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    #: Type and target of relations that hold nothing up.
    links: tuple[tuple[str, str], ...] = ()
    #: Title, and whether it is reached.
    milestones: tuple[tuple[str, bool], ...] = ()
    checkpoint: str | None = None
    created_at: datetime | None = None
    changed_at: datetime | None = None
    ended_at: datetime | None = None


class TaskSync:
    """``tool`` sets apart the refs of one tracker from those of another."""

    def __init__(self, importer: Importer, tool: str) -> None:
        self._ctx, self._tally, self._tool = importer.ctx, importer.tally, tool

    def id_of(self, ref: str) -> str:
        return derive_id("task", self._tool, ref)[: len("task_") + 12]

    def sync(self, found: Sequence[FoundTask]) -> None:
        """Of two records with one ref the later counts. A task that left its file stays."""
        tasks = list({task.ref: task for task in found}.values())
        batches = [tasks[start : start + _BATCH] for start in range(0, len(tasks), _BATCH)]
        # Every task must exist before any can wait for another.
        due: set[str] = set()
        for done, batch in enumerate(batches):
            self._ctx.progress("Tasks", done, len(batches))
            with self._ctx.write() as draft:
                for table in (Task.table, Origin.table, Entity.table):
                    draft.preload(table, [self.id_of(task.ref) for task in batch])
                due |= {task.ref for task in batch if self._put(draft, task)}
            self._tally.notices += draft.notices
        for batch in batches:
            with self._ctx.write() as draft:
                for task in batch:
                    if task.ref in due:
                        self._relate(draft, task)

    def _put(self, draft: Draft, found: FoundTask) -> bool:
        """Whether the task has yet to be related to others."""
        id = self.id_of(found.ref)
        old, origin = draft.get(Task, id), draft.get(Origin, id)
        times = origin and origin.changed_at, found.changed_at
        older = times[0] and times[1] and times[1] < times[0]
        if old and (not origin or origin.record == _digest(found) or older):
            self._tally.count("tasks", new=False)
            return bool(origin and not origin.related and not older)
        if old and origin and origin.imprint != _imprint(old):
            hint = f"Make the same change here if you want it; see `kk task show {id}`."
            self._problem(
                found, "edited_here", "it changed in the file and here, so ours is kept", hint
            )
            return False
        task = self._create(draft, found, old)
        milestones = add_milestones(draft, task, (title for title, _ in found.milestones))
        for milestone, (_, reached) in zip(milestones, found.milestones, strict=True):
            if reached:
                MILESTONES.attempt(draft, milestone.id, "reach", reached_at=draft.now)
        checkpoint = found.checkpoint and screened(draft, found.checkpoint)
        if checkpoint and not ((last := last_checkpoint(draft, id)) and last.summary == checkpoint):
            add_checkpoint(self._ctx, draft, task, checkpoint)
        if old:
            settle_waiters(draft, task)
        origin = Origin(
            id=id,
            tool=self._tool,
            record=_digest(found),
            imprint=_imprint(task),
            waits_for=origin.waits_for if origin else (),
            changed_at=found.changed_at,
        )
        draft.put(CameFrom.between(task, draft.put(origin)))
        self._tally.count("tasks", new=True)
        return True

    def _create(self, draft: Draft, found: FoundTask, old: Task | None) -> Task:
        title = " ".join(found.title.split())
        description = found.description
        if len(title) > MAX_NAME_CHARACTERS:
            description = "\n\n".join(filter(None, (found.title, description)))
            title = f"{screened(draft, title)[: MAX_NAME_CHARACTERS - 1]}…"
        return create_task(
            self._ctx,
            draft,
            title,
            id=self.id_of(found.ref),
            ref=found.ref,
            description=description,
            type=found.type,
            status=found.status,
            deferred=found.deferred,
            reason=found.reason and screened(draft, found.reason),
            priority=found.priority,
            labels=found.labels,
            inputs=found.inputs,
            outputs=found.outputs,
            acceptance=[screened(draft, line) for line in found.acceptance],
            created_at=old.created_at if old else found.created_at or draft.now,
            ended_at=(found.ended_at or draft.now) if found.status in FINISHED else None,
        )

    def _relate(self, draft: Draft, found: FoundTask) -> None:
        task = draft.need(Task, self.id_of(found.ref))
        origin, whole = draft.need(Origin, task.id), True
        for id in origin.waits_for:
            draft.remove(WaitsFor.between(task, Task.handle_of(id)))
        waits_for: list[str] = []
        for ref in found.after:
            try:
                add_dependency(draft, task, self._other(draft, ref))
                waits_for.append(self.id_of(ref))
            except KernelError as error:
                whole = False
                self._problem(found, error.code, error.message.rstrip("."), error.hint)
        for type, ref in found.links:
            if (other := draft.get(Entity, self.id_of(ref))) and other.id != task.id:
                own = draft.need(Entity, task.id)
                ensure_link(self._ctx, draft, own, type, other, reason=f"Stated in {found.file}")
        settle(draft, task.id)
        draft.put(origin.but(related=whole, waits_for=tuple(waits_for)))

    def _other(self, draft: Draft, ref: str) -> Task:
        if other := draft.get(Task, self.id_of(ref)):
            return other
        raise KernelError(
            "unknown_dependency",
            f"It waits for {ref}, which has not been imported.",
            hint="Import the file that holds that task, then this one again.",
        )

    def _problem(self, found: FoundTask, code: str, what: str, hint: str) -> None:
        problem = Problem(found.file, found.line, code, f"{found.ref}: {what}.", hint)
        self._tally.problems.append(problem)


def _digest(found: FoundTask) -> str:
    return derive_id("record", repr(replace(found, file="", line=None)))


def _imprint(task: Task) -> str:
    """A digest of the fields that an edit or a run here would change."""
    status = "waiting" if task.status in WAITING else task.status
    kept = task.but(status=status, updated_at=task.created_at, fades_at=None)
    return derive_id("task", repr(sorted(kept.row().items())))
