"""Judging a mirror's files: the verifier's verdict on exactly these bytes."""

import math
import tempfile
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...operations import Context, Job, Reply
from ...protocol.errors import KernelError
from ...protocol.files import write_atomically
from ...store.records import derive_id
from ...store.view import View
from ...workspace.change import Change, Replaced
from ...workspace.shell import commands
from ...workspace.tree import EXECUTABLE, PLAIN, File, Files, Tree
from ..execution.backend_choice import mirror_backend
from ..execution.backends.interface import Command, Limits, Workspace
from ..execution.checks import run_checks
from ..execution.governance.holders import capabilities
from ..execution.governance.secrets import recordable
from ..execution.runner import KEPT_BYTES, CheckResult
from ..model.policy.verdicts import WriteRules
from ..model.runs import Run
from ..model.subjects import due_checks, write_rules
from ..model.tasks import Task
from ..verify.findings import FAULTS, FOR_REVIEW, Verdict, summary
from ..verify.running import History, SuiteRunner
from ..verify.verifier import Terms, path_findings, verify
from . import trees
from .copies import MirrorId, WorkingCopy, working_copy
from .records import Execution, Mirror
from .running import record

# Programs that show or edit files. That one of them succeeds says nothing of what the files do.
_NO_CHECKS = frozenset(
    {
        *(":", "true", "exit", "echo", "printf", "cat", "head", "tail", "ls", "find", "stat", "wc"),
        *("cd", "pwd", "env", "id", "whoami", "uname", "hostname", "date", "sleep", "which"),
        *("sed", "cp", "mv", "rm", "ln", "mkdir", "touch", "chmod", "tee", "sha256sum"),
    }
)


def can_judge(line: str) -> bool:
    """Whether the command line runs anything but programs that only show or edit."""
    return any(command.words and command.program not in _NO_CHECKS for command in commands(line))


class Judged(Reply):
    """A verdict on a mirror. It is kept beside the files, so that a restart repeats no check."""

    #: A digest of the files and the terms that it is for.
    basis: str
    verification: str
    reason: str | None
    tests: dict[str, Any]
    #: ``KIND SUBJECT`` for all that the verifier found.
    findings: list[str]
    #: What the checks and tests found wrong, and what they printed of it.
    failure: str
    output: str
    #: The tests that were silenced or changed, in words, and the files of tests that were edited.
    doubts: str
    suite_changes: Sequence[str]
    #: The run of each command on the mirror's own bytes.
    executions: list[Execution]
    #: Whether any of them showed something. A run whose failures are all older does, too.
    is_conclusive: bool
    #: Those that showed something, and in which nothing failed.
    passed: list[Execution]

    @classmethod
    def of(cls, basis: str, verdict: Verdict, executions: list[Execution]) -> "Judged":
        found = [finding for check in verdict.checks for finding in check.findings]
        faults = [finding for finding in found if finding.kind in FAULTS]
        reason = verdict.reason
        if not faults and any(finding.kind == "inconclusive" for finding in found):
            reason = f"{reason} A mirror has only the files that were fetched into it."
        conclusive = [
            (check, run)
            for check, run in zip(verdict.checks, executions, strict=True)
            if all(finding.kind != "inconclusive" for finding in check.findings)
        ]
        return cls(
            basis=basis,
            verification=verdict.verification,
            reason=reason,
            tests=verdict.tests,
            findings=[f"{finding.kind} {finding.subject}" for finding in verdict.findings],
            failure=summary(faults),
            output="\n\n".join(dict.fromkeys(fault.output for fault in faults if fault.output)),
            doubts=summary(finding for finding in found if finding.kind in FOR_REVIEW),
            suite_changes=verdict.suite_changes,
            executions=executions,
            is_conclusive=bool(conclusive),
            passed=[run for check, run in conclusive if check.passed],
        )


