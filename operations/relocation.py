"""Moving a repository's store from ``.kk/`` into git's folder, where no cleaning reaches it."""

import errno
import os
import shutil
import sys
from pathlib import Path

from filelock import FileLock

from ..protocol.files import make_folder, sync_folder, write_atomically
from ..protocol.project import Project, socket_for
from ..store import manifest
from ..store.journal import JOURNAL
from ..store.locks import lock_store
from ..workspace.folders import remove, walk
from ..workspace.git import Git

_OTHERS = "other-stores"


def settle_store(project: Project) -> None:
    """Move the store if that is due. A kill at any point leaves it whole in one of its places.

    A store that another worktree grew for itself is put beside it, to be merged.
    """
    if project.home is None or not (project.home.exists() or _is_tracked(project)):
        return
    make_folder(project.home, 0o700)
    with FileLock(project.home / "moving.lock"):
        if project.store != (settled := project.home / "store"):
            manifest.read_format(project.store)
            project.make_store_folder()
            _take_over(project, project.store, settled)
        for stray in _stray_stores(project):
            kept = project.home / _OTHERS / f"{stray.parents[1].name}-{os.urandom(3).hex()}" / ".kk"
            make_folder(kept)
            if (settings := stray.with_name("config.toml")).exists():
                shutil.copy(settings, kept)
            _take_over(project, stray, kept / "store")
    if project.subfolder.parts and not project.first_place_file.exists():
        write_atomically(project.first_place_file, f"{project.first_place}\n")


def unmerged_stores(project: Project) -> list[Project]:
    """The stores of other worktrees that wait for ``kk store merge``, each as a project."""
    journals = project.home.glob(f"{_OTHERS}/*/.kk/store/{JOURNAL}") if project.home else ()
    return [Project(journal.parents[2]) for journal in sorted(journals)]


def _stray_stores(project: Project) -> list[Path]:
    tops = project.clone.worktrees() if project.clone else []
    found = (top / project.subfolder / ".kk" / "store" for top in tops)
    return [store for store in found if (store / JOURNAL).exists()]


def _take_over(project: Project, old: Path, new: Path) -> None:
    # The daemon of an earlier release exits when its socket is gone.
    if (socket := socket_for(old.parents[1])) != project.socket:
        socket.unlink(missing_ok=True)
    lock = lock_store(old, timeout=30)
    try:
        _move(old, new)
    finally:
        lock.release()


def _is_tracked(project: Project) -> bool:
    """A folder that merely lies below a repository, such as one of dotfiles, keeps its store."""
    if not project.subfolder.parts:
        return True
    return bool(shutil.which("git") and Git(project.root).run("ls-files", "-z", check=False))


def _move(old: Path, new: Path) -> None:
    sys.audit("kk.fault", "store-moving")
    try:
        old.rename(new)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _copy(old, new)
        # Rename it first, so that half a store is never left to be mistaken for a whole one.
        remove(old.rename(old.with_name("store.moved")))
    sync_folder(new.parent)
    sync_folder(old.parent)
    sys.audit("kk.fault", "store-moved")


def _copy(old: Path, new: Path) -> None:
    """Copy to another file system. The copy gets its name only once it is on the disk."""
    remove(partial := new.with_name("store.partial"))
    shutil.copytree(old, partial, symlinks=True)
    for path in (".", *(path for path, _ in walk(partial))):
        sync_folder(partial / path)
    sys.audit("kk.fault", "store-copied")
    partial.rename(new)
    sync_folder(new.parent)
