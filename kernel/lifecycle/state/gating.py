"""Judging a value that is proposed for a gated slice."""

import json
from typing import Any, NamedTuple

from ....operations import Context
from ....protocol.errors import KernelError
from ...execution.backends.interface import Limits, Workspace
from ...execution.checks import run_checks
from ...execution.governance.holders import Holder
from ...execution.runner import MAX_INPUT_BYTES, CheckResult
from ...model.runs import Run
from .records import ErrorLog, Slice, Verdict
from .schemas import violations

_DETAIL_CHARACTERS = 2000


class Judgement(NamedTuple):
    #: None for a slice without a gate.
    verdict: Verdict | None
    logs: list[ErrorLog]


def judge(ctx: Context, run: Run, slice: Slice, value: Any, seconds: float) -> Judgement:
    """Try the schema, the checks and the advisories, and stop at the first that fails.

    Call it outside any view or draft.
    """
    if not any(slice.gate):
        return Judgement(None, [])
    faults = violations(json.loads(slice.contract), value) if slice.contract else []
    logs = [ErrorLog("schema", *fault.split(": ", 1)) for fault in faults]
    if logs or not (slice.checks or slice.advisories):
        return Judgement("FAIL" if logs else "PASS", logs)
    text, holder = _as_input(value), Holder(run.task_id, run.id)

    def failures(commands: tuple[str, ...]) -> list[tuple[str, str]]:
        workspace, limits = Workspace(ctx.project.root), Limits(seconds)
        results = run_checks(ctx, holder, commands, workspace, limits, stdin=text)
        return [(result.command, _failure(result)) for result in results if not result.passed]

    if failed := failures(slice.checks):
        return Judgement("FAIL", [ErrorLog("check", *failure) for failure in failed])
    logs = [ErrorLog("advisory", *failure) for failure in failures(slice.advisories)]
    return Judgement("WARN" if logs else "PASS", logs)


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
