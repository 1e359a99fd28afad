"""Erasure: removing a text from the journal's past, and so from all that is built on it.

The order to erase is written down first and removed last, so an erasure that is cut off by a
kill, a power cut or a full disk is finished when the store next opens.
"""

import errno
import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..operations import SHARED, Context, Host, Service
from ..operations.extensions import ERASING
from ..protocol.errors import KernelError
from ..protocol.files import sync_folder, write_atomically
from ..protocol.project import Project
from ..store import backup
from ..store.changes import ChangeSet
from ..store.draft import Draft
from ..store.journal import JOURNAL
from ..store.records import Audit, new_id
from ..store.store import Store
from ..store.view import View
from .anchors.records import Anchor
from .claims import archive_claim
from .entities import find_entity
from .lessons import LESSONS, Lesson
from .memories import retire_memory
from .records import Assertion, Claim, Memory, Proposal, SupportedBy
from .scrubbing import Quotations, Repetitions, Scrubber, quotable
from .turns import (
    FORGOTTEN,
    NOTES_FOLDER,
    Turn,
    copies_of,
    forget_what_was_told,
    without_lines_citing,
)

Erasable = Memory | Claim | Assertion | Lesson | Turn

_log = logging.getLogger(__name__)

_KINDS = {kind.table: kind for kind in (Memory, Claim, Assertion, Lesson, Turn)}
# These are rewritten or built anew. The store's other files are only searched.
_REWRITTEN = (JOURNAL, "graph", "recall", "blobs", backup.BACKUPS)
_LARGEST_SEARCHED_BYTES = 64 << 20


def withdraw(ctx: Context, draft: Draft, node: Erasable) -> None:
    """Take it out of recall."""
    if isinstance(node, Memory):
        retire_memory(draft, node, "forgotten")
        for turn, column in copies_of(draft, node):
            draft.put(turn.but(**{column: FORGOTTEN}))
        draft.before_commit(forget_what_was_told)
    elif isinstance(node, Turn):
        draft.put(node if node.status == "erased" else node.but(status="forgotten"))
        draft.before_commit(forget_what_was_told)
    elif isinstance(node, Assertion):
        draft.put(node.but(status="archived"))
    elif isinstance(node, Lesson):
        LESSONS.attempt(draft, node.id, "forget", ended_at=draft.now)
    elif node.status == "current":
        archive_claim(ctx, draft, node)


def erase(ctx: Context, nodes: Sequence[Erasable], reason: str | None) -> list[str]:
    """Blank the nodes, and scrub the records that quote them. Returns what the caller must know.

    A node stays as a tombstone: its edges keep their ends, and an import does not bring it back.
    """
    order = ctx.store.folder / f"{new_id('erasing')}.json"
    content = {"agent": ctx.scope, "actor": ctx.actor, "nodes": [node.handle for node in nodes]}
    with ctx.store.still():
        ctx.store.require_journal()
        # The log may quote the text. On a full disk, emptying it also makes room for the order.
        ctx.project.log_file.write_bytes(b"")
        write_atomically(order, json.dumps(content), 0o600)
        try:
            return _carry_out(ctx, order, reason)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
    raise KernelError(
        "disk_full",
        "The disk is full, so the erasure is not finished. The order to erase is stored.",
        hint="Free some space, then run `kk daemon stop`: the next start finishes it.",
    )


def unfinished(folder: Path) -> list[Path]:
    """The orders to erase that lie in a store's folder."""
    return sorted(folder.glob("erasing_*.json"))


class Erasures(Service):
    """Finishes what was cut off."""

    eager = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        for order in unfinished(host.store.folder):
            try:
                for notice in _carry_out(host.context("forget"), order, None):
                    _log.warning("Finished an erasure. %s", notice)
            except (OSError, KernelError) as error:
                if not host.store.graph.is_open:
                    raise
                _log.warning("An erasure is still not finished: %s", error)


def _carry_out(ctx: Context, order: Path, reason: str | None) -> list[str]:
    """Every step can be taken twice. The journal comes last: until then the text can be had."""
    store, given = ctx.store, json.loads(order.read_bytes())
    ctx = ctx.acting_as(agent=given["agent"], actor=given["actor"], operator=True)
    with ctx.write() as draft:
        draft.reason = reason
        nodes = [node for table, id in given["nodes"] if (node := draft.get(_KINDS[table], id))]
        for node in nodes:
            withdraw(ctx, draft, node)
            # An anchor would still tell what the text was about.
            for anchor in draft.find(Anchor, holder_id=node.id):
                draft.remove(anchor)
        target = _Target(draft, ctx.scope, nodes)
    audit = ctx.audit("forget erase", reason).but(touched=tuple(node.id for node in nodes))
    quotations = target.quotations
    ctx.secrets.learn(target.repetitions.secrets)
    unreached = _scrub_files(ctx.project, target, audit)
    store.erase(here := target.scrubber(), lambda draft: audit, quotations.are_in)
    order.unlink()
    sync_folder(store.folder)
    here.holders |= {node.id for node in target.resting} - target.blanked
    return [
        *(f"{id} goes by this name, so names were left as they are." for id in target.named),
        *_notices(here),
        *(f"The backup {file} may hold the text, and was left." for file in unreached),
        *(f"{file} still holds the text." for file in _files_quoting(store.folder, quotations)),
    ]