def terms_of(ctx: Context, graph: View, mirror: Mirror, paths: Sequence[str] = ()) -> Terms:
    """The terms of the mirror's task, if it has one, with the mirror's own checks."""
    task = graph.need(Task, mirror.task_id) if mirror.task_id else None
    rules = write_rules(ctx, graph, task, changed=paths)
    run = graph.get(Run, task.run_id) if task and task.run_id else None
    due = due_checks(task, rules, run if run and run.live else None) if task else ()
    return Terms.of(rules, [*due, *mirror.checks])


def change_of(copy: WorkingCopy, before: trees.Tree, after: trees.Tree) -> Change:
    """Each file is read from the mirror if it lies there, and otherwise as it was fetched."""

    def content(files: Files) -> dict[str, bytes]:
        return {
            path: copy.original(fetched)
            if (fetched := copy.base.get(path)) and fetched.sha256 == file.id
            else trees.read_file(copy.work, path)
            for path, file in files.items()
        }

    old, new = (Tree(None, {}, {p: _file(s) for p, s in tree.items()}) for tree in (before, after))
    return Change(old, new, tuple(new.changes_since(old)), content)


def _file(state: trees.FileState) -> File:
    return File(state.sha256, EXECUTABLE if state.mode & 0o100 else PLAIN)


@dataclass(frozen=True)
class PathVerdict:
    #: No approval can lift it.
    refusal: KernelError | None = None
    #: The human-gated paths that the operator has yet to approve.
    gated: Sequence[str] = ()

    @property
    def concern(self) -> str | None:
        """Why the operator must approve."""
        return f"the policy gates {', '.join(self.gated[:10])}" if self.gated else None


def judge_paths(rules: WriteRules, edits: Sequence[trees.FileEdit]) -> PathVerdict:
    """What the write policy says to a plan, or to taking one back."""
    old = Tree(None, {}, {edit.path: edit.before and _file(edit.before) for edit in edits})
    new = Tree(None, {}, {edit.path: edit.after and _file(edit.after) for edit in edits})
    found = list(path_findings(Change(old, new, tuple(new.edits), lambda _: {}), rules))
    if barred := [finding for finding in found if finding.kind in FAULTS]:
        first = barred[0]
        why = (
            f"the constraint {first.rule.id} protects it"
            if first.rule
            else rules.judge(first.path).why
        )
        refusal = KernelError(
            "write_denied",
            f"The plan may not change {first.path}: {why}.",
            hint="Undo that change in the mirror, as with `kk mirror fetch ID PATH --overwrite`, "
            "and plan again.",
            paths=[finding.path for finding in barred],
        )
        return PathVerdict(refusal)
    return PathVerdict(gated=[finding.path for finding in found])


def judge_mirror(
    ctx: Context,
    copy: WorkingCopy,
    tree: trees.Tree,
    *,
    again: bool = False,
    limits: Limits | None = None,
) -> Judged:
    """Unless ``again``, a verdict that found no failure in these bytes stands."""
    if irregular := [path for path, state in tree.items() if state == trees.IRREGULAR]:
        raise trees.unsafe_file(irregular[0])
    change, mirror = change_of(copy, copy.base, tree), copy.mirror
    with ctx.read() as graph:
        terms = terms_of(ctx, graph, mirror, change.paths)
    kept, hash = copy.home / "verdict.json", trees.tree_hash(tree)
    basis = derive_id("verdict", hash, mirror.base, repr(terms))
    with suppress(OSError, ValueError):
        last = Judged.model_validate_json(kept.read_bytes())
        if last.basis == basis and not (again or last.failure):
            return last
    executions: list[Execution] = []

    def execute(
        lines: Sequence[str], commands: Sequence[Command], replaced: Replaced | None
    ) -> list[CheckResult]:
        with _clean_copy(copy, tree, replaced or {}) as workspace:
            results = run_checks(
                ctx, mirror.holder, lines, workspace, commands[0].limits, prepared=commands
            )
        for line, result in zip(lines, results, strict=True) if replaced is None else ():
            shown, hashes = recordable(ctx, line), (hash, hash)
            executions.append(
                record(ctx, mirror, shown, result.backend, result.outcome, hashes, is_check=True)
            )
        return results

    most = terms.rules.policy.profile_for(terms.rules.type or "").timeout_seconds
    limits = limits or Limits(math.inf)
    runner = SuiteRunner(
        execute,
        copy.work,
        replace(limits, seconds=min(limits.seconds, most), kept_bytes=KEPT_BYTES),
        History(ctx.project),
        environment=lambda: f"mirror {mirror_backend(ctx).environment_key(copy.work)}",
        redact=lambda text: recordable(ctx, text),
        progress=ctx.progress,
    )
    judged = Judged.of(basis, verify(change, terms, runner), executions)
    write_atomically(kept, judged.model_dump_json())
    return judged


