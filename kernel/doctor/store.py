"""Checks of the store's files."""

import shutil
from collections.abc import Iterator
from contextlib import nullcontext

from ...operations import Context
from ...store.journal import verify
from ...store.store import JOURNAL
from .checks import Finding, doctor_check

_MIN_FREE_BYTES = 200 << 20


@doctor_check("store", needs_store=False)
def journal_chain(ctx: Context, strict: bool) -> Iterator[Finding]:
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


@doctor_check("store")
def stored_values(ctx: Context, strict: bool) -> Iterator[Finding]:
    if damaged := ctx.store.blobs.damaged():
        yield Finding(
            "error",
            "blob_damaged",
            f"Files in {ctx.store.blobs.folder} no longer match their hashes: "
            f"{', '.join(damaged[:3])} ({len(damaged)} in all).",
            "Restore a backup with `kk store restore FILE`, or delete them and write them again.",
        )


@doctor_check("store", needs_store=False)
def store_folder(ctx: Context, strict: bool) -> Iterator[Finding]:
    folder = ctx.project.store
    if (free := shutil.disk_usage(folder).free) < _MIN_FREE_BYTES:
        message = f"The store's disk has {free >> 20} MiB free."
        yield Finding("warning", "disk_low", message, "Free some space before writes fail.")
    if folder.stat().st_mode & 0o077:
        message = "Other users of this machine can enter .kk/store."
        yield Finding("warning", "store_exposed", message, f"Run `chmod 700 {folder}`.")
