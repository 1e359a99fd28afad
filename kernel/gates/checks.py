"""Eval: the kernel runs a task's checks itself, and knows which files they saw."""

from collections.abc import Mapping

from ...operations import Context
from ...operations.secrets import redact
from ...protocol.errors import KernelError
from ...store.view import View
from ..backends.choice import project_backend
from ..backends.interface import Backend, Command, Limits, Outcome, Workspace
from ..governance.holders import Holder
from ..governance.rulings import Request, authorize
from ..policy.paths import as_patterns, matches
from ..runs.leases import hold
from .case import Case, open_case
from .records import Gate

_KEPT_BYTES = 8192
_NOT_FOUND = 127


def standing_results(graph: View, case: Case) -> dict[str, Gate]:
    """By command, the recorded results that saw the files exactly as they are now."""
    ids = {
        command: case.gate(f"check:{number}", "", "", command=command).id
        for number, command in enumerate(case.checks, 1)
    }
    return {command: gate for command, id in ids.items() if (gate := graph.get(Gate, id))}


def evaluate(ctx: Context, case: Case, *, reuse: bool) -> tuple[Case, list[Gate]]:
    """The case as the checks left it, and a gate for each. No lock is held while they run.

    With ``reuse``, passes that still stand are not run again.
    """
    with ctx.read() as graph:
        standing = standing_results(graph, case) if reuse else {}
    passed = [gate for gate in standing.values() if gate.verdict == "pass"]
    if len(passed) == len(case.checks):
        return case, passed
    backend = _backend(ctx, case)
    outcomes, after = _run_all(ctx, backend, case)
    moved = _moved(case, after)
    created = {p for p in moved if p not in case.tree.files and not _is_output(case, p)}
    unsteady: set[str] = set()
    if moved - created and all(outcome.passed for outcome in outcomes.values()):
        # A formatter or an edit came between. What moves in both rounds is the checks' own doing.
        before = after
        outcomes, after = _run_all(ctx, backend, before)
        again = _moved(before, after)
        created |= {path for path in again & moved if not _is_output(case, path)}
        unsteady = again - created
    after = after.with_by_products(created)
    gates = [
        _gate(after, number, command, outcome, backend, unsteady)
        for number, (command, outcome) in enumerate(outcomes.items(), 1)
    ]
    return after, gates


def _backend(ctx: Context, case: Case) -> Backend:
    backend = project_backend(ctx)
    if backend.name != case.run.backend:
        raise KernelError(
            "backend_changed",
            f"The run began on the {case.run.backend} back end, and .kk/config.toml now says "
            f"{backend.name}.",
            hint=f"Undo that edit, or ask the operator to run `kk init --backend {backend.name}`.",
        )
    return backend


def _run_all(ctx: Context, backend: Backend, case: Case) -> tuple[Mapping[str, Outcome], Case]:
    seconds = case.rules.policy.profile_for(case.task.type).timeout_seconds
    limits = Limits(seconds=seconds, kept_bytes=_KEPT_BYTES)
    outcomes: dict[str, Outcome] = {}
    asked = Request("execute", f"run the checks of {case.task.id}")
    authorize(ctx, Holder(case.task.id, case.run.id), asked, seconds=seconds * len(case.checks))
    try:
        for command in case.checks:
            ctx.progress("Running checks", len(outcomes), len(case.checks))
            outcomes[command] = backend.run(Command.shell(command, limits), Workspace(case.root))
    except KernelError:
        # Take back the time that the lease was given for the checks.
        with ctx.write() as draft:
            hold(ctx, draft, case.run.id)
        raise
    return outcomes, open_case(ctx, case.run.id)


def _moved(before: Case, after: Case) -> set[str]:
    differing = before.judged.items() ^ after.judged.items()
    return {path for path, _ in differing} & before.tree.differences(after.tree).keys()


def _is_output(case: Case, path: str) -> bool:
    return matches(as_patterns(case.task.outputs), path)


def _gate(
    case: Case, number: int, command: str, outcome: Outcome, backend: Backend, unsteady: set[str]
) -> Gate:
    remedy = None
    if stopped := outcome.refusal():
        detail, remedy = f"`{command}`: {stopped.message}", stopped.hint
    elif not outcome.passed:
        detail = f"`{command}` failed with exit code {outcome.exit_code}."
        remedy = "Fix what the check reports."
        if outcome.exit_code == _NOT_FOUND:
            remedy = f"Make sure that the {backend.name} back end has the command."
    elif unsteady:
        detail = f"`{command}` passed, but {', '.join(sorted(unsteady)[:5])} changed while it ran."
        remedy = (
            "Let the files rest while the checks run. A check that writes an output must write "
            "the same bytes each time."
        )
    else:
        detail = f"`{command}` passed."
    output = "\n".join(filter(None, (outcome.stdout.rstrip(), outcome.stderr.rstrip())))
    return case.gate(
        f"check:{number}",
        "fail" if remedy else "pass",
        detail,
        remedy=remedy,
        command=command,
        exit_code=outcome.exit_code,
        output=redact(output)[0] or None,
        seconds=round(outcome.seconds, 3),
        backend=backend.name,
    )
