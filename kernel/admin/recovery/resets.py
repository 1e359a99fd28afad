"""Resets. A soft one drops the work in flight; a hard one empties the store."""

import json
import shutil
from collections import Counter
from pathlib import Path

from ....migrations import schema
from ....operations import Context
from ....protocol.errors import KernelError
from ....protocol.files import sync_folder, write_atomically
from ....store.backup import BACKUPS, UNDO, restore_backup, write_backup
from ....store.changes import ChangeSet
from ....store.draft import Draft
from ....store.journal import JOURNAL
from ....store.records import Edge, Handle, Node, Row, derive_id, now
from ...model.policy.in_force import applied_policy, put_in_force
from ...model.tasks import Task
from ...tasks.continuity.jobs import checkpoints_of, milestones_of, unfinished_jobs
from ...tasks.continuity.records import HANDOFFS, Handoff, HasCheckpoint
from ...tasks.lifecycle.endings import stop_run
from ...tasks.lifecycle.upkeep import settle_overdue
from ...tasks.messages.delivery import Message, SentIn
from .plans import RecoveryPlan, SavedPlan, cannot_undo, stale

BOOKKEEPING = ("Operation", "JournalPosition", "Recovery", "Policy", "Machine")
# The graph is removed first. Beside an empty journal, it would suggest that commits were lost.
_DERIVED = ("graph", "recall")


def plan_soft(ctx: Context, purge: bool) -> RecoveryPlan:
    settle_overdue(ctx)
    with ctx.write() as draft:
        touched = _drop_work_in_flight(draft)
        draft.discard()
    return RecoveryPlan(
        kind="soft_reset",
        summary="Stop every run, and drop open handoffs, waiting messages, and the progress of "
        "unfinished jobs. Tasks, receipts, knowledge and files stay.",
        created_at=now(),
        purge=purge,
        effects=dict(sorted(Counter(node.table for node in touched).items())),
        basis=_digest(touched),
    )


def apply_soft(ctx: Context, filed: SavedPlan, draft: Draft) -> None:
    if _digest(_drop_work_in_flight(draft)) != filed.plan.basis:
        raise stale("other work is in flight")
    if not filed.plan.purge:
        sets = {"made": draft.changes.to_json(), "back": _inverse(draft).to_json()}
        write_atomically(filed.folder / UNDO, json.dumps(sets, default=str), 0o600)


def undo_soft(filed: SavedPlan, draft: Draft) -> None:
    """Put back each record as it was, provided that nothing has touched any of them since."""
    if not (filed.folder / UNDO).exists():
        raise cannot_undo(
            "what it dropped held a text that has since been erased", "Start the tasks again."
        )
    sets = json.loads((filed.folder / UNDO).read_bytes())
    made, back = ChangeSet.from_json(sets["made"]), ChangeSet.from_json(sets["back"])
    expected = {**dict.fromkeys(made.removed_nodes), **made.nodes}
    if moved := sorted(node.id for node, row in expected.items() if _differ(draft.row(node), row)):
        raise cannot_undo(
            f"work has gone on since the reset, on {', '.join(moved[:5])}",
            f"Start the other tasks again. What the reset dropped is in {filed.folder / UNDO}.",
        )
    for gone in (*back.removed_edges, *back.removed_nodes):
        draft.remove(gone)
    for node, row in back.nodes.items():
        draft.put_row(node, row)
    for key, row in back.edges.items():
        draft.put_edge_row(key, row)


def plan_hard(ctx: Context, purge: bool) -> RecoveryPlan:
    ctx.node.require_embedded("A hard reset")
    effects, basis = _contents(ctx)
    return RecoveryPlan(
        kind="hard_reset",
        summary="Empty the store: every agent's knowledge, all work and the audit. "
        "Settings, the policy and the project's files stay.",
        created_at=now(),
        purge=purge,
        effects=effects or {},
        basis=basis,
        notes=["The store cannot be opened, so its records were not counted."] * (effects is None),
    )


