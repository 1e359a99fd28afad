"""Handoffs: unfinished work, passed to exactly one other agent."""

from typing import Annotated, Any

from ....ontology.fields import Label, Limit
from ....operations import Arg, Context, Opt, Read, Reply, Text, Write
from ....operations.extensions import CONTEXT_PARTS, REPORT_PARTS
from ....operations.secrets import screened
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import new_id
from ....store.view import View
from ...execution.governance.holders import settle_run
from ...model.leases import held_run, move_run, renew
from ...model.runs import Run
from ...model.tasks import FINISHED, Task
from ..lifecycle.creation import require_unfinished, task_named
from ..lifecycle.endings import stop_run
from ..state.slices import slices_of
from .jobs import NextSteps, progress_of
from .records import HANDOFFS, Handoff, HandsOff, handoff_lines

HANDED_OFF = "handed_off"

_IdArg = Annotated[str, Arg("The handoff's id.")]


def open_handoffs(graph: View) -> list[Handoff]:
    """Oldest first. One whose task has been finished some other way no longer counts."""
    found = sorted(graph.find(Handoff, status="open"), key=lambda handoff: handoff.created_at)
    return [h for h in found if not h.task_id or graph.need(Task, h.task_id).status not in FINISHED]


def handoffs_of(graph: View, task_id: str) -> list[Handoff]:
    found = graph.sources(Task.handle_of(task_id), HandsOff, Handoff)
    return sorted(found, key=lambda handoff: handoff.created_at)


def put_handoff(draft: Draft, handoff: Handoff) -> Handoff:
    """Put it with its secrets redacted, tied to its task."""
    handoff = handoff.but(
        summary=screened(draft, handoff.summary.strip()),
        blocker=handoff.blocker and screened(draft, handoff.blocker),
        next_steps=tuple(screened(draft, step) for step in handoff.next_steps),
        files=tuple(screened(draft, file) for file in handoff.files),
        risks=tuple(screened(draft, risk) for risk in handoff.risks),
    )
    draft.put(handoff)
    if handoff.task_id:
        draft.put(HandsOff.between(handoff, Task.handle_of(handoff.task_id)))
    return handoff


class HandoffReply(Reply):
    #: Null when ``take`` found none.
    id: str | None
    status: str | None = None
    handoff: Handoff | None = None
    #: The same as text for a model, with what to do next.
    text: str
    notices: list[str] = []

    @classmethod
    def of(cls, graph: View, handoff: Handoff, *advice: str) -> "HandoffReply":
        head, *details = handoff_lines(handoff)
        details += progress_of(graph, handoff.task_id) if handoff.task_id else []
        return cls(
            id=handoff.id,
            status=handoff.status,
            handoff=handoff,
            text="\n".join([head, *(f"  {line}" for line in details), *advice]),
            notices=graph.notices if isinstance(graph, Draft) else [],
        )


class Create(Write[HandoffReply]):
    """Leave unfinished work for another agent. A running task is paused until one takes it."""

    op = "handoff create"

    summary: Annotated[Text, Arg("Where the work stands; - reads standard input.", stdin=True)]
    next_steps: NextSteps
    task: Annotated[str | None, Opt("The task that it is about, or its run.")] = None
    blocker: Annotated[Text | None, Opt("What stands in the way.")] = None
    files: Annotated[list[Text], Opt("A file that matters.", flag="--file")] = []
    risks: Annotated[list[Text], Opt("Something to be careful about.", flag="--risk")] = []
    to: Annotated[Label | None, Opt("The one actor that may take it. [default: anybody]")] = None

    def write(self, ctx: Context, draft: Draft) -> HandoffReply:
        if not self.next_steps:
            raise KernelError(
                "next_step_required",
                "A handoff needs a next step, or whoever takes it cannot begin.",
                hint='Add --next "STEP" for each step, in order.',
            )
        id = new_id("handoff")
        task = require_unfinished(task_named(draft, self.task)) if self.task else None
        run = self._paused_run(ctx, draft, task, id) if task else None
        handoff = Handoff(
            id=id,
            task_id=task and task.id,
            run_id=run and run.id,
            summary=self.summary,
            blocker=self.blocker,
            next_steps=tuple(self.next_steps),
            files=tuple(self.files),
            risks=tuple(self.risks),
            author=ctx.actor,
            recipient=self.to,
            created_at=draft.now,
        )
        advice = f"The next agent runs `kk handoff take {id}`."
        return HandoffReply.of(draft, put_handoff(draft, handoff), advice)

    def _paused_run(self, ctx: Context, draft: Draft, task: Task, id: str) -> Run | None:
        if waiting := [old for old in handoffs_of(draft, task.id) if old.status == "open"]:
            raise KernelError(
                "handoff_exists",
                f"The task {task.id} has an open handoff already, {waiting[0].id}.",
                hint=f"Take it, or withdraw it first: kk handoff cancel {waiting[0].id}",
            )
        if task.status != "in_progress" and self.task == task.id:
            return None
        run = held_run(ctx, draft, self.task or task.id)
        reason = f"it waits for somebody to run `kk handoff take {id}`"
        return move_run(draft, run.id, "pause", code=HANDED_OFF, reason=reason)


