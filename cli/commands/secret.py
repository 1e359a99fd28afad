"""``kk secret lease`` takes no value on the command line, where `ps` and history would keep it."""

import os
import sys
from getpass import getpass
from typing import Annotated

import typer

from ..options import ActorOption, JsonFlag, ProjectOption, call, emit


def lease(
    name: Annotated[str, typer.Argument(help="The variable in which commands find it.")],
    minutes: Annotated[float, typer.Option(help="How long the lease lasts.")] = 15,
    task: Annotated[str | None, typer.Option(help="Lend it to this task alone.")] = None,
    json: JsonFlag = False,
    project: ProjectOption = None,
    actor: ActorOption = None,
) -> None:
    """Lend a secret to commands that ask for it by name.

    The value is that of the variable NAME, or else is read from a prompt or standard input.
    """
    value = os.environ.get(name) or (
        getpass(f"{name}: ") if sys.stdin.isatty() else sys.stdin.read().rstrip("\r\n")
    )
    args = {"name": name, "value": value, "minutes": minutes, "task": task}
    emit("secret lease", call("secret lease", args, project, actor=actor), json)


COMMANDS = {"secret lease": lease}
