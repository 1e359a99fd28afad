"""Reading the policy, asking it about a path, and putting an edit in force."""

from collections.abc import Sequence
from datetime import datetime
from difflib import unified_diff
from pathlib import Path
from typing import Annotated, Any

from ...operations import Arg, Context, Job, Opt, Read, Reply
from ...operations.extensions import SETUP_STEPS
from ...operations.paths import callers_path
from ...operations.settings import ProjectSettings
from ...operations.setup import Init
from ...protocol.errors import KernelError
from ...protocol.files import write_atomically
from ...sources.importing.registry import Exclusion
from ...store.view import View
from ...workspace.patterns import matches, spellings
from ..model.policy.in_force import (
    adopt_policy,
    applied_policy,
    first_text,
    policy_in_force,
    policy_text,
    put_in_force,
)
from ..model.policy.parsing import parse_policy
from ..model.policy.schema import POLICY_FILE, Policy
from ..model.policy.template import default_text
from ..model.policy.verdicts import WriteVerdict, write_denied
from ..model.runs import Run
from ..model.subjects import write_rules
from ..model.tasks import WAITING, Task
from ..verify.runners import find_test_commands
from .lifecycle.creation import task_named
from .lifecycle.readiness import settle


@SETUP_STEPS.add
def set_up_policy(ctx: Context, init: Init) -> str | None:
    """A second ``kk init`` puts no edit in force, since anyone may run it."""
    missing = not ctx.project.policy_file.exists()
    text = missing and (first_text(ctx) or default_text(_found_tests(ctx)))
    with ctx.write() as draft:
        old = applied_policy(draft)
        if text:
            write_atomically(ctx.project.policy_file, old.text if old else text)
        adopt_policy(ctx, draft)
        if ctx.caller.operator and init.backend:
            for run in draft.find(Run, ended_at=None):
                draft.put(run.but(backend=ProjectSettings.of(ctx.project).checks_backend))
    if missing:
        return f"Wrote {POLICY_FILE}, the terms that every change is held to."
    return None if old else f"Put {POLICY_FILE} in force."


@SETUP_STEPS.add
def show_tests(ctx: Context, init: Init) -> dict[str, Any]:
    """A policy that names no tests is offered them, since only the operator may change it."""
    with ctx.read() as graph:
        tests = policy_in_force(graph).tests
    return {"tests": list(tests), "offered_tests": [] if tests else _found_tests(ctx)}


def _found_tests(ctx: Context) -> list[str]:
    return find_test_commands(ctx.tree.files, ctx.checkout.read_now, ctx.project.root)


class ColdStorage(Exclusion):
    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx)
        with ctx.read() as graph:
            self.terms = self._cold = policy_in_force(graph).read.cold

    def reason(self, path: Path) -> str | None:
        names = spellings(self.project.root, path) or ()
        if any(matches(self._cold, name + "/" * path.is_dir()) for name in names):
            return "the policy keeps it in cold storage"
        return None


class PolicyInForce(Reply):
    version: int
    applied_by: str | None
    applied_at: datetime | None
    policy: Policy
    text: str


class ShowPolicy(Read[PolicyInForce]):
    """Print the policy that is in force, which the file may have moved on from."""

    op = "policy show"

    def read(self, ctx: Context, graph: View) -> PolicyInForce:
        applied = applied_policy(graph)
        return PolicyInForce(
            version=applied.version if applied else 0,
            applied_by=applied and applied.actor,
            applied_at=applied and applied.applied_at,
            policy=policy_in_force(graph),
            text=applied.text if applied else default_text(),
        )


class PolicyChange(Reply):
    #: Whether the file is what is in force now.
    in_force: bool
    version: int
    #: From the policy that was in force to the file.
    diff: str


class CheckPolicy(Read[PolicyChange]):
    """Validate .kk/policy.yaml, and show how it differs from the policy in force."""

    op = "policy check"
    local_only = True

    def read(self, ctx: Context, graph: View) -> PolicyChange:
        applied = applied_policy(graph)
        diff = _diff(applied.text if applied else "", _valid_text(ctx))
        return PolicyChange(in_force=not diff, version=applied.version if applied else 0, diff=diff)


class ApplyPolicy(Job[PolicyChange]):
    """Put .kk/policy.yaml in force. A broken file changes nothing."""

    op = "policy apply"
    local_only = repeatable = True

    def run(self, ctx: Context) -> PolicyChange:
        text = _valid_text(ctx)
        ctx.require_operator("Putting a policy in force")
        with ctx.write() as draft:
            old = applied_policy(draft)
            applied = put_in_force(ctx, draft, text)
            for status in WAITING:
                for task in draft.find(Task, status=status):
                    settle(draft, task.id)
        diff = _diff(old.text if old else "", text)
        return PolicyChange(in_force=True, version=applied.version, diff=diff)


def _valid_text(ctx: Context) -> str:
    if not ctx.project.policy_file.exists():
        raise KernelError(
            "no_policy_file",
            f"{POLICY_FILE} is missing. The policy in force is unchanged.",
            hint="`kk init` writes it again from the copy in force.",
        )
    policy, root = parse_policy(text := policy_text(ctx.project)), f"{ctx.project.root}/"
    for pattern in (*policy.write.immutable, *policy.write.human_gate, *policy.read.cold):
        if pattern.startswith(root):
            raise KernelError(
                "invalid_policy",
                f"{POLICY_FILE}: {pattern} is a path of this machine, and would match nothing.",
                hint=f"Patterns start at the project: write /{pattern.removeprefix(root)}.",
            )
    return text


def _diff(old: str, new: str) -> str:
    lines = unified_diff(old.splitlines(), new.splitlines(), "in force", POLICY_FILE, lineterm="")
    return "\n".join(lines)


class Verdicts(Reply):
    permitted: bool
    verdicts: Sequence[WriteVerdict]


class JudgePaths(Read[Verdicts]):
    """Say whether paths may be written, and why.

    A verdict is human_gate, denied, outside_route, allowed or unclassified.
    """

    op = "policy verdict"
    local_only = True

    paths: Annotated[list[str], Arg("The paths.")]
    task: Annotated[str | None, Opt("Also by this task's route, rules and approvals.")] = None
    strict: Annotated[bool, Opt("Fail, with exit status 1, if a path may not be written.")] = False

    def read(self, ctx: Context, graph: View) -> Verdicts:
        rules = write_rules(ctx, graph, task_named(graph, self.task) if self.task else None)
        found = [rules.verdict(ctx.project.root, callers_path(ctx, path)) for path in self.paths]
        refused = [verdict for verdict in found if not verdict.permitted]
        if refused and self.strict:
            raise write_denied(refused, "Leave it as it is, or ask the operator.")
        return Verdicts(permitted=not refused, verdicts=found)
