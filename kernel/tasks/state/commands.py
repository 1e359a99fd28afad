"""Declaring a slice, and changing its value by compare-and-swap once its gate passes."""

import json
from typing import Annotated, Any, NamedTuple

from ....ontology.fields import KeepSecrets, Label
from ....operations import Arg, Context, Job, Opt, Reply, Text, Write
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import new_id, now
from ....store.view import View
from ...execution.backends.interface import Limits, Workspace
from ...execution.checks import run_checks
from ...execution.governance.holders import Holder
from ...execution.runner import MAX_INPUT_BYTES, CheckResult
from ...model.leases import find_run, held_run, hold
from ...model.policy.in_force import policy_in_force
from ...model.runs import Run
from ...model.tasks import Task
from .schemas import check_schema, violations
from .slices import (
    SLICES,
    BuildStatus,
    ErrorLog,
    HasSlice,
    HasVersion,
    NameArg,
    RunArg,
    Slice,
    SliceShown,
    SliceVersion,
    Verdict,
    build_status,
    logs_text,
    slice_id,
    slices_of,
    version_id,
)
from .values import Packed, encode, pack, screened_json

_DETAIL_CHARACTERS = 2000


class GateResult(NamedTuple):
    #: None for a slice without a gate.
    verdict: Verdict | None
    logs: list[ErrorLog]


def run_gate(ctx: Context, run: Run, slice: Slice, value: Any, seconds: float) -> GateResult:
    """Try the schema, the checks and the advisories, and stop at the first that fails.

    Call it outside any view or draft.
    """
    if not any(slice.gate):
        return GateResult(None, [])
    faults = violations(json.loads(slice.contract), value) if slice.contract else []
    logs = [ErrorLog("schema", *fault.split(": ", 1)) for fault in faults]
    if logs or not (slice.checks or slice.advisories):
        return GateResult("FAIL" if logs else "PASS", logs)
    text, holder = _as_input(value), Holder(run.task_id, run.id)

    def failures(commands: tuple[str, ...]) -> list[tuple[str, str]]:
        workspace, limits = Workspace(ctx.project.root), Limits(seconds)
        results = run_checks(ctx, holder, commands, workspace, limits, stdin=text)
        return [(result.command, _failure(result)) for result in results if not result.passed]

    if failed := failures(slice.checks):
        return GateResult("FAIL", [ErrorLog("check", *failure) for failure in failed])
    logs = [ErrorLog("advisory", *failure) for failure in failures(slice.advisories)]
    return GateResult("WARN" if logs else "PASS", logs)


def _as_input(value: Any) -> str:
    if len(text := json.dumps(value) + "\n") > MAX_INPUT_BYTES:
        raise KernelError(
            "too_large",
            f"A value that commands check can hold at most {MAX_INPUT_BYTES >> 10} KiB.",
            hint="Write it to a file, and propose that file's path and hash.",
        )
    return text


def _failure(result: CheckResult) -> str:
    return f"{result.ending}\n{result.output[-_DETAIL_CHARACTERS:]}".strip()


class Declare(Write[SliceShown]):
    """Give a slice an owner and a gate, before or after its first value.

    Its owner can add to a gate and pass the slice on. Only the operator can weaken a gate.
    """

    op = "state declare"
    local_only = True

    run: RunArg
    name: NameArg
    owner: Annotated[Label | None, Opt("The actor that alone may write it. [default: you]")] = None
    contract: Annotated[
        dict[str, Any] | None, Opt("A JSON Schema for its values: JSON or @FILE.", flag="--schema")
    ] = None
    checks: Annotated[
        list[Text], Opt("A command that must pass, given the value as input.", flag="--check")
    ] = []
    advisories: Annotated[
        list[Text], Opt("A command whose failure only warns.", flag="--warn")
    ] = []
    replace: Annotated[bool, Opt("Drop the gate that it had. For the operator.")] = False

    def write(self, ctx: Context, draft: Draft) -> SliceShown:
        run = hold(ctx, draft, self.run)
        old = slice = _slice(ctx, draft, run, self.name)
        contract = None if self.contract is None else encode(self.contract)
        check_schema(self.contract or {})
        if self.replace or (contract and old.contract not in (None, contract)):
            ctx.require_operator(f"Replacing the gate of the slice {old.name}")
        if not ctx.caller.operator:
            _require_owner(ctx, old)
        if self.replace:
            slice = old.but(contract=None, checks=(), advisories=(), error_logs=None)
            slice = slice.but(status="ok" if old.version else "empty", verdict=None)
        slice = slice.but(
            owner=self.owner or old.owner,
            contract=contract or slice.contract,
            checks=tuple(dict.fromkeys([*slice.checks, *self.checks])),
            advisories=tuple(dict.fromkeys([*slice.advisories, *self.advisories])),
            updated_at=draft.now,
        )
        if slice.gate != old.gate and slice.status != "failed":
            slice = slice.but(verdict=None)
        draft.put(HasSlice.between(run, draft.put(slice)))
        return SliceShown.of(draft, slice)


