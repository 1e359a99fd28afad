"""Annotations for an operation's fields: ``name: Annotated[str, Arg("What it is.")]``."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo

from ..protocol.errors import KernelError

MAX_TEXT_CHARACTERS = 1_000_000


def Arg(help: str, *, stdin: bool | str = False, **constraints: Any) -> Any:
    """A positional argument. With ``stdin``, the command line reads ``-`` from standard input.

    A string names another field that receives the input.
    """
    extra: dict[str, Any] = {"x-positional": True} | ({"x-stdin": stdin} if stdin else {})
    return Field(description=help, json_schema_extra=extra, **constraints)


def Opt(help: str, *, flag: str | None = None, **constraints: Any) -> Any:
    """An option, spelled ``--field-name`` unless ``flag`` says otherwise. A list repeats it."""
    return Field(
        description=help, json_schema_extra={"x-flag": flag} if flag else {}, **constraints
    )


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be empty")
    return text


def _from_callers_folder(path: Path, info: ValidationInfo) -> Path:
    if info.context is None:
        return path
    if (cwd := info.context["cwd"]) is None:
        raise needs_local_files(f"The argument `{info.field_name}`")
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    return cwd / path.expanduser()


def commands_in(operation: object) -> list[str]:
    """The shell commands that a request gives. Every operation names such fields alike."""
    given = vars(operation)
    found = [given.get("check"), *given.get("checks", ()), *given.get("advisories", ())]
    return [command for command in found if isinstance(command, str)]


def needs_local_files(what: str) -> KernelError:
    return KernelError(
        "needs_local_files",
        f"{what} needs the files of the machine that holds the store.",
        hint="Run the command on that machine, without KK_URL.",
    )


#: Text that is more than white space.
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS), AfterValidator(_filled)]

#: A path on the caller's machine, made absolute from the caller's folder. Refused over HTTP.
LocalPath = Annotated[Path, AfterValidator(_from_callers_folder)]


Seen = Annotated[
    str | None, Opt("The `version` that you were shown. Refused if it has changed since.")
]


def require_seen(seen: str | None, version: str | None, state: str) -> None:
    """``state`` is a sentence that says how the thing stands now."""
    if seen is not None and seen != version:
        raise KernelError(
            "changed_meanwhile",
            f"It has changed since you were shown it. {state}",
            hint="Nothing was decided. Look at it again.",
        )
