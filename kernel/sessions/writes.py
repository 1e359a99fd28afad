"""The write guards, for a harness that is about to edit a file or to run a shell command."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ...operations import Context, LocalPath
from ...protocol.injected import framed
from ...protocol.places import config_folder, state_folder
from ...protocol.text import one_line
from ...store.records import derive_id
from ...workspace.ignoring import debris_around
from ...workspace.shell_writes import written_paths
from ..model.leases import hold, live_run
from ..model.policy.verdicts import WriteRules, WriteVerdict
from ..model.subjects import write_rules
from ..model.tasks import Task
from .base import Hook, HookAnswer, HookSettings
from .holders import tasks_in_hand
from .telling import Topic, tell
from .tools import edit_lines, in_checkout_of
from .turns import Turns

_HELD = "Nothing was written. Make the edit again, in keeping with these rules."
#: A lesson is not among them, since nothing that was learned binds before it is accepted.
_HOLDING = (Topic.ENFORCED, Topic.RULES)


class GuardWrite(Hook):
    """Judge the path for the session's tasks, or with none by the policy and the rules alone."""

    op = "hook write"
    local_only = True

    path: LocalPath
    #: The lines that the edit adds, if they are known.
    text: str | None = None
    #: The answer can carry text for the model without refusing.
    tell: bool = True

    def run(self, ctx: Context) -> HookAnswer:
        real = Path(os.path.realpath(self.path))
        if real.is_relative_to(config_folder().resolve()):
            return HookAnswer(refusal=f"{self.path} holds the operator's own settings.")
        there = in_checkout_of(ctx, self.path)
        root = there.project.root
        with ctx.read() as graph:
            tasks = [task for task, _ in tasks_in_hand(there, graph, self.session, adopt="left")]
            if there is not ctx and not tasks and tasks_in_hand(ctx, graph, self.session):
                where = f"The task in hand is being done in {ctx.project.root}"
                return HookAnswer(refusal=f"{self.path} lies in another checkout. {where}.")
            outside = not real.is_relative_to(root) and not self.path.is_relative_to(root)
            if outside and (not tasks or _is_scratch(real)):
                return HookAnswer()
            judged = [(task, write_rules(there, graph, task)) for task in tasks or [None]]
        verdicts = [(task, rules, rules.verdict(root, self.path)) for task, rules in judged]
        permitting = [(task, verdict) for task, _, verdict in verdicts if verdict.permitted]
        if not permitting and not outside and _may_undo(there, self, verdicts[0][2].path):
            ctx.service(Turns).note_write(there, self, verdicts[0][2].path, self.text)
            return HookAnswer()
        if not permitting:
            return HookAnswer(refusal=framed(_refusal(*verdicts[0])))
        task, verdict = permitting[0]
        holds = HookSettings.of(ctx.project).hold_edits
        lines = edit_lines(there, self, verdict.path, self.text) if holds or self.tell else []
        rules = [line for line in lines if line.topic in _HOLDING] if holds else []
        if told := tell(there, self, rules):
            return HookAnswer(refusal=f"{told}\n{_HELD}")
        if task and len(permitting) == 1:
            _claim(there, task, verdict.path)
        ctx.service(Turns).note_write(there, self, verdict.path, self.text)
        return HookAnswer(context=tell(there, self, lines) if self.tell else None)


