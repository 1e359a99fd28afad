"""The options that every command has, and the way from a command to the daemon."""

import json
import os
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from ..protocol.channel import Channel
from ..protocol.client import as_records
from ..protocol.errors import KernelError
from ..protocol.project import Project
from ..protocol.transports import open_transport
from ..protocol.wire import Progress
from .output import show

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ProjectOption = Annotated[
    str | None, typer.Option("--project", metavar="DIR", help="The project (KK_PROJECT).")
]
AgentOption = Annotated[
    str | None, typer.Option("--agent", metavar="SCOPE", help="Whose knowledge (KK_AGENT).")
]
ActorOption = Annotated[
    str | None, typer.Option("--actor", metavar="NAME", help="Who acts, for the audit (KK_ACTOR).")
]
GlobalFlag = Annotated[
    bool, typer.Option("--global", help="Use your own store, which holds in every project.")
]


def project_of(project: str | None, global_: bool) -> Project:
    """For a command that acts on a store's daemon or files, without a request."""
    if global_:
        from ..protocol.user import user_store

        return Project.find(user_store().root)
    return Project.find(project)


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
        with _progress() as progress:
            return channel.call(op, args, progress)
    except KernelError as error:
        at_terminal = sys.stdin.isatty() and sys.stderr.isatty()
        if error.code != "operator_required" or not at_terminal or not isinstance(channel, Channel):
            raise
        if not typer.confirm(f"{error.message} Go ahead as the operator?", err=True):
            raise
    from ..protocol.operator import operator_token

    channel.operator_token = operator_token()
    with _progress() as progress:
        return channel.call(op, args, progress)


def emit(name: str, reply: dict[str, Any], as_json: bool) -> None:
    """Print the reply of the command ``name``."""
    if as_json:
        print(json.dumps(reply))
    else:
        _renderer(name)(as_records(reply))


def _renderer(name: str) -> Callable[[Any], None]:
    word = name.partition(" ")[0]
    if not (Path(__file__).with_name("render") / f"{word}.py").exists():
        return show
    return import_module(f".render.{word}", __package__).RENDERERS.get(name, show)


@contextmanager
def _progress() -> Generator[Progress | None]:
    """Bars on a terminal's standard error; nothing in a pipe. Rich loads on the first report."""
    if not sys.stderr.isatty():
        yield None
        return
    bars: Any = None
    tasks: dict[str, Any] = {}

    def report(label: str, done: int, total: int | None) -> None:
        nonlocal bars
        from rich import console, markup, progress

        if bars is None:
            bars = progress.Progress(console=console.Console(stderr=True), transient=True)
            bars.start()
        if label not in tasks:
            tasks[label] = bars.add_task(markup.escape(label), total=total)
        bars.update(tasks[label], completed=done, total=total)

    try:
        yield report
    finally:
        if bars:
            bars.stop()
