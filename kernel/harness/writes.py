"""The write guard, for a harness that is about to change a file."""

import os
from pathlib import Path

from ...operations import Context, LocalPath
from ...protocol.places import config_folder, state_folder
from ...store.view import View
from ..policy.verdicts import WriteVerdict
from ..runs.leases import hold, live_run
from ..tasks.records import Task
from ..tasks.subjects import write_rules
from .context import Hook, HookAnswer


class GuardWrite(Hook):
    """Judge the path for the tasks that the caller holds, or with none by the policy alone."""

    op = "hook write"
    local_only = True

    path: LocalPath

    def run(self, ctx: Context) -> HookAnswer:
        root, real = ctx.project.root, Path(os.path.realpath(self.path))
        if real.is_relative_to(config_folder().resolve()):
            return HookAnswer(refusal=f"{self.path} holds the operator's own settings.")
        outside = not real.is_relative_to(root) and not self.path.is_relative_to(root)
        with ctx.read() as graph:
            tasks = held_tasks(ctx, graph)
            if outside and (not tasks or _is_scratch(real)):
                return HookAnswer()
            verdicts = [
                (t, write_rules(graph, t).verdict(root, self.path)) for t in tasks or [None]
            ]
        permitting = [(task, verdict) for task, verdict in verdicts if verdict.permitted]
        if not permitting:
            return HookAnswer(refusal=_refusal(*verdicts[0]))
        task, verdict = permitting[0]
        if task and len(permitting) == 1:
            _claim(ctx, task, verdict.path)
        return HookAnswer()


def held_tasks(ctx: Context, graph: View) -> list[Task]:
    started = graph.find(Task, status="in_progress")
    return [task for task in started if (run := live_run(graph, task)) and run.holder == ctx.actor]


def _claim(ctx: Context, task: Task, path: str) -> None:
    """A write is a sign of life, and tells this run's changes from those of its neighbours."""
    with ctx.write() as draft:
        if (run := live_run(draft, draft.need(Task, task.id))) and run.status != "paused":
            run = hold(ctx, draft, run.id)
            draft.put(run.but(claimed_paths=tuple(dict.fromkeys([*run.claimed_paths, path]))))


def _is_scratch(path: Path) -> bool:
    """Where Claude Code keeps its plans, notes and scratch files, and the kernel its mirrors."""
    own = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    folders = (own / "plans", own / "projects", state_folder())
    temporary = str(path).startswith(str(Path("/tmp").resolve() / "claude"))
    return temporary or any(path.is_relative_to(folder.resolve()) for folder in folders)


def _refusal(task: Task | None, verdict: WriteVerdict) -> str:
    remedy = "Leave it as it is, or ask your user."
    if verdict.verdict == "human_gate":
        remedy = "Ask your user to make this change."
        if task:
            remedy = f"Ask your user to run `kk task approve {task.id} --path PATH --reason TEXT`."
    elif verdict.verdict == "outside_route":
        remedy = "Make this change under a task of another type, or ask your user."
    return f"{verdict.path} may not be written ({verdict.verdict}): {verdict.why}. {remedy}"
