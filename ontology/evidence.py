"""The evidence behind a claim, an assertion or a proposal, down to file and line."""

from datetime import datetime

from ..operations import Context, Reply
from ..store.records import Node
from ..store.view import View
from .claims import is_extracted_rule
from .records import Assertion, Memory, Source, StatedIn, SupportedBy
from .scopes import visible


class EvidenceInfo(Reply):
    id: str
    #: ``memory``, ``assertion``, or ``source`` for a row or a field that states a claim outright.
    kind: str
    text: str
    #: Other than ``active``, the text has been edited out, forgotten or erased.
    status: str
    speaker: str | None = None
    at: datetime | None = None
    file: str | None = None
    line: int | None = None
    end_line: int | None = None
    ref: str | None = None


def evidence_for(ctx: Context, graph: View, node: Node) -> list[EvidenceInfo]:
    """An assertion's own evidence follows it."""
    found: list[EvidenceInfo] = []
    for edge in sorted(graph.edges(SupportedBy, node), key=lambda edge: edge.target):
        if memory := visible(ctx, graph, Memory, edge.target.id):
            found.append(describe_memory(graph, memory))
        elif said := visible(ctx, graph, Assertion, edge.target.id):
            found.append(
                EvidenceInfo(
                    id=said.id,
                    kind="assertion",
                    text=f"{said.speaker} {said.predicate}: {said.text}",
                    status=said.status,
                    speaker=said.speaker,
                    at=said.at,
                    ref=said.source,
                )
            )
            found += evidence_for(ctx, graph, said)
    for edge in graph.edges(StatedIn, node):
        source = graph.need(Source, edge.target.id)
        if is_extracted_rule(node) and any(each.file == source.uri for each in found):
            continue  # Its passage is listed already.
        found.append(
            EvidenceInfo(
                id=source.id,
                kind="source",
                text=source.title or source.uri,
                status=source.status,
                at=source.at,
                file=source.uri,
                line=edge.line,
            )
        )
    return found


def describe_memory(graph: View, memory: Memory) -> EvidenceInfo:
    source = graph.get(Source, memory.source_id) if memory.source_id else None
    return EvidenceInfo(
        id=memory.id,
        kind="memory",
        text=memory.text,
        status=memory.status,
        speaker=memory.speaker,
        at=memory.at or memory.recorded_at,
        file=source and source.uri,
        line=memory.line,
        end_line=memory.end_line,
        ref=memory.ref,
    )
