"""The memories to extract from, note by note, each with the entity that it speaks of."""

import re
from collections import defaultdict
from pathlib import Path

from ...operations import Context
from ...store.view import View
from ..entities import find_entity
from ..importing.formats.notes import HEADING_SEPARATOR
from ..readers.fields import field_name
from ..records import Describes, Entity, Memory, Source
from ..slots import Slot, slot_versions
from ..timeline import holding
from .findings import Passage

# Such a note speaks of the project as a whole.
_GENERAL_TITLE = re.compile(
    r"(?:[^_]+_){0,2}(readme|agents|claude|gemini|contributing|notes|memory|rules|constraints"
    r"|conventions|guidelines|instructions|policies)(?:_md)?"
)
_STATUS = Slot("properties", "general", "status")


def notes(
    ctx: Context, graph: View, below: Path | None, *, every_kind: bool
) -> list[list[Passage]]:
    """The scope's active passages, or with ``every_kind`` all its memories, in reading order."""
    sources = {source.id: source for source in graph.find(Source, scope=ctx.scope)}
    grouped = defaultdict[str, list[Memory]](list)
    for memory in graph.find(Memory, scope=ctx.scope, status="active"):
        source = sources.get(memory.source_id or "")
        inside = not below or (source and (ctx.project.root / source.uri).is_relative_to(below))
        if inside and (every_kind or memory.kind == "passage"):
            grouped[source.uri if source else memory.session or ""].append(memory)
    described = {edge.source.id: edge.target.id for edge in graph.edges(Describes)}
    reader = _Subjects(ctx, graph)
    return [
        reader.passages(memories, graph.get(Entity, described.get(memories[0].source_id or "", "")))
        for _, memories in sorted(grouped.items())
    ]


class _Subjects:
    def __init__(self, ctx: Context, graph: View) -> None:
        self._scope, self._graph = ctx.scope, graph
        self._project = ctx.project.root.name or "project"
        self._known: dict[str, str | None] = {}

    def passages(self, memories: list[Memory], described: Entity | None) -> list[Passage]:
        stated = holding(slot_versions(self._graph, described, _STATUS)) if described else []
        passages: list[Passage] = []
        for memory in sorted(memories, key=lambda m: (m.line or 0, m.at or m.recorded_at, m.id)):
            headings = tuple(memory.heading.split(HEADING_SEPARATOR)) if memory.heading else ()
            passage = Passage(
                memory_id=memory.id,
                text=memory.text,
                headings=headings,
                subject=self._subject(headings, described) or memory.speaker or self._project,
                project=self._project,
                status=stated[0].value.casefold() if stated else None,
            )
            passages.append(passage)
        return passages

    def _subject(self, headings: tuple[str, ...], described: Entity | None) -> str | None:
        """The innermost heading that names a known entity, or else the note itself."""
        if named := next(filter(None, map(self._entity, reversed(headings[1:]))), None):
            return named
        if not headings or _GENERAL_TITLE.fullmatch(field_name(headings[0])):
            return None
        return described.name if described else headings[0]

    def _entity(self, heading: str) -> str | None:
        if heading not in self._known:
            entity = find_entity(self._graph, self._scope, heading)
            # A tag such as "storage" is a concept; a heading of that name is still about its note.
            general = _GENERAL_TITLE.fullmatch(field_name(heading))
            usable = entity and entity.status == "active" and entity.type != "concept"
            self._known[heading] = entity.name if entity and usable and not general else None
        return self._known[heading]
