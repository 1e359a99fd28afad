"""``kk connect``."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...protocol.errors import USAGE_CODE, KernelError
from ...protocol.project import Project
from ..session import AgentOption, JsonFlag, ProjectOption, emit

_NEXT = {
    "claude-code": "Start Claude Code in this folder, and approve the server when it asks.",
    "codex": "Start Codex in this folder, and trust the project when it asks.",
    "gemini": "Start Gemini CLI in this folder, and trust the folder when it asks.",
    "cursor": "Open this folder in Cursor, and enable the server in its MCP settings.",
}


def connect(
    harness: Annotated[
        Literal["claude-code", "codex", "gemini", "cursor"],
        typer.Argument(metavar="HARNESS", help="claude-code, codex, gemini or cursor."),
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take it all out again.")] = False,
    command: Annotated[
        str | None, typer.Option(metavar="TEXT", help="How the harness runs kk, as in `uv run kk`.")
    ] = None,
    json: JsonFlag = False,
    project: ProjectOption = None,
    agent: AgentOption = None,
) -> None:
    """Give a coding agent this project's memory: MCP, AGENTS.md and, in Claude Code, hooks.

    What the files hold already is kept. Running it again is harmless.
    """
    from ...server.connect.changes import own_command, planned_changes
    from ...server.connect.harnesses import Wiring

    try:
        words = shlex.split(command or "") or own_command()
    except ValueError as error:
        raise KernelError(USAGE_CODE, f"--command: {error}.", hint="Check its quotes.") from None
    changes = planned_changes(_root(project), Wiring(harness, words, agent, undo))
    for change in () if dry_run else changes:
        change.apply()
    reply = {
        "harness": harness,
        "dry_run": dry_run,
        "files": [{"path": c.name, "action": c.action, "diff": c.diff} for c in changes],
        "next": None if undo or dry_run else _NEXT[harness],
    }
    emit("connect", reply, json)


def _root(project: str | None) -> Path:
    try:
        return Project.find(project).root
    except KernelError:
        if project or not os.environ.get("KK_URL"):
            raise
        # With a team's server, a checkout needs no store of its own.
        return Path.cwd()


COMMANDS = {"connect": connect}
