"""``kk recall``, ``kk impact`` and ``kk check`` in their usual forms, without importing Typer."""

from collections.abc import Sequence
from typing import Any

from .aliases import is_id
from .requests import call, emit

_NUMBERS = ("--limit", "--budget")
_CALLER = ("--project", "--agent", "--actor")


def answer(command: str, arguments: Sequence[str]) -> bool:
    """False, with nothing done, if the command line needs the real parser."""
    if command == "check":
        return _check(arguments)
    if command not in ("recall", "impact"):
        return False
    words, plain, as_json = iter(arguments), list[str](), False
    args: dict[str, Any] = {}
    caller: dict[str, Any] = {}
    for word in words:
        if not word.startswith("-"):
            plain.append(word)
        elif word == "--json":
            as_json = True
        elif not (value := next(words, "")) or value.startswith("-"):
            return False
        elif word in _NUMBERS and value.isascii() and value.isdigit():
            args[word[2:]] = int(value[:20])
        elif word in _CALLER:
            caller[word[2:]] = value
        elif word == "--path":
            args.setdefault("paths", []).append(value)
        else:
            return False
    if command == "recall" and len(plain) == 1:
        args = {"query": plain[0], **args}
    elif command == "impact" and not (args or any(map(is_id, plain))):
        args = {"targets": plain} if plain else {}
    else:
        return False
    emit(command, call(command, args, **caller), as_json)
    return True


def _check(arguments: Sequence[str]) -> bool:
    words, options = iter(arguments), dict[str, Any]()
    for word in words:
        if word in ("--json", "--staged"):
            options[word[2:]] = True
        elif word in ("--base", "--project") and not (value := next(words, "-")).startswith("-"):
            options[word[2:]] = value
        else:
            return False
    from .checking import run_check

    run_check(**options)
    return True