@ERASING.add
def follow_erasure(project: Project, store: Store, record: ChangeSet) -> None:
    """Do to this node's own files what another node's erasure did to that node's."""
    [audit] = record.put(Audit)
    with store.read() as graph:
        nodes = [
            n for id in audit.touched for kind in _KINDS.values() if (n := graph.get(kind, id))
        ]
        target = _Target(graph, audit.scope, nodes)
    project.log_file.write_bytes(b"")
    store.blobs.remove_where(target.quotations.are_in)
    for file in _scrub_files(project, target, audit):
        _log.warning("The backup %s may hold a text that was erased, and was left.", file)


class _Target:
    """The texts of some nodes, and what is tied to them."""

    def __init__(self, graph: View, scope: str, nodes: Sequence[Erasable]) -> None:
        texts = quotable(nodes)
        self.scope = scope
        self.repetitions = Repetitions(nodes)
        self.quotations = Quotations(texts | self.repetitions.secrets)
        self.named = _entities_named(graph, scope, texts)
        self.resting = [e.source for node in nodes for e in graph.edges(SupportedBy, target=node)]
        proposals = (node for node in self.resting if node.table == Proposal.table)
        self.blanked = {node.id for node in (*nodes, *proposals)}
        memories = (node for node in nodes if isinstance(node, Memory))
        self.copies = {(turn.id, column) for m in memories for turn, column in copies_of(graph, m)}
        self.sessions = {node.session_id for node in nodes if isinstance(node, Turn)}

    def scrubber(self) -> Scrubber:
        return Scrubber(
            self.scope,
            self.quotations,
            self.blanked,
            self.repetitions,
            keep_names=bool(self.named),
            copies=self.copies,
            sessions=self.sessions,
        )


def _scrub_files(project: Project, target: _Target, audit: Audit) -> list[Path]:
    """Returns the backups that may still hold the text."""
    folder, is_quoted_in = project.store, target.quotations.are_in
    # It holds the output of failed tests, which may repeat any part of a turn's diff.
    shutil.rmtree(project.test_history, ignore_errors=True)
    for undo in folder.glob(f"{backup.RECOVERY}/*/{backup.UNDO}"):
        if is_quoted_in(undo.read_bytes()):
            undo.unlink()
            sync_folder(undo.parent)
    ids = {*target.blanked, *(id for id, _ in target.copies)}
    for notes in folder.glob(f"{NOTES_FOLDER}/*"):
        with suppress(FileNotFoundError):
            kept = without_lines_citing(ids, [notes.read_text("ascii", "replace")], "")[0]
            notes.write_text(target.quotations.cut_from(kept))
    for torn in folder.glob("journal.torn-*"):
        torn.unlink()
    unreached = backup.made_elsewhere(folder)
    for file in sorted(folder.glob(f"{backup.BACKUPS}/[!.]*")):
        there, record = target.scrubber(), ChangeSet({audit.handle: audit.row()})
        if not backup.rewrite_backup(file, there, record, is_quoted_in) or there.holders:
            unreached.append(file)
    return unreached


def _entities_named(graph: View, scope: str, texts: set[str]) -> list[str]:
    """A claim's value is often just the name of something, which must not lose that name."""
    found = (find_entity(graph, each, text) for text in texts for each in (scope, SHARED))
    return sorted({entity.id for entity in found if entity and entity.status == "active"})


def _notices(done: Scrubber) -> Iterator[str]:
    for id in sorted(done.holders):
        yield f"{id} holds the same text or rests on it; it has to be erased on its own."
    for id, columns in sorted(done.disabled.items()):
        yield (
            f"{id} held the text in its {' and '.join(sorted(columns))}, which cannot be altered "
            "safely. That now lets nothing pass until the operator gives it again."
        )
    if done.renamed:
        yield f"The text was cut from the name of {', '.join(sorted(done.renamed))}."
    if done.left_in:
        yield f"The text stays where records are found by it: {', '.join(sorted(done.left_in))}."


def _files_quoting(folder: Path, quotations: Quotations) -> Iterator[Path]:
    for top in sorted(folder.iterdir()):
        for file in () if top.name in _REWRITTEN else (top, *top.rglob("*")):
            with suppress(OSError):
                small = file.is_file() and file.stat().st_size <= _LARGEST_SEARCHED_BYTES
                if small and quotations.are_in(file.read_bytes()):
                    yield file
