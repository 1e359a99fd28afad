"""Which part of the graph a file stands for, and which parts a commit has changed."""

from collections.abc import Iterable, Iterator

from ...store.changes import ChangeSet
from ...store.view import View
from ..anchors.records import Anchor, AnchoredTo
from ..links import links_of
from ..names import name_key
from ..records import Claim, Entity, HasName, Link, Memory, Name
from .format import SCOPES

#: A table's name, and then what finds the rows. It means nothing outside its store.
Key = tuple[str, ...]


def key_of(record: Claim | Link | Entity | Memory) -> Key:
    """All versions and values of a slot have one key."""
    if isinstance(record, Claim):
        return Claim.table, record.aspect_id, name_key(record.group_name), name_key(record.key)
    if isinstance(record, Link):
        return Link.table, record.source.id, record.id
    return record.table, record.id


def changed_keys(changes: ChangeSet) -> Iterator[Key]:
    """The key of an anchor names its holder, until ``resolved`` has looked that up."""
    records = (*changes.put(Claim), *changes.put(Entity), *changes.put_edges(Link))
    yield from (key_of(record) for record in records if record.scope in SCOPES)
    for node, row in changes.nodes.items():
        if node.table == Memory.table and row.get("shared"):
            yield Memory.table, node.id
        elif node.table == Name.table and row["scope"] in SCOPES:
            yield Entity.table, row["entity_id"]
        elif node.table == Anchor.table and row["scope"] in SCOPES:
            yield Anchor.table, row["holder_id"]
    yield from ((Anchor.table, edge.source.id) for edge in changes.cut_edges(AnchoredTo))
    yield from ((Entity.table, edge.source.id) for edge in changes.cut_edges(HasName))


def resolved(graph: View, keys: Iterable[Key]) -> set[Key]:
    """With holders for anchors, and with the links of an entity that may have a new name."""
    found: set[Key] = set()
    for key in keys:
        if key[0] != Anchor.table:
            found.add(key)
        elif holder := graph.get(Claim, key[1]) or graph.get(Memory, key[1]):
            found.add(key_of(holder))
        entity = graph.get(Entity, key[1]) if key[0] == Entity.table else None
        if entity and entity.updated_at != entity.created_at:
            found.update(map(key_of, links_of(graph, entity, SCOPES)))
    return found
