"""Checks of the policy, and of work that is stuck or was left half done."""

from collections.abc import Iterator

from ....operations import Context
from ....store.records import now
from ...model.gates import Artifact
from ...model.policy.in_force import (
    applied_policy,
    policy_in_force,
    policy_text,
)
from ...model.policy.parsing import parse_policy
from ...model.policy.schema import POLICY_FILE
from ...model.runs import Run
from ...model.tasks import Task
from ...tasks.lifecycle.readiness import obstacles
from ...tasks.state.slices import build_status, slices_of
from ..recovery.commands import saved_plans
from .checks import Finding

_NEEDS_A_PERSON = ("needs_triage", "output_forbidden")
_MOST_NAMED = 5


def policy_file(ctx: Context, strict: bool) -> Iterator[Finding]:
    if ctx.project.policy_file.exists():
        parse_policy(policy_text(ctx.project))
        yield Finding("ok", "policy_valid", f"{POLICY_FILE} is valid.")
    else:
        yield Finding("warning", "policy_missing", f"{POLICY_FILE} is missing.", "Run `kk init`.")


def policy_is_in_force(ctx: Context, strict: bool) -> Iterator[Finding]:
    with ctx.read() as graph:
        applied, binding = applied_policy(graph), policy_in_force(graph)
    written = ctx.project.policy_file.exists() and parse_policy(policy_text(ctx.project))
    if applied and written and written != binding:
        yield Finding(
            "warning",
            "policy_not_applied",
            f"{POLICY_FILE} was edited, and version {applied.version} is still in force.",
            "The operator reviews the edit and runs `kk policy apply`, or takes it back.",
        )


def stuck_work(ctx: Context, strict: bool) -> Iterator[Finding]:
    found: list[Finding] = []
    with ctx.read() as graph:
        for task in graph.find(Task, status="in_progress"):
            run = graph.need(Run, task.run_id or "")
            if run.overdue(now()):
                message = f"The lease of {run.holder} on {task.id} has run out."
                found.append(
                    Finding(
                        "warning",
                        "lease_expired",
                        message,
                        f"`kk task start {task.id}` resumes it.",
                    )
                )
            if build_status(slices_of(graph, run)) == "FAILING":
                message, hint = (
                    f"The build of {task.id} is FAILING.",
                    f"See `kk state list {run.id}`.",
                )
                found.append(Finding("warning", "build_failing", message, hint))
        for task in graph.find(Task, status="backlog"):
            found += [
                Finding("warning", obstacle.code, f"{task.id}: {obstacle.message}", obstacle.hint)
                for obstacle in obstacles(graph, task)
                if obstacle.code in _NEEDS_A_PERSON
            ]
    yield from found or [Finding("ok", "work_moving", "No task is stuck.")]


def artifacts_exist(ctx: Context, strict: bool) -> Iterator[Finding]:
    with ctx.read() as graph:
        paths = sorted(artifact.path for artifact in graph.find(Artifact, status="current"))
    if missing := [path for path in paths if not (ctx.project.root / path).exists()]:
        yield Finding(
            "warning",
            "artifact_missing",
            f"Registered artifacts are gone: {', '.join(missing[:_MOST_NAMED])} "
            f"({len(missing)} in all).",
            "If that is a surprise, restore them from version control. See `kk artifact list`.",
        )


def no_plan_half_done(ctx: Context, strict: bool) -> Iterator[Finding]:
    for filed in saved_plans(ctx):
        undo = f"`kk project undo {filed.id}`"
        hints = {
            "applying": f"Finish it with `kk project apply {filed.id}`, or run {undo}.",
            "undoing": f"Finish with {undo}.",
        }
        if filed.status in hints:
            message = f"The plan {filed.id} was cut off while {filed.status}."
            yield Finding("error", "recovery_interrupted", message, hints[filed.status])
