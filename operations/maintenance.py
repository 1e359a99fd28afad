"""``kk store``: backup, restore, rebuild, and a change of engine."""

from pathlib import Path
from typing import Annotated

from ..protocol.errors import KernelError
from ..store import journal
from ..store.backup import BACKUPS, note_backup, restore_backup, write_backup
from ..store.engine import EngineName, require_installed
from ..store.journal import JOURNAL
from ..store.records import now
from .base import Job, Reply
from .fields import Arg, LocalPath, Opt
from .host import Context
from .settings import ProjectSettings


class BackedUp(Reply):
    file: str
    commits: int
    bytes: int


class Backup(Job[BackedUp]):
    """Write the whole store to one file, while it stays in use."""

    op = "store backup"
    local_only = True

    file: Annotated[
        LocalPath, Arg("The file to write, a .tar.gz; in a folder it is named for you.")
    ]
    force: Annotated[bool, Opt("Overwrite the file if it exists.")] = False

    def run(self, ctx: Context) -> BackedUp:
        file = self.file / f"kk-{_stamp()}.tar.gz" if self.file.is_dir() else self.file
        if file.exists() and not self.force:
            raise KernelError(
                "file_exists", f"{file} exists.", hint="Name another file, or pass --force."
            )
        with ctx.store.still():
            ctx.store.require_journal()
            # A backup of a damaged journal would be found useless only when it is needed.
            position = journal.verify(ctx.store.journal.path)
            write_backup(ctx.project.store, file)
            note_backup(ctx.project.store, file)
        return BackedUp(file=str(file), commits=position.seq, bytes=file.stat().st_size)


class Rebuilt(Reply):
    engine: str
    commits: int
    #: Where what was replaced has been kept.
    kept: str | None = None


class Restore(Job[Rebuilt]):
    """Replace the store with a backup. What it held is kept as a backup of its own."""

    op = "store restore"
    operator_only = local_only = True
    needs_store = False

    file: Annotated[LocalPath, Arg("A file that `kk store backup` wrote.")]

    def run(self, ctx: Context) -> Rebuilt:
        folder = ctx.project.store
        kept = folder / BACKUPS / f"before-restore-{_stamp()}.tar.gz"
        with ctx.host.offline():
            write_backup(folder, kept)
            try:
                restore_backup(self.file, folder)
            except (KernelError, FileNotFoundError, IsADirectoryError):
                kept.unlink()
                raise
        return _reopened(ctx, kept)


class Rebuild(Job[Rebuilt]):
    """Make the graph and the indexes anew from the journal."""

    op = "store rebuild"
    local_only = repeatable = True
    needs_store = False

    def run(self, ctx: Context) -> Rebuilt:
        kept = None
        try:
            ctx.store.refresh()
            ctx.store.rebuild_graph()
        except KernelError as error:
            lost = error.code in ("journal_behind", "journal_replaced")
            if ctx.node.membership and (lost or error.code == "journal_damaged"):
                kept = _drop_copy(ctx)
            elif lost:
                kept = _drop_graph(ctx)
            else:
                raise
        ctx.host.start_services()
        ctx.store.rebuild_followers()
        return _reopened(ctx, kept)


class Convert(Job[Rebuilt]):
    """Move the store to the other graph engine, by way of its journal."""

    op = "store convert"
    local_only = repeatable = True
    needs_store = False

    engine: Annotated[EngineName, Arg("The engine to use from now on.")]

    def run(self, ctx: Context) -> Rebuilt:
        require_installed(self.engine)
        if ctx.host.is_open:
            ctx.store.require_journal()
        with ctx.host.offline():
            if (file := ctx.project.store / JOURNAL).exists():
                journal.verify(file)
            ProjectSettings.update(ctx.project, engine=self.engine)
        return _reopened(ctx)


def _drop_graph(ctx: Context) -> Path:
    ctx.require_operator("Accepting a journal that has lost commits")
    kept = ctx.project.store / BACKUPS / f"graph-{_stamp()}"
    with ctx.host.offline():
        kept.parent.mkdir(exist_ok=True)
        (ctx.project.store / "graph").rename(kept)
    return kept


def _drop_copy(ctx: Context) -> Path:
    """A node that has no copy of the journal fetches the database's."""
    ctx.require_operator("Replacing this node's copy of the journal with the database's")
    kept = ctx.project.store / BACKUPS / f"before-rebuild-{_stamp()}.tar.gz"
    with ctx.host.offline():
        write_backup(ctx.project.store, kept)
        (ctx.project.store / JOURNAL).unlink(missing_ok=True)
    return kept


def _reopened(ctx: Context, kept: Path | None = None) -> Rebuilt:
    ctx.host.start_services()
    store = ctx.store
    store.settle(ctx.progress)
    return Rebuilt(engine=store.graph.engine, commits=store.position.seq, kept=kept and str(kept))


def _stamp() -> str:
    return f"{now():%Y%m%d-%H%M%S-%f}"
