"""Reading a shell command that an agent is about to run. The hook's own process loads this."""

import re
import shlex
from collections.abc import Iterator

#: A test checks that it holds every operation that is marked as the operator's.
OPERATOR_COMMANDS = (
    "agent idle dismiss",
    "approvals approve",
    "approvals deny",
    "approvals grant",
    "message contract remove",
    "policy apply",
    "secret lease",
    "store allow",
    "store join",
    "store leave",
    "store merge",
    "store restore",
    "task approve",
    "task override",
    "token create",
    "token revoke",
    "vm build",
    "vm import",
    "vm remove",
    "vm use",
)
_TAKING_COMMANDS = ("task start", "task next", "task run", "run retry", "handoff take")

#: Programs whose arguments are another command, or hold one.
_WRAPPERS = re.compile(
    r"[!{]|(ba|da|fi|z)?sh|python[\d.]*|command|do|elif|else|env|eval|exec|expect|export|if|nice"
    r"|nohup|pipx|poetry|script|setsid|stdbuf|sudo|then|time|timeout|until|uvx?|watch|while|xargs"
)
_KK = frozenset({"kk", "knowledge_kernel.cli"})
_ASSIGNMENT = re.compile(r"\w+=")
_HERE_DOCUMENT = re.compile(r"<<-?\s*(['\"]?)(\w+)\1([^\n]*)\n.*?\n\s*\2\b", re.DOTALL)
_SEPARATORS = ";&|()`\n"
_MAX_CHARACTERS = 100_000
_MAX_DEPTH = 4


def refusal_of(command: str) -> str | None:
    """Why an agent may not run this, if it plainly does an operator's act or takes their token.

    It stops a mistake, not a disguise. The daemon asks for the operator's proof in any case.
    """
    for words in simple_commands(command):
        given = [word for word in words if not _ASSIGNMENT.match(word)]
        runs_another = not given or _wraps(given[0])
        settings = words if runs_another else words[: words.index(given[0])]
        if any(word.endswith("/operator.token") for word in words) or any(
            word.startswith("KK_OPERATOR_TOKEN=") for word in settings
        ):
            return "The operator's token is not for agents. Ask your user to run the command."
        for place, word in enumerate(given if runs_another else given[:1]):
            if _program(word) in _KK and (act := _operator_act(given[place + 1 :])):
                return f"`kk {act}` is for the operator. Ask your user to run it at a terminal."
    return None


def takes_task(command: str) -> bool:
    """Whether the command line runs a ``kk`` command that starts a run."""
    return any(
        _program(word) in _KK and " ".join(words[place + 1 : place + 3]) in _TAKING_COMMANDS
        for words in simple_commands(command)
        for place, word in enumerate(words)
    )


def programs(command: str) -> set[str]:
    """The name of each program that the command starts."""
    names = (
        [_program(word) for word in words if not _ASSIGNMENT.match(word)]
        for words in simple_commands(command)
    )
    return {next((name for name in each if not _wraps(name)), "") for each in names} - {""}


def simple_commands(command: str, depth: int = 0) -> Iterator[list[str]]:
    """The words of each command in a line, also of those in ``sh -c`` and ``$(...)``."""
    line = _HERE_DOCUMENT.sub(r"\3", command[:_MAX_CHARACTERS]).replace("\\\n", " ")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = re.findall(r"[^\s;&|()`'\"]+|[;&|()`\n]", line)
    words: list[str] = []
    for token in [*tokens, ";"]:
        if token.strip(_SEPARATORS):
            words.append(token)
        elif words:
            yield words
            for word in words if depth < _MAX_DEPTH else ():
                if "$(" in word or (" " in word and _wraps(words[0])):
                    yield from simple_commands(word, depth + 1)
            words = []


def _program(word: str) -> str:
    return word.rpartition("/")[2]


def _wraps(word: str) -> bool:
    return bool(_WRAPPERS.fullmatch(_program(word)))


def _operator_act(arguments: list[str]) -> str | None:
    if "--help" in arguments:
        return None
    if arguments[:1] == ["forget"] and "--erase" in arguments:
        return "forget --erase"
    if arguments[:1] == ["share"] and "--accept" in arguments:
        return "share --accept"
    said = f"{' '.join(arguments)} "
    return next((act for act in OPERATOR_COMMANDS if said.startswith(f"{act} ")), None)
