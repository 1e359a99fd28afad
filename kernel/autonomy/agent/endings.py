"""What an error does to an agent's run, and what is left behind when the run is over."""

from collections.abc import Sequence
from contextlib import suppress

from ....ontology.lessons import Lesson
from ....operations import Context
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import derive_id
from ...mirror import trees
from ...mirror.copies import working_copy
from ...mirror.mirrors import DiscardMirror
from ...mirror.planning import PlanMirror
from ...mirror.records import Mirror
from ...model.agent_runs import AgentRun, Tick, ticks_of
from ...model.leases import move_run
from ...model.runs import WORKING, Run
from ...tasks.lifecycle.closing import receipt_of
from ...tasks.lifecycle.endings import fail_run, stop_run
from ..models.calls import safe
from .acting import CHECKS_FAILED

#: The work was not good enough. It counts against the model and the task's retries.
_FAILURES = frozenset({"budget_exceeded", "agent_stuck", "agent_gave_up", "completion_refused"})
#: The work cannot go on, through no fault of its own. Any other error only pauses the run.
_STOPS = frozenset({"permission_denied", "source_conflict", "plan_stale", "mirror_gone"})
_LESSON_LINES = 6


def stuck(ticks: Sequence[Tick]) -> KernelError:
    faults = ", ".join(tick.code or tick.status for tick in ticks)
    return KernelError(
        "agent_stuck",
        f"The model's last {len(ticks)} ticks led nowhere: {faults}.",
        hint="Name the files with --candidate, split the task, or use a more capable model.",
    )


def gave_up(summary: str) -> KernelError:
    return KernelError(
        "agent_gave_up",
        f"The model gave up: {summary}",
        hint="Say more in the instruction, or use a more capable model.",
    )


def rolled_back(plan_id: str) -> KernelError:
    return KernelError(
        "plan_stale",
        f"{plan_id} was rolled back before the task was complete.",
        hint="Run the task again if the change is still wanted.",
    )


def own_fault(error: Exception) -> KernelError:
    return KernelError(
        "internal_error",
        f"The kernel hit a fault of its own: {type(error).__name__}: {error}",
        hint="`kk logs` has the details; please report them.",
    )


def is_for_the_operator(refusal: KernelError) -> bool:
    """Whether a refused completion lacks only a person's review or leave to write."""
    return all(gate["kind"] in ("review", "write") for gate in refusal.details["gates"])


def interrupt(ctx: Context, agent: AgentRun, error: KernelError) -> None:
    waits = error.code == "completion_refused" and is_for_the_operator(error)
    final = error.code in _FAILURES | _STOPS and not waits
    plan_id = agent.plan_id or (_plan_what_there_is(ctx, agent) if final else None)
    with ctx.write() as draft:
        if draft.need(Run, agent.run_id).status not in WORKING:
            return
        draft.put(draft.need(AgentRun, agent.id).but(plan_id=plan_id, remedy=_remedy(error)))
        if final:
            _end(draft, agent, error)
        else:
            move = "await_approval" if waits else "pause"
            move_run(draft, agent.run_id, move, code=error.code, reason=safe(error.message))


def _remedy(error: KernelError) -> str:
    """A refused completion's own hint speaks to an agent that would complete the task itself."""
    remedies = (gate["remedy"] for gate in error.details.get("gates", ()) if gate["remedy"])
    return " ".join(dict.fromkeys(remedies)) or error.hint


def _end(draft: Draft, agent: AgentRun, error: KernelError) -> None:
    if error.code in _STOPS:
        stop_run(draft, agent.run_id, safe(error.message), error.code)
        return
    fail_run(draft, agent.run_id, safe(error.message), error.code)
    failed = [tick for tick in ticks_of(draft, agent.run_id) if tick.code == CHECKS_FAILED]
    output = failed[-1].observation.splitlines()[-_LESSON_LINES:] if failed else []
    id = derive_id("lesson", agent.task_id, "agent")
    old = draft.get(Lesson, id)
    lesson = Lesson(
        id=id,
        task_id=agent.task_id,
        gate="agent",
        text="\n".join([f"{agent.model}: {safe(error.message)}", *(line[:200] for line in output)]),
        times=old.times + 1 if old else 1,
        at=draft.now,
    )
    draft.put(lesson)


def _plan_what_there_is(ctx: Context, agent: AgentRun) -> str | None:
    """A plan that is never applied, so that the post-mortem can show the edits."""
    with suppress(KernelError):
        with working_copy(ctx, agent.mirror_id or "") as copy:
            changed = trees.changes_between(copy.base, copy.scan())
        return PlanMirror(id=copy.mirror.id).run(ctx).id if changed else None
    return None


def wind_up(ctx: Context, agent: AgentRun) -> None:
    """Once the run has ended, in whichever way: delete its mirror's files and note the outcome."""
    with ctx.read() as graph:
        mirrors = graph.find(Mirror, run_id=agent.run_id, status="open")
    for mirror in mirrors:
        DiscardMirror(id=mirror.id).run(ctx)
    with ctx.write() as draft:
        run = draft.need(Run, agent.run_id)
        receipt = receipt_of(draft, run)
        outcome = "failed" if run.code in _FAILURES else "stopped"
        agent = draft.need(AgentRun, agent.id)
        draft.put(agent.but(stage="ended", outcome=receipt.verification if receipt else outcome))
