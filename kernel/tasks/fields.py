"""Field types that operations on tasks and runs share."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ...operations import Arg, Opt, Text
from ..policy.model import YEAR_SECONDS


def _runnable(command: str) -> str:
    if not command.strip() or "\0" in command:
        raise ValueError("a check must be a command")
    return command


ShellLine = Annotated[str, Field(max_length=20_000), AfterValidator(_runnable)]
Priority = Annotated[int, Field(ge=0, le=9)]

TaskId = Annotated[str, Arg("The task's id.")]
RunId = Annotated[str, Arg("The task's id, or the id of one of its runs.")]
Reason = Annotated[Text, Opt("Why, for the record.")]
Lease = Annotated[
    float | None,
    Opt(
        "Seconds of silence after which the task is taken back. [default: the policy's]",
        gt=0,
        le=YEAR_SECONDS,
    ),
]
