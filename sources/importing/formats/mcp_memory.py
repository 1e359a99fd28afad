"""The file of the Model Context Protocol's reference memory server."""

from ....protocol.errors import KernelError
from ....protocol.problems import Problem
from ....workspace.jsonlines import JsonLine, read_json_lines
from ..candidate import Candidate
from ..contents import Contents, FoundEntity, FoundLink, FoundMemory
from ..registry import KnowledgeFormat
from ..values import Fields, members, scalar_text


class McpMemory(KnowledgeFormat):
    """An observation has no slot, so it becomes a memory about its entity and not a claim."""

    name = "mcp-memory"

    def recognises(self, file: Candidate) -> bool:
        return any(
            (fields.get("type") == "entity" and "entity_type" in fields)
            or (fields.get("type") == "relation" and "relation_type" in fields)
            for fields in (item.fields for item in file.objects)
        )

    def read(self, file: Candidate) -> Contents:
        contents = Contents()
        for item in read_json_lines(file.path, name=file.uri):
            if isinstance(item, Problem):
                contents.problems.append(item)
                continue
            try:
                _add(contents, item)
            except KernelError as error:
                contents.problems.append(Problem.of(error, file.uri, item.line))
        return contents


def _add(contents: Contents, item: JsonLine) -> None:
    fields, line = Fields(item.fields), item.line
    if fields.choice("type", ("entity", "relation")) == "relation":
        source, target = fields.required("from"), fields.required("to")
        type = fields.required("relation_type")
        contents.links.append(FoundLink(source=source, type=type, target=target, line=line))
    else:
        name = fields.required("name")
        contents.entities.append(FoundEntity(name=name, type=fields.text("entity_type"), line=line))
        contents.memories += [
            FoundMemory(identity=(name, text), text=text, line=line, heading=name, about=(name,))
            for text in map(scalar_text, members(item.fields.get("observations")))
            if text
        ]
