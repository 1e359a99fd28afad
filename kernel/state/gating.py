"""Judging a value that is proposed for a gated slice."""

import json
from typing import Any, NamedTuple

from ...operations import Context
from ...operations.secrets import redact
from ...protocol.errors import KernelError
from ..backends.choice import project_backend
from ..backends.interface import Command, Limits, Workspace
from ..governance.holders import Holder
from ..governance.rulings import Request, authorize
from ..runs.records import Run
from .records import ErrorLog, Slice, Verdict
from .schemas import violations

# A back end gives a command no input, so the value travels as arguments that a shell pipes in.
# Systems limit the size of one argument, and of all together.
_PIPE = 'check=$1; shift; printf %s "$@" | /bin/sh -c "$check"'
_PIECE_BYTES = 64 << 10
MAX_CHECKED_BYTES = 512 << 10
_DETAIL_CHARACTERS = 2000


class Judgement(NamedTuple):
    #: None for a slice without a gate.
    verdict: Verdict | None
    logs: list[ErrorLog]


def judge(ctx: Context, run: Run, slice: Slice, value: Any, seconds: float) -> Judgement:
    """A tier that fails spares the later ones. Call it outside any view or draft."""
    if not any(slice.gate):
        return Judgement(None, [])
    faults = violations(json.loads(slice.contract), value) if slice.contract else []
    logs = [ErrorLog("schema", *fault.split(": ", 1)) for fault in faults]
    if logs or not (slice.checks or slice.advisories):
        return Judgement("FAIL" if logs else "PASS", logs)
    pieces = _pieces(value)
    action = f"run the gate of the slice {slice.name}"
    authorize(ctx, Holder(task_id=run.task_id, run_id=run.id), Request("execute", action))

    def failures(commands: tuple[str, ...]) -> list[tuple[str, str]]:
        return [(line, why) for line in commands if (why := _failure(ctx, line, pieces, seconds))]

    if failed := failures(slice.checks):
        return Judgement("FAIL", [ErrorLog("check", *failure) for failure in failed])
    logs = [ErrorLog("advisory", *failure) for failure in failures(slice.advisories)]
    return Judgement("WARN" if logs else "PASS", logs)


def _pieces(value: Any) -> list[str]:
    if len(text := json.dumps(value) + "\n") > MAX_CHECKED_BYTES:
        raise KernelError(
            "too_large",
            f"A value that commands check can hold at most {MAX_CHECKED_BYTES >> 10} KiB.",
            hint="Write it to a file, and propose that file's path and hash.",
        )
    return [text[start : start + _PIECE_BYTES] for start in range(0, len(text), _PIECE_BYTES)]


def _failure(ctx: Context, line: str, pieces: list[str], seconds: float) -> str | None:
    command = Command(("/bin/sh", "-c", _PIPE, "sh", line, *pieces), Limits(seconds=seconds))
    outcome = project_backend(ctx).run(command, Workspace(ctx.project.root))
    if outcome.passed:
        return None
    refusal = outcome.refusal()
    ending = refusal.message if refusal else f"It exited with {outcome.exit_code}."
    output = redact("\n".join(filter(None, (outcome.stdout.strip(), outcome.stderr.strip()))))[0]
    return f"{ending}\n{output[-_DETAIL_CHARACTERS:]}".strip()
