"""The closing steps: the gates, completion, the receipt and postflight."""

from collections.abc import Sequence
from dataclasses import replace

from ...ontology.memories import add_memory
from ...ontology.records import Memory
from ...operations import SHARED, Context, Reply
from ...operations.secrets import screened
from ...protocol.errors import KernelError
from ...store.draft import Draft
from ...store.records import derive_id
from ...store.view import View
from ..gates.artifacts import FileVersion, derive, file_versions, register
from ..gates.case import Case, open_case
from ..gates.checks import evaluate
from ..gates.conduct import lifecycle_gates
from ..gates.effects import effect_gates
from ..gates.judgement import Judgement, judge
from ..gates.lessons import resolve_lessons
from ..gates.records import Artifact, Gate, HasReceipt, Produced, Receipt, RestsOn, Waiver
from ..gates.staleness import context_gate, differences
from ..gates.tree import listing
from ..policy.in_force import adopt_policy
from ..policy.paths import as_patterns, matches
from ..runs.endings import end_run
from ..runs.leases import hold
from ..runs.records import ReliedOn, Run
from .readiness import settle_waiters
from .records import Task, WaitsFor
from .steps import record_step
from .subjects import waivers_of, write_rules
from .upkeep import finish, outcome_memory_id, release_trees, tend

# Beyond this a folder's files are on the receipt alone.
_MOST_ARTIFACTS, _MOST_SOURCES = 200, 20


class Completion(Reply):
    id: str
    status: str
    title: str
    #: Whether the kernel saw checks pass, with no gate overridden.
    verified: bool
    verification: str
    receipt: Receipt
    gates: list[Gate]
    waivers: list[Waiver]
    artifacts: list[Artifact]
    relied_on: list[str]
    #: The tasks that waited for this one and are ready now.
    ready: list[str]


def complete_task(ctx: Context, id: str, summary: str) -> Completion:
    """Run every gate, and complete the task if none fails. ``id`` may be a run's.

    A refusal is ``completion_refused``; the results are recorded and the run stays live.
    Call it with no view or draft open.
    """
    tend(ctx)
    case = open_case(ctx, id)
    steps: dict[str, list[Gate]] = {}
    # A refreshed context voids the results, so checks on a stale one would be time lost.
    if checked := not _is_stale(ctx, case):
        case, steps["eval"] = evaluate(ctx, case, reuse=True)
    effects, (outputs, inputs) = effect_gates(case), _files(case)
    with ctx.write() as draft:
        case = _as_it_stands(ctx, draft, case)
        found = differences(draft, case.run, case.rules.constraints, ctx.scopes)
        results = {gate.command or "": gate for gate in steps["eval"]} if checked else None
        steps["verify-context"] = [context_gate(case, found)]
        if results is None and _excused(draft, case, steps["verify-context"][0]):
            results = {}
        steps["verify-lifecycle"] = lifecycle_gates(draft, case, results)
        steps["verify-effects"] = effects
        judgement = judge(ctx, draft, case, steps, found)
        if not judgement.failed:
            _complete(ctx, draft, judgement, screened(draft, summary.strip()))
            _postflight(ctx, draft, case, outputs, inputs)
    if judgement.failed:
        raise judgement.completion_refusal()
    release_trees(ctx, case.task.id)
    with ctx.read() as graph:
        return completion_of(graph, case.run)


def receipt_of(graph: View, run: Run) -> Receipt | None:
    return graph.get(Receipt, derive_id("receipt", run.id))


def completion_of(graph: View, run: Run) -> Completion:
    if (receipt := receipt_of(graph, run)) is None:
        raise KernelError(
            "no_receipt",
            f"The run {run.id} is {run.status}, so it has no receipt.",
            hint=f"A receipt comes from `kk task complete {run.task_id} --summary TEXT`.",
        )
    task = graph.need(Task, run.task_id)
    waiters = graph.sources(task, WaitsFor, Task)
    return Completion(
        id=task.id,
        status=task.status,
        title=task.title,
        verified=receipt.verification == "verified",
        verification=receipt.verification,
        receipt=receipt,
        gates=sorted(graph.targets(receipt, RestsOn, Gate), key=lambda gate: gate.name),
        waivers=graph.targets(receipt, RestsOn, Waiver),
        artifacts=sorted(graph.targets(run, Produced, Artifact), key=lambda a: a.path),
        relied_on=[edge.target.id for edge in graph.edges(ReliedOn, run)],
        ready=[waiter.id for waiter in waiters if waiter.status == "ready"],
    )


