"""MENTIONS edges between memories and the entities that they name, whichever came first."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..operations import SHARED, Context
from ..store.draft import Draft
from ..store.records import Handle
from .names import NameMatcher, Names
from .records import Entity, Memory, Mentions, Name

# With more new names than this, reading every memory once beats searching for them in the engine.
_MAX_SEARCHED_NAMES = 20


def link_mentions(ctx: Context, draft: Draft) -> None:
    """Link the draft's new memories and new names, once, when it commits."""
    draft.before_commit(_Linker(ctx.service(Names)))


@dataclass(frozen=True)
class _Linker:
    known: Names

    def __call__(self, draft: Draft) -> None:
        names = draft.changes.put(Name)
        drafted = NameMatcher(names)
        for memory in draft.changes.put(Memory):
            if memory.status == "active":
                text = _searched(memory.text, memory.speaker, memory.heading)
                for matcher in (drafted, self.known.stored):
                    _link(draft, matcher, memory.handle, memory.scope, text)
        if names:
            found = [m for m in _stored(draft, names) if next(drafted.find(m[2]), None)]
            draft.preload(Memory.table, [id for id, _, _ in found])
            draft.preload_edges(Mentions.table, [Memory.handle_of(id) for id, _, _ in found])
            for id, scope, text in found:
                if draft.row(Memory.handle_of(id)):
                    _link(draft, drafted, Memory.handle_of(id), scope, text)


def _searched(*parts: str | None) -> str:
    return "\n".join(part for part in parts if part)


def _link(draft: Draft, matcher: NameMatcher, memory: Handle, scope: str, text: str) -> None:
    for found in {found.name for found in matcher.find(text)}:
        # The draft may have removed the name, or moved it to another entity.
        changed = found.handle in draft.changes.nodes or found.handle in draft.changes.removed_nodes
        name = draft.get(Name, found.id) if changed else found
        if name and (name.scope == scope or SHARED in (name.scope, scope)):
            draft.put(Mentions.between(memory, Entity.handle_of(name.entity_id)))


def _stored(draft: Draft, names: list[Name]) -> Iterator[tuple[str, str, str]]:
    """The id, scope and text of stored memories, among them all that may hold one of the names."""
    few = len(names) <= _MAX_SEARCHED_NAMES
    pattern = "(?i)" + "|".join(_loose_pattern(name.key) for name in names) if few else ""
    rows = draft.query(
        "MATCH (m:Memory) WHERE m.status = 'active' AND (regexp_matches(m.text, $pattern) "
        "OR regexp_matches(m.speaker, $pattern) OR regexp_matches(m.heading, $pattern)) "
        "RETURN m.id, m.scope, m.text, m.speaker, m.heading",
        pattern=pattern,
    )
    return ((id, scope, _searched(*parts)) for id, scope, *parts in rows)


def _loose_pattern(key: str) -> str:
    """Matches every spelling of a key's start, and more: any other script's letter may stand in."""
    other = "[^ -~]"
    if not key.isascii():
        return other
    return "[^a-z0-9]*".join(f"(?:{letter}|{other})" for letter in key[:10] if letter.isalnum())
