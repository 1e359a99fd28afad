"""``kk check``: it runs in this process, and starts no daemon."""

import gc
from enum import StrEnum
from importlib import import_module
from typing import Annotated, Literal

import typer

from ...protocol.backends import BackendName
from ...protocol.errors import USAGE_CODE, KernelError
from ..progress import shown_progress
from ..session import JsonFlag, ProjectOption


class _Remark(StrEnum):
    HUMAN_GATE = "human-gate"
    JUDGE = "judge"
    RULE = "rule"
    STALE = "stale"
    ADVISORY = "advisory"


def check(
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="The branch that the change is for.")
    ] = None,
    staged: Annotated[
        bool, typer.Option("--staged", help="Judge what is staged; without --base, against HEAD.")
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
    """Hold a change to the policy and the enforced rules of its base. It needs git alone.

    It fails if the change touches a protected path or a rule's check fails, and it lists what a
    reviewer should look at.
    """
    # The process is short, and searching it for cycles would take a tenth of its time.
    gc.disable()
    from ...kernel.services.check.judging import Request, judge

    if not (base or staged):
        raise KernelError(
            USAGE_CODE,
            "There is nothing to compare with.",
            hint="Give `--base origin/main` for a branch, or `--staged` for the next commit.",
        )
    request = Request(project, base or "HEAD", staged, backend, frozenset(fail_on or ()), timeout)
    with shown_progress() as progress:
        report = judge(request, progress or (lambda label, done, total: None))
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
