"""Commands that fail for how they were called, and not for what is wrong with the code."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from ....protocol.text import clean, one_line
from ....workspace.invocations import Invocation

_LINES_READ, _LONGEST_LINE = 40, 1_000

_NO_PROGRAM = (
    r"command not found|: not found$|is not recognized as|permission denied|bad interpreter"
    r"|: no such file or directory|failed to spawn|\berror 12[67]$"
)
_NO_MODULE = r"no module named|cannot find (?:module|package)"
_NO_ENVIRONMENT = (
    r"externally-managed-environment|unsupported url type \"workspace|configured to use (pnpm|yarn)"
)
_MISUSE = re.compile(
    rf"(?i){_NO_PROGRAM}|{_NO_MODULE}|{_NO_ENVIRONMENT}"
    # The task or the subcommand does not exist.
    r"|no rule to make target|no targets specified|missing script|no such (?:sub)?command"
    r"|does not contain recipe|no tasks? .*(?:found|defined)|(?:command|task|script) \S+ not found"
    r"|task \S+ does not exist|don't know how to build task|is not a \S+ command"
    # An option or an argument does not.
    r"|\b(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|no such|bad) "
    r"(?:shorthand )?(?:option|flag|argument|switch|command|subcommand|choice)"
    r"|flag provided but not defined|arguments? (?:are|is) required"
    # It was run in the wrong folder, or without what it needs.
    r"|cannot find main module|no go files in|build constraints exclude all|could not find `cargo"
    r"|could not read package\.json|no configuration file provided"
    r"|(?-i:\b[A-Z][A-Z_]{3,}\b)\W* (?:environment variable )?"
    r"(?:is not set|must be set|is required)"
)
_TESTS_FAILED = re.compile(
    r"(?m)\b[1-9]\d* (?:failed|failing)\b|^ *--- FAIL|^FAIL:|^FAILED (?!\(errors)|^not ok\b"
    r"|AssertionError|^ERROR: test|^test result: FAILED|Failures: [1-9]"
)
#: When one of these fails, it is for the file or the pattern that it was given that once.
_ONE_OFF = "cat cd chmod cp diff echo find grep head ls mkdir mv rg rm sed stat tail touch wc which"
_USAGE = re.compile(r"(?i)usage: +\S")
_ADVISES = re.compile(r"(?i)\b(?:use|run|try|call)\b.*\binstead\b|\b(?:deprecated|no longer)\b")


def misuse_in(
    steps: Sequence[Invocation], output: str, exit_code: int | None
) -> tuple[Invocation, str] | None:
    """The step of a failed line that was called wrongly, and the line of output that says so."""
    if not steps or has_run_tests(output):
        return None
    lines = [line for line in clean(output).split("\n") if line.strip()]
    is_short = len(lines) <= _LINES_READ
    for line in lines if is_short else (*lines[: _LINES_READ // 2], *lines[-_LINES_READ // 2 :]):
        line = line[:_LONGEST_LINE]
        is_advice = len(lines) < 5 and _ADVISES.search(line)
        if not (_MISUSE.search(line) or is_advice) or re.search(r"(?i)\bwarn|\bcd:", line):
            continue
        most = max(len(_named(step, line)) for step in steps)
        blamed = [step for step in steps if len(_named(step, line)) == most]
        if len(blamed) == 1 and _is_lasting(blamed[0], line):
            return blamed[0], one_line(line)
    if exit_code and len(steps) == 1 and lines and _USAGE.match(usage := lines[0][:_LONGEST_LINE]):
        return (steps[0], one_line(usage)) if _is_lasting(steps[0], usage) else None
    return None


def has_run_tests(output: str) -> bool:
    """Whether tests failed, which shows that the command itself was right."""
    return bool(_TESTS_FAILED.search(clean(output)))


def mends(worked: Invocation, failed: Invocation, error: str) -> bool:
    """Whether a command that worked is another way to do what the failed one was meant to."""
    if worked.does_nothing:
        return False
    if _USAGE.match(error):
        is_changed = not is_repeated(worked, failed, error, None)
        return (
            is_changed and _is_same_tool(worked, failed) and _operands(failed) <= _operands(worked)
        )
    if re.search(f"(?i){_NO_MODULE}", error) and _is_same_tool(worked, failed):
        # Leaving out the tests that cannot be imported mends nothing.
        is_whole = _operands(worked) <= _operands(failed) or worked.folder != failed.folder
        return is_whole and _setting(worked) != _setting(failed)
    if is_repeated(worked, failed, error, None) and _setting(worked) == _setting(failed):
        # Something else has changed, unless it was given an option that it lacked.
        has_more = _options(worked) > _options(failed) and not _is_missing(failed, error)
        return has_more and _operands(failed) <= _operands(worked)
    if re.search(rf"(?<![\w/-]){re.escape(worked.text)}(?![\w:-])", error):
        return True
    if failed.purpose:
        return worked.purpose in (failed.purpose, "check")
    if _is_same_tool(worked, failed):
        # A subcommand that does not exist may have been misspelled.
        lost, new = _operands(failed) - _operands(worked), _operands(worked) - _operands(failed)
        return all(word in _named(failed, error) and get_close_matches(word, new) for word in lost)
    arguments = failed.command.words[1:]
    return bool(arguments) and worked.command.words[-len(arguments) :] == arguments


def is_repeated(step: Invocation, failed: Invocation, error: str, fix: Invocation | None) -> bool:
    """Whether a command makes the failed one's mistake: it has what was wrong, and not the fix."""
    if _is_missing(failed, error):
        return _setting(step) == _setting(failed)
    if not _is_same_tool(step, failed):
        return False
    if _USAGE.match(error):
        return (_operands(step), _options(step)) == (_operands(failed), _options(failed))
    if fix and _is_same_tool(fix, failed):
        added = (_setting(fix) | _options(fix)) - _setting(failed)
        if _setting(fix) != _setting(failed):
            added -= _options(fix)
        if (added := added - _options(failed)) and added <= _setting(step) | _options(step):
            return False
    wrong = _named(failed, error) - {failed.command.program, failed.words[0]}
    if any(word.startswith("-") for word in wrong):
        return wrong <= _options(step) | _operands(step) and _verb(step) == _verb(failed)
    if _setting(step) != _setting(failed):
        return False
    if re.search(f"(?i){_NO_MODULE}|{_NO_ENVIRONMENT}", error) and not failed.task_files:
        return wrong <= _operands(step) and (_verb(step) == _verb(failed) or not _verb(failed))
    is_alike = step.purpose == failed.purpose and (step.task_files or _verb(step) == _verb(failed))
    return bool(is_alike) and (wrong or _operands(failed)) <= _operands(step)


