"""What the indexes keep of a memory, a claim or an assertion, and how a commit changes it."""

import math
import re
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, IntFlag
from itertools import islice
from typing import Any

import numpy as np
import orjson

from ...ontology.records import (
    ADDED_RULES,
    FETCHED,
    REPLACED,
    Aspect,
    Assertion,
    Claim,
    Entity,
    Link,
    Memory,
    Mentions,
    Next,
    Source,
    SupportedBy,
)
from ...store.changes import ChangeSet
from ...store.records import EdgeKey, Handle
from ...store.view import View
from ..analysis import analyse
from ..english import TELLS_TIME
from .catalog import Catalog, KnownEntity, KnownLink, Line, seconds
from .text import Document, TextIndex
from .vectors import text_key

_NAME = re.compile(r"(?<=[a-z,] )[\"“]?([A-Z][a-z]\w*+)(?![,!?])|`([^`\s]{3,60})`")
_ENDS_ASKING = re.compile(r"[?？]\W*(?:\[[^\]]*\])?$")
_GIST = re.compile(r"\w+|[^\w\s.,;:!'‘’\"“”`*()]")
_SPEAKS_FOR_ITSELF = 15
_FILLERS = frozenset(("a", "an", "the", "please", "just", "also", "really", "very"))

Recallable = Memory | Claim | Assertion
RECALLABLE = (Memory, Claim, Assertion)

_BATCH = 20_000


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
    fields |= {"untrusted": True} if memory.kind == FETCHED else {}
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


def whole_graph(graph: View) -> Iterator[ChangeSet]:
    """All that recall follows, as changes to an empty graph, in pieces."""
    for kind in (Source, Entity, Aspect, *RECALLABLE):
        rows = graph.rows(kind.table)
        while batch := rows[:_BATCH]:
            del rows[:_BATCH]
            yield ChangeSet(nodes={Handle(kind.table, row["id"]): row for row in batch})
    for edge in (Next, Mentions, SupportedBy, Link):
        edges = iter(graph.edge_rows(edge.table).items())
        while piece := dict(islice(edges, _BATCH)):
            yield ChangeSet(edges=piece)


def follow(changes: ChangeSet, catalog: Catalog, text: TextIndex) -> list[int]:
    """Apply the changes, and return the rows that were put. Applying them twice does no harm."""
    _remove(changes, catalog)
    _put_tables(changes, catalog)
    gone = [catalog.ids.find(id) for kind in RECALLABLE for id in changes.removed(kind)]
    lines = {row: Line() for row in gone if row is not None}
    documents: dict[int, Document | None] = dict.fromkeys(lines)
    catalog.mentions.remove_ends(0, list(lines))
    for end in (0, 1):
        catalog.support.remove_ends(end, list(lines))
    for kind in RECALLABLE:
        for node in changes.put(kind):
            row = catalog.ids.number(node.id)
            lines[row], documents[row] = _indexed(node, catalog)
    if lines:
        text.put(documents)
        catalog.put(list(lines), list(lines.values()))
    _put_edges(changes, catalog)
    return [row for row, document in documents.items() if document]


def is_recalled(node: Recallable) -> bool:
    """Every version of a claim is, for the time that it held.

    A shared memory stays indexed when it is retired, since another checkout may have it.
    """
    is_shared = isinstance(node, Memory) and node.shared and node.status != "erased"
    return isinstance(node, Claim) or node.status == "active" or bool(is_shared)


def overlaid(catalog: Catalog, overlay: ChangeSet | None) -> Catalog:
    """A copy in which the rows, entities and links hold as one checkout has them."""
    if not overlay:
        return catalog
    twin = copy(catalog)
    nodes = (*overlay.put(Claim), *overlay.put(Memory))
    rows = ((catalog.ids.find(node.id), node) for node in nodes)
    lines = {row: _indexed(node, catalog)[0] for row, node in rows if row is not None}
    lines = {row: line for row, line in lines.items() if row < twin.count}
    for name in ("audience", "lineage", "start", "end", "archived"):
        setattr(twin, name, column := getattr(twin, name).copy())
        column[list(lines)] = [getattr(line, name) for line in lines.values()]
    twin.expiring = np.union1d(twin.expiring, list(lines)).astype(np.int32)
    twin.entities, twin.sources, twin.weights = {**twin.entities}, {}, {**twin.weights}
    twin.links = twin.links | {
        k.source.id: {**twin.links.get(k.source.id, {})} for k in overlay.edges
    }
    _put_tables(overlay, twin)
    _put_links(overlay, twin)
    return twin


def thread_of(scope: str, source_id: str | None, session: str | None) -> str:
    return f"{scope}\x1f{source_id}\x1f{session}"


def entry_of(node: Recallable, catalog: Catalog) -> Entry:
    if isinstance(node, Assertion):
        entity = catalog.known_entity(node.entity_id)
        return assertion_entry(node, entity.name if entity else "")
    return claim_entry(node) if isinstance(node, Claim) else memory_entry(node)