def apply_hard(ctx: Context, filed: SavedPlan) -> None:
    ctx.node.require_embedded("A hard reset")
    effects, basis = _contents(ctx)
    # An earlier try may have been cut off once the journal was gone.
    emptied = filed.status == "applying" and effects == {}
    if basis != filed.plan.basis and not emptied:
        raise stale("the store holds other records")
    kept_policy = filed.folder / "policy.toml"
    if effects is not None and not emptied:
        with ctx.read() as graph:
            if policy := applied_policy(graph):
                write_atomically(kept_policy, policy.text)
    elif effects is None and ctx.project.policy_copy.exists():
        write_atomically(kept_policy, ctx.project.policy_copy.read_bytes())
    folder = ctx.project.store
    with ctx.host.offline():
        if not (filed.plan.purge or emptied):
            write_backup(folder, backup_of(ctx, filed.id))
        filed.mark("applying")
        for name in _DERIVED:
            shutil.rmtree(folder / name, ignore_errors=True)
        sync_folder(folder)
        for file in (folder / JOURNAL, *folder.glob("journal.torn-*")):
            file.unlink(missing_ok=True)
        shutil.rmtree(folder / "blobs", ignore_errors=True)
        sync_folder(folder)
    ctx.host.start_services()
    if kept_policy.exists():
        # Otherwise the new store would adopt the file, with edits that the operator never applied.
        with ctx.write() as draft:
            put_in_force(ctx, draft, kept_policy.read_bytes().decode())
        kept_policy.unlink()


def undo_hard(ctx: Context, filed: SavedPlan) -> Path:
    """Returns where what the store gained since the reset has been kept."""
    since = ctx.project.store / BACKUPS / f"before-undo-{now():%Y%m%dT%H%M%S}-{filed.id}.tar.gz"
    with ctx.host.offline():
        write_backup(ctx.project.store, since)
        restore_backup(backup_of(ctx, filed.id), ctx.project.store)
    ctx.host.start_services()
    ctx.store.settle(ctx.progress)
    return since


def backup_of(ctx: Context, id: str) -> Path:
    return ctx.project.store / BACKUPS / f"before-reset-{id}.tar.gz"


def _drop_work_in_flight(draft: Draft) -> list[Handle]:
    """Returns the records that it changed."""
    for task in unfinished_jobs(draft):
        for checkpoint in checkpoints_of(draft, task.id):
            _remove(draft, checkpoint, HasCheckpoint)
        for milestone in milestones_of(draft, task.id):
            draft.put(milestone.but(status="open", reached_by=None, reached_at=None))
    for handoff in draft.find(Handoff, status="open"):
        HANDOFFS.move(draft, handoff.id, "cancel", closed_at=draft.now)
    for message in draft.find(Message, status="pending"):
        _remove(draft, message, SentIn)
    for task in draft.find(Task, status="in_progress"):
        stop_run(draft, task.run_id or "", "the project was reset", code="reset")
    changed = [*draft.changes.nodes, *draft.changes.removed_nodes]
    return [node for node in changed if draft.old_row(node)]


def _remove(draft: Draft, node: Node, edge: type[Edge]) -> None:
    """Remove the node's edges one by one, so that the inverse change set restores them."""
    for found in (*draft.edges(edge, source=node), *draft.edges(edge, target=node)):
        draft.remove(found)
    draft.remove(node)


def _inverse(draft: Draft) -> ChangeSet:
    back, changes, before = ChangeSet(), draft.changes, draft.trial()
    for node in (*changes.nodes, *changes.removed_nodes):
        if (row := before.row(node)) is None:
            back.removed_nodes.add(node)
        else:
            back.nodes[node] = row
    for key in (*changes.edges, *changes.removed_edges):
        if (row := before.edge_row(key)) is None:
            back.removed_edges.add(key)
        else:
            back.edges[key] = row
    return back


def _differ(one: Row | None, other: Row | None) -> bool:
    """Ignore ``closing``, which the kernel fills in by itself after a run is stopped."""
    return (one and one | {"closing": None}) != (other and other | {"closing": None})


def _digest(nodes: list[Handle]) -> str:
    return derive_id("basis", *sorted(node.id for node in nodes))


def _contents(ctx: Context) -> tuple[dict[str, int] | None, str]:
    """How many records each table has, or None if the store will not open; and a digest."""
    try:
        ctx.host.start_services()
    except KernelError:
        journal = ctx.project.store / JOURNAL
        return None, derive_id("basis", str(journal.exists() and journal.stat().st_size))
    tables = [name for name, table in schema().items() if not table.ends]
    with ctx.read() as graph:
        counts = {name: graph.count(name) for name in tables}
    held = {name: count for name, count in counts.items() if count and name not in BOOKKEEPING}
    return held, derive_id("basis", json.dumps(held))