class GuardCommand(Hook):
    """Refuse a shell command that plainly writes, moves or removes a protected path."""

    op = "hook command"
    local_only = True

    command: str
    #: Where the command starts.
    folder: LocalPath

    def run(self, ctx: Context) -> HookAnswer:
        clone, settings = ctx.project.clone, config_folder().resolve()
        others = [top / ctx.project.subfolder for top in clone.worktrees()] if clone else []
        # A worktree may lie inside another, so the deepest root comes first.
        roots = sorted({ctx.project.root, *others}, reverse=True)

        @cache
        def terms(root: Path) -> tuple[Context, list[tuple[Task | None, WriteRules]]]:
            there = in_checkout_of(ctx, root)
            with ctx.read() as graph:
                tasks = [task for task, _ in tasks_in_hand(there, graph, self.session)]
                return there, [(task, write_rules(there, graph, task)) for task in tasks or [None]]

        for path in written_paths(self.command, self.folder, [*roots, settings]):
            if path.startswith(f"{settings}/"):
                return HookAnswer(refusal=f"{path} holds the operator's own settings.")
            if root := next((root for root in roots if path.startswith(f"{root}/")), None):
                name, (there, judges) = path.removeprefix(f"{root}/"), terms(root)
                if all(_protects(rules, name) for _, rules in judges) and not _may_undo(
                    there, self, name
                ):
                    task, rules = judges[0]
                    why = _refusal(task, rules, rules.judge(name))
                    return HookAnswer(refusal=framed(f"The command was not run. {why}"))
        ctx.service(Turns).note_start(ctx, self, self.command)
        return HookAnswer()


def _protects(rules: WriteRules, path: str) -> bool:
    """A task's route is not asked, since a command also writes logs and what a build makes."""
    if rules.judge(path).verdict not in ("human_gate", "denied"):
        return False
    # A cache that a tool left in a protected folder may go, unless a rule names the cache itself.
    debris = debris_around(path)
    return not (debris and _protects(rules, f"{Path(debris).parent}/*"))


def allow_undoing(ctx: Context, hook: Hook, paths: Iterable[str]) -> None:
    """Let the model write these files once, because it is told to undo its changes to them."""
    with hook.state(ctx) as state:
        state.seen |= {_undo_key(ctx, path) for path in paths}


def _may_undo(ctx: Context, hook: Hook, path: str) -> bool:
    with hook.state(ctx) as state:
        return _undo_key(ctx, path) in state.seen


def _undo_key(ctx: Context, path: str) -> str:
    """It holds only for as long as the file stays as it is now."""
    return derive_id("undo", path, str(ctx.checkout.file(path)))


def _claim(ctx: Context, task: Task, path: str) -> None:
    """Renew the run's lease, and note the path so that no neighbour is blamed for the change."""
    with ctx.write() as draft:
        if (run := live_run(draft, draft.need(Task, task.id))) and run.status != "paused":
            run = hold(ctx, draft, run.id)
            draft.put(run.but(claimed_paths=tuple(dict.fromkeys([*run.claimed_paths, path]))))


def _is_scratch(path: Path) -> bool:
    """Where harnesses keep their plans, notes and scratch files, and the kernel its mirrors."""
    home = Path.home()
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")
    folders = (claude / "plans", claude / "projects", state_folder())
    folders += (home / ".gemini/tmp", home / ".cursor/plans", home / ".local/share/opencode/plans")
    temporary = str(path).startswith(str(Path("/tmp").resolve() / "claude"))
    return temporary or any(path.is_relative_to(folder.resolve()) for folder in folders)


def forbidden_because(rules: WriteRules, verdict: WriteVerdict) -> str:
    """Why the path may not be written, with the words of the rule if one protects it."""
    named = (rule for rule in (*rules.constraints, *rules.elsewhere) if rule.id == verdict.rule)
    rule = next(named, None)
    return f"a rule protects it: {one_line(rule.cited)}" if rule else verdict.why


def _refusal(task: Task | None, rules: WriteRules, verdict: WriteVerdict) -> str:
    remedy = "Leave it as it is, or ask your user."
    if verdict.verdict == "human_gate":
        remedy = "Ask your user to make this change."
        if task:
            remedy = f"Ask your user to run `kk task approve {task.id} --path PATH --reason TEXT`."
    elif verdict.verdict == "outside_route":
        remedy = "Make this change under a task of another type, or ask your user."
    why = forbidden_because(rules, verdict)
    return f"{verdict.path} may not be written ({verdict.verdict}): {why}. {remedy}"
