"""``kk agent``: starting, resuming and looking at the kernel's own runs."""

import json
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

from pydantic import model_validator

from ....llm.interface import ModelFailure
from ....ontology.fields import Label, Limit
from ....operations import Arg, Context, Job, Opt, Read, Reply, Text
from ....operations.paths import project_path
from ....protocol import wire
from ....protocol.errors import KernelError
from ....store.records import derive_id, now
from ....store.view import View
from ....workspace.checkout import project_files
from ....workspace.patterns import matches
from ...model.agent_runs import AgentRun, Drives, agent_run_id, ticks_of
from ...model.fields import RunId, ShellLine
from ...model.leases import move_run
from ...model.policy.in_force import policy_in_force
from ...model.runs import RUNS, WORKING, Run
from ...model.tasks import Task
from ...tasks.decisions import Grant
from ...tasks.gates.lessons import lessons_for
from ...tasks.lifecycle.creation import create_task
from ...tasks.lifecycle.opening import ready_tasks, require_ready, start_task
from ...tasks.lifecycle.upkeep import settle_overdue
from ..models.calls import explain, safe
from ..models.records import Model
from ..models.routing import ROUTES, Budget, Need, Tally, by_model, choose, remote_ban
from .loop import AgentSettings
from .report import Report, Step, agent_of, report
from .self_model import Skill, by_action, by_task_type, models_behind, suggested_skills
from .supervisor import Supervisor

#: The holder of every run that the kernel drives.
ACTOR = "kk-agent"

ModelName = Annotated[str | None, Opt("Use this connected model. [default: by routing]")]
Detach = Annotated[bool, Opt("Return at once; the daemon carries on.")]


