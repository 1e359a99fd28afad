"""``kk logs``: read from the file, so that it works when the daemon does not."""

from typing import Annotated

import typer

from ..session import GlobalFlag, JsonFlag, ProjectOption, emit, project_of


def logs(
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How many lines.")] = 50,
    json: JsonFlag = False,
    global_: GlobalFlag = False,
    project: ProjectOption = None,
) -> None:
    """Print the end of the daemon's log."""
    found = project_of(project, global_)
    emit("logs", {"file": str(found.log_file), "lines": found.log_tail(lines)}, json)


COMMANDS = {"logs": logs}
