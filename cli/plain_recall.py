"""``kk recall`` in its usual forms, answered in less time than importing Typer takes."""

from collections.abc import Sequence
from typing import Any

from .calling import call, emit

_NUMBERS = ("--limit", "--budget")
_CALLER = ("--project", "--agent", "--actor")


def answer(arguments: Sequence[str]) -> bool:
    """False, with nothing done, if the arguments need the real parser."""
    words, queries, as_json = iter(arguments), list[str](), False
    args: dict[str, Any] = {}
    caller: dict[str, Any] = {}
    for word in words:
        if not word.startswith("-"):
            queries.append(word)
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
    if len(queries) != 1:
        return False
    emit("recall", call("recall", {"query": queries[0], **args}, **caller), as_json)
    return True
