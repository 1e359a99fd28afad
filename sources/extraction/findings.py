"""What an extractor is given, and what it answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...ontology.records import ClaimKind


@dataclass(frozen=True, slots=True, kw_only=True)
class Passage:
    """One memory, with what is known of its place."""

    memory_id: str
    text: str
    headings: tuple[str, ...]
    """From the note's title inward."""
    subject: str
    """The entity that it speaks of when it names no other."""
    project: str
    """The entity that stands for the project as a whole."""
    status: str | None = None
    """The ``status`` in the note's front matter, in lower case."""
    path: str = ""
    """Its file, if it has one."""
    declared: bool = False
    """Whether ``subject`` is known to be a thing, and is not merely the title of a page."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ClaimFinding:
    memory_id: str
    quote: str
    """The words that say so. A finding whose quote is not in its memory is dropped."""
    entity: str
    slot: str
    value: str
    kind: ClaimKind = "attribute"
    confidence: float


@dataclass(frozen=True, slots=True, kw_only=True)
class LinkFinding:
    memory_id: str
    quote: str
    entity: str
    type: str
    target: str
    confidence: float


@dataclass(frozen=True, slots=True, kw_only=True)
class EntityFinding:
    memory_id: str
    quote: str
    entity: str
    type: str
    confidence: float


Finding = ClaimFinding | LinkFinding | EntityFinding


@dataclass(frozen=True, slots=True)
class Unread:
    """A passage on which the extractor failed, which is not the same as finding nothing in it."""

    memory_id: str
    why: str


Extractor = Callable[[list[Passage]], Iterable[Finding | Unread]]
"""Called for the passages of one note at a time, in order, with no view or draft open."""
