"""What a file says, in terms that belong to no format."""

from dataclasses import dataclass, field
from datetime import datetime

from ...ontology.records import ClaimKind
from ...protocol.problems import Problem


@dataclass(frozen=True, slots=True, kw_only=True)
class FoundMemory:
    """``identity`` names it: the same identity is the same memory, in whichever file it is found.

    Memories of one file and one ``thread`` follow each other in the order given.
    """

    identity: tuple[str, ...]
    text: str
    line: int | None = None
    end_line: int | None = None
    thread: str | None = None
    kind: str = "note"
    ref: str | None = None
    speaker: str | None = None
    session: str | None = None
    at: datetime | None = None
    heading: str | None = None
    hints: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    about: tuple[str, ...] = ()
    """Entities that it concerns even if its text does not name them. Missing ones are created."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FoundEntity:
    name: str
    line: int | None = None
    type: str | None = None
    description: str | None = None
    aliases: tuple[str, ...] = ()
    pinned: bool = False
    declared: bool = True
    """False for one that is only implied, as by a tag. It does not count as a record."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FoundClaim:
    entity: str
    slot: str
    value: str
    line: int | None = None
    kind: ClaimKind = "attribute"
    confidence: float | None = None
    valid_from: datetime | None = None
    evidence: tuple[str, ...] | None = None
    """The identity of a memory that supports it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FoundLink:
    source: str
    type: str
    target: str
    path: str | None = None
    """The target with its folders, where a wikilink gives them."""
    line: int | None = None
    confidence: float | None = None
    strength: float | None = None
    reason: str | None = None


@dataclass(kw_only=True)
class Contents:
    """All that one file says. What it said at an earlier import and says no more is retired."""

    title: str | None = None
    subject: str | None = None
    """The entity that the file as a whole describes."""
    subject_is_title: bool = False
    """Whether the subject is only the file's title, which another file may have by chance."""
    entities: list[FoundEntity] = field(default_factory=list[FoundEntity])
    memories: list[FoundMemory] = field(default_factory=list[FoundMemory])
    claims: list[FoundClaim] = field(default_factory=list[FoundClaim])
    links: list[FoundLink] = field(default_factory=list[FoundLink])
    problems: list[Problem] = field(default_factory=list[Problem])

    def why_empty(self, file: str) -> list[Problem]:
        """A problem to report, if the file gave nothing and no other problem says why."""
        if self.entities or self.memories or self.claims or self.links or self.problems:
            return []
        message = (
            "It holds nothing to recall: it is empty, or has only headings, pictures or markup."
        )
        hint = "Add its text, or name it in a .kkignore file."
        return [Problem(file, None, "nothing_found", message, hint)]
