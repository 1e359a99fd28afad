"""``kk daemon``: these never start one."""

from ...protocol.control import daemon_status, stop_daemon
from ...protocol.project import Project
from ..session import JsonFlag, ProjectOption, emit


def status(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Say whether the project's daemon runs."""
    emit("daemon status", daemon_status(Project.find(project)), json)


def stop(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """Stop the daemon. The next command starts it again."""
    emit("daemon stop", stop_daemon(Project.find(project)), json)


COMMANDS = {"daemon status": status, "daemon stop": stop}
