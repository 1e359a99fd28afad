"""Runs and their artifacts."""

from typing import Any

from ..output import records, say, show, style
from .task import briefing, gates, waivers


def _list(reply: Any) -> None:
    columns = ("id", "task_id", "attempt", "status", "holder", "lease_until", "reason")
    rows = [run | {"lease_until": None} if run.ended_at else run for run in reply.runs]
    records(rows, *columns, empty="No runs.")


def _show(run: Any) -> None:
    """One short block; where something failed, a post-mortem."""
    say(style(run.id, "bold"), run.status, run.receipt and f"({run.receipt.verification})")
    say(f"{run.task.id}: {run.task.title}", indent=2)
    say(f"Attempt {run.attempt} by {run.holder}, started", run.started_at, indent=2)
    say("Ended" if run.ended_at else "Lease until", run.ended_at or run.lease_until, indent=2)
    if run.reason or run.receipt:
        say(run.receipt.summary if run.receipt else run.reason, indent=2)
    waivers(run.waivers)
    failed = [] if run.receipt else [gate for gate in run.gates if gate.verdict == "fail"]
    if run.build != "UNKNOWN":
        say("Build:", run.build, indent=2)
    if failed or run.status == "failed" or run.build == "FAILING":
        say(style("Post-mortem", "red"))
        say("Steps:", [f"{step.name} ({step.status})" for step in run.steps], indent=2)
    for gate in failed:
        gates([gate])
        say(style(gate.remedy, "dim"), indent=7)
    for slice in run.slices:
        if slice.status == "failed":
            say(style("fail", "red"), f"[slice {slice.name}] of {slice.owner}", indent=2)
            for log in slice.error_logs:
                say(style(f"{log.tier} {log.name}: {log.detail}", "dim"), indent=7)


def _state(reply: Any) -> None:
    say(style(reply.id, "bold"), f"{reply.status}; the task {reply.task_id} is {reply.task_status}")
    if reply.retry_at:
        say("`next` offers it again from", reply.retry_at, indent=2)


def _artifact_table(artifacts: list[Any]) -> None:
    rows = [artifact | {"hash": artifact.hash[:12]} for artifact in artifacts]
    records(rows, "path", "hash", "bytes", "task_id", "at", empty="No artifacts.")


def _artifacts(reply: Any) -> None:
    _artifact_table(reply.artifacts)


def _artifact(reply: Any) -> None:
    show(reply.artifact | {"condition": reply.condition})
    for heading, artifacts in (("Made from:", reply.derived_from), ("Earlier:", reply.earlier)):
        if artifacts:
            say(style(heading, "bold"))
            _artifact_table(artifacts)


RENDERERS = {
    **{f"run {name}": _state for name in ("heartbeat", "pause", "resume", "stop", "fail")},
    "run list": _list,
    "run show": _show,
    "run retry": briefing,
    "artifact list": _artifacts,
    "artifact show": _artifact,
}
