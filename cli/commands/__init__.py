"""Commands that are more than a request to the daemon.

A module's ``COMMANDS`` maps full names to Typer functions, which take the place of catalog commands
of the same name.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

#: The module that has the commands of each first word.
MODULES = {
    **{file.stem: file.stem for file in Path(__file__).parent.glob("[a-z]*.py")},
    **dict.fromkeys(("doctor", "logs", "project"), "daemon"),
    **dict.fromkeys(("mcp", "ui"), "serve"),
}


def written_commands(word: str) -> dict[str, Callable[..., None]]:
    """The commands that start with ``word``."""
    if word not in MODULES:
        return {}
    commands = import_module(f".{MODULES[word]}", __name__).COMMANDS
    return {name: command for name, command in commands.items() if name.split()[0] == word}
