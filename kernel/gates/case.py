"""All that the gates judge: a run, the rules that bind it, and what it changed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...operations import Context
from ...protocol.errors import KernelError
from ...store.records import derive_id, now
from ..policy.in_force import POLICY_FILE, applied_policy, policy_text
from ..policy.paths import as_patterns, matches
from ..policy.verdicts import WriteRules
from ..runs.leases import held_run
from ..runs.records import Run
from ..tasks.records import Task
from ..tasks.subjects import due_checks, write_rules
from .expectations import Expectation
from .neighbours import author, neighbours_of, own_claims
from .records import Gate
from .tree import Changes, Tree, Trees, digest, listing

# A gate's basis covers every file; a receipt lists them all.
_MOST_HASHES = 200


@dataclass(frozen=True)
class Case:
    root: Path
    task: Task
    run: Run
    rules: WriteRules
    baseline: Tree
    tree: Tree
    #: What this run answers for.
    changes: Changes
    #: The other task to which each remaining change is put down.
    others: Mapping[str, str]
    #: The other tasks that ran in the tree meanwhile.
    company: Sequence[str]

    @property
    def checks(self) -> tuple[str, ...]:
        return due_checks(self.task, self.rules, self.run)

    @cached_property
    def judged(self) -> Changes:
        """The files on which a check's result depends: the changes, the inputs and the outputs."""
        named = as_patterns([*self.task.inputs, *self.task.outputs])
        moved = (path for path in self.others if matches(named, path))
        files = {path: self.tree.files.get(path, "") for path in moved} | dict(self.changes)
        files |= {p: self.tree.files[p] for p in self.task.inputs if p in self.tree.files}
        return {path: hash for path, hash in files.items() if path not in self.run.by_products}

    @cached_property
    def basis(self) -> str:
        return digest(self.run.context_hash or "", *listing(self.judged))

    def gate(self, name: str, verdict: str, detail: str, basis: str = "", **more: Any) -> Gate:
        """A result that is not yet recorded. Without a basis of its own, it has the case's."""
        if not basis:
            basis = digest(self.basis, more.get("command", ""))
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
            at=now(),
            **more,
        )

    def with_by_products(self, paths: set[str]) -> "Case":
        known = tuple(sorted({*self.run.by_products, *paths}))
        return replace(self, run=self.run.but(by_products=known))


def watched(task: Task, rules: WriteRules) -> tuple[str, ...]:
    """The patterns whose files count even where the project ignores them."""
    expected = (Expectation.parse(text).path for text in task.expects)
    return (*rules.protected, *as_patterns([*task.inputs, *task.outputs, *expected]))


def open_case(ctx: Context, id: str) -> Case:
    """Look at the files now, for the run that the caller holds."""
    with ctx.read() as graph:
        run = held_run(ctx, graph, id)
        task = graph.need(Task, run.task_id)
        rules = write_rules(graph, task, run.agent)
        applied = applied_policy(graph)
    trees, patterns = ctx.service(Trees), watched(task, rules)
    baseline = _baseline(ctx, run)
    tree = trees.take(patterns)
    changes = trees.changes(baseline, tree, patterns)
    with suppress(KernelError):
        if POLICY_FILE in changes and applied and policy_text(ctx.project) == applied.text:
            del changes[POLICY_FILE]
    # Read after the files, so that whoever changed one is known to have started.
    with ctx.read() as graph:
        company = neighbours_of(graph, task, baseline.since) if changes else []
    own = own_claims(task, run)
    unclaimed = [path for path in changes if not matches(own, path)] if company else []
    others = {p: other for p in unclaimed if (other := author(rules, company, p, changes[p]))}
    mine = {path: hash for path, hash in changes.items() if path not in others}
    names = list(dict.fromkeys(neighbour.task_id for neighbour in company))
    return Case(ctx.project.root, task, run, rules, baseline, tree, mine, others, names)


def _baseline(ctx: Context, run: Run) -> Tree:
    try:
        return Tree.load(ctx.store.blobs, run.baseline or "")
    except KernelError:
        raise KernelError(
            "baseline_lost",
            f"This store has no record of the files as they were when {run.id} started.",
            hint=f"Run `kk run stop {run.id} --reason TEXT`, and start the task again.",
        ) from None
