"""How a command that an agent ran went. Agents pipe most test runs, which hides the exit status."""

import re

from ...ontology.turns import Outcome
from ...protocol.text import clean, clipped
from ...workspace.shell import commands

_MOST_LINES, _LONGEST_LINE = 12, 200

#: After one of these, a failure may be missing from the output.
_DROP_LINES = frozenset({"awk", "egrep", "grep", "head", "rg", "sed"})
#: A failure in what these print is not their own.
_SHOW_TEXT = _DROP_LINES | {"", "cat", "cd", "echo", "find", "gh", "git", "ls", "tail"}

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|<<-?\s*['"]?(\w+).*?\n\s*\1\b""", re.DOTALL)
#: After one of these, the line's exit status no longer tells of what came before.
_HIDES_STATUS = re.compile(r"[|;\n]|(?<![&>])&(?![&>])")
_FAILURE = re.compile(
    r"^(?: *--- FAIL|FAIL(?:ED)?\b|ERROR\b|panic:|Traceback \(most|npm (?:ERR!|error)|fatal:)"
    r"|^(?:\w*Error|error(?:\[\w+\])?):|^make(?:\[\d+\])?: \*\*\*|: (?:command )?not found$"
    r"|^[ =]*(?:Tests:? +)?(?:\d+ \w+, )*[1-9]\d* (?:failed|failing|errors?|issues?)\b"
    r"|^test result: FAILED",
    re.MULTILINE,
)
_SUCCESS = re.compile(
    r"^(?:ok\s+\S+\s+(?:\(cached\)|[\d.]+s)|PASS$|OK(?: \(.*\))?$|test result: ok|0 issues\.)"
    r"|^[ =]*(?:Tests:? +)?[1-9]\d* (?:passed|passing)\b|^All checks passed",
    re.MULTILINE,
)
_NAMES_A_PLACE = re.compile(r"^\s*(?:E  |\S+\.\w+[:(]\d+)")


def outcome_of(line: str, output: str, exit_code: int | None) -> Outcome:
    """``exit_code`` is that of the whole line, if the harness gave it."""
    if exit_code:
        return "failed"
    if exit_code == 0 and not _HIDES_STATUS.search(_QUOTED.sub("", line).strip()):
        return "passed"
    parts, output = commands(line), clean(output)
    if all(part.program in _SHOW_TEXT for part in parts):
        return "unknown"
    if _FAILURE.search(output):
        return "failed"
    is_whole = not any(part.piped_from and part.program in _DROP_LINES for part in parts)
    return "passed" if is_whole and _SUCCESS.search(output) else "unknown"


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
