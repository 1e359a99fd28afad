"""What the indexes keep of a memory, a claim or an assertion."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, IntFlag
from typing import Any

from ..ontology.readers.standing import REPLACED
from ..ontology.records import ADDED_RULES, Assertion, Claim, Memory
from .english import TELLS_TIME
from .vector_file import text_key

_NAME = re.compile(r"(?<=[a-z,] )[\"“]?([A-Z][a-z]\w*+)(?![,!?])|`([^`\s]{3,60})`")
_ENDS_ASKING = re.compile(r"[?？]\W*(?:\[[^\]]*\])?$")
_GIST = re.compile(r"\w+|[^\w\s.,;:!'‘’\"“”`*()]")
_SPEAKS_FOR_ITSELF = 15
_FILLERS = frozenset(("a", "an", "the", "please", "just", "also", "really", "very"))


class Kind(IntEnum):
    MEMORY = 0
    ASSERTION = 1
    CLAIM = 2
    CONSTRAINT = 3


class Cue(IntFlag):
    """What a text's form says of it, whatever is asked."""

    NONE = 0
    ASKS = 1
    ENDS_ASKING = 2
    TELLS_TIME = 4
    NAMES_SOMETHING = 8
    REPLACED = 16


@dataclass(frozen=True, slots=True)
class Entry:
    """``fields`` are those of its result; ``searched`` is embedded and split into terms."""

    fields: dict[str, Any]
    searched: str
    cues: Cue = Cue.NONE
    #: Equal for entries that say the same; 0 for those that are never collapsed.
    gist: int = 0


def memory_entry(memory: Memory) -> Entry:
    shown = ("id", "ref", "text", "speaker", "session", "at", "source_id", "line", "end_line")
    fields = {name: getattr(memory, name) for name in (*shown, "heading")}
    parts = (memory.heading, *memory.hints, memory.text, " ".join(memory.tags))
    searched = "\n".join(part for part in parts if part)
    # The same words are another event when someone else says them, or on another day.
    occasion = (memory.speaker, _day(memory.at)) if memory.speaker or memory.session else ()
    words = [word for word in _GIST.findall(memory.text.casefold()) if word not in _FILLERS]
    # A short text takes its meaning from its heading; a long one is the same under any.
    heading = memory.heading if len(words) < _SPEAKS_FOR_ITSELF else None
    gist = text_key(" ".join([heading or "", *map(str, occasion), *words]))
    replaced = Cue.REPLACED if memory.kind == "passage" and REPLACED in memory.tags else Cue.NONE
    return Entry(fields | {"kind": "memory"}, searched, _cues(memory.text) | replaced, gist)


def claim_entry(claim: Claim) -> Entry:
    shown = ("id", "text", "entity", "entity_id", "slot", "value", "version", "status")
    fields = {name: getattr(claim, name) for name in (*shown, "valid_from", "valid_to")}
    kind = "constraint" if claim.kind == "constraint" else "claim"
    fields |= {"applies_to": claim.applies_to} if claim.applies_to else {}
    subject = f"{claim.entity} {_slot_words(claim.slot)}: "
    searched = claim.value if claim.slot.startswith(ADDED_RULES) else subject + claim.value
    return Entry(fields | {"kind": kind}, searched)


def assertion_entry(assertion: Assertion, entity: str) -> Entry:
    """Its text says whose word it is, so that no reader takes it for current truth."""
    shown = ("id", "speaker", "at", "entity_id", "slot", "predicate", "confidence")
    fields = {name: getattr(assertion, name) for name in shown}
    about = f"{entity} {assertion.slot or ''}".strip()
    text = f"Assertion about {about}: {assertion.speaker} {assertion.predicate} “{assertion.text}”"
    searched = f"{entity} {_slot_words(assertion.slot or '')}: {assertion.text}"
    return Entry(fields | {"kind": "assertion", "text": text, "entity": entity}, searched)


def names_in(text: str) -> list[str]:
    """Words that look like names: capitalised within a sentence, or set as code."""
    return list(dict.fromkeys(name or code for name, code in _NAME.findall(text)))


def _cues(text: str) -> Cue:
    cues = Cue.NONE
    if "?" in text or "？" in text:
        cues |= Cue.ASKS | (Cue.ENDS_ASKING if _ENDS_ASKING.search(text[-400:]) else Cue.NONE)
    if TELLS_TIME.search(text):
        cues |= Cue.TELLS_TIME
    if _NAME.search(text):
        cues |= Cue.NAMES_SOMETHING
    return cues


def _slot_words(slot: str) -> str:
    return " ".join(part for part in slot.split("/") if part != "general").replace("_", " ")


def _day(time: datetime | None) -> int:
    return time.toordinal() if time else 0
