"""Long jobs. A job is a task that has milestones or checkpoints."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any

from ....ontology.fields import KeepSecrets, Label
from ....operations import Arg, Context, Opt, Read, Reply, Text, Write
from ....operations.extensions import CONTEXT_PARTS, REPORT_PARTS
from ....operations.secrets import screened
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import derive_id
from ....store.view import View
from ...model.leases import hold, under_way
from ...model.runs import Run
from ...model.tasks import FINISHED, Task
from ..lifecycle.creation import require_unfinished, task_named
from ..state.values import Packed, pack, screened_json, unpack
from .records import MILESTONES, Checkpoint, HasCheckpoint, HasMilestone, Milestone, progress_lines

_TaskArg = Annotated[str, Arg("The task's id, or its run's.")]
NextSteps = Annotated[list[Text], Opt("An exact next step; repeat it, in order.", flag="--next")]


def milestones_of(graph: View, task_id: str) -> list[Milestone]:
    found = graph.targets(Task.handle_of(task_id), HasMilestone, Milestone)
    return sorted(found, key=lambda milestone: milestone.position)


def checkpoints_of(graph: View, task_id: str) -> list[Checkpoint]:
    found = graph.targets(Task.handle_of(task_id), HasCheckpoint, Checkpoint)
    return sorted(found, key=lambda checkpoint: checkpoint.position)


def last_checkpoint(graph: View, task_id: str) -> Checkpoint | None:
    """Of those that are committed."""
    match = "MATCH (:Task {id: $id})-[:HAS_CHECKPOINT]->(n:Checkpoint)"
    found = graph.select(Checkpoint, match, "ORDER BY n.position DESC LIMIT 1", id=task_id)
    return found[0] if found else None


def progress_of(graph: View, task_id: str) -> list[str]:
    return progress_lines(milestones_of(graph, task_id), last_checkpoint(graph, task_id))


def unfinished_jobs(graph: View) -> list[Task]:
    """The most urgent first."""
    ids = graph.query("MATCH (t:Task)-[:HAS_MILESTONE|HAS_CHECKPOINT]->() RETURN DISTINCT t.id")
    tasks = (graph.need(Task, id) for (id,) in ids)
    due = (task for task in tasks if task.status not in FINISHED)
    return sorted(due, key=lambda task: (task.priority, task.created_at))


def add_milestones(draft: Draft, task: Task, titles: Iterable[str]) -> list[Milestone]:
    """The task's milestones of these titles. Those that it lacks are added at its end."""
    known = {milestone.title: milestone for milestone in milestones_of(draft, task.id)}
    wanted = [screened(draft, title) for title in titles]
    for title in wanted:
        if title not in known:
            position = len(known) + 1
            id = derive_id("mile", task.id, str(position))
            known[title] = Milestone(id=id, task_id=task.id, position=position, title=title)
            draft.put(HasMilestone.between(task, draft.put(known[title])))
    return [known[title] for title in wanted]


def add_checkpoint(
    ctx: Context,
    draft: Draft,
    task: Task,
    summary: str,
    next_steps: Sequence[str] = (),
    data: Packed | None = None,
) -> Checkpoint:
    """At most one for a task in one draft."""
    last = last_checkpoint(draft, task.id)
    position = last.position + 1 if last else 1
    checkpoint = Checkpoint(
        id=derive_id("ckpt", task.id, str(position)),
        task_id=task.id,
        run_id=task.run_id if task.status == "in_progress" else None,
        position=position,
        summary=summary.strip(),
        next_steps=tuple(next_steps),
        data=data.text if data else None,
        spilled=data.spilled if data else (),
        actor=ctx.actor,
        at=draft.now,
    )
    checkpoint = draft.put(checkpoint)
    draft.put(HasCheckpoint.between(task, checkpoint))
    return checkpoint


class CheckpointShown(Reply):
    id: str
    run_id: str | None
    position: int
    summary: str
    next_steps: list[str]
    data: Any
    actor: str
    at: datetime

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "CheckpointShown":
        """With references in the place of large parts of its data."""
        return cls.model_validate(
            vars(checkpoint) | {"data": json.loads(checkpoint.data or "null")}
        )


class Progress(Reply):
    #: The task's.
    id: str
    title: str
    status: str
    milestones: list[Milestone]
    checkpoint: CheckpointShown | None

    @classmethod
    def of(cls, graph: View, task: Task) -> "Progress":
        last = last_checkpoint(graph, task.id)
        return cls(
            id=task.id,
            title=task.title,
            status=task.status,
            milestones=milestones_of(graph, task.id),
            checkpoint=last and CheckpointShown.of(last),
        )


class PlanMilestones(Write[Progress]):
    """Add milestones to a task, after those that it has."""

    op = "job plan"

    task: _TaskArg
    milestones: Annotated[list[Label], Arg("Their titles, in order.", min_length=1)]

    def write(self, ctx: Context, draft: Draft) -> Progress:
        task = require_unfinished(task_named(draft, self.task))
        add_milestones(draft, task, self.milestones)
        return Progress.of(draft, task)


