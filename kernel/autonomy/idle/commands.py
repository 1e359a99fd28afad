"""``kk agent idle``."""

from typing import Annotated

from ....ontology.fields import Label
from ....operations import Arg, Context, Job, Opt, Read, Reply, Write
from ....operations.secrets import screened
from ....store.draft import Draft
from ....store.view import View
from ...model.modes import MODES
from .pressures import PRESSURES, Pressure, lasting, withdraw_questions
from .ticks import Idler, IdleSettings, Ticked


class Idling(Reply):
    enabled: bool
    minutes: float
    mode: str
    mode_reason: str
    #: What the mode allows the kernel's own work.
    layers: list[str]
    model_calls: int
    pressures: list[Pressure]


class ShowIdle(Read[Idling]):
    """Show the mode, whether idle work is on, and what it keeps finding."""

    op = "agent idle list"
    local_only = True

    def read(self, ctx: Context, graph: View) -> Idling:
        settings, (mode, reason) = IdleSettings.of(ctx.project), ctx.service(Idler).mode(graph)
        return Idling(
            enabled=settings.enabled,
            minutes=settings.minutes,
            mode=mode,
            mode_reason=reason,
            layers=sorted(MODES[mode].layers),
            model_calls=MODES[mode].model_calls,
            pressures=lasting(graph),
        )


class SwitchOn(Job[Idling]):
    """Keep the daemon running, and have it do safe work at intervals."""

    op = "agent idle on"
    local_only = repeatable = True

    minutes: Annotated[
        float | None, Opt("The time between ticks. [default: 15]", gt=0, le=10_080)
    ] = None

    def run(self, ctx: Context) -> Idling:
        IdleSettings.update(ctx.project, enabled=True, **self.model_dump(exclude_none=True))
        ctx.service(Idler).wake()
        return ShowIdle().perform(ctx)


class SwitchOff(Job[Idling]):
    """Stop idle work."""

    op = "agent idle off"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Idling:
        IdleSettings.update(ctx.project, enabled=False)
        return ShowIdle().perform(ctx)


class TickNow(Job[Ticked]):
    """Do one idle tick now, whether or not idle work is on."""

    op = "agent idle tick"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Ticked:
        return ctx.service(Idler).tick(ctx.host.context(self.op))


class Dismissed(Reply):
    pressure: Pressure


class Dismiss(Write[Dismissed]):
    """Say that a person has seen a pressure. It is not raised again while it lasts."""

    op = "agent idle dismiss"
    operator_only = local_only = True

    id: Annotated[str, Arg("The pressure's id.")]
    reason: Annotated[Label, Opt("Why it needs nothing more.")] = "Dismissed by the operator."

    def write(self, ctx: Context, draft: Draft) -> Dismissed:
        draft.reason = screened(draft, self.reason)
        pressure = PRESSURES.move(draft, self.id, "answer", response=draft.reason)
        withdraw_questions(draft, pressure)
        return Dismissed(pressure=pressure)
