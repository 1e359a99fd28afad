"""The kinds of question that the kernel asks a model, and which model each goes to and why."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ....protocol.errors import KernelError
from ....store.view import View
from ...execution.governance.holders import Holder
from ...execution.governance.rulings import rule_for
from .records import Capability, Model, connected, named, no_model

RouteName = Literal["extraction", "probe", "hypothesis", "root_cause", "patch_proposal", "planning"]

#: Servers need a number, so this stands for thinking without a bound.
_UNBOUNDED = 16_384
#: A local model is loaded by its first call, and may have no accelerator.
_LOCAL_PATIENCE = 4


@dataclass(frozen=True)
class Route:
    name: RouteName
    needs: Capability
    thinking_tokens: int
    answer_tokens: int
    seconds: float

    def answer_room(self, model: Model) -> int:
        """The most tokens that the model may write, leaving half its context for the question."""
        wanted = self.answer_tokens + (self.thinking_tokens if model.thinks else 0)
        return min(wanted, model.context_tokens // 2)

    def deadline(self, model: Model) -> float:
        if model.timeout:
            return model.timeout
        slow = not model.remote or model.provider == "codex"
        return self.seconds * (_LOCAL_PATIENCE if slow else 1)

    @property
    def effort(self) -> Literal["none", "low", "medium", "high"]:
        if self.thinking_tokens <= 256:
            return "low" if self.thinking_tokens else "none"
        return "medium" if self.thinking_tokens <= 1024 else "high"


ROUTES: Mapping[str, Route] = {
    route.name: route
    for route in (
        Route("extraction", "json", 0, 1024, 60),
        Route("probe", "json", 256, 256, 20),
        Route("hypothesis", "reasoning", 768, 512, 60),
        Route("root_cause", "code", 1024, 1536, 90),
        Route("patch_proposal", "code", 1024, 1536, 90),
        Route("planning", "reasoning", _UNBOUNDED, 1536, 300),
    )
}


@dataclass(frozen=True)
class Budget:
    """What is left to spend. None is no limit."""

    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None

    def shortfall(self, model: Model, input_tokens: int, output_tokens: int) -> str | None:
        """Why a call of this size is more than is left."""
        if self.seconds is not None and self.seconds <= 0:
            return "the time is used up"
        if self.tokens is not None and input_tokens + output_tokens > self.tokens:
            needed = input_tokens + output_tokens
            return f"a call takes up to {needed} tokens, and {max(self.tokens, 0)} are left"
        if self.cost is None:
            return None
        if (cost := model.cost(input_tokens, output_tokens)) is None:
            return "cost is limited, and its prices are not known"
        if cost > self.cost:
            return f"a call costs up to {cost:.4g}, and {max(self.cost, 0):.4g} is left"
        return None

    def less(self, tokens: int, cost: float, seconds: float) -> "Budget":
        return Budget(
            None if self.tokens is None else self.tokens - tokens,
            None if self.cost is None else self.cost - cost,
            None if self.seconds is None else self.seconds - seconds,
        )


@dataclass(frozen=True)
class Tally:
    wins: int = 0
    tries: int = 0

    @property
    def chance(self) -> float:
        """Laplace's rule: even odds for the untried, and no certainty from a few tries."""
        return (self.wins + 1) / (self.tries + 2)

    def __str__(self) -> str:
        return f"{self.wins} of {self.tries}"


def tallies(rows: Iterable[list[Any]]) -> dict[str, Tally]:
    """From rows of a name, whether it was a success, and how often."""
    found: dict[str, Tally] = {}
    for name, won, count in rows:
        old = found.get(name, Tally())
        found[name] = Tally(old.wins + (count if won else 0), old.tries + count)
    return dict(sorted(found.items()))


def by_model(graph: View, task_type: str | None = None) -> dict[str, Tally]:
    """Each model's verified runs, not counting those that a person stopped."""
    text = (
        "MATCH (a:AgentRun) WHERE a.outcome <> 'stopped' AND ($type = '' OR a.task_type = $type) "
        "RETURN a.model, a.outcome = 'verified', count(*)"
    )
    return tallies(graph.query(text, type=task_type or ""))


def calls_by_model(graph: View) -> dict[str, Tally]:
    """How many of each model's calls gave a usable answer."""
    text = (
        "MATCH (c:ModelCall) WHERE c.status <> 'cancelled' AND c.status <> 'unanswered' "
        "RETURN c.model, c.status = 'ok', count(*)"
    )
    return tallies(graph.query(text))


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