class Reach(Write[Progress]):
    """Mark a milestone of a running task as reached."""

    op = "job reach"

    task: _TaskArg
    milestone: Annotated[
        Label | None, Arg("Its number or title. [default: the first that is open]")
    ] = None

    def write(self, ctx: Context, draft: Draft) -> Progress:
        task = draft.need(Task, hold(ctx, draft, self.task).task_id)
        known = milestones_of(draft, task.id)
        named = [m for m in known if self.milestone in (m.title, str(m.position))]
        if not (chosen := named if self.milestone else [m for m in known if m.status == "open"]):
            raise KernelError(
                "not_found",
                f"The task {task.id} has no "
                f"{f'milestone {self.milestone!r}' if self.milestone else 'open milestone'}.",
                hint=f"`kk job show {task.id}` lists them, and `kk job plan` adds more.",
            )
        MILESTONES.attempt(draft, chosen[0].id, "reach", reached_by=ctx.actor, reached_at=draft.now)
        return Progress.of(draft, task)


class Saved(Reply):
    id: str
    task_id: str
    position: int
    notices: list[str]


class SaveCheckpoint(Write[Saved]):
    """Record where a running task stands. Whoever takes it up next is shown this."""

    op = "job checkpoint"

    task: _TaskArg
    summary: Annotated[Text, Arg("What is done so far; - reads standard input.", stdin=True)]
    next_steps: NextSteps = []
    data: Annotated[Any, Opt("JSON for a program to resume from, or @FILE.")] = None
    keep_secrets: KeepSecrets = False

    def write(self, ctx: Context, draft: Draft) -> Saved:
        task = draft.need(Task, hold(ctx, draft, self.task).task_id)
        if self.keep_secrets:
            draft.screen = None
        value, draft.notices = screened_json(ctx, self.data, self.keep_secrets)
        data = None if value is None else pack(ctx.store.blobs, value)
        saved = add_checkpoint(ctx, draft, task, self.summary, self.next_steps, data)
        return Saved(id=saved.id, task_id=task.id, position=saved.position, notices=draft.notices)


class Checkpointed(Reply):
    task_ids: list[str]


class CheckpointHeld(Write[Checkpointed]):
    """Add a checkpoint to every task that the caller holds, before its context is compacted.

    The last checkpoint's next steps and data carry over, since the caller has no newer ones.
    """

    op = "job checkpoint held"
    internal = True

    summary: Text
    #: Those that the caller's session holds. Without them, those that its actor does.
    tasks: list[str] | None = None

    def write(self, ctx: Context, draft: Draft) -> Checkpointed:
        live = under_way(draft)
        held = [task for task, run in live if run.holder == ctx.actor]
        if self.tasks is not None:
            held = [task for task, _ in live if task.id in self.tasks]
        for task in held:
            last = last_checkpoint(draft, task.id)
            data = Packed(last.data, last.spilled) if last and last.data else None
            add_checkpoint(ctx, draft, task, self.summary, last.next_steps if last else (), data)
        return Checkpointed(task_ids=sorted(task.id for task in held))


class JobShown(Progress):
    #: Those before ``checkpoint``, oldest first, with references for large data.
    earlier: list[CheckpointShown]


class ShowJob(Read[JobShown]):
    """Show a task's milestones and checkpoints."""

    op = "job show"

    task: _TaskArg

    def read(self, ctx: Context, graph: View) -> JobShown:
        task = task_named(graph, self.task)
        *earlier, last = checkpoints_of(graph, task.id) or [None]
        shown = last and CheckpointShown.of(last)
        if shown and last and last.data:
            data = unpack(ctx.store.blobs, last.data, last.spilled)
            shown = shown.model_copy(update={"data": data})
        before = [CheckpointShown.of(checkpoint) for checkpoint in earlier if checkpoint]
        return JobShown.model_validate(
            dict(Progress.of(graph, task), checkpoint=shown, earlier=before)
        )


class Jobs(Reply):
    jobs: list[Progress]


class ListJobs(Read[Jobs]):
    """List the unfinished tasks that have milestones or checkpoints."""

    op = "job list"

    def read(self, ctx: Context, graph: View) -> Jobs:
        return Jobs(jobs=[Progress.of(graph, task) for task in unfinished_jobs(graph)])


@CONTEXT_PARTS.add
def progress_in_context(ctx: Context, graph: View, run: Run) -> dict[str, str]:
    lines = progress_of(graph, run.task_id)
    return {"checkpoint": "\n".join(lines)} if lines else {}


@REPORT_PARTS.add
def run_report(ctx: Context, graph: View, run: Run) -> dict[str, Any]:
    own = (one for one in checkpoints_of(graph, run.task_id) if one.run_id == run.id)
    return {
        "milestones": milestones_of(graph, run.task_id),
        "checkpoints": [*map(CheckpointShown.of, own)],
    }
