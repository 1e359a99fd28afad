"""A run that the kernel drives, and its ticks. Together they are all of the agent's state."""

from datetime import datetime
from typing import Literal

from ...store.records import Edge, Node, derive_id
from ...store.view import View
from .runs import Run

Stage = Literal["opening", "working", "planning", "applying", "closing", "ended"]


class AgentRun(Node):
    """What the kernel adds to a ``Run`` of its own. Whether it is live, the run says."""

    run_id: str
    task_id: str
    task_type: str
    stage: Stage = "opening"
    #: Once ended: the receipt's verification, ``failed`` or ``stopped``.
    outcome: str | None = None
    model: str
    why_model: str
    offline: bool = False
    candidates: tuple[str, ...] = ()
    max_ticks: int
    max_seconds: float
    max_tokens: int
    max_cost: float | None = None
    max_memory_mb: int
    #: The time at work, without pauses and waits.
    seconds: float = 0.0
    mirror_id: str | None = None
    plan_id: str | None = None
    #: The model's own account of its work.
    summary: str | None = None
    #: What to do about the fault that paused or failed the run.
    remedy: str | None = None
    started_at: datetime


class Tick(Node):
    """One action. It is committed as ``decided`` before it is carried out.

    It ends as ``ok``, as ``refused`` by a rule, or as ``failed`` if the model gave no action.
    """

    run_id: str
    number: int
    #: None for an action that the kernel chose.
    model: str | None = None
    action: str | None = None
    #: A JSON object.
    arguments: str = "{}"
    why: str | None = None
    #: The blob of the file that is edited or moved, so that doing it twice does it once.
    content: str | None = None
    status: Literal["decided", "ok", "refused", "failed"] = "decided"
    code: str | None = None
    observation: str = ""
    at: datetime


class Drives(Edge, table="DRIVES"): ...


class HasTick(Edge, table="HAS_TICK"): ...


class Noted(Edge, table="NOTED"): ...


def agent_run_id(run_id: str) -> str:
    return derive_id("agent", run_id)


def ticks_of(graph: View, run_id: str) -> list[Tick]:
    return sorted(graph.targets(Run.handle_of(run_id), HasTick, Tick), key=lambda t: t.number)


def unended(graph: View) -> list[tuple[AgentRun, Run]]:
    found = graph.select(AgentRun, "MATCH (n:AgentRun) WHERE n.stage <> 'ended'")
    return [(agent, graph.need(Run, agent.run_id)) for agent in found]
