"""Field types that operations on knowledge share."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ..operations import Arg, Opt
from .readers.dates import parse_time

MAX_NAME_CHARACTERS = 300


def _time(value: Any) -> Any:
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    return None if value is None else parse_time(str(value))


def _one_line(text: str) -> str:
    if not (line := " ".join(text.split())):
        raise ValueError("it must not be empty")
    return line


def _as_text(value: Any) -> Any:
    """A number or a flag in a JSON payload is a fine value for a claim."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


#: A moment in any spelling that ``parse_time`` reads.
Time = Annotated[datetime, BeforeValidator(_time)]
Label = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS), AfterValidator(_one_line)]
Share = Annotated[float, Field(ge=0, le=1)]
AsText = BeforeValidator(_as_text)

EntityArg = Annotated[Label, Arg("The entity's name, alias or id.")]
SlotArg = Annotated[Label, Arg("ASPECT/GROUP/KEY; ASPECT/KEY means the group `general`.")]
AsOf = Annotated[Time | None, Opt("Show what held at this time.")]
KnownAt = Annotated[Time | None, Opt("Use only what had been recorded by this time.")]
KeepSecrets = Annotated[bool, Opt("Store text that looks like a key or a token as it is.")]
Evidence = Annotated[list[str], Opt("The id of a memory or an assertion that supports it.")]
Limit = Annotated[int, Opt("The most rows to show.", ge=1, le=1_000_000)]
