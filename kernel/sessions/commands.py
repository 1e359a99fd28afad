"""How a command that an agent ran went. Agents pipe most test runs, which hides the exit status."""

import re

from ...ontology.turns import Outcome
from ...protocol.text import clean, clipped

_MOST_LINES, _LONGEST_LINE = 12, 200

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|<<-?\s*['"]?(\w+).*?\n\s*\1\b""", re.DOTALL)
#: After one of these, the line's exit status no longer tells of what came before.
_HIDES_STATUS = re.compile(r"[|;\n]|(?<![&>])&(?![&>])")
_FAILURE = re.compile(
    r"^(?:\s*--- FAIL|FAIL(?:ED)?\b|ERROR\b|panic:|Traceback \(most|npm (?:ERR!|error)|fatal:)"
    r"|^(?:\w*Error|error(?:\[\w+\])?):|^make(?:\[\d+\])?: \*\*\*|: (?:command )?not found$"
    r"|^[\s=]*(?:Tests:?\s+)?[1-9]\d* (?:failed|failing|errors?|issues?)\b|^test result: FAILED",
    re.MULTILINE,
)
_SUCCESS = re.compile(
    r"^(?:ok\s+\S+\s+(?:\(cached\)|[\d.]+s)|PASS$|OK(?: \(.*\))?$|test result: ok|0 issues\.)"
    r"|^[\s=]*(?:Tests:?\s+)?[1-9]\d* (?:passed|passing)\b|^All checks passed",
    re.MULTILINE,
)
_NAMES_A_PLACE = re.compile(r"^\s*(?:E  |\S+\.\w+[:(]\d+)")


def outcome_of(line: str, output: str, exit_code: int | None) -> Outcome:
    """``exit_code`` is that of the whole line, if the harness gave it."""
    if exit_code:
        return "failed"
    if exit_code == 0 and not _HIDES_STATUS.search(_QUOTED.sub("", line).strip()):
        return "passed"
    if _FAILURE.search(output := clean(output)):
        return "failed"
    return "passed" if _SUCCESS.search(output) else "unknown"


def gist_of(output: str, outcome: Outcome) -> str:
    """Of a failure, the lines that name it and the last ones. Of a success, its summary."""
    lines = [line.rstrip() for line in clean(output).split("\n") if line.strip()]
    if outcome == "failed":
        named = [n for n, s in enumerate(lines) if _FAILURE.search(s) or _NAMES_A_PLACE.match(s)]
        wanted = [*named[: _MOST_LINES - 3], *reversed(range(len(lines)))]
        kept = [lines[n] for n in sorted([*dict.fromkeys(wanted)][:_MOST_LINES])]
    else:
        kept = [line for line in lines if _SUCCESS.search(line)][-1:]
    return "\n".join(clipped(line, _LONGEST_LINE) for line in kept)
