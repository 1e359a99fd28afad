"""Whether exactly these bytes have passed a check."""

import math
import shlex
import shutil
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ....operations import Context, Job, Reply
from ....protocol.errors import KernelError
from ....store.view import View
from ...model.policy.in_force import policy_in_force
from ...model.subjects import checks_of
from ...model.tasks import Task
from ..backends.interface import Limits, Workspace
from ..checks import run_checks
from ..governance.holders import capabilities
from ..governance.secrets import recordable
from . import trees
from .copies import MirrorId, WorkingCopy, working_copy
from .records import Execution, Mirror
from .running import record

# Programs that show or edit files. That one of them succeeds says nothing of what the files do.
_NO_JUDGES = frozenset(
    {
        *(":", "true", "exit", "echo", "printf", "cat", "head", "tail", "ls", "find", "stat", "wc"),
        *("cd", "pwd", "env", "id", "whoami", "uname", "hostname", "date", "sleep", "which"),
        *("sed", "cp", "mv", "rm", "ln", "mkdir", "touch", "chmod", "tee", "sha256sum"),
    }
)


def can_judge(line: str) -> bool:
    """Whether the command line runs anything but programs that only show or edit."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t", True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            commands[-1].append(word) if word.strip("();|&\n") else commands.append([])
    except ValueError:
        return True
    return any(_judges(words) for words in commands if words)


def _judges(words: list[str]) -> bool:
    program = PurePosixPath(words[0]).name
    if program in ("sh", "bash") and len(words) > 2 and words[1] in ("-c", "-ec", "-lc"):
        return can_judge(words[2])
    if program == "env" and (rest := [word for word in words[1:] if "=" not in word]):
        return _judges(rest)
    # What is left of a redirection such as 2>&1.
    return program not in _NO_JUDGES and not program.isdigit()


@dataclass(frozen=True)
class Evidence:
    executions: list[Execution]
    #: Why they do not suffice; None if they do.
    lack: str | None = None


def declared_checks(ctx: Context, graph: View, mirror: Mirror) -> list[str]:
    inherited = checks_of(ctx, graph, graph.need(Task, mirror.task_id)) if mirror.task_id else ()
    return list(dict.fromkeys([*inherited, *mirror.checks]))


def _timeout(graph: View, mirror: Mirror) -> float:
    if mirror.task_id is None:
        return Limits().seconds
    profile = policy_in_force(graph).profile_for(graph.need(Task, mirror.task_id).type)
    return profile.timeout_seconds


def evidence(ctx: Context, copy: WorkingCopy, tree: trees.Tree) -> Evidence:
    """Runs the declared checks that have not yet passed on this tree.

    A mirror that declares none may offer the last command that could judge it, if that left the
    tree as it found it.
    """
    match = "MATCH (n:Execution) WHERE n.mirror_id = $id AND n.tree = $tree"
    with ctx.read() as graph:
        checks = declared_checks(ctx, graph, copy.mirror)
        strict = capabilities(graph).declared_checks_only
        past = graph.select(
            Execution, match, "ORDER BY n.at", id=copy.mirror.id, tree=trees.tree_hash(tree)
        )
    if checks:
        latest = {run.command: run for run in past if run.is_check}
        executions = [
            run if (run := latest.get(line)) and run.passed else run_check(ctx, copy, tree, line)
            for line in checks
        ]
    elif strict:
        return Evidence([], "the policy counts only declared checks, and this mirror has none")
    else:
        executions = [r for r in past if r.tree_before == r.tree and can_judge(r.command)][-1:]
    if failed := next((run for run in executions if not run.passed), None):
        return Evidence(executions, f"`{failed.command}` failed with exit code {failed.exit_code}")
    return Evidence(executions, None if executions else "no check has passed on these bytes")


def run_check(
    ctx: Context,
    copy: WorkingCopy,
    tree: trees.Tree,
    line: str,
    *,
    originals: Collection[str] = (),
    seconds: float = math.inf,
    memory_bytes: int | None = None,
) -> Execution:
    """On a copy of the tree alone, so that nothing which a plan leaves out can make it pass.

    The paths in ``originals`` are taken as they were fetched.
    """
    with ctx.read() as graph:
        limits = Limits(min(seconds, _timeout(graph, copy.mirror)), memory_bytes=memory_bytes)
    with tempfile.TemporaryDirectory(prefix="check-", dir=copy.home) as scratch:
        clean = Path(scratch, "work")
        clean.mkdir()
        for path, state in tree.items():
            if state == trees.IRREGULAR:
                raise trees.unsafe_file(path)
            (clean / path).parent.mkdir(parents=True, exist_ok=True)
            if path in originals:
                (clean / path).write_bytes(copy.original(state))
                (clean / path).chmod(state.mode)
            else:
                shutil.copy(copy.work / path, clean / path, follow_symlinks=False)
        # With keep_changes the VM receives every file, also a fetched one that git would ignore.
        workspace = Workspace(clean, keep_changes=True)
        [result] = run_checks(ctx, copy.mirror.holder, [line], workspace, limits)
    shown, hash = recordable(ctx, line), trees.tree_hash(tree)
    return record(
        ctx, copy.mirror, shown, result.backend, result.outcome, (hash, hash), is_check=True
    )


class Checked(Reply):
    id: str
    checks: list[Execution]


class CheckMirror(Job[Checked]):
    """Run the checks of a mirror and of its task, on a clean copy. Apply does so too."""

    op = "mirror check"
    local_only = repeatable = True

    id: MirrorId

    def run(self, ctx: Context) -> Checked:
        with working_copy(ctx, self.id) as copy:
            with ctx.read() as graph:
                checks = declared_checks(ctx, graph, copy.mirror)
            if not checks:
                raise KernelError(
                    "no_checks",
                    f"Neither {self.id} nor a task of its own declares a check.",
                    hint="Run the tests with `kk mirror exec`, or use `kk mirror init --check`.",
                )
            tree = copy.scan(distrust_metadata=True)
            executions = [run_check(ctx, copy, tree, line) for line in checks]
        if failed := next((run for run in executions if not run.passed), None):
            raise KernelError(
                "mirror_check_failed",
                f"`{failed.command}` exited with {failed.exit_code}.\n{failed.output or ''}",
                hint="Fix the files in the mirror, and fetch any that the check needs.",
            )
        return Checked(id=self.id, checks=executions)
