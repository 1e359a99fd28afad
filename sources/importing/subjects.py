"""Which entity a note is, when other notes have its title or have linked to it already."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ...ontology.entities import add_name, create_entity, find_entity, find_name
from ...ontology.merging import merge
from ...ontology.names import name_key
from ...ontology.records import Describes, Entity, Link, Source
from ...ontology.slots import claims_of
from ...store.draft import Draft
from .contents import FoundEntity
from .state import FileImport


def titled_entity(file: FileImport, draft: Draft, title: str) -> Entity | None:
    """An entity apart, if the title leads to another note's. Two notes are never one by chance.

    It is named by its own spelling where that differs, as ``.NET`` from ``NET``, and otherwise
    by as many of its folders as it takes, as ``web/Overview``.
    """
    names, scope = list(_names(title, file.source.uri)), file.ctx.scope
    own = draft.targets(file.source, Describes, Entity)
    for name in names:
        entity = find_entity(draft, scope, name)
        if entity in own and entity and not _has_other_note(file, draft, entity):
            return entity
    for name in names:
        entity, known = find_entity(draft, scope, name), find_name(draft, scope, name)
        if not (entity and _has_other_note(file, draft, entity)):
            return None if name == title else file.entity(draft, name)
        if known and known.text.casefold() != name.casefold():
            return create_entity(file.ctx, draft, name, apart=True)
    return None


def linked_entity(file: FileImport, draft: Draft, target: str) -> Entity:
    """The entity of ``[[folder/Note]]``: the folder tells apart the notes of one name."""
    parts = target.split("/")
    for start in range(len(parts) - 1):
        if entity := find_entity(draft, file.ctx.scope, "/".join(parts[start:])):
            return entity
    return file.entity(draft, parts[-1])


def adopt_placeholders(file: FileImport, draft: Draft, found: FoundEntity, name: str) -> None:
    """Make one entity of those that links created under a note's names before it was read."""
    scope = file.ctx.scope
    for alias in found.aliases:
        waiting, entity = find_entity(draft, scope, alias), find_entity(draft, scope, name)
        if not waiting or waiting == entity or not _is_placeholder(draft, waiting):
            continue
        if entity:
            merge(file.ctx, draft, waiting, entity)
        else:
            add_name(file.ctx, draft, waiting, name)
            if not claims_of(draft, waiting):
                draft.put(waiting.but(name=name, updated_at=draft.now))


def _is_placeholder(draft: Draft, entity: Entity) -> bool:
    bare = (entity.type, entity.status) == ("unknown", "active")
    if not bare or draft.edges(Describes, target=entity):
        return False
    links = draft.edges(Link, target=entity)
    return bool(links) and all(link.source_id for link in links)


def _has_other_note(file: FileImport, draft: Draft, entity: Entity) -> bool:
    """A note that was moved, or that gives the entity's name in its front matter, is no rival."""
    return any(
        other.id != file.source.id
        and (file.ctx.project.root / other.uri).exists()
        and name_key(entity.name) in map(name_key, _names(other.title or "", other.uri))
        for other in draft.sources(entity, Describes, Source)
    )


def _names(title: str, uri: str) -> Iterator[str]:
    path = PurePosixPath(uri.lstrip("/"))
    folders = path.parent.parts
    for start in range(len(folders), -1, -1):
        yield "/".join((*folders[start:], title))
    yield f"{title} ({uri})"
