"""``kk check``: it runs in this process, and starts no daemon."""

import gc
from enum import StrEnum
from importlib import import_module
from typing import Annotated, Literal

import typer

from ...protocol.backends import BackendName
from ...protocol.errors import KernelError
from ..options import JsonFlag, ProjectOption
from ..progress import shown_progress


class _Remark(StrEnum):
    HUMAN_GATE = "human-gate"
    SILENCED = "silenced"
    CHANGED = "changed"
    INCONCLUSIVE = "inconclusive"
    CITATION = "citation"
    JUDGE = "judge"
    RULE = "rule"
    STALE = "stale"
    ADVISORY = "advisory"


def check(
    base: Annotated[
        str, typer.Option(metavar="REF", help="The branch or commit that the change is for.")
    ] = "HEAD",
    staged: Annotated[
        bool, typer.Option("--staged", help="Judge what is staged, and not the working tree.")
    ] = False,
    backend: Annotated[
        BackendName | None, typer.Option(help="Where checks run. [default: the base's setting]")
    ] = None,
    fail_on: Annotated[
        list[_Remark] | None, typer.Option(help="Fail on this kind of remark too.")
    ] = None,
    format: Annotated[
        Literal["text", "json", "github", "markdown", "sarif"],
        typer.Option(help="How to print the report."),
    ] = "text",
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="The most that one check may take.")
    ] = 600,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Judge a change by the project's tests and rules. It needs no task, store or daemon.

    It fails if a test broke, a check failed or a protected path was changed. It also names the
    tests that were silenced or changed, and what else a reviewer should look at. It checks the
    citations that the change writes or whose sources it alters, and in a folder without git, all.
    """
    # The process is short, and searching it for cycles would take a tenth of its time.
    gc.disable()
    from ...kernel.verify.check import command

    request = command.Request(project, base, staged, backend, frozenset(fail_on or ()), timeout)
    with shown_progress() as progress:
        report = command.check(request, progress or (lambda label, done, total: None))
    gc.freeze()
    if not (json and report.failures):
        import_module(f"..reports.{'json' if json else format}", __package__).write(report)
    if report.failures:
        raise KernelError(
            "check_failed",
            report.summary,
            hint="Undo or mend what is listed. If a rule is wrong, change it on the base first.",
            **report.to_json(),
        )


COMMANDS = {"check": check}