class Written(Reply):
    run_id: str
    name: str
    version: int
    verdict: str | None
    error_logs: list[ErrorLog]
    build: BuildStatus
    notices: list[str] = []


class Set(Job[Written]):
    """Propose a slice's next value. Whoever sets a new slice owns it.

    It is taken only if the slice is still at the version that you expect and its gate passes.
    """

    op = "state set"
    repeatable = True

    run_id: Annotated[str, Arg("The run's id, or its task's.", alias="run")]
    name: NameArg
    value: Annotated[Any, Arg("JSON, @FILE, or - for standard input.")]
    expect: Annotated[int, Opt("The version that you read; 0 for a first value.", ge=0)] = 0
    keep_secrets: KeepSecrets = False

    def run(self, ctx: Context) -> Written:
        value, notices = screened_json(ctx, self.value, self.keep_secrets)
        size = len(encode(value).encode(errors="replace"))
        with ctx.read() as graph:
            # A retry must reach the commit, which knows whether the first attempt went through.
            retry = ctx.caller.retry
            run = find_run(graph, self.run_id) if retry else held_run(ctx, graph, self.run_id)
            seen = _slice(ctx, graph, run, self.name)
            if not retry:
                self._require_turn(ctx, seen, seen)
            profile = policy_in_force(graph).profile_for(graph.need(Task, run.task_id).type)
        result = run_gate(ctx, run, seen, value, profile.timeout_seconds)
        packed = pack(ctx.store.blobs, value)

        def commit(draft: Draft) -> Written:
            if self.keep_secrets:
                draft.screen = None
            held = hold(ctx, draft, self.run_id)
            slice = _slice(ctx, draft, held, self.name)
            self._require_turn(ctx, slice, seen)
            draft.put(HasSlice.between(held, draft.put(slice)))
            slice = _record(ctx, draft, slice, packed, size, result)
            build = build_status(slices_of(draft, held))
            return Written.model_validate(
                vars(slice) | {"error_logs": result.logs, "build": build, "notices": notices}
            )

        written = ctx.write_once(self.op, Written, commit)
        if written.verdict == "FAIL":
            raise _post_mortem(written)
        return written

    def _require_turn(self, ctx: Context, slice: Slice, judged: Slice) -> None:
        _require_owner(ctx, slice)
        if slice.version != self.expect or (slice.id, slice.gate) != (judged.id, judged.gate):
            moved = f"is at version {slice.version}, and you expected {self.expect}"
            raise KernelError(
                "version_conflict",
                f"The slice {slice.name} "
                f"{moved if slice.version != self.expect else 'got another gate meanwhile'}.",
                hint=f"Read it again with `kk state get {slice.run_id} {slice.name}`, redo your "
                "change on that value, and pass its version as --expect.",
                version=slice.version,
            )


def _slice(ctx: Context, graph: View, run: Run, name: str) -> Slice:
    """The slice of that name, or a new empty one that the caller owns."""
    id = slice_id(run.id, name)
    return graph.get(Slice, id) or Slice(
        id=id, run_id=run.id, name=name, owner=ctx.actor, updated_at=now()
    )


def _require_owner(ctx: Context, slice: Slice) -> None:
    if slice.owner != ctx.actor:
        raise KernelError(
            "not_owner",
            f"The slice {slice.name} belongs to {slice.owner}, and you are {ctx.actor}.",
            hint=f"Write a slice of your own, or ask: kk message send TYPE --to {slice.owner}",
            owner=slice.owner,
        )


def _record(
    ctx: Context, draft: Draft, slice: Slice, packed: Packed, size: int, result: GateResult
) -> Slice:
    version = None if result.verdict == "FAIL" else slice.version + 1
    proposal = SliceVersion(
        id=version_id(slice, version) if version else new_id("ver"),
        slice_id=slice.id,
        version=version,
        value=packed.text,
        spilled=packed.spilled,
        bytes=size,
        verdict=result.verdict,
        error_logs=logs_text(result.logs),
        actor=ctx.actor,
        at=draft.now,
    )
    draft.put(HasVersion.between(slice, draft.put(proposal)))
    return SLICES.move(
        draft,
        slice.id,
        "take" if version else "refuse",
        version=version or slice.version,
        verdict=proposal.verdict,
        error_logs=proposal.error_logs,
        updated_at=draft.now,
    )


def _post_mortem(written: Written) -> KernelError:
    kept = f"keeps version {written.version}" if written.version else "still has no value"
    logs = (
        f"{log.tier} {log.name}: {log.detail}".replace("\n", "\n    ") for log in written.error_logs
    )
    return KernelError(
        "slice_rejected",
        "\n  ".join([f"The gate refused it. {written.name} {kept}; the build is FAILING.", *logs]),
        hint=f"Mend the value and set it again with --expect {written.version}. "
        "The run's other slices go on.",
        **written.model_dump(mode="json"),
    )