@contextmanager
def _clean_copy(copy: WorkingCopy, tree: trees.Tree, replaced: Replaced) -> Generator[Workspace]:
    """A copy of the tree alone, so that nothing which a plan leaves out can make a check pass."""
    with tempfile.TemporaryDirectory(prefix="check-", dir=copy.home) as scratch:
        (clean := Path(scratch, "work")).mkdir()
        for path in {*tree, *replaced}:
            if (
                version := replaced[path]
                if path in replaced
                else (_file(tree[path]), trees.read_file(copy.work, path))
            ):
                (clean / path).parent.mkdir(parents=True, exist_ok=True)
                (clean / path).write_bytes(version[1])
                (clean / path).chmod(0o755 if version[0].mode == EXECUTABLE else 0o644)
        # With keep_changes the VM receives every file, also a fetched one that git would ignore.
        yield Workspace(clean, keep_changes=True)


@dataclass(frozen=True)
class Evidence:
    #: The commands that passed on these bytes.
    passed: list[Execution]
    #: Why they do not suffice to apply a plan. None if they do.
    lack: str | None = None


def evidence(ctx: Context, copy: WorkingCopy, tree: trees.Tree, judged: Judged) -> Evidence:
    """A mirror with no check to run may offer its last command, if that left the files alone."""
    if judged.failure or judged.is_conclusive:
        return Evidence(judged.passed, judged.failure.rstrip(".") or None)
    match = "MATCH (n:Execution) WHERE n.mirror_id = $id AND n.tree = $tree AND NOT n.is_check"
    with ctx.read() as graph:
        if capabilities(graph).declared_checks_only:
            return Evidence([], "the policy counts only declared checks, and none has passed")
        values = {"id": copy.mirror.id, "tree": trees.tree_hash(tree)}
        past = graph.select(Execution, match, "ORDER BY n.at", **values)
    last = [run for run in past if run.tree_before == run.tree and can_judge(run.command)][-1:]
    if last and not last[0].passed:
        return Evidence([], f"`{last[0].command}` failed with exit code {last[0].exit_code}")
    return Evidence(last, None if last else "no check has passed on these bytes")


class Checked(Reply):
    id: str
    checks: list[Execution]
    #: The commands that showed something, and in which nothing failed.
    passed: list[str]
    verification: str
    reason: str | None
    tests: dict[str, Any]
    #: ``KIND SUBJECT`` for all that the verifier found.
    findings: list[str]


class CheckMirror(Job[Checked]):
    """Judge a mirror's changes by its checks and the project's tests. Apply does so too."""

    op = "mirror check"
    local_only = repeatable = True

    id: MirrorId

    def run(self, ctx: Context) -> Checked:
        with working_copy(ctx, self.id) as copy:
            ctx = ctx.in_checkout(copy.mirror.checkout)
            judged = judge_mirror(ctx, copy, copy.scan(distrust_metadata=True), again=True)
        if not judged.executions:
            raise KernelError(
                "no_checks",
                f"Neither {self.id}, its task nor the policy names a check or a test.",
                hint="Run the tests with `kk mirror exec`, or use `kk mirror init --check`.",
            )
        found = judged.model_dump(include={"verification", "reason", "tests", "findings"})
        if judged.failure:
            raise KernelError(
                "mirror_check_failed",
                f"{judged.failure}\n{judged.output}",
                hint="Fix the files in the mirror, and fetch any that the check needs.",
                **found,
            )
        passed = [run.command for run in judged.passed]
        return Checked(id=self.id, checks=judged.executions, passed=passed, **found)
