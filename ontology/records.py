"""The nodes and edges of evidence and current truth."""

import re
from datetime import datetime
from typing import Literal, Protocol

from ..store.records import Edge, Node

ClaimKind = Literal["attribute", "constraint"]
Predicate = Literal["claims", "believes", "observed", "decided", "prefers", "denies", "questions"]

#: Where the slots of `kk rule add` begin, and those of rules that were extracted from prose.
ADDED_RULES, EXTRACTED_RULES = "rules/added/", "rules/general/"

#: The kind of a source that is followed in every checkout, and not imported.
FOLLOWED = "followed"
#: The kind of a source that is a page which an agent fetched, and of its passages.
FETCHED = "fetched"
#: The tag of a passage whose record has been superseded, deprecated or rejected.
REPLACED = "superseded"
#: The kind of a source that is a file of shared knowledge, as one commit left it.
SHARED_FILE = "shared"
#: The status of an entity, and the start of a claim's lineage, that only other checkouts know.
ABSENT = "absent"


class Source(Node):
    """A file that was imported. ``status`` is ``active`` until the file is gone."""

    scope: str
    kind: str
    uri: str
    title: str | None = None
    hash: str | None = None
    #: How many records the file gave.
    records: int = 0
    #: The folder whose import found it; none if it was imported by name.
    folder: str | None = None
    status: str = "active"
    at: datetime


class Memory(Node):
    """A piece of evidence. Only an ``active`` one is recalled.

    It is ``retired`` when its text leaves its source, and returns with the text. One that is
    ``forgotten`` or ``erased`` is never brought back by an import.
    """

    scope: str
    text: str
    kind: str = "note"
    ref: str | None = None
    speaker: str | None = None
    session: str | None = None
    #: When it happened, where that is known.
    at: datetime | None = None
    recorded_at: datetime
    actor: str | None = None
    source_id: str | None = None
    line: int | None = None
    end_line: int | None = None
    heading: str | None = None
    hints: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    status: str = "active"
    retired_at: datetime | None = None
    expires_at: datetime | None = None
    #: It travels in git. Null, not false, for all others, as in the stores of release 0.1.
    shared: bool | None = None


class Session(Node):
    """A conversation. That of an agent has turns, and all the other fields."""

    scope: str
    #: Its id in the harness, or in the file that it was imported from.
    name: str
    #: Where it ends, so that its next memory can follow on.
    last_memory_id: str | None = None
    actor: str | None = None
    harness: str | None = None
    started_at: datetime | None = None
    #: When it was last heard from.
    ended_at: datetime | None = None
    #: What the kernel's hooks cost it.
    tokens_told: int | None = None
    hook_seconds: float | None = None


class Entity(Node):
    """``status`` is ``active``, ``archived``, ``merged`` or ``absent``.

    Only an active entity holds claims.
    """

    scope: str
    name: str
    type: str = "unknown"
    description: str | None = None
    status: str = "active"
    pinned: bool = False
    merged_into: str | None = None
    created_at: datetime
    updated_at: datetime


class Name(Node):
    """An entity's name or alias, under an id derived from its scope and ``key``."""

    scope: str
    key: str
    text: str
    entity_id: str


class Aspect(Node):
    scope: str
    entity_id: str
    name: str
    status: str = "active"
    #: As it stood at ``used_at``; it decays from there.
    weight: float = 0.5
    used_at: datetime | None = None


