"""What a draft would change, as a reviewer reads it."""

from collections.abc import Iterator
from typing import Any, Literal

from ..operations import Reply
from ..store.draft import Draft
from ..store.records import Handle, Row
from .records import Entity, Link

# Bookkeeping, which tells a reviewer nothing and differs from one run to the next.
_UNSHOWN = {
    *("id", "scope", "entity_id", "aspect_id", "lineage", "group_name", "key", "actor", "at"),
    *("created_at", "updated_at", "recorded_at", "archived_at", "valid_from", "valid_to"),
    *("weight", "used_at"),
}
_SHOWN_TABLES = ("Entity", "Name", "Aspect", "Claim", "Assertion")


class RowChange(Reply):
    """``before`` and ``after`` hold the fields that differ."""

    action: Literal["create", "update", "remove"]
    table: str
    id: str
    label: str
    before: dict[str, Any]
    after: dict[str, Any]


def diff(draft: Draft) -> list[RowChange]:
    return [
        _change(table, id, _label(table, new or old), old, new)
        for table, id, old, new in _rows(draft)
    ]


def _rows(draft: Draft) -> Iterator[tuple[str, str, Row, Row]]:
    changes = draft.changes
    for node in [*changes.nodes, *sorted(changes.removed_nodes - changes.nodes.keys())]:
        if node.table in _SHOWN_TABLES:
            yield node.table, node.id, draft.old_row(node) or {}, changes.nodes.get(node, {})
    for key, row in changes.edges.items():
        if key.table == Link.table:
            ends = {"from": _name(draft, key.source), "to": _name(draft, key.target)}
            old = draft.old_edge(key)
            yield "Link", key.id, {**ends, **old} if old else {}, {**ends, **row}


def _name(draft: Draft, entity: Handle) -> str:
    return draft.need(Entity, entity.id).name


def _label(table: str, row: Row) -> str:
    match table:
        case "Claim":
            return f"{row['entity']} {row['slot']}: {row['value']}"
        case "Link":
            return f"{row['from']} {row['type']} {row['to']}"
        case _:
            return row.get("name") or row.get("text", "")


def _change(table: str, id: str, label: str, old: Row, new: Row) -> RowChange:
    differing = [n for n in {**old, **new} if n not in _UNSHOWN and old.get(n) != new.get(n)]
    return RowChange(
        action="update" if old and new else "create" if new else "remove",
        table=table,
        id=id,
        label=label,
        before={name: old[name] for name in differing if name in old},
        after={name: new[name] for name in differing if name in new},
    )