class RunAgent(Job[Report]):
    """Have a connected model do a task, in a mirror and under the same gates as any agent.

    With an instruction it makes a task; with --task it takes that one; with neither, the next
    that is ready. It stops at a verified patch plan until the operator approves that, and then
    applies it and completes the task. The run goes on if this command is interrupted.
    """

    op = "agent run"
    local_only = repeatable = True

    instruction: Annotated[
        Text | None, Arg("What to do; - reads standard input.", stdin=True, max_length=20_000)
    ] = None
    task: Annotated[str | None, Opt("Take this task.")] = None
    candidates: Annotated[
        list[Text],
        Opt("A file that may need to change. Naming a test allows its edit.", flag="--candidate"),
    ] = []
    checks: Annotated[
        list[ShellLine],
        Opt("A command that must pass. [default: the project's usual tests]", flag="--check"),
    ] = []
    type: Annotated[Label | None, Opt("The new task's type. [default: code]")] = None
    about: Annotated[list[Label], Opt("An entity that the new task is about.")] = []
    model: ModelName = None
    offline: Annotated[bool, Opt("Use no remote model.")] = False
    apply: Annotated[bool, Opt("As the operator, approve a verified plan beforehand.")] = False
    max_ticks: Annotated[int | None, Opt("The most actions. [default: 30]", ge=1, le=10_000)] = None
    max_seconds: Annotated[float | None, Opt("The most time at work. [default: 1800]", gt=0)] = None
    max_tokens: Annotated[int | None, Opt("The most tokens. [default: 500000]", ge=1, le=2**50)] = (
        None
    )
    max_cost: Annotated[float | None, Opt("The most to spend, in the prices' unit.", ge=0)] = None
    max_memory_mb: Annotated[
        int | None, Opt("The most memory for a check. [default: 4096]", ge=1, le=2**30)
    ] = None
    detach: Detach = False

    @model_validator(mode="after")
    def _one_task(self) -> Self:
        if self.instruction and self.task:
            raise ValueError("give an instruction or --task, not both")
        if not self.instruction and (self.checks or self.type or self.about):
            raise ValueError("--check, --type and --about describe a new task: give an instruction")
        return self

    def run(self, ctx: Context) -> Report:
        if self.apply:
            ctx.require_operator("Approving an agent's plan beforehand")
        # A request that is retried after a kill finds the run that it began.
        run_id = derive_id("run", ctx.caller.request_id)
        with ctx.read() as graph:
            begun = graph.get(AgentRun, agent_run_id(run_id))
        if begun is None:
            self._begin(ctx, run_id)
        return _attend(ctx, run_id, detach=self.detach)

    def _begin(self, ctx: Context, run_id: str) -> None:
        given = self.model_dump(include=set(AgentSettings.model_fields), exclude_none=True)
        limits = AgentSettings.of(ctx.project).model_copy(update=given)
        candidates = tuple(project_path(ctx, path) for path in self.candidates)
        settle_overdue(ctx)
        with ctx.read() as graph:
            run = graph.get(Run, run_id)
            task = graph.need(Task, run.task_id) if run else self._task(ctx, graph, run_id)
        budget = Budget(limits.max_tokens, self.max_cost)
        model, why = model_for(ctx, task, self.model, budget, offline=self.offline)
        with ctx.write() as draft:
            if draft.get(Task, task.id) is None:
                fields = {n: getattr(task, n) for n in ("id", "description", "type", "checks")}
                create_task(ctx, draft, task.title, about=task.about, **fields)
        if run is None:
            start_task(ctx.acting_as(actor=ACTOR, operator=False), task.id, run_id=run_id)
        with ctx.write() as draft:
            agent = AgentRun(
                id=agent_run_id(run_id),
                run_id=run_id,
                task_id=task.id,
                task_type=task.type,
                model=model.name,
                why_model=why,
                offline=self.offline,
                candidates=candidates,
                max_cost=self.max_cost,
                started_at=draft.now,
                **limits.model_dump(exclude={"backoff_seconds"}),
            )
            draft.put(Drives.between(draft.put(agent), Run.handle_of(run_id)))
            if self.apply:
                Grant(run=run_id, layer="sync_back").write(ctx, draft)

    def _task(self, ctx: Context, graph: View, run_id: str) -> Task:
        """The task to take, or the one to make once a model is found."""
        if self.task:
            return require_ready(graph, self.task)
        if self.instruction is None:
            if ready := ready_tasks(graph):
                return ready[0]
            raise KernelError(
                "no_task_ready",
                "No task is ready.",
                hint='Give an instruction: kk agent run "Fix the failing test".',
            )
        type, checks = self.type or "code", tuple(self.checks)
        if type == "code" and not checks and not policy_in_force(graph).profile_for(type).checks:
            checks = tuple(filter(None, [usual_check(ctx.project.root)]))
            ctx.node.note_given(checks)
        text = self.instruction.strip()
        title = textwrap.shorten(text.splitlines()[0], 120, placeholder="") or text[:120]
        return Task(
            id=derive_id("task", run_id),
            title=title,
            description=None if text == title else text,
            type=type,
            checks=checks,
            about=tuple(self.about),
            actor=ctx.actor,
            created_at=now(),
            updated_at=now(),
        )


def _attend(ctx: Context, run_id: str, *, detach: bool) -> Report:
    supervisor = ctx.service(Supervisor)

    def at_rest() -> bool:
        with ctx.read() as graph:
            agent, run = agent_of(graph, run_id), graph.need(Run, run_id)
            done = [tick for tick in ticks_of(graph, run_id) if tick.status != "decided"]
        ctx.progress(
            f"{run_id} {Step.of(done[-1]) if done else agent.stage}"[:100], len(done), None
        )
        resting = run.live and run.status not in WORKING and not supervisor.is_driving(run_id)
        return resting or agent.stage == "ended"

    if not detach and not supervisor.wait(at_rest):
        raise KernelError(wire.RESTARTING, "The daemon is stopping.", hint="Ask again.", retry=True)
    with ctx.read() as graph:
        result = report(ctx, graph, agent_of(graph, run_id))
    if refusal := result.refusal():
        raise refusal
    return result


