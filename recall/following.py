"""Carries a change to the graph into the catalog and the text index."""

from collections.abc import Iterable, Iterator
from itertools import islice

import orjson

from ..ontology.records import (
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
from ..store.changes import ChangeSet
from ..store.records import EdgeKey, Handle
from ..store.view import View
from .analysis import analyse
from .catalog import Catalog, KnownEntity, KnownLink, Line, seconds
from .entries import Entry, Kind, assertion_entry, claim_entry, memory_entry
from .text_index import Document, TextIndex
from .vector_file import text_key

Recallable = Memory | Claim | Assertion
RECALLABLE = (Memory, Claim, Assertion)

_BATCH = 20_000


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
    """Every version of a claim is, for the time that it held."""
    return isinstance(node, Claim) or node.status == "active"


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