def _is_lasting(step: Invocation, error: str) -> bool:
    """A file that was not there, or a program that is being written, teaches nothing."""
    if step.words[0] in _ONE_OFF.split() or step.command.words[0].startswith("/tmp/"):
        return False
    if re.search("(?i)no such file|permission denied", error):
        is_from_task = step.task_files and re.match(r"\S*(?:make|sh)\b\S*:", error)
        return bool(is_from_task) or _is_missing(step, error)
    return "-c" not in step.words[1:2]


def _is_missing(step: Invocation, error: str) -> bool:
    """Whether the error is that the program itself cannot be started."""
    name = re.escape(step.command.words[0])
    cannot = "(?:(?:command )?not found|no such file or directory|permission denied)"
    return bool(re.search(rf"(?i)(?<!\S){name}: {cannot}|{cannot}: {name}$", error))


def _named(step: Invocation, error: str) -> set[str]:
    """The words of the command that the error quotes."""
    said = {word.strip(".:") for word in re.findall(r"[\w./:@-]+", error)}
    words = {step.command.program, step.words[0], *_options(step), *_operands(step)}
    ends = {word: f"/{word.removeprefix('./')}" for word in words}
    return {word for word in words if any(f"/{each}".endswith(ends[word]) for each in said)}


def _is_same_tool(one: Invocation, other: Invocation) -> bool:
    return one.words[0] == other.words[0]


def _setting(step: Invocation) -> set[str]:
    """All that a command is given besides its arguments: its folder, variables and launchers."""
    before = step.text.rpartition("&&")[0].split()
    variables = (each.partition("=")[0] for each in (*before, *step.command.assignments))
    launchers = (name for name in step.command.wrappers if name not in ("time", "timeout"))
    return {f"cd {step.folder}", step.command.words[0], *variables, *launchers}


def _options(step: Invocation) -> set[str]:
    return {word.partition("=")[0] for word in step.words[1:] if word.startswith("-")}


def _operands(step: Invocation) -> set[str]:
    """Without numbers and hashes, which differ from one call to the next."""
    operands = (word for word in step.words[1:] if not word.startswith("-") and word != "run")
    return {word for word in operands if not re.fullmatch(r"[\da-f]*\d[\da-f]*", word)}


def _verb(step: Invocation) -> str:
    """The subcommand, as ``show`` is in ``git show HEAD``."""
    is_verb = step.words[1:] and re.fullmatch(r"[a-z-]+", step.words[1]) and step.words[1][0] != "-"
    return step.words[1] if is_verb and step.words[1] not in ("tests", "src") else ""
