"""Driving one run. Each step reads where the run stands, and ends in a commit.

So resuming after a kill, a pause or an approval is the same as carrying on.
"""

import logging
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Annotated, Any

from pydantic import Field

from ....llm.interface import ModelFailure
from ....ontology.memories import add_memory
from ....ontology.records import Memory
from ....operations import Context
from ....operations.settings import Settings
from ....protocol.errors import KernelError
from ....recall.code.answers import best_of
from ....recall.code.files import find_files
from ....store.draft import Draft
from ....store.records import derive_id
from ...mirror.applying import Apply, Rollback
from ...mirror.copies import working_copy
from ...mirror.fetching import FetchIntoMirror
from ...mirror.mirrors import InitMirror
from ...mirror.planning import PlanMirror
from ...mirror.records import Mirror, Plan
from ...model.agent_runs import AgentRun, HasTick, Noted, Tick, agent_run_id, ticks_of
from ...model.leases import hold, move_run
from ...model.runs import WORKING, Run
from ...model.subjects import checks_of, task_words
from ...model.tasks import Task
from ...tasks.gates.staleness import differences
from ...tasks.lifecycle.closing import complete_task
from ...tasks.lifecycle.opening import plan_work
from ...tasks.lifecycle.packing import freeze, recall_for
from ...tasks.lifecycle.upkeep import settle_overdue
from ..models.calls import REPAIRABLE, explain, safe
from . import actions, endings
from .acting import ActionRunner, over_budget
from .deciding import budget_left, decide, model_of, spent
from .self_model import files_from_lessons, weak_actions


class AgentSettings(Settings):
    section = "agent"

    max_ticks: Annotated[int, Field(ge=1, description="The actions that a model may choose.")] = 30
    max_seconds: Annotated[float, Field(gt=0, description="A run's time at work.")] = 1800
    max_tokens: Annotated[int, Field(ge=1, description="A run's tokens, in and out.")] = 500_000
    max_memory_mb: Annotated[
        int, Field(ge=1, description="The memory that a run's checks may hold at once.")
    ] = 4096
    backoff_seconds: Annotated[
        float, Field(ge=0, le=600, description="The wait after a failed call. It doubles.")
    ] = 2


_log = logging.getLogger(__name__)

#: After a first failure, of a call or of the model's choices.
_RETRIES = 3
_MOST_CHARACTERS = 12_000
#: A file that recall names is read from this far above the symbol that matched.
_LINES_ABOVE = 30
_CHANGED = (
    "What this task relies on has changed, and the rules and facts above are the new ones. "
    "Make sure that the work still fits them."
)


