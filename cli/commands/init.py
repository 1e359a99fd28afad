"""``kk init``."""

import os
import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...protocol.control import stop_daemon
from ...protocol.errors import KernelError
from ...protocol.project import Project
from ..options import ActorOption, JsonFlag, ProjectOption, call, emit


def init(
    backend: Annotated[
        Literal["vm", "sandbox", "local"] | None,
        typer.Option(help="Where commands run. [default: sandbox for checks, vm for mirrors]"),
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
    args = {"backend": backend, "engine": engine, "agents_md": agents_md}
    emit("init", initialise(named_project(project), args, actor), json)


def named_project(folder: str | None) -> Project:
    """The project in that folder, or else in this one. It need not exist yet."""
    return Project(Path(folder or os.environ.get("KK_PROJECT") or ".").expanduser())


def initialise(made: Project, args: dict[str, Any], actor: str | None = None) -> dict[str, Any]:
    """Create or complete the project. If creating it fails, nothing is left behind."""
    existed = made.exists
    made.folder.mkdir(parents=True, exist_ok=True)
    try:
        return call("init", args, str(made.root), actor=actor)
    except KernelError:
        if not existed:
            stop_daemon(made)
            for folder in (made.store, made.folder):
                shutil.rmtree(folder, ignore_errors=True)
        raise


COMMANDS = {"init": init}
