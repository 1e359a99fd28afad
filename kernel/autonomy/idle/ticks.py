"""Idle ticks, the mode of the project as a whole, and ``kk agent idle``."""

import logging
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Any

from pydantic import Field

from ....ontology.fields import Label
from ....ontology.hygiene import Consolidate
from ....operations import Arg, Context, Host, Job, Opt, Read, Reply, Service, Write
from ....operations.secrets import screened
from ....operations.settings import Settings
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.view import View
from ...execution.governance.holders import Holder
from ...execution.governance.rulings import Request, authorize, mode_of
from ...model.agent_runs import unended
from ...model.modes import MODES, ModeName
from ..goals.discovery import adopt, ranked
from ..goals.leads import leads
from ..hypotheses.evidence import Hypothesis, settle
from . import escalation
from .pressures import (
    PRESSURES,
    Pressure,
    Symptom,
    anomalies,
    lasting,
    symptoms,
    track,
    withdraw_questions,
)

_log = logging.getLogger(__name__)

_LOOK_SECONDS = 30.0
_CLOSING_SECONDS = 30.0
_TASKS_A_TICK = 3


class IdleSettings(Settings):
    section = "idle"

    enabled: Annotated[bool, Field(description="Whether the daemon stays and ticks.")] = False
    minutes: Annotated[float, Field(gt=0, le=10_080, description="The time between ticks.")] = 15
    patience: Annotated[
        int, Field(ge=1, description="The ticks in a row after which pressure is escalated.")
    ] = 3


class Ticked(Reply):
    pressures: list[Pressure]
    #: The merges that wait for review.
    proposals: list[str]
    #: Discovered now, and held in the backlog for a person to release.
    tasks: list[str]


class IdleWorker(Service):
    eager = True
    needed_by = ("agent",)

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._turn = threading.Lock()
        self._doing: ModeName | None = None
        self._woken = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_time, daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return self._settings().enabled

    def status(self, ctx: Context) -> dict[str, Any]:
        with ctx.read() as graph:
            mode, reason = self.mode(graph)
        return {"mode": mode, "mode_reason": reason}

    def mode(self, graph: View) -> tuple[ModeName, str]:
        """The most pressing of the modes that apply, and what it comes from."""
        resting = ("IDLE", "idle work is on") if self.busy else ("SLEEP", "nothing is under way")
        modes: list[tuple[ModeName, str]] = [
            *(
                (mode_of(agent, run).name, f"{run.id} is {run.status}")
                for agent, run in unended(graph)
                if run.live
            ),
            *(
                ("WAITING_HUMAN", f"{pressure.id} needs a person: see `kk agent idle`")
                for pressure in lasting(graph)
                if pressure.status in ("asked", "escalated")
            ),
            (self._doing, "an idle tick is under way") if self._doing else resting,
        ]
        return min(modes, key=lambda pair: list(MODES).index(pair[0]))

    def wake(self) -> None:
        """Have it read its settings again."""
        self._woken.set()

    def close(self) -> None:
        self._closing.set()
        self._woken.set()
        self._thread.join(_CLOSING_SECONDS)

    def tick(self, ctx: Context) -> Ticked:
        """Look, tidy and escalate. Nothing here changes a file of the project or a claim."""
        with self._turn:
            with self._in("IDLE"):
                authorize(ctx, Holder(mode="IDLE"), Request("read", "run idle diagnostics"))
                found = list(anomalies(ctx))
                with ctx.read() as graph:
                    work = leads(ctx, graph)
                    found += symptoms(graph, work)
                    best = ranked(graph, work)[:_TASKS_A_TICK]
            with self._in("DREAM"), ctx.write() as draft:
                proposals = Consolidate().write(ctx, draft).proposals
                for hypothesis in draft.find(Hypothesis, scope=ctx.scope):
                    settle(ctx, draft, hypothesis)
                made = [adopt(ctx, draft, lead, scored, deferred=True) for lead, scored in best]
                pressures = track(ctx, draft, found)
            return Ticked(
                pressures=self._escalate(ctx, pressures, found),
                proposals=[proposal.id for proposal in proposals],
                tasks=[task.id for task in made if task and task.id],
            )

    def _escalate(
        self, ctx: Context, pressures: Sequence[Pressure], found: Sequence[Symptom]
    ) -> list[Pressure]:
        patience = IdleSettings.of(ctx.project).patience
        checks = {symptom.id: symptom.checks for symptom in found}
        # On a damaged store, nothing else that the diagnostics say can be trusted.
        damaged = any(p.kind == "anomaly" and p.status != "answered" for p in pressures)
        answered: list[Pressure] = []
        thought = False
        for pressure in pressures:
            due = pressure.kind == "anomaly" or (pressure.ticks >= patience and not damaged)
            thinks = pressure.kind in ("uncertainty", "risk")
            if due and pressure.status in ("watching", "asked") and not (thinks and thought):
                thought |= thinks
                pressure = self._answer(ctx, pressure, checks[pressure.id])
            answered.append(pressure)
        return answered

    def _answer(self, ctx: Context, pressure: Pressure, checks: Sequence[str]) -> Pressure:
        try:
            if pressure.kind == "anomaly":
                return escalation.to_a_person(ctx, pressure, "`kk doctor` has the remedy.")
            if pressure.kind != "failures":
                with self._in("DEEP_THINK"):
                    return escalation.think(ctx, pressure, cancelled=self._closing.is_set)
            if not checks:
                return escalation.to_a_person(ctx, pressure, "There is no check to run again.")
            with self._in("ROUTINE_RUN"):
                return escalation.investigate(ctx, pressure, checks)
        except KernelError as error:
            return escalation.to_a_person(ctx, pressure, error.message)

    @contextmanager
    def _in(self, mode: ModeName) -> Generator[None]:
        self._doing = mode
        try:
            yield
        finally:
            self._doing = None

    def _settings(self) -> IdleSettings:
        with suppress(KernelError, OSError):
            return IdleSettings.of(self.host.project)
        return IdleSettings()

    def _keep_time(self) -> None:
        ctx, last = self.host.context("agent idle tick"), time.monotonic()
        while not self._closing.is_set():
            settings = self._settings()
            left = last + settings.minutes * 60 - time.monotonic()
            if not settings.enabled or left > 0:
                self._woken.wait(min(left, _LOOK_SECONDS) if settings.enabled else _LOOK_SECONDS)
                self._woken.clear()
                continue
            try:
                ctx.store.refresh()
                with ctx.read() as graph:
                    at_work = any(run.status == "running" for _, run in unended(graph))
                with ctx.store.alone("idle") as free:
                    if free and not at_work:
                        self.tick(ctx)
            except Exception:
                _log.exception("An idle tick failed.")
            last = time.monotonic()


