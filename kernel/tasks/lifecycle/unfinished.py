"""What a run that did not complete leaves in its checkout, and what the next one starts from."""

from contextlib import suppress
from dataclasses import replace

from ....operations import Context
from ....protocol.errors import KernelError
from ....workspace.baseline import Baseline
from ...model.runs import LIVE, Run
from ...model.subjects import write_rules
from ...model.tasks import Task
from ..gates.baselines import load_unfinished, take_baseline
from ..gates.case import Case, case_of
from ..gates.forbidden import record_forbidden
from ..gates.unaccepted import inherited, unaccepted_records

_UNCLOSED = (
    "MATCH (n:Run) WHERE n.status IN ['stopped', 'failed'] "
    "AND n.baseline IS NOT NULL AND n.closing IS NULL"
)
_LIVE_HERE = "MATCH (n:Run) WHERE n.status IN $live AND n.checkout = $checkout"


def close_runs(ctx: Context) -> None:
    """Note what the runs that broke off have changed: later edits are not their tasks'."""
    with ctx.read() as graph:
        unclosed = [run for run in graph.select(Run, _UNCLOSED) if ctx.node.owns(run.checkout)]
    for run in unclosed:
        case = _case_if_any(ctx, run)
        left = _replaced_by(case) if case else Baseline(None, {}, (), run.started_at.timestamp())
        unaccepted = unaccepted_records(case, inherited(case).change) if case else []
        with ctx.write("task upkeep") as draft:
            if (run := draft.need(Run, run.id)).baseline and not run.closing:
                draft.put(run.but(closing=ctx.store.blobs.put(left.to_bytes())))
                if case:
                    record_forbidden(draft, case)
                for record in unaccepted:
                    draft.put(record)


def baseline_for(ctx: Context, task: Task) -> Baseline:
    """The files now, less the changes of an attempt that broke off: a restart launders nothing."""
    here = ctx.checkout_name
    with ctx.read() as graph:
        rules = write_rules(ctx, graph, task, ctx.scope)
        last = graph.get(Run, task.run_id) if task.run_id else None
        order = "ORDER BY n.started_at LIMIT 1"
        oldest = graph.select(Run, _LIVE_HERE, order, live=LIVE, checkout=here)
    baseline = take_baseline(ctx, task, rules)
    # The new run will not see what others have done so far, so their offences are noted now.
    if oldest and (case := _case_if_any(ctx, oldest[0])):
        with ctx.acting_as(actor="kernel", operator=False).write("task upkeep") as draft:
            record_forbidden(draft, case)
    if last is None or last.status == "completed" or last.checkout not in (here, None):
        return baseline
    if (left := load_unfinished(ctx, last)) is None and (case := _case_if_any(ctx, last)):
        left = _replaced_by(case)
    return baseline.before(left) if left else baseline


def _replaced_by(case: Case) -> Baseline:
    edits = {path: case.change.before.get(path) for path in case.changes}
    ids = {file.id for file in edits.values() if file}
    kept = {id: content for id, content in case.baseline.kept.items() if id in ids}
    return replace(case.baseline, edits=edits, ignored=(), kept=kept)


def _case_if_any(ctx: Context, run: Run) -> Case | None:
    """None if its worktree is gone, or the store came from an export, which has no baselines."""
    with suppress(KernelError):
        return case_of(ctx, run)
    return None
