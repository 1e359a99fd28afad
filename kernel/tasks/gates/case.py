"""All that the gates judge: a run, the rules that bind it, and what it changed."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ....operations import Context
from ....protocol.errors import KernelError
from ....store.records import derive_id
from ....workspace.baseline import Baseline, Work, work_since
from ....workspace.change import Change
from ....workspace.ignoring import is_reserved
from ....workspace.patterns import as_patterns, matches
from ...model.gates import DELETED, Gate
from ...model.leases import held_run
from ...model.policy.in_force import AppliedPolicy, applied_policy, policy_text
from ...model.policy.schema import POLICY_FILE
from ...model.policy.verdicts import WriteRules
from ...model.runs import Run
from ...model.subjects import due_checks, write_rules
from ...model.tasks import Task
from ...verify.findings import Finding
from ...verify.suite import SuiteFiles
from ...verify.verifier import Terms
from .baselines import load_baseline, watched
from .neighbours import Neighbour, author, neighbours_of, own_claims

#: The SHA-256 of each path.
Changes = Mapping[str, str]


def listing(changes: Changes) -> tuple[str, ...]:
    """``HASH PATH`` for each file."""
    return tuple(f"{hash} {path}" for path, hash in sorted(changes.items()))


def from_listing(entries: Iterable[str]) -> dict[str, str]:
    """The changes that a ``listing`` was made of."""
    return {path: hash for hash, _, path in (entry.partition(" ") for entry in entries)}


def noted(findings: Iterable[Finding]) -> tuple[str, ...]:
    """``KIND SUBJECT`` for each finding."""
    return tuple(dict.fromkeys(f"{f.kind} {f.subject}" for f in findings))


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


# A gate's basis covers every file; a receipt lists them all.
_MOST_HASHES = 200


@dataclass(frozen=True)
class Case:
    #: For the run's checkout, with its files as they were when the case was opened.
    ctx: Context
    task: Task
    run: Run
    rules: WriteRules
    baseline: Baseline
    work: Work
    #: What this run answers for.
    changes: Changes
    #: The other task to which each remaining change is put down.
    others: Mapping[str, str]
    #: The other tasks' runs that were at work in the checkout meanwhile.
    neighbours: Sequence[Neighbour]

    @property
    def root(self) -> Path:
        return self.ctx.project.root

    @property
    def terms(self) -> Terms:
        return Terms.of(self.rules, due_checks(self.task, self.rules, self.run))

    @cached_property
    def change(self) -> Change:
        """The run's own part of all that was changed in the checkout."""
        whole = self.work.change
        return whole.without(path for path in whole.paths if path not in self.changes)

    def hash(self, path: str) -> str:
        return hash_of(self.ctx, path)

    @cached_property
    def judged(self) -> Changes:
        """The files to which a result is tied: the changes, the inputs and the outputs."""
        named = as_patterns([*self.task.inputs, *self.task.outputs])
        moved = [path for path in (*self.others, *self.work.arrived) if matches(named, path)]
        moved += filter(self.change.after.get, self.task.inputs)
        files = {path: self.hash(path) for path in moved} | dict(self.changes)
        return {path: hash for path, hash in files.items() if path not in self.run.by_products}

    @cached_property
    def basis(self) -> str:
        return digest(self.run.context_hash or "", *listing(self.judged))

    def gate(self, name: str, verdict: str, detail: str, basis: str = "", **more: Any) -> Gate:
        """A result that is not yet recorded. Without a basis of its own, it has the case's."""
        if not basis:
            command = more.get("command", "")
            # A result that allowed for older failures does not stand once the command must pass.
            lenient = ["lenient"] if command and command not in self.terms.checks else []
            basis = digest(self.basis, command, *lenient)
            more["hashes"] = listing(self.judged)[:_MOST_HASHES]
        return Gate(
            id=derive_id("gate", self.run.id, name, basis),
            task_id=self.task.id,
            run_id=self.run.id,
            name=name,
            kind=name.partition(":")[0],
            verdict=verdict,
            detail=detail,
            basis=basis,
            at=self.ctx.store.now(),
            **more,
        )

    def noting(self, **learned: Any) -> "Case":
        """The case with what the checks have shown about its run."""
        return replace(self, run=self.run.but(**learned))


def open_case(ctx: Context, id: str) -> Case:
    """Look at the files now, for the run that the caller holds."""
    with ctx.read() as graph:
        run = held_run(ctx, graph, id)
    return case_of(ctx, run)


def case_of(ctx: Context, run: Run) -> Case:
    """Look at the files of the run's checkout now, whoever asks and from wherever."""
    ctx = ctx.in_checkout(run.checkout).afresh()
    with ctx.read() as graph:
        task = graph.need(Task, run.task_id)
        rules = write_rules(ctx, graph, task, run.agent)
        applied = applied_policy(graph)
    baseline = load_baseline(ctx, run)
    commands = Terms.of(rules, due_checks(task, rules, run)).commands
    patterns = watched(task, rules, SuiteFiles.of((), commands, lambda _: {}))
    work = work_since(baseline, ctx.checkout, ctx.tree, patterns)
    changes = {
        path: hash_of(ctx, path) for path in work.change.paths if _counts(ctx, path, applied)
    }
    # Read after the files, so that whoever changed one is known to have started.
    with ctx.read() as graph:
        company = neighbours_of(graph, task, run, baseline.since) if changes else []
        own = own_claims(task, run)
        unclaimed = [path for path in changes if not matches(own, path)] if company else []
        others = {p: other for p in unclaimed if (other := author(rules, company, p, changes[p]))}
        mine = {path: hash for path, hash in changes.items() if path not in others}
        rules = write_rules(ctx, graph, task, run.agent, mine)
    return Case(ctx, task, run, rules, baseline, work, mine, others, company)


def hash_of(ctx: Context, path: str) -> str:
    return ctx.checkout.sha256(path) or DELETED


def _counts(ctx: Context, path: str, applied: AppliedPolicy | None) -> bool:
    """Of the kernel's own files only the policy counts, and only while it is not the one in force.

    ``git clean`` takes it away if it was never committed, which eases nothing.
    """
    if path != POLICY_FILE:
        return not is_reserved(path)
    if not ctx.project.policy_file.exists():
        return path in ctx.tree.committed
    with suppress(KernelError):
        return not applied or policy_text(ctx.project) != applied.text
    return True
