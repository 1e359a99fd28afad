"""``kk check``: it runs in this process, and starts no daemon."""

from enum import StrEnum
from typing import Annotated, Literal

import typer

from ...protocol.backends import BackendName
from ..checking import DEFAULT_BASE, DEFAULT_SECONDS, run_check
from ..options import JsonFlag, ProjectOption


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
    ] = DEFAULT_BASE,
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
    ] = DEFAULT_SECONDS,
    json: JsonFlag = False,
    project: ProjectOption = None,
) -> None:
    """Judge a change by the project's tests and rules. It needs no task, store or daemon.

    It fails if a test broke, a check failed or a protected path was changed. It also names the
    tests that were silenced or changed, and what else a reviewer should look at. It checks the
    citations that the change writes or whose sources it alters, and in a folder without git, all.
    """
    run_check(base, staged, backend, frozenset(fail_on or ()), format, timeout, json, project)


COMMANDS = {"check": check}