class IdleStatus(Reply):
    enabled: bool
    minutes: float
    mode: str
    mode_reason: str
    #: What the mode allows the kernel's own work.
    layers: list[str]
    model_calls: int
    pressures: list[Pressure]


class ShowIdle(Read[IdleStatus]):
    """Show the mode, whether idle work is on, and what it keeps finding."""

    op = "agent idle list"
    local_only = True

    def read(self, ctx: Context, graph: View) -> IdleStatus:
        settings, (mode, reason) = IdleSettings.of(ctx.project), ctx.service(IdleWorker).mode(graph)
        return IdleStatus(
            enabled=settings.enabled,
            minutes=settings.minutes,
            mode=mode,
            mode_reason=reason,
            layers=sorted(MODES[mode].layers),
            model_calls=MODES[mode].model_calls,
            pressures=lasting(graph),
        )


class SwitchOn(Job[IdleStatus]):
    """Keep the daemon running, and have it do safe work at intervals."""

    op = "agent idle on"
    local_only = repeatable = True

    minutes: Annotated[
        float | None, Opt("The time between ticks. [default: 15]", gt=0, le=10_080)
    ] = None

    def run(self, ctx: Context) -> IdleStatus:
        IdleSettings.update(ctx.project, enabled=True, **self.model_dump(exclude_none=True))
        ctx.service(IdleWorker).wake()
        return ShowIdle().perform(ctx)


class SwitchOff(Job[IdleStatus]):
    """Stop idle work."""

    op = "agent idle off"
    local_only = repeatable = True

    def run(self, ctx: Context) -> IdleStatus:
        IdleSettings.update(ctx.project, enabled=False)
        return ShowIdle().perform(ctx)


class TickNow(Job[Ticked]):
    """Do one idle tick now, whether or not idle work is on."""

    op = "agent idle tick"
    local_only = repeatable = True

    def run(self, ctx: Context) -> Ticked:
        return ctx.service(IdleWorker).tick(ctx.host.context(self.op))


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
