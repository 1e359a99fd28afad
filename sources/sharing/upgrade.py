"""Taking over from release 0.2.0, whose store kept whatever any branch had said last.

That release noted each file in a ledger beside the journal. Its entries become items, and the
audit tells which of them the store wrote itself. From then on each checkout has its own files'
knowledge again. What ``kk share`` has copied from one branch into another cannot be told from a
rebase or a squash, so it is only named.
"""

import json
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from ...ontology.records import Aspect, Claim, Entity, Link, Memory
from ...ontology.slots import versions
from ...operations import Context
from ...protocol.files import write_atomically
from ...store.draft import Draft
from .contents import contents, slot_file
from .folder import Folder, changes_apart_from, history_of
from .items import Key, SharedItem, link_of, put_items
from .writing import blob_of

LEDGER, _DOUBTS = "shared-knowledge.json", "shared-knowledge-doubts.json"


def upgrade(ctx: Context, draft: Draft, folder: Folder) -> None:
    """Draft the items of the ledger. Once that is committed, the caller removes the ledger."""
    try:
        ledger = json.loads((ctx.store.folder / LEDGER).read_bytes())
    except (FileNotFoundError, ValueError):
        return
    if not draft.count(SharedItem.table):
        _Upgrade(ctx, draft, folder, ledger).run()


def doubtful_files(ctx: Context, folder: Folder) -> list[str]:
    """The files that are as a commit left them which is not in this checkout's history."""
    file, git = ctx.store.folder / _DOUBTS, folder.checkout.git
    if not (file.exists() and git and folder.head and folder.shares):
        return []
    history = history_of(git, folder.head)
    return [
        path
        for path, (blob, commit) in sorted(json.loads(file.read_bytes()).items())
        if folder.blobs.get(path, "") == blob and (blob or path in history)
        if all(step.commit != commit for step in history.get(path, ()))
    ]


def dismiss_doubts(ctx: Context) -> None:
    (ctx.store.folder / _DOUBTS).unlink(missing_ok=True)


class _Upgrade:
    def __init__(self, ctx: Context, draft: Draft, folder: Folder, ledger: dict[str, Any]) -> None:
        self._ctx, self._draft, self._folder, self._ledger = ctx, draft, folder, ledger
        self._git = folder.checkout.git
        self._readings: set[datetime] = {
            at for (at,) in draft.query("MATCH (o:Operation {name: 'share'}) RETURN o.at")
        }
        self._committed = cache(lambda: changes_apart_from(self._git, None))

    def run(self) -> None:
        entries = sorted(self._ledger.get("entries", {}).items(), key=lambda e: bool(e[1]["blob"]))
        by_key = {key: (path, e) for path, e in entries for key in self._converted(e["key"])}
        unwritten = {k for old in self._ledger.get("unwritten", ()) for k in self._converted(old)}
        held = contents(self._ctx, self._draft, set(by_key))
        items, doubts = list[SharedItem](), dict[str, tuple[str, str]]()
        for key, (path, entry) in by_key.items():
            blob, head, file = entry["blob"] or "", entry["head"], held.get(key)
            item = SharedItem.new(key, self._arrival(key)).at_path(path).accepting(blob)
            item = item.but(untracked_in=None if self._folder.is_tracked else self._folder.name)
            past = history_of(self._git, head).get(path, []) if self._git and head else []
            if key not in unwritten and self._last_change(key) in self._readings:
                items.append(self._with_earlier_own(item).but(blob=blob))
                if past and (past[0].after or "") == blob:
                    doubts[path] = blob, past[0].commit
                continue
            if key in unwritten:
                blob = blob_of(file, self._folder.checkout) if file else ""
            committed = (past and past[0].after) or ""
            item = item.owning(file, blob).accepting(blob).but(blob=blob, head=head)
            item = item.but(
                checkout=self._writer(path, blob), over=(committed, entry["blob"] or "")
            )
            items.append(item.settled() if blob == committed else item)
        put_items(self._draft, items)
        write_atomically(self._ctx.store.folder / _DOUBTS, json.dumps(doubts))

    def _converted(self, old: list[str]) -> Iterator[Key]:
        """The ledger's keys lacked the entities. A store that went back to a backup lacks rows."""
        draft, (table, id, *more) = self._draft, old
        if table == Claim.table and (aspect := draft.get(Aspect, id)):
            yield table, aspect.entity_id, id, *more
        elif table == Link.table:
            links = draft.edges(Link, Entity.handle_of(id))
            yield from ((table, id, link.target.id, link.id) for link in links if link.id in more)
        elif draft.get(Entity, id) or draft.get(Memory, id):
            yield table, id

    def _times(self, key: Key) -> list[datetime]:
        """When the item's rows were made and changed."""
        draft, times = self._draft, list[datetime | None]()
        if key[0] == Claim.table:
            times += (t for c in versions(draft, *key[2:]) for t in (c.recorded_at, c.archived_at))
        elif key[0] == Memory.table:
            memory = draft.need(Memory, key[1])
            times += memory.recorded_at, memory.retired_at
        elif found := link_of(draft, key) if key[0] == Link.table else draft.get(Entity, key[1]):
            times += found.created_at, found.updated_at
        return sorted(filter(None, times)) or [draft.now]

    def _arrival(self, key: Key) -> datetime:
        return self._times(key)[0]

    def _last_change(self, key: Key) -> datetime:
        return self._times(key)[-1]

    def _with_earlier_own(self, item: SharedItem) -> SharedItem:
        """The store's own values that a file has replaced return where no file has the slot."""
        known = versions(self._draft, *item.key[2:]) if item.key[0] == Claim.table else []
        own = [
            claim
            for claim in known
            if claim.recorded_at not in self._readings and claim.valid_to in self._readings
        ]
        if not own or not (file := slot_file(self._ctx, self._draft, own)):
            return item
        item = item.owning(file, blob_of(file, self._folder.checkout))
        steps = self._committed().get(item.paths[-1], ())
        return item.settled() if any(step.after == item.own_blob for step in steps) else item

    def _writer(self, path: str, blob: str) -> str:
        """The checkout whose file was last seen with this content, or else the caller's."""
        for root, look in self._ledger.get("looks", {}).items():
            if (look.get("edits", {}).get(path, "-") or "") == blob and Path(root).is_dir():
                return self._ctx.acting_as(checkout=Path(root)).checkout_name
        return self._folder.name
