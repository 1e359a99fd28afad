"""Checks of the store's files."""

import shutil
from collections.abc import Iterator
from contextlib import closing, nullcontext
from datetime import timedelta

from ....ontology.erasure import unfinished
from ....operations import Context
from ....store.journal import JOURNAL, verify
from ....store.records import now
from .checks import Finding

_MIN_FREE_BYTES = 200 << 20


def journal_chain(ctx: Context, strict: bool) -> Iterator[Finding]:
    if ctx.host.is_open:
        with ctx.store.still():
            ctx.store.require_journal()
    if (journal := ctx.project.store / JOURNAL).exists():
        with ctx.store.still() if ctx.host.is_open else nullcontext():
            end = verify(journal)
        yield Finding("ok", "journal_intact", f"The journal's chain holds, up to commit {end.seq}.")
    for torn in sorted(ctx.project.store.glob("journal.torn-*")):
        yield Finding(
            "warning",
            "journal_tail_set_aside",
            f"A write that was cut short, and never acknowledged, was set aside as {torn.name}.",
            f"Nothing needs it. Delete {torn} once you have looked at it.",
        )


def erasures(ctx: Context, strict: bool) -> Iterator[Finding]:
    if unfinished(ctx.project.store):
        yield Finding(
            "error",
            "erasure_unfinished",
            "An erasure was cut off, so the store may still hold its text.",
            "See that the disk has room, then run `kk daemon stop`: the next start finishes it.",
        )


def shared_journal(ctx: Context, strict: bool) -> Iterator[Finding]:
    if (joined := ctx.node.membership) is None:
        return
    from ....store.shared.tables import Tables

    ctx.store.refresh()
    with closing((tables := Tables.of(joined)).link):
        weak = tables.weak_settings()
    if weak:
        yield Finding(
            "warning",
            "database_may_lose_writes",
            f"The database has {' and '.join(weak)}, so a crash or a failover can lose commits.",
            "Have its administrator set that to `on`.",
        )
    else:
        yield Finding("ok", "journal_shared", f"This node is in step with {joined.name}.")


def clock(ctx: Context, strict: bool) -> Iterator[Finding]:
    if (last := ctx.store.now()) - now() > timedelta(minutes=1):
        yield Finding(
            "warning",
            "clock_behind",
            f"The last commit is dated {last:%Y-%m-%d %H:%M} UTC, which is later than the clock.",
            "Check the clock. Until it gets there, commits carry that date to keep their order, "
            "and leases run longer.",
        )


def stored_values(ctx: Context, strict: bool) -> Iterator[Finding]:
    if damaged := ctx.store.blobs.damaged():
        yield Finding(
            "error",
            "blob_damaged",
            f"Files in {ctx.store.blobs.folder} no longer match their hashes: "
            f"{', '.join(damaged[:3])} ({len(damaged)} in all).",
            "Restore a backup with `kk store restore FILE`, or delete them and write them again.",
        )


def store_folder(ctx: Context, strict: bool) -> Iterator[Finding]:
    folder = ctx.project.store
    if (free := shutil.disk_usage(folder).free) < _MIN_FREE_BYTES:
        message = f"The store's disk has {free >> 20} MiB free."
        yield Finding("warning", "disk_low", message, "Free some space before writes fail.")
    if folder.stat().st_mode & 0o077:
        message = "Other users of this machine can enter the store's folder."
        yield Finding("warning", "store_exposed", message, f"Run `chmod 700 {folder}`.")
