"""``kk daemon``: these never start one."""

from ...protocol.control import daemon_status, stop_daemon
from ..session import GlobalFlag, JsonFlag, ProjectOption, emit, project_of


def status(
    json: JsonFlag = False, global_: GlobalFlag = False, project: ProjectOption = None
) -> None:
    """Say whether the project's daemon runs."""
    emit("daemon status", daemon_status(project_of(project, global_)), json)


def stop(
    json: JsonFlag = False, global_: GlobalFlag = False, project: ProjectOption = None
) -> None:
    """Stop the daemon. The next command starts it again."""
    emit("daemon stop", stop_daemon(project_of(project, global_)), json)


COMMANDS = {"daemon status": status, "daemon stop": stop}
