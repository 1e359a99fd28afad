"""Erasure: removing a text from the journal's past, and so from all that is built on it."""

import json
from collections.abc import Sequence
from typing import Any

from ..operations import SHARED, Context
from ..store.backup import BACKUPS, RECOVERY, UNDO
from ..store.changes import ChangeSet
from ..store.records import Audit, Row
from .records import Assertion, Claim, Memory, Proposal, SupportedBy

Erasable = Memory | Claim | Assertion

ERASED = "[erased]"
# A shorter text, such as "30", is found in other records by chance and not as a quotation.
MIN_QUOTED_CHARACTERS = 8

_BLANKS: dict[str, Row] = {
    Memory.table: {"text": ERASED, "status": "erased"}
    | dict.fromkeys(("hints", "heading", "tags")),
    Claim.table: {"value": ERASED, "reason": None, "check": None},
    Assertion.table: {"text": ERASED, "source": None},
    Proposal.table: {"arguments": "{}", "summary": ERASED, "quote": None, "status": "rejected"},
}
# These are knowledge in their own right. One that holds the text is named, never altered.
_OWN_KNOWLEDGE = {
    *(Memory.table, Claim.table, Assertion.table),
    "Entity",
    "Name",
    "Aspect",
    "Source",
}
# Columns that tie rows together or drive a state machine.
_STRUCTURE = {"id", "scope", "status", "kind", "type", "op", "name", "touched", "hash"}


def erase(ctx: Context, nodes: Sequence[Erasable], reason: str | None) -> list[str]:
    """Blank the nodes, and scrub the records that quote them. Returns what the caller must know.

    A node stays as a tombstone: its edges keep their ends, and an import does not bring it back.
    """
    store = ctx.store
    with store.still():
        with ctx.read() as graph:
            resting = [e.source for node in nodes for e in graph.edges(SupportedBy, target=node)]
        proposals = {node.id for node in resting if node.table == Proposal.table}
        eraser = _Eraser(ctx.scope, nodes, proposals)
        # Before the journal: after a crash in between, the text is still there to be asked for.
        store.blobs.remove_where(eraser.is_quoted_in)
        for undo in store.folder.glob(f"{RECOVERY}/*/{UNDO}"):
            if eraser.is_quoted_in(undo.read_bytes()):
                undo.unlink()
        for torn in store.folder.glob("journal.torn-*"):
            torn.unlink()
        ctx.project.log_file.write_bytes(b"")
        store.erase(
            eraser, ctx.audit("forget erase", reason).but(touched=tuple(n.id for n in nodes))
        )
    derived = {node.id for node in resting if node.table != Proposal.table}
    notices = [
        f"{id} holds the same text or rests on it; it has to be erased on its own."
        for id in sorted((eraser.other_holders | derived) - {node.id for node in nodes})
    ]
    if any(store.folder.glob(f"{BACKUPS}/*")):
        notices.append(f"Backups are not changed, and some lie in {store.folder / BACKUPS}.")
    return notices


class _Eraser:
    """Edits one past commit at a time."""

    def __init__(self, scope: str, nodes: Sequence[Erasable], proposals: set[str]) -> None:
        self._scope = scope
        self._blanked = {node.id for node in nodes} | proposals
        texts = {node.value if isinstance(node, Claim) else node.text for node in nodes} - {ERASED}
        long = {text for text in texts if len(text) >= MIN_QUOTED_CHARACTERS}
        # Other records may hold the text inside JSON, and a file may hold those inside JSON.
        self._forms = sorted(_also_escaped(_also_escaped(long)), key=len, reverse=True)
        self.other_holders: set[str] = set()

    def is_quoted_in(self, content: bytes) -> bool:
        return any(form.encode() in content for form in self._forms)

    def __call__(self, changes: ChangeSet) -> bool:
        edited = False
        tables: list[dict[Any, Row]] = [changes.nodes, changes.edges]
        for rows in tables:
            for key, row in rows.items():
                if (new := self._edit(key.table, row)) != row:
                    rows[key] = {
                        column: value for column, value in new.items() if value is not None
                    }
                    edited = True
        return edited

    def _edit(self, table: str, row: Row) -> Row:
        if row.get("id") in self._blanked:
            return row | {c: v for c, v in _BLANKS[table].items() if v is not None or c in row}
        if (
            table == Audit.table
            and "reply" in row
            and any(i in row["reply"] for i in self._blanked)
        ):
            row = row | {"reply": None}
        # What is shared can be quoted in every scope; what is not, only in its own.
        if self._scope != SHARED and row.get("scope", self._scope) != self._scope:
            return row
        scrubbed = {c: v if c in _STRUCTURE else self._scrub(v) for c, v in row.items()}
        if scrubbed != row and table in _OWN_KNOWLEDGE:
            if row["scope"] == self._scope:
                self.other_holders.add(row["id"])
            return row
        return scrubbed

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._scrub, value))  # pyright: ignore[reportUnknownArgumentType]
        if isinstance(value, str):
            for form in self._forms:
                value = value.replace(form, ERASED)
        return value


def _also_escaped(texts: set[str]) -> set[str]:
    return texts | {json.dumps(t, ensure_ascii=only)[1:-1] for t in texts for only in (True, False)}
