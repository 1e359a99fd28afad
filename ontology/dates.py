"""Dates and times in the spellings that people use. Nothing is guessed."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from dateutil import parser
from dateutil.relativedelta import relativedelta

from ..protocol.errors import KernelError

DateOrder = Literal["day-first", "month-first"]

_LONGEST = 100
_EPOCH = re.compile(r"(\d{9,10}|\d{12,13})(\.\d+)?")
_NUMERIC = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?![\d:])")
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d{1,2}) ?[月월] ?(\d{1,2}) ?[日일]")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)|\d{1,2}-[A-Za-z]{3}-\d{2}")
_NAMED_OFFSET = re.compile(r"\b(?:UTC|GMT) ?(?=[+-]\d)")
_AGO = re.compile(r"(\d{1,4}|an?) ?(second|minute|hour|day|week|month|year)s? ago")
_ZONE_HOURS = {
    "UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2,
    "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
    "NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7,
    "PST": -8,
}  # fmt: skip


def parse_time(text: str, *, order: DateOrder | None = None, relative: bool = True) -> datetime:
    """The moment that ``text`` names, in UTC. Without a zone it is UTC; a date is its midnight.

    Reads ISO 8601, English month names, numeric dates, and seconds or milliseconds since 1970.
    With ``relative`` it also reads ``now``, ``today``, ``yesterday`` and ``3 days ago``.
    ``01/02/2024`` needs ``order``, or it is refused as ``ambiguous_date``.
    """
    spelled = " ".join(unicodedata.normalize("NFKC", text[: _LONGEST + 1]).split())
    if len(text) <= _LONGEST:
        with suppress(ValueError, ArithmeticError, OSError):
            moment = (relative and _relative(spelled.casefold())) or _absolute(spelled, order)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise KernelError(
        "invalid_date",
        f"'{spelled}' is not a date.",
        hint="Write it as 2024-03-31 or 2024-03-31T14:00:00+02:00.",
    )


def date_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that one file's dates prove: a ``31/03/2024`` settles its ``01/02/2024``."""
    proven: set[DateOrder] = set()
    for text in texts:
        if found := _NUMERIC.search(text[:_LONGEST]):
            if int(found[1]) > 12:
                proven.add("day-first")
            elif int(found[3]) > 12:
                proven.add("month-first")
    return proven.pop() if len(proven) == 1 else None


def _relative(text: str) -> datetime | None:
    now = datetime.now(UTC)
    if text == "now":
        return now
    if text in ("today", "yesterday"):
        midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
        return midnight - timedelta(days=text == "yesterday")
    if found := _AGO.fullmatch(text):
        count = int(found[1]) if found[1].isdigit() else 1
        if found[2] in ("month", "year"):
            return now - relativedelta(months=count * (12 if found[2] == "year" else 1))
        return now - timedelta(**{f"{found[2]}s": count})
    return None


def _absolute(text: str, order: DateOrder | None) -> datetime:
    if found := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1000 if len(found[1]) > 10 else 1), UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text = _EAST_ASIAN.sub(r"\1-\2-\3 ", text)
    text = _NUMERIC.sub(lambda found: _year_first(found, order), text)
    if not _YEAR.search(text) or (text.replace(".", "", 1).isdigit() and len(text) != 4):
        raise ValueError(text)
    # dateutil reads "UTC+2" the POSIX way, as two hours behind, which is not what people mean.
    text = _NAMED_OFFSET.sub("", text)
    unset = datetime.min.replace(tzinfo=UTC)
    moment = parser.parse(text, default=unset, yearfirst=text[:4].isdigit(), tzinfos=_zone)
    if moment.year < 1000:
        raise ValueError(text)
    return moment


def _year_first(found: re.Match[str], order: DateOrder | None) -> str:
    first, second, year = int(found[1]), int(found[3]), found[4]
    if len(year) == 2:
        raise KernelError(
            "ambiguous_date",
            f"'{found[0]}' does not say which of its numbers is the year.",
            hint="Write the year first and in full, as 2024-03-31.",
        )
    if first > 12 or first == second:
        order = "day-first"
    elif second > 12:
        order = "month-first"
    elif order is None and found[2] == ".":
        order = "day-first"  # No country writes the month first with dots.
    if order is None:
        raise KernelError(
            "ambiguous_date",
            f"'{found[0]}' could be day first or month first.",
            hint=f"Write {year}-{second:02}-{first:02} or {year}-{first:02}-{second:02}.",
        )
    day, month = (first, second) if order == "day-first" else (second, first)
    if month > 12:
        raise ValueError(found[0])
    return f"{year}-{month:02}-{day:02}"


def _zone(name: str | None, offset: int | None) -> int:
    if offset is not None or name is None:
        return offset or 0
    if name not in _ZONE_HOURS:
        raise KernelError(
            "ambiguous_date",
            f"'{name}' does not name one time zone.",
            hint="Give the offset instead, as in 2024-03-31T14:00+05:30.",
        )
    return _ZONE_HOURS[name] * 3600
