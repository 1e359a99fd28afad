"""The commands that answer even when no daemon can start."""

from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from ...protocol.control import daemon_status, stop_daemon
from ...protocol.errors import KernelError
from ...protocol.user import known_projects, user_store
from ..options import GlobalFlag, JsonFlag, ProjectOption, call, emit, project_of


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


def logs(
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How many lines.")] = 50,
    json: JsonFlag = False,
    global_: GlobalFlag = False,
    project: ProjectOption = None,
) -> None:
    """Print the end of the daemon's log."""
    found = project_of(project, global_)
    emit("logs", {"file": str(found.log_file), "lines": found.log_tail(lines)}, json)


def doctor(
    strict: Annotated[
        bool,
        typer.Option(
            "--strict", help="Fail on warnings too, and on what is unproven or not set up."
        ),
    ] = False,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Check the project, its store, its policy and its back end, and say how to mend each fault.

    It exits with 1 on an error, and with --strict on anything that is not ok.
    """
    report: dict[str, Any]
    try:
        report = call("doctor", {"strict": strict}, project)
    except KernelError as error:
        area = "project" if error.code == "no_project" else "store"
        finding = {"status": "error", **error.to_json(), "area": area}
        report = {"healthy": False, "strict": strict, "findings": [finding]}
    if not report["healthy"]:
        faults = [found for found in report["findings"] if found["status"] != "ok"]
        first = min(faults, key=lambda found: found["status"] != "error")
        report["error"] = {name: first[name] for name in ("code", "message", "hint")}
    emit("doctor", report, json)
    raise typer.Exit(0 if report["healthy"] else 1)


def list_projects(json: JsonFlag = False, project: ProjectOption = None) -> None:
    """List your projects on this machine, the one opened last first."""
    projects = [
        {
            "name": known.root.name,
            "path": str(known.root),
            "opened_at": datetime.fromtimestamp(opened, UTC).isoformat(),
        }
        for known, opened in known_projects()
    ]
    own = user_store()
    emit(
        "project list",
        {"projects": projects, "global": str(own.root) if own.folder.exists() else None},
        json,
    )


COMMANDS = {
    "daemon status": status,
    "daemon stop": stop,
    "logs": logs,
    "doctor": doctor,
    "project list": list_projects,
}
