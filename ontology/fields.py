"""Field types that operations on knowledge share."""

import re
from datetime import UTC, datetime, time
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ..operations import Arg, Opt

MAX_NAME_CHARACTERS = 300


def _time(value: Any) -> Any:
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    from .dates import parse_time  # Few requests name a time, and dateutil is slow to import.

    return None if value is None else parse_time(str(value))


def _end_of_day(value: Any) -> Any:
    """Looking back at a date takes in all of that day, and today's date means now."""
    moment = _time(value)
    if not isinstance(value, str) or moment.time() != time() or re.search(r":|\dT\d|\d{9}", value):
        return moment
    present = datetime.now(UTC)
    is_today = moment.date() in (present.date(), present.astimezone().date())
    return present if is_today else datetime.combine(moment, time.max, UTC)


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
_Past = Annotated[datetime, BeforeValidator(_end_of_day)]
AsOf = Annotated[_Past | None, Opt("Show what held at this time, or at the end of this day.")]
KnownAt = Annotated[_Past | None, Opt("Use only what had been recorded by this time.")]
KeepSecrets = Annotated[bool, Opt("Store text that looks like a key or a token as it is.")]
Evidence = Annotated[list[str], Opt("The id of a memory or an assertion that supports it.")]
Limit = Annotated[int, Opt("The most rows to show.", ge=1, le=1_000_000)]