class Driver:
    def __init__(self, ctx: Context, run_id: str) -> None:
        self._ctx = ctx
        self._run_id = run_id
        self._since = time.monotonic()
        #: Set to have it let go at once. What was in hand is taken up again by the next driver.
        self.halt = threading.Event()

    def drive(self) -> None:
        """Until the run ends, pauses or waits."""
        while not self.halt.is_set():
            settle_overdue(self._ctx)
            with self._ctx.read() as graph:
                agent = graph.need(AgentRun, agent_run_id(self._run_id))
                run = graph.need(Run, self._run_id)
            if not run.live:
                endings.wind_up(self._ctx, agent)
            if run.status not in WORKING:
                return
            try:
                self._step(agent, run)
            except KernelError as error:
                self._interrupt(agent, error)
            except Exception as error:
                _log.exception("The agent of %s failed.", run.id)
                self._interrupt(agent, endings.own_fault(error))

    def _step(self, agent: AgentRun, run: Run) -> None:
        if agent.remedy:
            with self._ctx.write() as draft:
                self._save(draft, remedy=None)
        elif run.status != "running":
            self._recover()
        elif agent.stage == "opening":
            self._open(agent, run)
        elif agent.stage == "working":
            self._work(agent, run)
        elif agent.stage == "planning":
            self._plan(agent)
        elif agent.stage == "applying":
            self._apply(agent, run)
        else:
            self._close(agent)

    def _interrupt(self, agent: AgentRun, error: KernelError) -> None:
        if not self.halt.is_set() and error.code != "waiting_for_approval":
            with self._ctx.write() as draft:
                self._save(draft)
            endings.interrupt(self._ctx, agent, error)

    def _save(self, draft: Draft, **changes: Any) -> None:
        """Every checkpoint also books the time since the last one."""
        agent, now = draft.need(AgentRun, agent_run_id(self._run_id)), time.monotonic()
        draft.put(agent.but(seconds=round(agent.seconds + now - self._since, 3), **changes))
        self._since = now

    def _add(self, draft: Draft, action: actions.Action | None = None, **fields: Any) -> None:
        number = len(draft.edges(HasTick, Run.handle_of(self._run_id))) + 1
        if action:
            fields |= {"action": action.type, "arguments": action.arguments()}
        id = derive_id("tick", self._run_id, str(number))
        tick = draft.put(Tick(id=id, run_id=self._run_id, number=number, at=draft.now, **fields))
        draft.put(HasTick.between(Run.handle_of(self._run_id), tick))

    def _open(self, agent: AgentRun, run: Run) -> None:
        """Fill a mirror, and queue what is worth knowing before the first call."""
        with self._ctx.read() as graph:
            made = graph.find(Mirror, run_id=run.id, status="open")
            checks = checks_of(self._ctx, graph, task := graph.need(Task, run.task_id))
            reads = dict.fromkeys(files_from_lessons(graph, run), "It ended a similar failure.")
        mirror_id = made[0].id if made else InitMirror(task=run.id).run(self._ctx).id
        FetchIntoMirror(id=mirror_id, paths=["."]).run(self._ctx)
        likely = [] if agent.candidates else find_files(self._ctx, task_words(task)).files
        lines = {file.path: file.symbols[0].line for file in likely if file.symbols}
        # The likeliest comes last, since the oldest results are the first to leave the prompt.
        reads |= dict.fromkeys(reversed(best_of(likely)), "Recall names it for this task.")
        reads |= dict.fromkeys(agent.candidates, "The user named it.")
        with self._ctx.write() as draft:
            if checks:
                self._add(draft, actions.Test(type="test"), why="To see what fails at the start.")
            for path, why in (reads or {".": "To see what there is."}).items():
                line = max(lines.get(path, 1) - _LINES_ABOVE, 1)
                look: actions.Action = actions.Read(type="read", path=path, line=line)
                if (self._ctx.project.root / path).is_dir():
                    look = actions.List(type="list", path=path)
                self._add(draft, look, why=why)
            self._save(draft, stage="working", mirror_id=mirror_id)

    def _work(self, agent: AgentRun, run: Run) -> None:
        with self._ctx.read() as graph:
            ticks, left = ticks_of(graph, run.id), budget_left(graph, agent)
        if ticks and (ticks[-1].action, ticks[-1].status) == ("finish", "ok"):
            raise endings.gave_up(actions.subject_of(ticks[-1]))
        if agent.seconds >= agent.max_seconds:
            raise over_budget(f"it has worked for {agent.max_seconds:g} s")
        if left.tokens is not None and left.tokens < 0:
            raise over_budget(f"it has used more than {agent.max_tokens} tokens")
        if due := next((tick for tick in ticks if tick.status == "decided"), None):
            self._act(agent, due, ticks[: due.number - 1])
        elif not self._take_in_changes(run):
            self._decide(agent, ticks)

    def _decide(self, agent: AgentRun, ticks: Sequence[Tick]) -> None:
        chosen = [tick for tick in ticks if tick.model]
        tried = spent(ticks)
        if len(tried) > _RETRIES and all(t.status != "ok" for t in tried[-_RETRIES - 1 :]):
            raise endings.stuck(tried[-_RETRIES - 1 :])
        if len(tried) >= agent.max_ticks:
            raise over_budget(f"the model has had its {agent.max_ticks} ticks")
        try:
            action, why = decide(self._ctx, agent, ticks, self.halt.is_set)
        except ModelFailure as failure:
            self._failed(agent, failure, chosen)
            return
        with self._ctx.write() as draft:
            self._add(draft, action, model=agent.model, why=why)
            self._save(draft)
        sys.audit("kk.fault", "agent.decided")

    def _failed(self, agent: AgentRun, failure: ModelFailure, earlier: Sequence[Tick]) -> None:
        if failure.kind == "cancelled":
            return
        if failure.kind == "budget_exceeded":
            raise over_budget(failure.detail)
        with self._ctx.write() as draft:
            self._add(
                draft,
                model=agent.model,
                status="failed",
                code=failure.kind,
                observation=failure.detail,
            )
            self._save(draft)
            if failure.kind in REPAIRABLE:
                return
            hold(self._ctx, draft, self._run_id)
            move_run(draft, self._run_id, "degrade", code=failure.kind, reason=failure.detail)
            model = model_of(draft, agent)
        if _outages(earlier) % (_RETRIES + 1) == _RETRIES:
            raise explain(model, failure)

    def _recover(self) -> None:
        with self._ctx.read() as graph:
            outages = _outages([tick for tick in ticks_of(graph, self._run_id) if tick.model])
        backoff = AgentSettings.of(self._ctx.project).backoff_seconds
        if not self.halt.wait(backoff * 2 ** (max(outages - 1, 0) % (_RETRIES + 1))):
            with self._ctx.write() as draft:
                move_run(draft, self._run_id, "recovered")
                self._save(draft)

    def _act(self, agent: AgentRun, tick: Tick, earlier: Sequence[Tick]) -> None:
        with self._ctx.read() as graph:
            characters = min(_MOST_CHARACTERS, model_of(graph, agent).context_tokens * 3 // 5)
        with working_copy(self._ctx, agent.mirror_id or "") as copy:
            done = ActionRunner(self._ctx, agent, copy, earlier, characters).perform(tick)
        action = actions.action_of(tick)
        if self.halt.is_set() and isinstance(action, actions.Test | actions.Finish):
            return  # Its check may have been killed, which is no result.
        with self._ctx.write() as draft:
            draft.put(done.but(content=None))
            self._save(draft)
            if done.status == "ok":
                self._follow(draft, agent, done, action)
        sys.audit("kk.fault", "agent.acted")

    def _follow(self, draft: Draft, agent: AgentRun, tick: Tick, action: actions.Action) -> None:
        """What an action does in the graph, in the same commit as its result."""
        if isinstance(action, actions.Note):
            memory = Memory(
                id=derive_id("mem", tick.id),
                scope=self._ctx.scope,
                kind="observation",
                text=action.text,
                ref=agent.run_id,
                speaker=f"model {agent.model}",
                at=draft.now,
                recorded_at=draft.now,
            )
            draft.put(Noted.between(tick, add_memory(self._ctx, draft, memory)))
        elif isinstance(action, actions.Finish):
            stage = "planning" if action.solved else "working"
            self._save(draft, summary=action.summary, stage=stage)
        elif tick.action in actions.CHANGES and "finish" in weak_actions(draft, agent.model):
            self._add(draft, actions.Test(type="test"), why="This model tends to finish too early.")

    def _take_in_changes(self, run: Run) -> bool:
        """If a fact or a rule has changed, pack the context anew and put it to the model."""
        ctx = self._ctx.acting_as()  # A context looks at the files once, and this one is old.
        with ctx.read() as graph:
            task = graph.need(Task, run.task_id)
            if not differences(ctx, graph, run, task):
                return False
        recalled = recall_for(ctx, task)
        with ctx.write() as draft:
            freeze(ctx, draft, task, hold(ctx, draft, run.id), recalled)
            self._add(draft, status="ok", code="context_changed", observation=_CHANGED)
            self._save(draft, stage="working", plan_id=None)
        return True

    def _plan(self, agent: AgentRun) -> None:
        plan = PlanMirror(id=agent.mirror_id or "").run(self._ctx)
        with self._ctx.write() as draft:
            task = draft.need(Task, agent.task_id)
            plan_work(self._ctx, draft, task, f"Apply {plan.id}: {agent.summary}")
            self._save(draft, stage="applying", plan_id=plan.id)

    def _apply(self, agent: AgentRun, run: Run) -> None:
        with self._ctx.read() as graph:
            plan = graph.need(Plan, agent.plan_id or "")
        if plan.status != "applied":
            if self._take_in_changes(run):
                return
            Apply(id=plan.id).run(self._ctx)
            sys.audit("kk.fault", "agent.applied")
        with self._ctx.write() as draft:
            self._save(draft, stage="closing")

    def _close(self, agent: AgentRun) -> None:
        with self._ctx.read() as graph:
            plan = graph.need(Plan, agent.plan_id or "")
        if plan.status != "applied":
            raise endings.rolled_back(plan.id)
        try:
            complete_task(self._ctx, agent.run_id, safe(agent.summary or ""))
        except KernelError as error:
            if error.code == "completion_refused" and not endings.is_for_the_operator(error):
                # If it cannot be taken back, the post-mortem says that it is still applied.
                with suppress(KernelError):
                    Rollback(id=plan.id).run(self._ctx)
            raise


def _outages(ticks: Sequence[Tick]) -> int:
    """How many of the latest ticks in a row the provider failed."""
    latest = takewhile(lambda t: t.status == "failed" and t.code not in REPAIRABLE, reversed(ticks))
    return len(list(latest))