class Claim(Node):
    """One version of a value. ``status`` is ``current``, ``superseded`` or ``archived``.

    ``version`` counts a slot's claims in the order in which they were recorded. The versions of
    one value share a ``lineage``; a slot with several values has several.
    """

    scope: str
    entity_id: str
    aspect_id: str
    #: The entity's name and ``aspect/group/key``, so that a claim reads on its own.
    entity: str
    slot: str
    group_name: str
    key: str
    value: str
    kind: str = "attribute"
    version: int
    lineage: str
    status: str = "current"
    confidence: float = 1.0
    valid_from: datetime
    valid_to: datetime | None = None
    recorded_at: datetime
    archived_at: datetime | None = None
    actor: str | None = None
    reason: str | None = None
    #: A constraint's enforcement: paths that no task may change, and a command that must pass.
    paths: tuple[str, ...] = ()
    check: str | None = None
    #: A constraint that has these patterns binds only work on their paths.
    applies_to: tuple[str, ...] = ()

    @property
    def enforced(self) -> bool:
        return bool(self.paths or self.check)

    @property
    def is_absent(self) -> bool:
        """Whether it is another branch's version, which never held in the caller's checkout."""
        return self.lineage.startswith(ABSENT)

    def absent(self) -> "Claim":
        ends = {"archived_at": self.valid_from, "valid_to": self.valid_from}
        return self.but(lineage=f"{ABSENT}_{self.id}", status="archived", **ends)

    def revived(self, lineage: str) -> "Claim":
        return self.but(lineage=lineage, archived_at=None if self.is_absent else self.archived_at)

    @property
    def text(self) -> str:
        """A slot that was only made up for a rule says nothing, and is left out."""
        if self.slot.startswith(ADDED_RULES):
            return self.value
        if self.slot.startswith(EXTRACTED_RULES) and _is_made_from(self.key, self.value):
            return f"{self.entity}: {self.value}"
        return f"{self.entity} {self.slot}: {self.value}"


def _is_made_from(key: str, value: str) -> bool:
    """Whether the key is the value's first words, perhaps with a number that tells two apart."""
    start, whole = (re.sub(r"[\W_]", "", t).casefold() for t in (re.sub(r"_\d+$", "", key), value))
    return whole.startswith(start)


class Assertion(Node):
    """Somebody said something about an entity. With ``slot``, ``text`` is a value for it."""

    scope: str
    entity_id: str
    predicate: str
    text: str
    slot: str | None = None
    speaker: str
    confidence: float
    source: str | None = None
    at: datetime
    recorded_at: datetime
    status: str = "active"


class Proposal(Node):
    """An edit that waits for review. ``basis`` is what it would have replaced when filed."""

    scope: str
    op: str
    arguments: str
    summary: str
    basis: tuple[str, ...] = ()
    status: str = "pending"
    reason: str | None = None
    quote: str | None = None
    actor: str
    created_at: datetime
    decided_by: str | None = None
    decided_at: datetime | None = None
    outcome: str | None = None


class EntityMerge(Node):
    """What a merge moved, so that it can be undone."""

    scope: str
    source_id: str
    target_id: str
    status: str = "applied"
    name_ids: tuple[str, ...] = ()
    claim_ids: tuple[str, ...] = ()
    copy_ids: tuple[str, ...] = ()
    link_ids: tuple[str, ...] = ()
    link_copy_ids: tuple[str, ...] = ()
    memory_ids: tuple[str, ...] = ()
    at: datetime


class FromSource(Edge, table="FROM_SOURCE"): ...


class Next(Edge, table="NEXT"): ...


class Mentions(Edge, table="MENTIONS"): ...


class Describes(Edge, table="DESCRIBES"): ...


class HasName(Edge, table="HAS_NAME"): ...


class HasAspect(Edge, table="HAS_ASPECT"): ...


class HasClaim(Edge, table="HAS_CLAIM"): ...


class Supersedes(Edge, table="SUPERSEDES"): ...


class About(Edge, table="ABOUT"): ...


class SupportedBy(Edge, table="SUPPORTED_BY"): ...


class StatedIn(Edge, table="STATED_IN"):
    line: int | None = None


class Link(Edge, table="LINK"):
    """A typed dependency between two entities. ``status`` is ``active`` or ``archived``."""

    id: str
    scope: str
    type: str
    confidence: float = 0.7
    strength: float = 1.0
    reason: str | None = None
    status: str = "active"
    #: The imported file that states it.
    source_id: str | None = None
    created_at: datetime
    updated_at: datetime
    archived_at: datetime | None = None


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


def stated_by(record: _HasText) -> str:
    """Its author's own words: of a claim, the value without its entity and slot."""
    return record.value if isinstance(record, Claim) else record.text
