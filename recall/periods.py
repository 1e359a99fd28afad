"""Finds the stretch of time that a query names: "3 May 2024", "in June", "last week"."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from .english import MONTHS, WEEKDAYS

_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_CALENDAR = tuple(
    rf"(?i)\b{pattern}"
    for pattern in (
        rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?!\d)",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"(?:in|of|during|since|last|early|late|mid)[ -]{_MONTH}",
        rf"(?:in|of|during|spring|summer|autumn|fall|winter) {_YEAR}",
    )
)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}
_RELATIVE = (
    rf"(?i)\b(?:(?P<near>today|yesterday)|(?:last|on) (?P<weekday>{'|'.join(WEEKDAYS)})"
    rf"|(?P<which>last|past|this) (?P<span>{'|'.join(_DAYS_IN)})"
    rf"|(?P<count>\d{{1,3}}|an?|{'|'.join(_NUMBERS)}) (?P<unit>day|week|month|year)s? ago)\b"
)


@dataclass(frozen=True, slots=True)
class Period:
    """From ``start`` to ``end``, named by ``words``. A ``yearly`` one was named without a year."""

    start: datetime
    end: datetime
    words: str
    yearly: bool = False


def named_period(query: str, now: datetime) -> Period | None:
    """The most exact period that ``query`` names; relative ones count back from ``now``."""
    for pattern in _CALENDAR:
        for found in re.finditer(pattern, query):
            try:
                return _calendar_period(found, now)
            except ValueError:
                continue  # "31 February" and "2024-99" are only text.
    found = re.search(_RELATIVE, query)
    return _relative_period(found, now) if found and now.year > 1000 else None


def _calendar_period(found: re.Match[str], now: datetime) -> Period:
    parts = found.groupdict()
    year = int(parts.get("year") or now.year)
    name = (parts.get("month") or "").lower()
    if not name:
        start, days = datetime(year, 1, 1, tzinfo=UTC), 365 + calendar.isleap(year)
    else:
        month = int(name) if name.isdigit() else [m[:3] for m in MONTHS].index(name[:3]) + 1
        start = datetime(year, month, int(parts.get("day") or 1), tzinfo=UTC)
        days = 1 if parts.get("day") else calendar.monthrange(year, month)[1]
    return Period(start, start + timedelta(days), found[0], yearly=not parts.get("year"))


def _relative_period(found: re.Match[str], now: datetime) -> Period:
    if found["near"]:
        first = last = int(found["near"].lower() == "yesterday")
    elif found["weekday"]:
        first = last = (now.weekday() - WEEKDAYS.index(found["weekday"].lower()) - 1) % 7 + 1
    elif found["span"]:
        # "Last week" is the past seven days to some, and the calendar week before to others.
        spans = 2 if found["which"].lower() == "last" else 1
        first, last = spans * _DAYS_IN[found["span"].lower()], 0
    else:
        word, unit = found["count"].lower(), _DAYS_IN[found["unit"].lower()]
        count = int(word) if word.isdigit() else _NUMBERS.index(word) + 1 if word in _NUMBERS else 1
        first, last = count * unit + unit // 2, count * unit - unit // 2
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    return Period(midnight - timedelta(first), midnight - timedelta(last - 1), found[0])
