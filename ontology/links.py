"""Typed links between entities."""

import re
from typing import Any

from ..operations import Context
from ..operations.secrets import screened
from ..protocol.errors import KernelError
from ..store.draft import Draft
from ..store.records import EdgeKey, derive_id
from ..store.view import View
from .records import Entity, Link

#: The usual types. Any other is accepted, so that an import can keep a foreign type's name.
LINK_TYPES = (
    "uses", "requires", "owned_by", "owns", "blocks", "informs", "maintains", "implements",
    "built", "depends_on", "related_to", "learned_from", "teaches", "knows", "assumes",
    "supports_claim", "authored_by", "links_to", "contains", "contains_note", "contradicts",
    "supersedes", "part_of", "produced_artifact", "precedes", "follows", "triggers", "may_execute",
    "requires_approval_from", "impacts", "produces", "consumes",
)  # fmt: skip


def link_type(text: str) -> str:
    """A usual type in any spelling gets its usual one; another keeps its own."""
    bare = re.sub(r"[\s_-]", "", text).lower()
    return next((usual for usual in LINK_TYPES if usual.replace("_", "") == bare), text)


def find_link(draft: Draft, scope: str, source: Entity, type: str, target: Entity) -> Link | None:
    key = link_key(scope, source, type, target)
    row = draft.edge_row(key)
    return None if row is None else Link.from_row(key, row)


def ensure_link(
    ctx: Context, draft: Draft, source: Entity, type: str, target: Entity, **columns: Any
) -> Link:
    """Create the link in the caller's scope, or revive and update the one that is there.

    ``columns`` may give confidence, strength, reason and source_id; None leaves one as it is.
    """
    if source.id == target.id:
        raise KernelError(
            "self_link",
            f"{source.name!r} cannot be linked to itself.",
            hint="Name two different entities. Spellings of one name are one entity.",
        )
    key = link_key(ctx.scope, source, type, target)
    old = find_link(draft, ctx.scope, source, type, target)
    times = {"created_at": draft.now, "updated_at": draft.now}
    link = old or Link.between(
        source, target, id=key.id, scope=ctx.scope, type=link_type(type), **times
    )
    given = {name: value for name, value in columns.items() if value is not None}
    if "reason" in given:
        given["reason"] = screened(draft, given["reason"])
    link = link.but(status="active", archived_at=None, **given)
    if link.type == "related_to" and not (link.reason or "").strip():
        raise KernelError(
            "reason_required",
            "A related_to link needs a reason, or it says nothing.",
            hint="Add --reason, or choose a type such as depends_on, uses or part_of.",
        )
    return link if link == old else draft.put(link.but(updated_at=draft.now))


def archive_link(draft: Draft, link: Link) -> Link:
    if link.status == "archived":
        return link
    return draft.put(link.but(status="archived", archived_at=draft.now, updated_at=draft.now))


def links_of(graph: View, entity: Entity, scopes: tuple[str, ...] | None) -> list[Link]:
    """The links to and from the entity in these scopes, or with None in any, archived ones too."""
    both = [*graph.edges(Link, source=entity), *graph.edges(Link, target=entity)]
    return [link for link in both if scopes is None or link.scope in scopes]


def link_key(scope: str, source: Entity, type: str, target: Entity) -> EdgeKey:
    id = derive_id("lnk", scope, source.id, link_type(type).casefold(), target.id)
    return EdgeKey(Link.table, source.handle, target.handle, id)