def _indexed(node: Recallable, catalog: Catalog) -> tuple[Line, Document | None]:
    if not is_recalled(node):
        return Line(), None
    entry, scope = entry_of(node, catalog), catalog.label(node.scope)
    terms = analyse(entry.searched).all
    line = Line(
        scope=scope,
        audience=scope,
        cues=entry.cues,
        length=len(terms),
        key=text_key(entry.searched),
        gist=entry.gist,
        recorded=seconds(node.recorded_at),
    )
    if isinstance(node, Memory):
        thread = thread_of(node.scope, node.source_id, node.session)
        line = line._replace(
            speaker=catalog.speaker_label(node.speaker),
            thread=catalog.label(thread if node.source_id or node.session else None),
            start=seconds(node.at or node.recorded_at),
            end=seconds(node.expires_at),
        )
        line = line if node.status == "active" else line._replace(audience=-1, end=-math.inf)
    elif isinstance(node, Assertion):
        line = line._replace(
            kind=Kind.ASSERTION,
            speaker=catalog.speaker_label(node.speaker),
            entity=catalog.label(node.entity_id),
            start=seconds(node.at),
        )
    else:
        line = line._replace(
            kind=Kind.CONSTRAINT if node.kind == "constraint" else Kind.CLAIM,
            audience=scope if node.status == "current" else -1,
            entity=catalog.label(node.entity_id),
            aspect=catalog.label(node.aspect_id),
            lineage=text_key(node.lineage),
            version=node.version,
            start=seconds(node.valid_from),
            end=seconds(node.valid_to),
            archived=seconds(node.archived_at),
        )
    fields = {name: value for name, value in entry.fields.items() if value is not None}
    if entry.searched != fields["text"]:
        fields["searched"] = entry.searched
    return line, Document(scope, terms, orjson.dumps(fields))


def _remove(changes: ChangeSet, catalog: Catalog) -> None:
    for first, second in _row_pairs(changes.cut_edges(Next), catalog):
        catalog.part(first, second)
    catalog.mentions.remove(_mention_pairs(changes.cut_edges(Mentions), catalog))
    catalog.support.remove(_row_pairs(changes.cut_edges(SupportedBy), catalog))
    for key in changes.cut_edges(Link):
        catalog.links.get(key.source.id, {}).pop(key.id, None)
    for id in changes.removed(Source):
        catalog.sources.pop(id, None)
    for id in (entities := changes.removed(Entity)):
        catalog.entities.pop(id, None)
        catalog.links.pop(id, None)
    catalog.pinned -= set(entities)
    catalog.mentions.remove_ends(1, [catalog.label(id) for id in entities])


def _put_tables(changes: ChangeSet, catalog: Catalog) -> None:
    catalog.sources.update({source.id: source.uri for source in changes.put(Source)})
    entities = changes.put(Entity)
    catalog.entities.update({each.id: KnownEntity(each.scope, each.name) for each in entities})
    pinned = {each.id for each in entities if each.pinned and each.status == "active"}
    catalog.pinned = catalog.pinned - {each.id for each in entities} | pinned
    for aspect in changes.put(Aspect):
        if aspect.used_at:
            catalog.weights[aspect.id] = (aspect.weight, seconds(aspect.used_at))


def _put_edges(changes: ChangeSet, catalog: Catalog) -> None:
    def keys(table: str) -> list[EdgeKey]:
        return [key for key in changes.edges if key.table == table]

    for first, second in _row_pairs(keys(Next.table), catalog):
        catalog.join(first, second)
    catalog.mentions.add(_mention_pairs(keys(Mentions.table), catalog))
    catalog.support.add(_row_pairs(keys(SupportedBy.table), catalog))
    _put_links(changes, catalog)


def _put_links(changes: ChangeSet, catalog: Catalog) -> None:
    for link in changes.put_edges(Link):
        ended = None if link.status == "active" else seconds(link.archived_at or link.updated_at)
        catalog.links.setdefault(link.source.id, {})[link.id] = KnownLink(
            link.target.id,
            link.scope,
            link.type,
            link.confidence,
            link.strength,
            seconds(link.created_at),
            ended,
        )


def _row_pairs(keys: Iterable[EdgeKey], catalog: Catalog) -> list[tuple[int, int]]:
    ends = ((catalog.ids.find(key.source.id), catalog.ids.find(key.target.id)) for key in keys)
    return [
        (source, target) for source, target in ends if source is not None and target is not None
    ]


def _mention_pairs(keys: Iterable[EdgeKey], catalog: Catalog) -> list[tuple[int, int]]:
    ends = ((catalog.ids.find(key.source.id), catalog.label(key.target.id)) for key in keys)
    return [(row, entity) for row, entity in ends if row is not None]
