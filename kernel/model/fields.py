"""Field types that operations on tasks and runs share."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ...operations import Arg, Opt, Text
from .policy.schema import YEAR_SECONDS

_LONGEST_TITLE = 1000


def _runnable(command: str) -> str:
    if not command.strip() or "\0" in command:
        raise ValueError("a check must be a command")
    return command


def _one_line(title: str) -> str:
    if not 0 < len(line := " ".join(title.split())) <= _LONGEST_TITLE:
        raise ValueError(f"it takes 1 to {_LONGEST_TITLE} characters; --description takes more")
    return line


Title = Annotated[str, AfterValidator(_one_line)]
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
