"""Asking the run's model for its next action."""

from collections.abc import Callable, Sequence

from ....llm.interface import ModelFailure
from ....operations import Context
from ....store.view import View
from ...execution.governance.rulings import mode_of
from ...model.agent_runs import AgentRun, Tick
from ...model.runs import Run
from ...model.tasks import Task
from ..models.calls import REPAIRABLE, ModelClient, safe
from ..models.records import Called, Model, ModelCall
from ..models.routing import ROUTES, Budget, Need, Route, choose, remote_ban
from .acting import CHECKS_FAILED
from .actions import CHANGES, Action, Decision
from .prompt import brief, compose, file_rules
from .self_model import Habits


def calls_of(graph: View, run_id: str) -> list[ModelCall]:
    return sorted(graph.targets(Run.handle_of(run_id), Called, ModelCall), key=lambda c: c.at)


def budget_left(graph: View, agent: AgentRun) -> Budget:
    calls = calls_of(graph, agent.run_id)
    return Budget(agent.max_tokens, agent.max_cost, agent.max_seconds).less(
        sum(call.input_tokens + call.output_tokens for call in calls),
        sum(call.cost or 0 for call in calls),
        agent.seconds,
    )


def spent(ticks: Sequence[Tick]) -> list[Tick]:
    """The ticks that count against the model: not the kernel's own, nor a provider's outage."""
    return [tick for tick in ticks if tick.model and (tick.action or tick.code in REPAIRABLE)]


def model_of(graph: View, agent: AgentRun) -> Model:
    """The run's one model, if it is still connected and still permitted."""
    ban = remote_ban(graph, agent.task_id, offline=agent.offline)
    need = Need(route=ROUTES["patch_proposal"], model=agent.model, input_tokens=0, local_only=ban)
    return choose(graph, need)[0]


def decide(
    ctx: Context, agent: AgentRun, ticks: Sequence[Tick], cancelled: Callable[[], bool]
) -> tuple[Action, str]:
    """The action and the model's reason for it, or else ``ModelFailure``."""
    with ctx.read() as graph:
        run, model = graph.need(Run, agent.run_id), model_of(graph, agent)
        binding, helpful = brief(ctx, graph, graph.need(Task, agent.task_id), run)
        binding = list(dict.fromkeys([*binding, *file_rules(ctx, ticks)]))
        habits, budget = Habits.of(graph, agent.task_type, model.name), budget_left(graph, agent)
    route = _route(ticks, model, budget)
    left = agent.max_ticks - len(spent(ticks))
    last = next((tick.action for tick in reversed(ticks) if tick.status == "ok"), None)
    closing = " ".join([*habits.advice(last), f"Actions left: {left}. Which comes next?"])
    room = model.context_tokens - route.answer_room(model)
    prompt = compose(binding, helpful, ticks, closing, room)

    def accept(decision: Decision) -> None:
        if same := repeated(decision.action, ticks, prompt.shown):
            raise ModelFailure(
                "duplicate_action",
                f"Step {same.number} was the same {same.action}, and would end the same way. "
                "Choose another action.",
            )

    client = ModelClient(ctx, model, "agent", run.id, budget, cancelled)
    calls = mode_of(agent, run).model_calls
    decision = client.ask(Decision, route, prompt.messages, attempts=calls, accept=accept)
    return decision.action, " ".join(safe(decision.why).split())[:500]


def _route(ticks: Sequence[Tick], model: Model, budget: Budget) -> Route:
    """The first tick may think at length, if the budget can bear that several times."""
    planning = ROUTES["planning"]
    if not spent(ticks) and not budget.shortfall(model, 0, 4 * planning.answer_room(model)):
        return planning
    return ROUTES["root_cause" if ticks[-1].code == CHECKS_FAILED else "patch_proposal"]


def repeated(action: Action, ticks: Sequence[Tick], shown: Sequence[Tick]) -> Tick | None:
    """The earlier tick that makes this action pointless.

    An edit is never made twice. Anything else may be once a file or the knowledge has changed,
    once its result has left the prompt, or if it was refused and something else has since worked.
    """
    changed = progressed = False
    for tick in reversed(ticks):
        if (tick.action, tick.arguments) == (action.type, action.arguments()):
            if tick.status == "ok" and tick.action == "edit":
                return tick
            if not (changed if tick.status == "ok" else progressed) and tick in shown:
                return tick
        progressed |= tick.status == "ok"
        changed |= tick.code == "context_changed" or (
            tick.action in CHANGES and tick.status == "ok"
        )
    return None
