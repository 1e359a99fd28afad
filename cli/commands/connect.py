"""``kk connect``."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...protocol.errors import USAGE_CODE, KernelError
from ...protocol.harnesses import HARNESSES, Harness
from ...protocol.project import Project
from ..options import AgentOption, JsonFlag, ProjectOption, call, emit
from .init import initialise, named_project


def connect(
    harness: Annotated[
        Literal["claude-code", "codex", "gemini", "cursor", "opencode"] | None,
        typer.Argument(
            metavar="[HARNESS]",
            help="claude-code, codex, gemini, cursor or opencode. By default, those in use.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take it all out again.")] = False,
    user: Annotated[
        bool,
        typer.Option("--user", help="Also hook Gemini CLI in your own settings, for subfolders."),
    ] = False,
    command: Annotated[
        str | None, typer.Option(metavar="TEXT", help="How the harness runs kk, as in `uv run kk`.")
    ] = None,
    json: JsonFlag = False,
    project: ProjectOption = None,
    agent: AgentOption = None,
) -> None:
    """Set up a repository for a coding agent, with hooks, MCP tools and a part of AGENTS.md.

    It first does `kk init` and `kk sync` if they are missing, so it is all the set-up there is.
    What the files hold already is kept. Running it again is harmless.
    """
    from ...server.connect.changes import own_command, planned_changes
    from ...server.connect.connection import Connection

    try:
        words = shlex.split(command or "") or own_command()
    except ValueError as error:
        raise KernelError(USAGE_CODE, f"--command: {error}.", hint="Check its quotes.") from None
    try:
        here = Project.find(project)
    except KernelError:
        here = named_project(project)
        if not here.root.is_dir():
            raise
    root = here.root
    chosen = [HARNESSES[harness]] if harness else _in_use(root)
    changes = planned_changes(root, *(Connection(one, words, agent, undo, user) for one in chosen))
    # With a team's server, a checkout needs no store of its own.
    sets_up = not (dry_run or undo or os.environ.get("KK_URL"))
    started = initialise(here, {}) if sets_up else None
    for change in () if dry_run else changes:
        change.apply()
    synced = _sync_if_missing(root) if sets_up else None
    reply = {
        **(started or {}),
        "sync": synced,
        "harness": harness,
        "harnesses": [one.name for one in chosen],
        "dry_run": dry_run,
        "files": [{"path": c.name, "action": c.action, "diff": c.diff} for c in changes],
        "next": None if undo or dry_run else " ".join(one.first_step for one in chosen),
    }
    emit("connect", reply, json)


def _in_use(root: Path) -> list[Harness]:
    if found := [harness for harness in HARNESSES.values() if harness.is_used(root)]:
        return found
    raise KernelError(
        "no_harness",
        "The project has no file that shows which coding agent it uses.",
        hint=f"Name one, as in `kk connect codex`. They are: {', '.join(HARNESSES)}.",
    )


def _sync_if_missing(root: Path) -> dict[str, Any] | None:
    is_following = call("status", {}, str(root))["work"]["following"]
    return None if is_following else call("sync", {}, str(root))


COMMANDS = {"connect": connect}
