"""The mode of a run. It is derived from the graph each time, so it cannot be set or go stale."""

from ....store.view import View
from ...model.agent_runs import AgentRun, agent_run_id
from ...model.modes import MODES, Mode, ModeName
from ...model.runs import Run

_BY_STATUS = {
    "degraded": "DEGRADED_RECOVERY",
    "recovering": "DEGRADED_RECOVERY",
    "paused": "WAITING_HUMAN",
    "waiting_approval": "WAITING_HUMAN",
}
_BY_STAGE = {"planning": "CREATING", "applying": "ACTING", "closing": "ACTING"}


def mode_of(agent: AgentRun, run: Run) -> Mode:
    if not run.live:
        return MODES["SLEEP"]
    return MODES[_BY_STATUS.get(run.status) or _BY_STAGE.get(agent.stage, "ROUTINE_RUN")]


def run_mode(graph: View, run_id: str | None) -> ModeName | None:
    """Only a live run that the kernel drives has a mode."""
    agent = graph.get(AgentRun, agent_run_id(run_id)) if run_id else None
    if agent is None or not (run := graph.need(Run, agent.run_id)).live:
        return None
    return mode_of(agent, run).name
