"""Sends a command's request to the daemon and prints the reply, without importing Typer."""

import json
import os
import sys
from typing import Any

from ..protocol.channel import Channel
from ..protocol.client import as_records
from ..protocol.errors import KernelError
from ..protocol.transports import open_transport
from .output import text
from .progress import shown_progress
from .render import renderer


def call(
    op: str,
    args: dict[str, Any],
    project: str | None = None,
    agent: str | None = None,
    actor: str | None = None,
    global_: bool = False,
) -> dict[str, Any]:
    """Run an operation. An operator's act is confirmed at the terminal, where there is one."""
    token = os.environ.get("KK_OPERATOR_TOKEN")
    channel = open_transport(
        project, global_=global_, agent=agent, actor=actor, operator_token=token
    )
    try:
        with shown_progress() as progress:
            return channel.call(op, args, progress)
    except KernelError as error:
        at_terminal = sys.stdin.isatty() and sys.stderr.isatty()
        if error.code != "operator_required" or not at_terminal or not isinstance(channel, Channel):
            raise
        import typer

        if not typer.confirm(f"{error.message} Go ahead as the operator?", err=True):
            raise
    from ..protocol.operator import operator_token

    channel.operator_token = operator_token()
    with shown_progress() as progress:
        return channel.call(op, args, progress)


def emit(name: str, reply: dict[str, Any], as_json: bool) -> None:
    """Print the reply of the command ``name``."""
    if as_json:
        print(json.dumps(reply))
    else:
        renderer(name)(as_records({k: v for k, v in reply.items() if k != "behind"}))
        if (behind := reply.get("behind")) and behind not in reply.get("notices", ()):
            print("Note:", text(behind), file=sys.stderr)
