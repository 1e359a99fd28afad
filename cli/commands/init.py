"""``kk init``."""

import os
import shutil
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...protocol.control import stop_daemon
from ...protocol.errors import KernelError
from ...protocol.project import Project
from ..session import ActorOption, JsonFlag, ProjectOption, call, emit


def init(
    backend: Annotated[
        Literal["vm", "sandbox", "local"] | None,
        typer.Option(help="Where checks and commands run. [default: vm]"),
    ] = None,
    engine: Annotated[
        Literal["kuzu", "ladybug"] | None, typer.Option(help="The graph engine. [default: kuzu]")
    ] = None,
    agents_md: Annotated[
        bool, typer.Option("--agents-md", help="Add a short section to AGENTS.md.")
    ] = False,
    json: JsonFlag = False,
    project: ProjectOption = None,
    actor: ActorOption = None,
) -> None:
    """Make this folder a project. Running it again is harmless."""
    made = Project(Path(project or os.environ.get("KK_PROJECT") or ".").expanduser())
    existed = made.exists
    made.folder.mkdir(parents=True, exist_ok=True)
    args = {"backend": backend, "engine": engine, "agents_md": agents_md}
    try:
        reply = call("init", args, str(made.root), actor=actor)
    except KernelError:
        if not existed:
            stop_daemon(made)
            for folder in (made.store, made.folder):
                shutil.rmtree(folder, ignore_errors=True)
        raise
    emit("init", reply, json)


COMMANDS = {"init": init}
