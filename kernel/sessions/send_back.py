"""Which findings send a model back to work, and the words for the model and for its user."""

import re
from collections.abc import Sequence

from ...protocol.injected import framed
from ...protocol.text import clipped, counted, one_line
from ...recall.budget import estimate_tokens
from ..verify.findings import DOUBTS, FAULTS, TITLES, Finding, Kind, Verdict

MOST_SEND_BACKS = 2
ABOUT_PATHS: tuple[Kind, ...] = ("protected", "human-gate")
ABOUT_RUNS: tuple[Kind, ...] = ("broken", "silenced", "check")

_MOST_TOKENS = 300
_LONGEST_MESSAGE, _LONGEST_LINE = 240, 140
_ERROR = re.compile(
    r"^(?:E\s+)?(?:[\w.]*(?:Error|Exception)\b|assert\b)|(?i:\berror\b.*:)|panic|\.\w+:\d+: "
)
_STACK = re.compile(r'at |File "|[~^]+$')
_REMEDY = "Mend or undo what is yours. If your user asked for it, leave it and say so."


def faults_of(verdict: Verdict, *, tests_alone: bool, is_shared: bool) -> list[Finding]:
    """What the turn itself did wrong, the gravest first.

    A turn that changed ``tests_alone`` may have meant them to fail. If a file ``is_shared`` with
    somebody else, no run shows whose edit did the harm.
    """

    def is_own_fault(finding: Finding) -> bool:
        if finding.kind == "citation":
            return not finding.indirect
        if finding.kind not in ABOUT_RUNS or is_shared:
            return finding.kind in ABOUT_PATHS
        return not tests_alone or finding.kind == "silenced" or finding.rule is not None

    return _gravest_first(list(filter(is_own_fault, verdict.findings)))


def for_model(faults: Sequence[Finding], *, is_late: bool = False) -> str:
    """As many of the faults as fit, each with the gist of its message."""
    heading = "The kernel judged the changes of this turn:"
    if is_late:
        heading = "The tests went on after an earlier turn had ended. Its changes did this:"
    command = next((fault.command for fault in faults if fault.command), "")
    again = [f"To see it again: {command}"] if 0 < len(command) <= _LONGEST_MESSAGE else []

    def text(count: int, gist_lines: int) -> str:
        lines = [heading]
        for fault in faults[:count]:
            place = f"{fault.place}: " if fault.kind == "citation" else ""
            lines.append(f"- {place}{clipped(one_line(fault.message), _LONGEST_MESSAGE)}")
            lines += (f"    {line}" for line in _gist(fault.output or "")[:gist_lines])
        if more := len(faults) - count:
            lines.append(f"- And {more:,} more. `kk check` lists them all.")
        return framed("\n".join([*lines, *again, _REMEDY]))

    sizes = [*((count, 2) for count in range(min(len(faults), 5), 0, -1)), (1, 1)]
    texts = (text(*size) for size in sizes)
    return next((t for t in texts if estimate_tokens(t) <= _MOST_TOKENS), text(1, 0))


def for_user(verdict: Verdict, reason: str | None, *remarks: str) -> str:
    """One line. ``reason`` says why the judgement could not be ended."""
    grave = _gravest_first([f for f in verdict.findings if f.kind in FAULTS | DOUBTS])
    if grave:
        said = clipped(one_line(grave[0].message), _LONGEST_MESSAGE)
        said += f" And {len(grave) - 1:,} more." * bool(grave[1:])
    elif verdict.verification != "verified":
        said = reason or verdict.reason or ""
    elif ran := verdict.tests["ran"]:
        older = len(verdict.tests["failing_before"])
        said = f"{counted(ran, 'test')} ran, and none broke."
        said += f" {older:,} failed before the turn too." * bool(older)
    else:
        said = f"{counted(len(verdict.checks), 'check')} passed."
    return one_line(" ".join([f"kk: {verdict.verification}.", said, *remarks]))


def _gravest_first(findings: list[Finding]) -> list[Finding]:
    """One of each kind comes first, so that many broken tests hide no protected path."""
    by_kind = [[f for f in findings if f.kind == kind] for kind in TITLES]
    return [*(same[0] for same in by_kind if same), *(f for same in by_kind for f in same[1:])]


def _gist(output: str) -> list[str]:
    """The line that names the error and the next one, or else the last lines."""
    lines = [line.strip() for line in output.splitlines()]
    lines = [line for line in lines if line and not _STACK.match(line)]
    start = next((n for n, line in enumerate(lines) if _ERROR.search(line)), len(lines) - 2)
    return [clipped(line, _LONGEST_LINE) for line in lines[max(start, 0) :][:2]]
