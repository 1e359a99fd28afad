"""The diagnostics of an idle tick, and the record of the problems that they keep finding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ....ontology.memories import add_memory, retire_memory
from ....ontology.records import Memory
from ....operations import Context, Lifecycle
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import Node, derive_id
from ....store.view import View
from ...admin.doctor.store import journal_chain, stored_values
from ...execution.governance.rulings import withdraw
from ...model.agent_runs import Noted
from ...model.approvals import Approval
from ...model.tasks import FINISHED, Task
from ..goals.leads import Lead
from ..goals.ledger import Discovery, discovery_id
from ..models.calls import safe

#: The most urgent first.
KINDS = ("anomaly", "failures", "uncertainty", "risk")

_BY_LEAD = {"failure": "failures", "hypothesis": "uncertainty", "changed_fact": "risk"}
#: Below these values a lead gets a task, but is never escalated.
_LEAST_VALUE = {"failures": 0.0, "uncertainty": 0.55, "risk": 0.8}


class Pressure(Node):
    """Something that idle ticks keep finding. ``ticks`` counts those in a row."""

    kind: str
    subject: str
    text: str
    ticks: int = 0
    status: Literal["watching", "asked", "escalated", "answered", "eased"] = "watching"
    response: str | None = None
    first_at: datetime
    last_at: datetime


PRESSURES = Lifecycle(
    Pressure,
    {
        "ask": (("watching",), "asked"),
        "escalate": (("watching", "asked"), "escalated"),
        "answer": (("watching", "asked", "escalated"), "answered"),
        "ease": (("watching", "asked", "escalated", "answered"), "eased"),
    },
)


@dataclass(frozen=True)
class Symptom:
    kind: str
    subject: str
    text: str
    checks: Sequence[str] = ()

    @property
    def id(self) -> str:
        return derive_id("pressure", self.kind, self.subject)


def anomalies(ctx: Context) -> Iterator[Symptom]:
    """Damage to the store. Call it with no view or draft open."""
    for examine in (journal_chain, stored_values):
        try:
            faults = [(f.code, f.message) for f in examine(ctx, False) if f.status == "error"]
        except KernelError as error:
            faults = [(error.code, error.message)]
        yield from (Symptom("anomaly", code, message) for code, message in faults)


def symptoms(graph: View, leads: Sequence[Lead]) -> Iterator[Symptom]:
    """The urgent leads, unless someone has finished the task that was made of them."""
    for lead in leads:
        if (kind := _BY_LEAD.get(lead.kind)) and lead.value >= _LEAST_VALUE[kind]:
            found = graph.get(Discovery, discovery_id(lead.kind, lead.subject))
            if not (found and graph.need(Task, found.task_id).status in FINISHED):
                text = f"{lead.title} ({lead.why}).\n{lead.description}"
                yield Symptom(kind, lead.subject, text, lead.checks)


def track(ctx: Context, draft: Draft, found: Sequence[Symptom]) -> list[Pressure]:
    """Count what is found again, and ease what is not. The most urgent come first."""
    present = {symptom.id for symptom in found}
    for gone in [p for p in lasting(draft) if p.id not in present]:
        PRESSURES.move(draft, gone.id, "ease")
        withdraw_questions(draft, gone)
        for memory in draft.targets(gone, Noted, Memory):
            retire_memory(draft, memory)
    tracked = [_count(ctx, draft, symptom) for symptom in found]
    return sorted(tracked, key=lambda pressure: (KINDS.index(pressure.kind), -pressure.ticks))


def _count(ctx: Context, draft: Draft, symptom: Symptom) -> Pressure:
    text = safe(symptom.text)[:2000]
    if (old := draft.get(Pressure, symptom.id)) and old.status != "eased":
        return draft.put(old.but(text=text, ticks=old.ticks + 1, last_at=draft.now))
    pressure = Pressure(
        id=symptom.id,
        kind=symptom.kind,
        subject=symptom.subject,
        text=text,
        ticks=1,
        first_at=draft.now,
        last_at=draft.now,
    )
    note(ctx, draft, draft.put(pressure), f"Idle diagnostics found: {text}")
    return pressure


def note(ctx: Context, draft: Draft, pressure: Pressure, text: str) -> Memory:
    """Evidence that is recalled for as long as the pressure lasts."""
    memory = Memory(
        id=derive_id("mem", pressure.id, pressure.first_at.isoformat(), text),
        scope=ctx.scope,
        kind="diagnostic",
        text=text,
        ref=pressure.id,
        speaker="kernel",
        at=draft.now,
        recorded_at=draft.now,
    )
    draft.put(Noted.between(pressure, add_memory(ctx, draft, memory)))
    return memory


def occasion(pressure: Pressure) -> str:
    """The subject of an approval. A pressure that eases and returns needs a new one."""
    return f"{pressure.id} since {pressure.first_at:%Y-%m-%d %H:%M:%S.%f}"


def withdraw_questions(draft: Draft, pressure: Pressure) -> None:
    withdraw(draft, draft.find(Approval, subject=occasion(pressure)))


def lasting(graph: View) -> list[Pressure]:
    return graph.select(Pressure, "MATCH (n:Pressure) WHERE n.status <> 'eased'", "ORDER BY n.id")
