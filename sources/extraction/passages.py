"""The memories to extract from, note by note, each with the entity that it speaks of."""

import re
from collections import defaultdict
from collections.abc import Callable

from ...ontology.entities import find_entity
from ...ontology.project_name import project_name
from ...ontology.records import FETCHED, FOLLOWED, REPLACED, Describes, Entity, Memory, Source
from ...ontology.rules.formats import is_instruction_file
from ...ontology.slots import Slot, slot_versions
from ...ontology.timeline import holding
from ...operations import SHARED, Context
from ...protocol.field_names import field_name
from ...store.view import View
from ..documents.service import followed_documents
from ..importing.formats.note_contents import HEADING_SEPARATOR
from .findings import Passage

# Such a note speaks of the project as a whole.
_GENERAL_TITLE = re.compile(
    r"(?:[^_]+_){0,2}(readme|agents|claude|gemini|contributing|notes|memory|rules|constraints"
    r"|conventions|guidelines|instructions|policies)(?:_md)?"
)
_GENERAL_FILE = re.compile(r"(?i)(?:docs?/|\.github/)?CONTRIBUTING\.\w+|README\.\w+")
_STATUS = Slot("properties", "general", "status")


def notes(
    ctx: Context, graph: View, wanted: Callable[[str], bool], *, every_kind: bool
) -> list[list[Passage]]:
    """The scope's active passages, or with ``every_kind`` all its memories, in reading order.

    ``wanted`` is asked with each file's path, which is empty for memories of no file.
    A document that the caller's checkout follows is read as it stands there.
    """
    sources = {
        s.id: s for s in graph.find(Source, scope=ctx.scope) if s.kind not in (FOLLOWED, FETCHED)
    }
    grouped = defaultdict[tuple[str, str], list[Memory]](list)
    for memory in graph.find(Memory, scope=ctx.scope, status="active"):
        source = sources.get(memory.source_id or "")
        if (source or not memory.source_id) and (every_kind or memory.kind == "passage"):
            grouped[(source.uri, "") if source else ("", memory.session or "")].append(memory)
    for memories in grouped.values():
        memories.sort(key=lambda m: (m.line or 0, m.at or m.recorded_at, m.id))
    if versions := followed_documents(ctx).versions:
        shared = {m.id: m for m in graph.find(Memory, scope=SHARED, status="active")}
        for path, version in versions.items():
            grouped[path, ""] = [shared[id] for id in version.ids if id in shared]
    described = {
        source.uri: edge.target.id
        for edge in graph.edges(Describes)
        if (source := sources.get(edge.source.id))
    }
    reader = _Subjects(ctx, graph)
    return [
        reader.passages(path, memories, graph.get(Entity, described.get(path, "")))
        for (path, _), memories in sorted(grouped.items())
        if wanted(path) and memories and REPLACED not in memories[0].tags
    ]


class _Subjects:
    def __init__(self, ctx: Context, graph: View) -> None:
        self._scope, self._graph = ctx.scope, graph
        self._project = project_name(ctx)
        self._known: dict[str, str | None] = {}

    def passages(
        self, path: str, memories: list[Memory], described: Entity | None
    ) -> list[Passage]:
        stated = holding(slot_versions(self._graph, described, _STATUS)) if described else []
        passages: list[Passage] = []
        for memory in memories:
            headings = tuple(memory.heading.split(HEADING_SEPARATOR)) if memory.heading else ()
            subject, declared = self._subject(path, headings, described)
            passage = Passage(
                memory_id=memory.id,
                text=memory.text,
                headings=headings,
                subject=subject or memory.speaker or self._project,
                project=self._project,
                status=stated[0].value.casefold() if stated else None,
                path=path,
                declared=declared,
            )
            passages.append(passage)
        return passages

    def _subject(
        self, path: str, headings: tuple[str, ...], described: Entity | None
    ) -> tuple[str | None, bool]:
        """The innermost heading that names a known entity, or else the note itself."""
        if not headings or is_instruction_file(path):
            return None, False
        if named := next(filter(None, map(self._entity, reversed(headings[1:]))), None):
            return named, True
        general = _GENERAL_TITLE.fullmatch(field_name(headings[0])) and path.count("/") < 2
        if general or _GENERAL_FILE.fullmatch(path):
            return None, False
        if described:
            return described.name, described.type != "unknown"
        return self._entity(headings[0]) or headings[0], bool(self._entity(headings[0]))

    def _entity(self, heading: str) -> str | None:
        if heading not in self._known:
            entity = find_entity(self._graph, self._scope, heading)
            # A tag such as "storage" is a concept, and a page with front matter has no type.
            # A heading of such a name is still about its own note.
            general = _GENERAL_TITLE.fullmatch(field_name(heading))
            usable = entity and entity.status == "active" and entity.type != "concept"
            if entity and entity.type == "unknown":
                usable = usable and not self._graph.edges(Describes, target=entity)
            self._known[heading] = entity.name if entity and usable and not general else None
        return self._known[heading]
