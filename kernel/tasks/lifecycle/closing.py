"""The closing steps: the gates, completion, the receipt and postflight."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ....ontology.memories import add_memory
from ....ontology.records import Memory
from ....operations import SHARED, Context, Reply
from ....operations.secrets import screened
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import derive_id
from ....store.view import View
from ....workspace.patterns import as_patterns, matches
from ...model.approvals import REVIEW, Approved, Waiver, record_of, rested_on
from ...model.gates import CITATIONS, JUDGES, Artifact, Gate, HasReceipt, Produced, Receipt, RestsOn
from ...model.leases import hold
from ...model.policy.in_force import adopt_policy
from ...model.runs import ReliedOn, Run
from ...model.steps import record_step
from ...model.subjects import write_rules
from ...model.tasks import Task, WaitsFor
from ..gates.anchors import MadeStale, made_stale, stale_by_the_run
from ..gates.artifacts import FileVersion, derive, file_versions, register
from ..gates.case import Case, from_listing, listing, open_case
from ..gates.checks import evaluate, standing_results, tests_of
from ..gates.effects import effect_gates
from ..gates.forbidden import forget_settled
from ..gates.judgement import Judgement, judge
from ..gates.lessons import resolve_lessons
from ..gates.required_steps import lifecycle_gates
from ..gates.run_diffs import diff_of_run
from ..gates.staleness import case_differences, context_gate
from ..gates.unaccepted import Review
from .endings import end_run
from .readiness import settle_waiters
from .upkeep import (
    finish,
    outcome_heading,
    outcome_memory_id,
    release_trees,
    remove_trees,
    settle_overdue,
)

# Beyond this a folder's files are on the receipt alone.
_MOST_ARTIFACTS, _MOST_SOURCES = 200, 20


class Completion(Reply):
    id: str
    status: str
    title: str
    #: Whether the kernel saw checks pass, with no gate overridden.
    verified: bool
    verification: str
    #: Why it is not verified.
    reason: str | None
    #: How many tests ran, and the ids of those that were silenced, changed and so on.
    tests: dict[str, Any]
    #: ``KIND SUBJECT`` for all that the verifier found.
    findings: list[str]
    receipt: Receipt
    gates: list[Gate]
    waivers: list[Waiver]
    artifacts: list[Artifact]
    relied_on: list[str]
    #: What its own changes made stale, to be confirmed, replaced or corrected.
    made_stale: list[MadeStale]
    #: The tasks that waited for this one and are ready now.
    ready: list[str]


def complete_task(ctx: Context, id: str, summary: str) -> Completion:
    """Run every gate, and complete the task if none fails. ``id`` may be a run's.

    A refusal is ``completion_refused``; the results are recorded and the run stays live.
    Call it with no view or draft open.
    """
    settle_overdue(ctx)
    case = open_case(ctx, id)
    steps: dict[str, list[Gate]] = {}
    # Refreshing a stale context would void the results of the checks, so they are not run on one.
    if checked := not _is_stale(case):
        case, steps["eval"] = _checked(case)
    ctx = case.ctx
    effects, (outputs, inputs) = effect_gates(case), _files(case)
    stale = stale_by_the_run(case)
    review = Review(case, steps.get("eval", []))
    diff, released = diff_of_run(case, review.change), set[str]()
    with ctx.write() as draft:
        case = _as_it_stands(ctx, draft, case)
        found = case_differences(draft, case)
        results = steps["eval"] if checked else None
        steps["verify-context"] = [context_gate(case, found)]
        if results is None and _is_let_through(draft, case, steps["verify-context"][0]):
            results = []
        steps["verify-lifecycle"] = lifecycle_gates(draft, case, results)
        steps["verify-effects"] = effects
        judgement = judge(ctx, draft, case, steps, found)
        if not judgement.failed:
            _complete(ctx, draft, judgement, screened(draft, summary.strip()), stale)
            review.record(draft, judgement.gates)
            if diff:
                kept = ctx.store.blobs.put(diff.encode(errors="replace"))
                draft.put(draft.need(Run, case.run.id).but(diff_blob=kept))
            _postflight(ctx, draft, case, outputs, inputs)
            released = release_trees(draft, case.task.id)
    if judgement.failed:
        raise judgement.completion_refusal()
    remove_trees(ctx, released)
    with ctx.read() as graph:
        return completion_of(ctx, graph, case.run)


def receipt_of(graph: View, run: Run) -> Receipt | None:
    return graph.get(Receipt, derive_id("receipt", run.id))


def completion_of(ctx: Context, graph: View, run: Run) -> Completion:
    if (receipt := receipt_of(graph, run)) is None:
        raise KernelError(
            "no_receipt",
            f"The run {run.id} is {run.status}, so it has no receipt.",
            hint=f"A receipt comes from `kk task complete {run.task_id} --summary TEXT`.",
        )
    task = graph.need(Task, run.task_id)
    waiters = graph.sources(task, WaitsFor, Task)
    gates = sorted(graph.targets(receipt, RestsOn, Gate), key=lambda gate: gate.name)
    return Completion(
        id=task.id,
        status=task.status,
        title=task.title,
        verified=receipt.verification == "verified",
        verification=receipt.verification,
        reason=receipt.reason,
        tests=tests_of(gates),
        findings=[found for gate in gates for found in gate.findings],
        receipt=receipt,
        gates=gates,
        waivers=rested_on(graph, receipt),
        artifacts=sorted(graph.targets(run, Produced, Artifact), key=lambda a: a.path),
        relied_on=[edge.target.id for edge in graph.edges(ReliedOn, run)],
        made_stale=made_stale(ctx, graph, receipt),
        ready=[waiter.id for waiter in waiters if waiter.status == "ready"],
    )


def _is_stale(case: Case) -> bool:
    with case.ctx.read() as graph:
        return not _is_let_through(graph, case, context_gate(case, case_differences(graph, case)))


def _checked(case: Case) -> tuple[Case, list[Gate]]:
    """Run the checks, unless they have all passed and nothing has changed since."""
    standing = standing_results(case)
    passed = [gate for gate in standing if gate.kind == "check" and gate.verdict == "pass"]
    return (
        (case, standing) if passed and len(passed) == len(case.terms.commands) else evaluate(case)
    )


def _is_let_through(graph: View, case: Case, gate: Gate) -> bool:
    """Whether the gate passed or was overridden."""
    return gate.verdict != "fail" or bool(Approved.of(graph, case.task.id).covering(gate))


def _as_it_stands(ctx: Context, draft: Draft, case: Case) -> Case:
    """The case under the writer's lock: the lease, the task and its rules may have moved."""
    run = hold(ctx, draft, case.run.id)
    task = draft.need(Task, run.task_id)
    old = case.task
    promised = (task.outputs, task.expects, task.checks) == (old.outputs, old.expects, old.checks)
    if not promised or run.context_hash != case.run.context_hash:
        raise KernelError(
            "task_changed",
            f"The task {task.id} or its context changed while it was being judged.",
            hint="Run the command again.",
        )
    rules = write_rules(ctx, draft, task, run.agent, case.changes)
    run = run.but(by_products=case.run.by_products, eval_stamp=case.run.eval_stamp)
    return replace(case, task=task, run=run, rules=rules)


