"""JSON Lines with one memory on each line."""

from collections import Counter
from dataclasses import replace

from ....ontology.dates import date_order
from ....protocol.errors import KernelError
from ....protocol.problems import Problem
from ....workspace.jsonlines import JsonLine, read_json_lines
from ..candidate import JSON_LINES, Candidate
from ..contents import Contents, FoundMemory
from ..registry import KnowledgeFormat
from ..values import Fields

_TEXT = ("text", "content", "memory")
_AT = ("at", "timestamp", "created_at", "date")


class Memories(KnowledgeFormat):
    name = "memories"
    fallback = 1

    def recognises(self, file: Candidate) -> bool:
        if file.named and file.suffix in JSON_LINES:
            return True
        keys = _TEXT if file.named else _TEXT[:1]
        return any(key in item.fields for item in file.objects for key in keys)

    def read(self, file: Candidate) -> Contents:
        contents = Contents()
        records: list[tuple[int, dict[str, object]]] = []
        for item in read_json_lines(file.path, name=file.uri):
            if isinstance(item, JsonLine):
                records.append((item.line, item.fields))
            else:
                contents.problems.append(item)
        order = date_order({str(fields[k]) for _, fields in records for k in _AT if k in fields})
        seen = Counter[tuple[str, ...]]()
        for line, fields in records:
            try:
                memory = memory_from(Fields(fields, order), line)
            except KernelError as error:
                contents.problems.append(Problem.of(error, file.uri, line))
                continue
            seen[memory.identity] += 1
            if memory.session and not memory.ref and (count := seen[memory.identity]) > 1:
                # In a conversation, a second "yes" is another turn and not a duplicate.
                memory = replace(memory, identity=(*memory.identity, str(count)))
            contents.memories.append(memory)
        return contents


def memory_from(fields: Fields, line: int) -> FoundMemory:
    """The memory in one record. Its identity is what it says, so it survives a moved line."""
    text, at = fields.required(*_TEXT), fields.time(*_AT)
    ref, speaker, session = fields.text("ref"), fields.text("speaker"), fields.text("session")
    return FoundMemory(
        identity=(text, ref or "", speaker or "", session or "", str(at.timestamp()) if at else ""),
        text=text,
        line=line,
        end_line=line,
        thread=session,
        ref=ref,
        speaker=speaker,
        session=session,
        at=at,
        hints=fields.texts("hints"),
        tags=fields.texts("tags"),
    )
