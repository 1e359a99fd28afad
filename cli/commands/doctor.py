"""``kk doctor``: it answers even when no daemon can start."""

from typing import Annotated, Any

import typer

from ...protocol.errors import KernelError
from ..session import JsonFlag, ProjectOption, call, emit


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


COMMANDS = {"doctor": doctor}
