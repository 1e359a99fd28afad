"""What the head of a record says of the record itself: its date, and whether it still holds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from ...ontology.dates import parse_time
from ...protocol.errors import KernelError
from ...protocol.field_names import field_name
from .documents import Block, Document, Section
from .markdown import plain
from .wiki import unlinked

DECISION_HEADINGS = frozenset({"decision", "decision_outcome", "the_decision", "decision_made"})

_DATE = re.compile(r"(?:decision_)?date(?:_decided)?|decided(?:_on)?|created")
_STATUS = re.compile(r"(?:(?:adr|decision|current)_)?(?:status|state)")
_GONE = r"(?:super[sc]eded|replaced|obsoleted)"
_SUCCESSOR = re.compile(f"{_GONE}_by")
_FIELD = re.compile(r"[\s>*+_:-]*([A-Za-z][A-Za-z_ -]{1,20}?)[*_]*\s*::?[*_\s]*(\S.*)")
# It opens a line or a clause, so that "not superseded" and "partly superseded" do not count.
_REPLACED = re.compile(
    rf"(?:^|[,;.(→>–—~]|\bthen\b|\d)[\W_]*(?:(?:now|later|since)\s+)?(?:{_GONE}|obsolete)(?![a-z])",
    re.IGNORECASE | re.MULTILINE,
)
_NOTICE = re.compile(
    r"[\W_]*(?:(?:note|warning|important|update)\W+)?"
    rf"(?:this (?:\w+ ){{1,2}}(?:is|was|has been) (?:now )?)?{_GONE} by\b",
    re.IGNORECASE,
)
_BY_NUMBER = re.compile(rf"{_GONE}[ _]by\W+(?:ADR|RFC|PEP|decision)?\W*(\d{{1,5}})\b", re.I)
_GIVEN_UP = re.compile(r"[\W_]*(deprecated|rejected|withdrawn)(?![a-z])", re.I)
_STRUCK = re.compile(r"~~.*?~~")
# What a template leaves for its user to fill in, or to choose from.
_UNFILLED = re.compile(
    r"[\W_]*(?:|none|n/?a|null|false|tbd)[\W_]*|.*\w\s[|/]\s\w.*\s[|/]\s.*", re.I
)


@dataclass(frozen=True, slots=True)
class Standing:
    #: The record without the blocks that give only its date.
    body: Document
    at: datetime | None
    #: Why it no longer holds, such as "superseded by 2" or "rejected".
    ended: str | None


class _Field(NamedTuple):
    name: str
    value: str
    #: The block that holds nothing else.
    block: Block | None = None


def standing(document: Document) -> Standing:
    fields = [field for field in _fields(document) if not _UNFILLED.fullmatch(field.value)]
    at, body = _dated(document, fields)
    said = [
        field.value if _STATUS.fullmatch(field.name) else f"Superseded by {field.value}"
        for field in fields
        if _STATUS.fullmatch(field.name) or _SUCCESSOR.fullmatch(field.name)
    ]
    status = "\n".join(_STRUCK.sub("", plain(unlinked(line))).strip() for line in said)
    ended = None
    if _REPLACED.search(status):
        successor = _BY_NUMBER.search(status)
        ended = f"superseded by {successor[1]}" if successor else "superseded"
    elif any(field_name(section.heading) in DECISION_HEADINGS for section in document.sections):
        # In any other note, such a status is that of the thing which it describes.
        given_up = filter(None, map(_GIVEN_UP.match, status.split("\n")))
        ended = next((found[1].lower() for found in given_up), None)
    return Standing(body, at, ended)


def _dated(document: Document, fields: list[_Field]) -> tuple[datetime | None, Document]:
    for field in fields:
        with suppress(KernelError):
            if _DATE.fullmatch(field.name):
                at = parse_time(plain(unlinked(field.value)).strip("*_."), relative=False)
                return at, _without(document, field.block)
    return None, document


def _without(document: Document, block: Block | None) -> Document:
    sections = [
        replace(section, blocks=tuple(other for other in section.blocks if other is not block))
        for section in document.sections
        if not (section.blocks == (block,) and _DATE.fullmatch(field_name(section.heading)))
    ]
    return replace(document, sections=tuple(sections))


def _fields(document: Document) -> Iterator[_Field]:
    for name, value in document.front_matter.items():
        if _STATUS.fullmatch(name) or _SUCCESSOR.fullmatch(name):
            yield _Field(name, str(value).strip("[]'"))
    # A page with several Status sections is a log of records, and no one status is its own.
    is_log = sum(field_name(section.heading) == "status" for section in document.sections) > 1
    for place, section in enumerate(() if is_log else document.sections):
        name = field_name(section.heading)
        at_top = len(section.headings) <= 1 + bool(document.title)
        if at_top and any(field.fullmatch(name) for field in (_STATUS, _SUCCESSOR, _DATE)):
            for block in section.blocks:
                yield from _named(block)
                if block.kind not in ("code", "row"):
                    yield _Field(name, block.text, block)
        elif _is_head(document, section, place) or (at_top and name == "metadata"):
            for block in section.blocks:
                yield from _named(block)
        elif place < 3 and (found := _FIELD.fullmatch(section.heading)):
            yield _Field(field_name(found[1]), found[2])


def _is_head(document: Document, section: Section, place: int) -> bool:
    return not section.headings or (place < 2 and section.headings == (document.title,))


def _named(block: Block) -> Iterator[_Field]:
    if block.kind == "table":
        rows = [list(block.columns), *(list(row.cells.values()) for row in block.rows)]
        yield from (_Field(field_name(row[0]), row[1]) for row in rows if len(row) == 2)
        if len(block.rows) == 1:
            yield from (_Field(name, value) for name, value in block.rows[0].cells.items())
    elif block.kind not in ("code", "row"):
        lines = block.source.split("\n")
        for line in lines:
            if notice := _NOTICE.match(plain(line)):
                yield _Field("superseded_by", plain(line)[notice.end() :].lstrip(": "))
            elif found := _FIELD.fullmatch(line):
                yield _Field(field_name(found[1]), found[2], block if len(lines) == 1 else None)
