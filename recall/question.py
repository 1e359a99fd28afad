"""Reads a query: its keywords, and the entities, people and time that it names."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from ..codegraph.analysis import STOP_WORDS
from ..ontology.names import Found, NameMatcher, name_key
from .analysis import analyse, keywords
from .english import (
    ABOUT_THE_AGENT,
    ABOUT_THE_USER,
    ASKS_FOR_LATEST,
    ASKS_FOR_SEVERAL,
    ASKS_FOR_TIME,
    MONTHS,
    SMALL_TALK,
    WEEKDAYS,
)
from .index.catalog import Catalog
from .index.columns import Mask, places_of
from .walk import Focus, Viewpoint

# A pasted log or a long prompt says what it is about at its two ends.
_HEAD, _TAIL = 3000, 1000
_MAX_PHRASE_TERMS = 16
_WORD = re.compile(r"\w+(?:[-.]\w+)*")
_QUOTED = re.compile(r"[\"“`]([^\"“”`\n]{2,200})[\"”`]")
_USER, _ASSISTANT = ("user", "human"), ("assistant", "ai")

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


@dataclass(frozen=True, slots=True)
class Question:
    #: As it is embedded: a speaker's name becomes "I", which is how their own words have it.
    text: str
    terms: list[str]
    #: Runs of terms whose literal occurrence counts, each with its share of the query.
    phrases: dict[tuple[str, ...], float]
    #: Whose words are asked for, each with a weight; and the terms of their names.
    speakers: dict[int, float]
    speaker_terms: list[str]
    period: Period | None
    asks_for_time: bool
    asks_for_several: bool
    asks_for_latest: bool
    is_small_talk: bool


def read_question(query: str, catalog: Catalog, visible: Mask, viewpoint: Viewpoint) -> Question:
    if len(query) > _HEAD + _TAIL:
        query = f"{query[:_HEAD]}\n{query[-_TAIL:]}"
    named = _speakers_named(query, catalog, visible)
    spoken = rest = query
    for name in named:
        spoken = re.sub(rf"\b{re.escape(name)}['’]s\b", "my", spoken)
        spoken = re.sub(rf"\b{re.escape(name)}\b", "I", spoken)
        rest = re.sub(rf"\b{re.escape(name)}\b", " ", rest)
    if not (terms := keywords(rest)):
        spoken, terms = query, keywords(query)
    speakers = _role_meant(query, catalog) if not named else {}
    for place, labels in enumerate(named.values()):
        speakers = dict.fromkeys(labels, 0.4 if place else 1.0) | speakers
    return Question(
        text=spoken,
        terms=terms or list(dict.fromkeys(analyse(query).all)),
        phrases=_phrases(query),
        speakers=speakers,
        speaker_terms=[term for name in named for term in analyse(name).running],
        period=named_period(query, viewpoint.moment),
        asks_for_time=bool(ASKS_FOR_TIME.search(query)),
        asks_for_several=bool(ASKS_FOR_SEVERAL.search(query)),
        asks_for_latest=bool(ASKS_FOR_LATEST.search(query)),
        is_small_talk=bool(query) and _small_talk().issuperset(terms),
    )


def focal_entities(
    query: str,
    given: Sequence[str],
    project: str,
    names: NameMatcher,
    catalog: Catalog,
    viewpoint: Viewpoint,
) -> list[Focus]:
    """Those that the query names, those given by id, pinned ones, and the project's own."""
    reasons = [
        *(
            (each.id, "named", each.words)
            for each in named_entities(query, names, viewpoint.scopes)
        ),
        *((id, "given", "") for id in given),
        *((id, "pinned", "") for id in sorted(catalog.pinned)),
        *(
            (found.name.entity_id, "project", "")
            for found in names.find(project)
            if found.name.key == name_key(project)
        ),
    ]
    focal: dict[str, Focus] = {}
    for id, reason, words in reasons:
        entity = catalog.known_entity(id)
        if entity and entity.scope in viewpoint.scopes:
            focal.setdefault(id, Focus(id, entity.name, reason, words))
    return list(focal.values())


def named_entities(text: str, names: NameMatcher, scopes: Sequence[str]) -> list[Focus]:
    """The entities of these scopes that a text names."""
    found = _whole([each for each in names.find(text) if each.name.scope in scopes])
    named = (Focus(f.name.entity_id, f.name.text, "named", text[f.start : f.end]) for f in found)
    # An entity called IT or Will is not meant by "it" or "will".
    return [focus for focus in named if focus.words == focus.name or focus.words not in STOP_WORDS]


@cache
def _small_talk() -> frozenset[str]:
    return frozenset(keywords(SMALL_TALK))


def _whole(found: list[Found]) -> list[Found]:
    """Leaves out a name that is only a part of a longer one, as billing is of billing-db."""
    whole: list[Found] = []
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        if not whole or each.end > whole[-1].end or each[1:] == whole[-1][1:]:
            whole.append(each)
    return whole


def _speakers_named(query: str, catalog: Catalog, visible: Mask) -> dict[str, list[int]]:
    if not catalog.speakers:
        return {}
    words = list(_WORD.finditer(query))
    named: dict[str, list[int]] = {}
    taken = 0
    for place, word in enumerate(words):
        for last in reversed(words[place : place + 3]):
            name = query[word.start() : last.end()]
            key = name_key(name)
            if word.start() < taken or name in STOP_WORDS or key in _USER + _ASSISTANT:
                continue
            labels = catalog.speakers.get(key)
            if labels and visible[places_of(catalog.speaker[: len(visible)], labels)].any():
                named[name], taken = labels, last.end()
    return named


def _role_meant(query: str, catalog: Catalog) -> dict[int, float]:
    """In a transcript, "what did I" asks for the user's words, and "you said" for the agent's."""
    if ABOUT_THE_AGENT.search(query):
        roles, weight = _ASSISTANT, 0.4
    else:
        roles, weight = _USER if ABOUT_THE_USER.search(query) else (), 0.75
    return {label: weight for role in roles for label in catalog.speakers.get(role, ())}


def _phrases(query: str) -> dict[tuple[str, ...], float]:
    """The whole query if it is short, what it quotes, and its identifiers."""
    terms = analyse(query)
    size = max(len(terms.running), 1)
    phrases: dict[tuple[str, ...], float] = {}
    for identifier in terms.identifiers[:4]:
        # A hyphen alone more often joins ordinary words.
        if not identifier.replace("-", "", 1).isalpha() or identifier.startswith("-"):
            parts = max(len(analyse(identifier).running), 1)
            phrases[identifier,] = float(np.clip(parts / size, 0.4, 1))
    for quoted in _QUOTED.findall(query)[:3]:
        if 0 < len(run := analyse(quoted).running) <= _MAX_PHRASE_TERMS:
            phrases.setdefault(tuple(run), max(len(run) / size, 0.4))
    if 0 < len(terms.running) <= _MAX_PHRASE_TERMS:
        phrases.setdefault(tuple(terms.running), 1.0)
    return phrases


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