class Resume(Job[Report]):
    """Carry on with a paused run, or wait for one that is under way."""

    op = "agent resume"
    local_only = repeatable = True

    id: RunId
    model: Annotated[str | None, Opt("Go on with this model instead, if it is paused.")] = None
    detach: Detach = False

    def run(self, ctx: Context) -> Report:
        with ctx.read() as graph:
            agent = agent_of(graph, self.id)
            task = graph.need(Task, agent.task_id)
        changes: dict[str, str] = {}
        if self.model and self.model != agent.model:
            model, why = model_for(ctx, task, self.model, Budget(), offline=agent.offline)
            changes = {"model": model.name, "why_model": why}
        with ctx.write() as draft:
            # A review of the finished work is no question in the inbox, so nothing ends that wait.
            reviewed = draft.need(Run, agent.run_id).code == "completion_refused"
            if move_run(draft, agent.run_id, "proceed" if reviewed else "resume"):
                draft.put(draft.need(AgentRun, agent.id).but(**changes))
            elif changes:
                RUNS.move(draft, agent.run_id, "resume")
        return _attend(ctx, agent.run_id, detach=self.detach)


class Show(Read[Report]):
    """Show a run of the agent: its ticks, its plan, and what it spent."""

    op = "agent show"
    local_only = True

    id: RunId

    def read(self, ctx: Context, graph: View) -> Report:
        return report(ctx, graph, agent_of(graph, self.id))


class Listed(Reply):
    id: str
    status: str
    outcome: str | None
    model: str
    task_id: str
    title: str


class Runs(Reply):
    runs: list[Listed]


class List(Read[Runs]):
    """List the agent's runs, the latest first."""

    op = "agent list"

    limit: Limit = 20

    def read(self, ctx: Context, graph: View) -> Runs:
        rows = graph.query(
            "MATCH (a:AgentRun)-[:DRIVES]->(r:Run)<-[:HAS_RUN]-(t:Task) "
            "RETURN r.id, r.status, a.outcome, a.model, t.id, t.title "
            "ORDER BY a.started_at DESC LIMIT $most",
            most=self.limit,
        )
        named = (dict(zip(Listed.model_fields, row, strict=True)) for row in rows)
        return Runs(runs=[Listed.model_validate(row) for row in named])


class Rate(Reply):
    name: str
    successes: int
    tries: int


class SelfModel(Reply):
    task_types: list[Rate]
    models: list[Rate]
    actions: list[Rate]
    skills: list[Skill]


class ShowSelf(Read[SelfModel]):
    """Show how often work has succeeded by type of task, model and action, and likely skills."""

    op = "agent self"

    def read(self, ctx: Context, graph: View) -> SelfModel:
        return SelfModel(
            task_types=_rates(by_task_type(graph)),
            models=_rates(by_model(graph)),
            actions=_rates(by_action(graph)),
            skills=suggested_skills(graph),
        )


def _rates(tallies: dict[str, Tally]) -> list[Rate]:
    return [Rate(name=name, successes=t.wins, tries=t.tries) for name, t in tallies.items()]


def model_for(
    ctx: Context, task: Task, name: str | None, budget: Budget, *, offline: bool
) -> tuple[Model, str]:
    """A model that answers now, and why it. If the best one does not, no other is tried."""
    with ctx.read() as graph:
        need = Need(
            route=ROUTES["patch_proposal"],
            model=name,
            task_type=task.type,
            budget=budget,
            local_only=remote_ban(graph, task.id, offline=offline),
            lessons=models_behind(graph, lessons_for(graph, task, task.checks)),
        )
        model, why = choose(graph, need)
    try:
        model.provider_on(ctx.node).status(model.model)
    except ModelFailure as failure:
        raise explain(model, ModelFailure("client_unavailable", safe(failure.detail))) from None
    return model, why


def usual_check(root: Path) -> str | None:
    """The command that runs the project's tests, where its files make that plain."""
    if (root / "Cargo.toml").is_file():
        return "cargo test --offline"
    if (root / "go.mod").is_file():
        return "go test ./..."
    with suppress(OSError, ValueError, LookupError, TypeError):
        script = json.loads((root / "package.json").read_bytes())["scripts"]["test"]
        if "no test specified" not in script:
            return "npm test"
    if any(matches(("test_*.py", "*_test.py"), path) for path in project_files(root)):
        return "python3 -m pytest -q"
    return None
