"""What clients know of the operations, without importing them.

``commands/`` holds one file for each first word of a command. The files are generated from the
operations' models (``make generate``), because building those models takes longer than a whole
command may.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

FOLDER = Path(__file__).with_name("commands")

Kind = Literal["string", "integer", "number", "boolean", "path", "time", "json"]


class Parameter(TypedDict):
    name: str
    kind: Kind
    help: str
    positional: NotRequired[bool]
    required: NotRequired[bool]
    many: NotRequired[bool]
    stdin: NotRequired[bool | str]
    flag: NotRequired[str]
    choices: NotRequired[list[str]]
    default: NotRequired[Any]


class Command(TypedDict):
    help: str
    parameters: list[Parameter]


def words() -> list[str]:
    """The first word of every command."""
    return sorted(file.stem for file in FOLDER.glob("*.json"))


@cache
def commands(word: str) -> dict[str, Command]:
    """The commands that start with ``word``, by their full names."""
    file = FOLDER / f"{word}.json"
    return json.loads(file.read_bytes()) if word.isidentifier() and file.exists() else {}


def next_words(prefix: str) -> list[str]:
    """The words that can follow ``prefix``, which is empty or the start of a command."""
    if not prefix:
        return words()
    depth = prefix.count(" ") + 1
    names = commands(prefix.partition(" ")[0])
    return list(dict.fromkeys(n.split()[depth] for n in names if n.startswith(f"{prefix} ")))


def find(name: str) -> Command | None:
    return commands(name.partition(" ")[0]).get(name)