def _files(case: Case) -> tuple[list[FileVersion], list[FileVersion]]:
    """The outputs that were written and the inputs that they were made from."""
    promised = as_patterns(case.task.outputs)
    written = [path for path in case.changes if matches(promised, path)][:_MOST_ARTIFACTS]
    given = as_patterns(case.task.inputs) if written else ()
    files = case.change.after.files if given else ()
    read = sorted(path for path in files if matches(given, path) and path not in written)
    return file_versions(case.root, written), file_versions(case.root, read[:_MOST_SOURCES])


def _verification(judgement: Judgement) -> tuple[str, str | None]:
    """With the reason why it is not ``verified``."""
    if overridden := [waiver.gate for waiver in judgement.waivers if waiver.kind == "override"]:
        return "overridden", f"The operator overrode {', '.join(overridden[:10])}."
    reason = doubts_of(judgement.gates)
    return ("unverified", reason) if reason else ("verified", None)


def doubts_of(gates: Sequence[Gate]) -> str | None:
    """What keeps a completed task from being verified."""
    doubting = (gate for gate in gates if gate.kind in ("unchecked", "check", JUDGES, CITATIONS))
    return " ".join(gate.detail for gate in doubting if gate.verdict == "warn") or None


def _complete(
    ctx: Context, draft: Draft, judgement: Judgement, summary: str, stale: tuple[str, ...]
) -> None:
    case, (verification, reason) = judgement.case, _verification(judgement)
    if case.run.status == "waiting_approval":
        raise KernelError(
            "waiting_for_approval",
            f"The run {case.run.id} waits for the operator.",
            hint="`kk approvals` lists what was asked. Complete the task once it is decided.",
        )
    run = end_run(draft, case.run.id, "complete")
    task = finish(draft, case.task, "complete", verification=verification, reason=reason)
    tests = next((gate for gate in judgement.gates if gate.name == JUDGES), None)
    receipt = Receipt(
        id=derive_id("receipt", run.id),
        task_id=task.id,
        run_id=run.id,
        summary=summary,
        verification=verification,
        reason=reason,
        judges=tuple(from_listing(tests.hashes)) if tests else (),
        changes=listing(case.changes),
        made_stale=stale,
        policy_hash=adopt_policy(ctx, draft).hash,
        actor=ctx.actor,
        at=draft.now,
    )
    draft.put(HasReceipt.between(run, draft.put(receipt)))
    reviewed = case.gate(REVIEW, "", "").basis
    approvals = [w for w in Approved.of(draft, task.id).waivers if w.basis in (None, reviewed)]
    decisions = [record_of(draft, waiver) for waiver in (*judgement.waivers, *approvals)]
    for ground in [*judgement.gates, *decisions]:
        draft.put(RestsOn.between(receipt, ground))
    forget_settled(draft, case)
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
        heading=outcome_heading(task),
        ref=task.id,
        at=draft.now,
        recorded_at=draft.now,
        expires_at=task.fades_at,
    )
    add_memory(ctx, draft, outcome)
    ready = settle_waiters(draft, task)
    record_step(ctx, draft, task, "postflight", f"artifacts: {len(outputs)}, ready: {len(ready)}")
