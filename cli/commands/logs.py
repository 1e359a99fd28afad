"""``kk logs``: read from the file, so that it works when the daemon does not."""

from typing import Annotated

import typer

from ...protocol.project import Project
from ..session import JsonFlag, ProjectOption, emit


def logs(
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How many lines.")] = 50,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Print the end of the daemon's log."""
    found = Project.find(project)
    emit("logs", {"file": str(found.log_file), "lines": found.log_tail(lines)}, json)


COMMANDS = {"logs": logs}
