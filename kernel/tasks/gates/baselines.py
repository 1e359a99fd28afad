"""Taking and keeping the record of the files as they were when a run began."""

import json
import os
import zlib
from contextlib import suppress
from hashlib import sha256

from ....codegraph.symbols import language_of
from ....operations import Context
from ....protocol.errors import KernelError
from ....workspace.baseline import Baseline
from ....workspace.ignoring import IgnoreRules, is_debris
from ....workspace.patterns import as_patterns, matches
from ....workspace.reports import is_report
from ....workspace.tree import PLAIN, File
from ...model.policy.schema import POLICY_FILE
from ...model.policy.verdicts import WriteRules
from ...model.runs import Run
from ...model.subjects import due_checks
from ...model.tasks import Task
from ...verify.suite import SuiteFiles
from ...verify.verifier import Terms
from .expectations import Expectation

_ZIP = b"PK"


def watched(task: Task, rules: WriteRules, suite: SuiteFiles) -> tuple[str, ...]:
    """The patterns whose files count even where the project ignores them."""
    expected = (Expectation.parse(text).path for text in task.expects)
    named = [POLICY_FILE, *task.inputs, *task.outputs, *expected]
    return (*rules.protected, *suite.named, *as_patterns(named))


def take_baseline(ctx: Context, task: Task, rules: WriteRules) -> Baseline:
    """It keeps the content of files, to run the tests on them again or to show a difference."""
    checkout, inputs = ctx.checkout, as_patterns(task.inputs)
    commands = Terms.of(rules, due_checks(task, rules)).commands
    suite = SuiteFiles.of(rules.policy.judges, commands, checkout.read_now)

    def keep(path: str) -> bool:
        is_read = path in suite or language_of(path) is not None or is_report(path)
        return is_read or matches(inputs, path) or bool(commands and ctx.tree.get(path))

    return Baseline.take(checkout, watched(task, rules, suite), keep)


def load_baseline(ctx: Context, run: Run) -> Baseline:
    """``ctx`` is for the run's checkout."""
    try:
        packed = ctx.store.blobs.get(run.baseline or "")
    except KernelError:
        raise KernelError(
            "baseline_lost",
            f"This store has no record of the files as they were when {run.id} started.",
            hint=f"Run `kk run stop {run.id} --reason TEXT`, and start the task again.",
        ) from None
    return Baseline.from_bytes(packed) if packed.startswith(_ZIP) else _from_format_5(ctx, packed)


def load_unfinished(ctx: Context, run: Run) -> Baseline | None:
    """What the changes of a run that broke off replaced, if this store has a record of that."""
    with suppress(KernelError):
        if (packed := ctx.store.blobs.get(run.closing or "")).startswith(_ZIP):
            return Baseline.from_bytes(packed)
    return None


def _from_format_5(ctx: Context, packed: bytes) -> Baseline:
    """Format 5 noted the SHA-256 of every file, ignored ones too, and nothing of git."""
    hashes, skipped, since = json.loads(zlib.decompress(packed))
    checkout, tree = ctx.checkout, ctx.tree
    rules, folders = IgnoreRules.on_disk(checkout.root), tuple(skipped)
    edits: dict[str, File | None] = {}
    for path in {*hashes, *tree.files}:
        old, committed = hashes.get(path), tree.committed.get(path)
        if old is None:
            unseen = path.startswith(folders) or is_debris(path)
            untouched = unseen and _changed_at(ctx, path) < since
            edits[path] = tree.get(path) if untouched else None
        elif old == checkout.sha256(path):
            edits[path] = checkout.file(path)
        elif tree.get(path) or committed or not rules.ignores(path):
            content = checkout.blobs({path: committed}).get(path) if committed else None
            in_git = content is not None and sha256(content).hexdigest() == old
            edits[path] = committed if in_git else File(old, PLAIN)
    return Baseline(tree.head, edits, tree.ignored, since)


def _changed_at(ctx: Context, path: str) -> float:
    with suppress(OSError):
        return os.lstat(ctx.project.root / path).st_ctime
    return 0
