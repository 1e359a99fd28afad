"""The passages of followed documents in the graph.

A passage's id comes from its file, its words and its heading, so the versions of a document that
branches and worktrees hold share every passage in which they agree.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from ...ontology.memories import add_memory
from ...ontology.records import FOLLOWED, Memory, Next, Source
from ...operations import SHARED, Context
from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...protocol.redaction import redact
from ...store.changes import ChangeSet
from ...store.draft import Draft
from ...store.followers import Follower
from ...store.journal import Commit, Position
from ...store.records import derive_id
from ...store.view import View
from ...workspace import limits
from ..formats.readers import needs_extra
from ..importing.contents import Contents, FoundMemory
from ..importing.formats.front_matter import FrontMatter
from ..importing.formats.note_contents import note_contents
from .selection import format_of

_ORDER = (
    "MATCH (a:Memory)-[:NEXT]->(b:Memory)-[:FROM_SOURCE]->(s:Source {id: $id}) RETURN a.id, b.id"
)
_PLACES = (
    "MATCH (m:Memory {status: 'active'})-[:FROM_SOURCE]->(s:Source {id: $id}) "
    "RETURN m.id, m.ref, m.line, m.end_line"
)
_WORDS_ID = len(derive_id("mem"))


class Place(NamedTuple):
    """Where one version of a document has a passage."""

    id: str
    ref: str | None
    line: int | None
    end_line: int | None


@dataclass(frozen=True, slots=True)
class Version:
    """One content of a document. It holds no text, so an erasure need not reach it."""

    blob: str
    places: tuple[Place, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def ids(self) -> list[str]:
        return [place.id for place in self.places]

    @property
    def replaces_copy(self) -> bool:
        """Whether it stands in for an imported copy. One that could not be read does not."""
        return bool(self.places) or all(p.code == "nothing_found" for p in self.problems)

    @property
    def is_unread(self) -> bool:
        """Whether its reader was not installed. Its places are then those of an earlier reading."""
        return any(problem.code == "missing_extra" for problem in self.problems)


def source_id(path: str) -> str:
    return derive_id("src", SHARED, FOLLOWED, path)


def words_id(id: str) -> str:
    """The same for a passage under any heading, and for the copy that ``kk import`` makes of it."""
    return id[:_WORDS_ID]


def read_version(path: str, blob: str, data: bytes | None) -> tuple[Version, Contents]:
    """What cannot be read has no passages, and a problem that says why."""
    try:
        contents = _contents(path, data)
        contents.problems += contents.why_empty(path)
    except KernelError as error:
        contents = Contents(problems=[Problem.of(error, path)])
    places = (Place(_id_of(m), m.ref, m.line, m.end_line) for m in contents.memories)
    return Version(blob, tuple(places), tuple(contents.problems)), contents


def is_readable(path: str) -> bool:
    """Whether the libraries that the document needs are installed."""
    return (format := format_of(path)) is None or format.reader.is_installed


def unread_version(ctx: Context, path: str, blob: str, held: Version | None) -> Version:
    """A document whose reader is not installed keeps the passages that the store has of it."""
    if held:
        places = held.places
    else:
        with ctx.read() as graph:
            places = tuple(Place(*row) for row in graph.query(_PLACES, id=source_id(path)))
    return Version(blob, places, (Problem.of(needs_extra(path), path),))


def put_passages(
    ctx: Context,
    draft: Draft,
    path: str,
    version: Version,
    contents: Contents,
    missing: Collection[str],
) -> None:
    """Put the passages with the ``missing`` ids, and set all of the version's in its order."""
    old = draft.get(Source, source_id(path))
    source = old or Source(id=source_id(path), scope=SHARED, kind=FOLLOWED, uri=path, at=draft.now)
    title = contents.title and redact(contents.title)[0]
    draft.put(source.but(title=title, status="active", records=len(version.places)))
    for id, found in zip(version.ids, contents.memories, strict=True):
        if id in missing:
            before = draft.get(Memory, id)
            memory = Memory(
                id=id,
                scope=SHARED,
                text=found.text,
                kind=found.kind,
                ref=found.ref,
                at=found.at,
                recorded_at=before.recorded_at if before else draft.now,
                actor="kernel",
                source_id=source.id,
                line=found.line,
                end_line=found.end_line,
                heading=found.heading,
                tags=found.tags,
            )
            add_memory(ctx, draft, memory)
    stored = [id for id in version.ids if draft.get(Memory, id)]
    _reorder(draft, stored, draft.query(_ORDER, id=source.id) if old else [])