def _is_stale(ctx: Context, case: Case) -> bool:
    with ctx.read() as graph:
        found = differences(graph, case.run, case.rules.constraints, ())
        return not _excused(graph, case, context_gate(case, found))


def _excused(graph: View, case: Case, gate: Gate) -> bool:
    """Whether the gate passed or was overridden."""
    waived = ((waiver.gate, waiver.basis) for waiver in waivers_of(graph, case.task))
    return gate.verdict != "fail" or (gate.name, gate.basis) in waived


def _as_it_stands(ctx: Context, draft: Draft, case: Case) -> Case:
    """The case under the writer's lock: the lease, the task and its rules may have moved."""
    run = hold(ctx, draft, case.run.id)
    task = draft.need(Task, run.task_id)
    promised = (task.outputs, task.expects) == (case.task.outputs, case.task.expects)
    if not promised or run.context_hash != case.run.context_hash:
        raise KernelError(
            "task_changed",
            f"The task {task.id} or its context changed while it was being judged.",
            hint="Run the command again.",
        )
    rules = write_rules(draft, task, run.agent)
    return replace(case, task=task, run=run.but(by_products=case.run.by_products), rules=rules)


def _files(case: Case) -> tuple[list[FileVersion], list[FileVersion]]:
    """The outputs that were written and the inputs that they were made from."""
    promised = as_patterns(case.task.outputs)
    written = [path for path in case.changes if matches(promised, path)][:_MOST_ARTIFACTS]
    given = as_patterns(case.task.inputs) if written else ()
    read = sorted(path for path in case.tree.files if matches(given, path) and path not in written)
    return file_versions(case.root, written), file_versions(case.root, read[:_MOST_SOURCES])


def _verification(judgement: Judgement) -> str:
    if any(waiver.kind == "override" for waiver in judgement.waivers):
        return "overridden"
    return "verified" if judgement.case.checks else "unverified"


def _complete(ctx: Context, draft: Draft, judgement: Judgement, summary: str) -> None:
    case, verification = judgement.case, _verification(judgement)
    if case.run.status == "waiting_approval":
        raise KernelError(
            "waiting_for_approval",
            f"The run {case.run.id} waits for the operator.",
            hint="`kk approvals` lists what was asked. Complete the task once it is decided.",
        )
    run = end_run(draft, case.run.id, "complete")
    task = finish(draft, case.task, "complete", verification=verification, reason=None)
    receipt = Receipt(
        id=derive_id("receipt", run.id),
        task_id=task.id,
        run_id=run.id,
        summary=summary,
        verification=verification,
        changes=listing(case.changes),
        policy_hash=adopt_policy(ctx, draft).hash,
        actor=ctx.actor,
        at=draft.now,
    )
    draft.put(HasReceipt.between(run, draft.put(receipt)))
    approved_paths = [waiver for waiver in waivers_of(draft, task) if waiver.basis is None]
    for ground in [*judgement.gates, *judgement.waivers, *approved_paths]:
        draft.put(RestsOn.between(receipt, ground))
    record_step(ctx, draft, task, "complete", verification)
    record_step(ctx, draft, task, "receipt", receipt.id)


def _postflight(
    ctx: Context,
    draft: Draft,
    case: Case,
    outputs: Sequence[FileVersion],
    inputs: Sequence[FileVersion],
) -> None:
    task = draft.need(Task, case.task.id)
    summary = draft.need(Receipt, derive_id("receipt", case.run.id)).summary
    derive(draft, register(ctx, draft, outputs, case.run), register(ctx, draft, inputs))
    resolve_lessons(draft, task, summary)
    outcome = Memory(
        id=outcome_memory_id(task),
        scope=SHARED,
        kind="task",
        # The summary alone, so that erasing this memory scrubs the receipt and the lessons too.
        text=summary,
        heading=f"Completed ({task.verification}): {task.title}",
        ref=task.id,
        at=draft.now,
        recorded_at=draft.now,
        expires_at=task.fades_at,
    )
    add_memory(ctx, draft, outcome)
    ready = settle_waiters(draft, task)
    record_step(ctx, draft, task, "postflight", f"artifacts: {len(outputs)}, ready: {len(ready)}")
