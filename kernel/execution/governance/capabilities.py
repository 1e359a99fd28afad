"""``kk capability``: the limits of the project and of a task."""

from typing import Annotated

from ....operations import Arg, Context, Opt, Read, Reply, Write
from ....store.draft import Draft
from ....store.records import Handle
from ....store.view import View, not_found
from ...model.capabilities import LAYERS, Layer, Rule, strictest
from .holders import Holder, capabilities
from .records import CapabilityLimit, Ruling
from .rulings import limit_id, rule_for


class Layers(Reply):
    task_id: str | None
    layers: dict[Layer, Rule]
    allowed_hosts: list[str]
    blocked_hosts: list[str]


def _layers(graph: View, task_id: str | None) -> Layers:
    if task_id is not None and graph.row(Handle("Task", task_id)) is None:
        raise not_found("Task", task_id)
    project = capabilities(graph)
    return Layers(
        task_id=task_id,
        layers={layer: rule_for(graph, layer, Holder(task_id))[0] for layer in LAYERS},
        allowed_hosts=list(project.allowed_hosts),
        blocked_hosts=list(project.blocked_hosts),
    )


class ShowCapabilities(Read[Layers]):
    """Show which layers are allowed, need approval or are denied."""

    op = "capability show"

    task: Annotated[str | None, Opt("With this task's own limits.")] = None

    def read(self, ctx: Context, graph: View) -> Layers:
        return _layers(graph, self.task)


class LimitTask(Write[Layers]):
    """Limit a layer for one task. Anyone may tighten a limit; loosening is the operator's."""

    op = "capability limit"

    task: Annotated[str, Arg("The task's id.")]
    layer: Annotated[Layer, Arg("The layer.")]
    rule: Annotated[Rule, Arg("It counts where it is stricter than the project's.")]

    def write(self, ctx: Context, draft: Draft) -> Layers:
        id = limit_id(self.task, self.layer)
        old = draft.get(CapabilityLimit, id)
        if old and strictest(old.rule, self.rule) != self.rule:
            ctx.require_operator("Loosening a task's limit")
        draft.put(CapabilityLimit(id=id, task_id=self.task, layer=self.layer, rule=self.rule))
        return _layers(draft, self.task)


class Rulings(Reply):
    rulings: list[Ruling]


class ListRulings(Read[Rulings]):
    """List the latest decisions, newest first."""

    op = "capability log"

    limit: Annotated[int, Opt("How many.", ge=1, le=10_000)] = 20

    def read(self, ctx: Context, graph: View) -> Rulings:
        newest = "ORDER BY n.at DESC LIMIT $most"
        return Rulings(rulings=graph.select(Ruling, "MATCH (n:Ruling)", newest, most=self.limit))
