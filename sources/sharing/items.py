"""A shared item: a slot, a link, an entity or a memory that some checkout has a file for."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache

from pydantic import TypeAdapter

from ...ontology.names import name_key
from ...ontology.records import Claim, Entity, Link, Memory
from ...store.draft import Draft
from ...store.records import EdgeKey, Node, derive_id
from ...store.view import View
from .format import KnowledgeFile

#: A table's name, and then the ids and names that find the item's rows in this store.
Key = tuple[str, ...]

#: The one row that is no item. It holds the newest revision, so that a reader asks by key.
_NEWEST = "newest"


class SharedItem(Node):
    """Contents are named by git's id for the file, and no file is the empty string."""

    key: Key = ()
    #: Every path that its file has had, in any checkout.
    paths: tuple[str, ...] = ()
    #: The content that its rows in the graph stand for.
    blob: str = ""
    #: The marks of the versions of its file that have been put in force; see ``Version``.
    accepted: tuple[str, ...] = ()
    #: The checkout that last changed it, if git does not track the folder there.
    untracked_in: str | None = None
    #: An entity's name before any file could rename it.
    first_name: str | None = None
    #: The last content that was written through this store, as JSON, and its file's id.
    own: str | None = None
    own_blob: str = ""
    #: The own content is not committed, so it holds whatever becomes of the file.
    pending: bool = False
    #: Where it was written, at which commit, and over which contents, the committed one first.
    #: What the store knew before any file spoke of it has no checkout.
    checkout: str | None = None
    head: str | None = None
    over: tuple[str, ...] = ()
    #: Other branches had changed the file in these commits before, so they do not commit it.
    earlier_commits: tuple[str, ...] = ()
    revision: int = 0
    #: When it was first seen.
    at: datetime

    @classmethod
    def new(cls, key: Key, at: datetime) -> "SharedItem":
        return cls(id=item_id(key), key=key, at=at)

    @property
    def own_file(self) -> KnowledgeFile | None:
        return _adapter().validate_json(self.own) if self.own else None

    def owning(self, file: KnowledgeFile | None, blob: str) -> "SharedItem":
        own = file and _adapter().dump_json(file, exclude_defaults=True).decode()
        return self.but(own=own, own_blob=blob, pending=True)

    def accepting(self, *marks: str) -> "SharedItem":
        return self.but(accepted=_with(self.accepted, filter(None, marks)))

    def at_path(self, path: str) -> "SharedItem":
        return self.but(paths=_with(self.paths, [path]))

    def settled(self) -> "SharedItem":
        """Its own content has reached git, which says from now on where it holds."""
        return self.but(pending=False, checkout=None, head=None, over=(), earlier_commits=())


def key_of(record: Claim | Link | Entity | Memory) -> Key:
    """All versions and values of a slot have one key."""
    if isinstance(record, Claim):
        return slot_key(record.entity_id, record.aspect_id, record.group_name, record.key)
    if isinstance(record, Link):
        return Link.table, record.source.id, record.target.id, record.id
    return record.table, record.id


def slot_key(entity_id: str, aspect_id: str, group: str, key: str) -> Key:
    return Claim.table, entity_id, aspect_id, name_key(group), name_key(key)


def entities_of(key: Key) -> Key:
    """The ids of the entities that the item is about."""
    return {Claim.table: key[1:2], Link.table: key[1:3], Entity.table: key[1:2]}.get(key[0], ())


def link_of(draft: Draft, key: Key) -> Link | None:
    edge = EdgeKey(Link.table, Entity.handle_of(key[1]), Entity.handle_of(key[2]), key[3])
    row = draft.edge_row(edge)
    return None if row is None else Link.from_row(edge, row)


def item_id(key: Key) -> str:
    return derive_id("item", *key)


def revision_of(graph: View) -> int:
    """It rises with every commit that changes shared knowledge."""
    return ((newest := graph.get(SharedItem, _NEWEST)) and newest.revision) or 0


def items_since(graph: View, revision: int) -> dict[str, SharedItem]:
    match = "MATCH (n:SharedItem) WHERE n.revision > $revision"
    found = graph.select(SharedItem, match, revision=revision)
    return {item.id: item for item in found if item.key}


def put_items(draft: Draft, items: list[SharedItem]) -> None:
    """They are not screened for secrets, because they only repeat what is stored already."""
    revision = revision_of(draft) + 1
    draft.preload(SharedItem.table, [item.id for item in items])
    for item in (*items, SharedItem(id=_NEWEST, at=draft.now)):
        draft.put_row(item.handle, item.but(revision=revision).row())


def _with(old: tuple[str, ...], new: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*old, *new)))


@cache
def _adapter() -> TypeAdapter[KnowledgeFile]:
    return TypeAdapter(KnowledgeFile)
