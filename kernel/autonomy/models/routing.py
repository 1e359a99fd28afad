"""Choosing a model, and saying why."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ....protocol.errors import KernelError
from ....store.view import View
from ...execution.governance.holders import Holder
from ...execution.governance.rulings import rule_for
from .outcomes import Tally, by_model, calls_by_model
from .records import Model, connected, named, no_model
from .routes import Budget, Route

_PROVEN, _THINKS, _LOCAL, _LESSON = 0.1, 0.1, 0.05, 0.15


@dataclass(frozen=True, kw_only=True)
class Need:
    route: Route
    #: The user's own choice, which a profile does not overrule; permission and budget do.
    model: str | None = None
    task_type: str | None = None
    input_tokens: int = 1000
    budget: Budget = field(default_factory=Budget)
    #: Why nothing may leave the machine.
    local_only: str | None = None
    #: For each model, how many lessons on similar work came from its runs.
    lessons: Mapping[str, int] = field(default_factory=dict[str, int])


@dataclass(frozen=True)
class Candidate:
    model: str
    #: None if it is ruled out.
    score: float | None
    reasons: list[str]


def remote_ban(graph: View, task_id: str | None = None, *, offline: bool = False) -> str | None:
    """Why no remote model may be used. Connecting one was the operator's yes to ``ask``."""
    rule, whose = rule_for(graph, "network", Holder(task_id))
    if rule == "deny":
        return f"{whose} denies the network layer"
    return "the work is to stay offline" if offline else None


def rank(graph: View, need: Need) -> list[Candidate]:
    """The best first, and of equals the cheapest. Those that are ruled out come last."""
    models = [named(graph, need.model)] if need.model else connected(graph)
    runs, calls = by_model(graph, need.task_type), calls_by_model(graph)

    def price(model: Model) -> float:
        cost = model.cost(need.input_tokens, need.route.answer_room(model))
        return float("inf") if cost is None else cost

    weighed = [
        _weigh(model, need, runs.get(model.name, Tally()), calls.get(model.name, Tally()))
        for model in sorted(models, key=price)
    ]
    return sorted(weighed, key=lambda c: (c.score is None, -(c.score or 0)))


def choose(graph: View, need: Need) -> tuple[Model, str]:
    """The model to use, and the reasons in a line."""
    if not (ranked := rank(graph, need)):
        raise no_model()
    if ranked[0].score is None:
        raise KernelError(
            "model_unavailable",
            f"No connected model can serve `{need.route.name}`. "
            + " ".join(f"{c.model}: {'; '.join(c.reasons)}." for c in ranked),
            hint="Connect another with `kk llm add`, or raise the budget. Naming a model with "
            "--model overrules its profile.",
        )
    return named(graph, ranked[0].model), "; ".join(ranked[0].reasons)


def _weigh(model: Model, need: Need, runs: Tally, calls: Tally) -> Candidate:
    if objections := _objections(model, need):
        return Candidate(model.name, None, objections)
    kind = f"{need.task_type} tasks" if need.task_type else "tasks"
    terms = [
        (runs.chance, f"verified {runs} {kind}" if runs.tries else f"has done no {kind} yet"),
    ]
    if calls.wins < calls.tries:
        terms.append(((calls.wins - calls.tries) / (calls.tries + 2) / 2, f"{calls} calls usable"))
    if need.route.needs in model.capabilities:
        terms.append((_PROVEN, f"passed the {need.route.needs} probes"))
    if model.thinks and need.route.effort in ("medium", "high"):
        terms.append((_THINKS, "thinks, which this route pays for"))
    if not model.remote:
        terms.append((_LOCAL, "runs on this machine"))
    if lessons := need.lessons.get(model.name, 0):
        terms.append((-_LESSON * lessons, f"left {lessons} of the lessons on similar work"))
    reasons = [f"{why} ({worth:+.2f})" for worth, why in terms]
    score = round(sum(worth for worth, _ in terms), 3)
    return Candidate(model.name, score, ["named by the caller"] if need.model else reasons)


def _objections(model: Model, need: Need) -> list[str]:
    found: list[str] = []
    room = need.route.answer_room(model)
    if model.remote and need.local_only:
        found.append(f"it is remote, and {need.local_only}")
    if not need.model and (lacks := sorted({"json", need.route.needs} & {*model.lacks})):
        found.append(f"it failed the {' and '.join(lacks)} probes")
    if need.input_tokens + room > model.context_tokens:
        found.append(f"its context of {model.context_tokens} tokens is too small")
    if lacking := need.budget.shortfall(model, need.input_tokens, room):
        found.append(lacking)
    return found