def _reorder(draft: Draft, ids: list[str], edges: Iterable[list[str]]) -> None:
    """A passage has one successor, so the version that was read last decides."""
    wanted, old, members = set(pairwise(ids)), {(a, b) for a, b in edges}, set(ids)
    for a, b in old - wanted:
        if a in members or b in members:
            draft.remove(Next.between(Memory.handle_of(a), Memory.handle_of(b)))
    for a, b in sorted(wanted - old):
        draft.put(Next.between(Memory.handle_of(a), Memory.handle_of(b)))


def _contents(path: str, data: bytes | None) -> Contents:
    format = format_of(path)
    if format is None or data is None or len(data) > format.reader.limit:
        raise KernelError(
            "unreadable_file",
            f"{path} is too large, or cannot be read.",
            hint="Split it, or name it in a .kkignore file.",
        )
    document = format.reader.read(data, path)
    widths = [len(b.cells) for section in document.sections for b in section.blocks if b.cells]
    if len(widths) > limits.FOLLOWED_ROWS or sum(widths) > limits.FOLLOWED_CELLS:
        raise KernelError(
            "table_too_large",
            f"{path} has more than {limits.FOLLOWED_ROWS:,} rows or {limits.FOLLOWED_CELLS:,} "
            "cells, so its rows are not recalled. Citations of it are checked all the same.",
            hint="`kk import` makes its rows recallable. To hide it, name it in a .kkignore file.",
        )
    front = FrontMatter(document, path)
    contents = note_contents(document, path, front.at)
    # A branch must not change the project's claims, so properties are kept as one more passage.
    if (properties := front.as_text()) and contents.title:
        tags = contents.memories[0].tags if contents.memories else ()
        heading = contents.memories[0].heading if tags else contents.title
        head = FoundMemory(identity=(path, properties), text=properties, kind="passage", tags=tags)
        contents.memories.insert(0, replace(head, ref=f"{path}:1", line=1, heading=heading))
    return contents


def _id_of(found: FoundMemory) -> str:
    words = derive_id("mem", "default", *(redact(part)[0] for part in found.identity))
    setting = derive_id("", redact(found.heading or "")[0], str(found.at), *found.tags)
    return words + setting[-6:]


_PASSAGES = (
    "MATCH (m:Memory) WHERE m.status IN ['forgotten', 'erased'] "
    "OR (m.status = 'active' AND m.kind = 'passage' AND m.scope = $scope) RETURN m.id, m.status"
)


class StoredPassages(Follower):
    def __init__(self) -> None:
        self.active: set[str] = set()
        self._withheld: set[str] = set()
        #: It rises whenever a passage goes, as one does when another machine retires it.
        self.losses = 0

    def missing(self, version: Version) -> list[str]:
        """What was forgotten or erased is never missing."""
        absent = (id for id in version.ids if id not in self.active)
        return [id for id in absent if words_id(id) not in self._withheld]

    def position(self) -> Position | None:
        return None

    def apply(self, commit: Commit) -> None:
        for id in commit.changes.removed(Memory):
            self._note(id, "removed")
        for memory in commit.changes.put(Memory):
            if memory.status != "active" or (memory.kind, memory.scope) == ("passage", SHARED):
                self._note(memory.id, memory.status)

    def must_see(self, changes: ChangeSet) -> bool:
        written = changes.put(Memory)
        return any(memory.kind == "passage" or memory.status != "active" for memory in written)

    def rebuild(self, graph: View, position: Position) -> None:
        self.active, self._withheld = set(), set()
        self.losses += 1
        for id, status in graph.query(_PASSAGES, scope=SHARED):
            self._note(id, status)

    def _note(self, id: str, status: str) -> None:
        if status in ("forgotten", "erased"):
            self._withheld.add(words_id(id))
        if status == "active":
            self.active.add(id)
        elif id in self.active:
            self.active.remove(id)
            self.losses += 1