class Take(Write[HandoffReply]):
    """Take a handoff, and with it the run that was paused for it. Only one agent ever gets it."""

    op = "handoff take"

    id: Annotated[str | None, Arg("Which one. [default: the oldest that is open to you]")] = None

    def write(self, ctx: Context, draft: Draft) -> HandoffReply:
        if (handoff := self._chosen(ctx, draft)) is None:
            return HandoffReply(id=None, text="No handoff is open to you.")
        handoff = HANDOFFS.move(draft, handoff.id, "take", taken_by=ctx.actor, closed_at=draft.now)
        run = _resumed(draft, handoff)
        if run and not ctx.node.owns(run.checkout):
            stop_run(draft, run.id, f"{ctx.actor} took it over on another node", code="moved")
            advice = (
                "Its files are on another node, so its run has ended. Fetch that work with git, "
                f"then run `kk task start {run.task_id}`."
            )
        elif run:
            for slice in slices_of(draft, run):
                if slice.owner == run.holder:
                    draft.put(slice.but(owner=ctx.actor))
            former = dict.fromkeys([*run.former_holders, run.holder, handoff.author])
            renew(draft, run.but(holder=ctx.actor, former_holders=tuple(former)))
            advice = f"You hold the run {run.id} now. `kk task context {run.task_id}` briefs you."
            if (root := ctx.in_checkout(run.checkout).project.root) != ctx.project.root:
                advice += f" Its files are in {root}: work there."
        elif handoff.task_id:
            advice = f"It is yours. See where its task stands with `kk task why {handoff.task_id}`."
        else:
            advice = "It is yours."
        return HandoffReply.of(draft, handoff, advice)

    def _chosen(self, ctx: Context, draft: Draft) -> Handoff | None:
        if self.id is None:
            yours = [h for h in open_handoffs(draft) if h.recipient in (None, ctx.actor)]
            return min(yours, key=lambda handoff: handoff.recipient is None, default=None)
        handoff = draft.need(Handoff, self.id)
        if handoff.status == "taken":
            raise KernelError(
                "handoff_taken",
                f"{handoff.taken_by} has taken the handoff {handoff.id} already.",
                hint="Leave that work to them. `kk handoff list` shows what is open.",
                taken_by=handoff.taken_by,
            )
        if handoff.recipient not in (None, ctx.actor):
            raise KernelError(
                "not_recipient",
                f"The handoff {handoff.id} is for {handoff.recipient}, and you are {ctx.actor}.",
                hint=f"Leave it to them, or withdraw it: kk handoff cancel {handoff.id}",
            )
        return handoff


class Cancel(Write[HandoffReply]):
    """Withdraw an open handoff. A run that was paused for it goes on with its old holder."""

    op = "handoff cancel"

    id: _IdArg

    def write(self, ctx: Context, draft: Draft) -> HandoffReply:
        handoff = HANDOFFS.move(draft, self.id, "cancel", closed_at=draft.now)
        _resumed(draft, handoff)
        return HandoffReply.of(draft, handoff, "It is withdrawn.")


class Show(Read[HandoffReply]):
    """Show a handoff without taking it."""

    op = "handoff show"

    id: _IdArg

    def read(self, ctx: Context, graph: View) -> HandoffReply:
        handoff = graph.need(Handoff, self.id)
        by = f" by {handoff.taken_by}" if handoff.taken_by else ""
        return HandoffReply.of(graph, handoff, f"It is {handoff.status}{by}.")


class Handoffs(Reply):
    handoffs: list[Handoff]


class ListHandoffs(Read[Handoffs]):
    """List the open handoffs, oldest first."""

    op = "handoff list"

    all: Annotated[bool, Opt("Taken and cancelled ones too.")] = False
    limit: Limit = 100

    def read(self, ctx: Context, graph: View) -> Handoffs:
        found = graph.find(Handoff) if self.all else open_handoffs(graph)
        return Handoffs(handoffs=sorted(found, key=lambda one: one.created_at)[-self.limit :])


def _resumed(draft: Draft, handoff: Handoff) -> Run | None:
    """The run that waited for the handoff, unless it has been resumed or ended meanwhile."""
    run = draft.get(Run, handoff.run_id) if handoff.run_id else None
    if not (run and run.code == HANDED_OFF and move_run(draft, run.id, "resume")):
        return None
    settle_run(draft, run.id)
    return draft.need(Run, run.id)


@CONTEXT_PARTS.add
def handoff_in_context(ctx: Context, graph: View, run: Run) -> dict[str, str]:
    standing = [old for old in handoffs_of(graph, run.task_id) if old.status != "cancelled"]
    return {"handoff": "\n".join(handoff_lines(standing[-1]))} if standing else {}


@REPORT_PARTS.add
def run_report(ctx: Context, graph: View, run: Run) -> dict[str, Any]:
    return {"handoffs": [one for one in handoffs_of(graph, run.task_id) if one.run_id == run.id]}
