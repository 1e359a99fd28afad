"""Writing changes into the project. Every step can be repeated or undone after a crash."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ...protocol.errors import KernelError
from ...protocol.files import sync_folder
from ...workspace.folders import inside, walk
from .trees import IRREGULAR, FileEdit, FileState, is_printable, state_of

Content = Callable[[str], bytes]

# One fixed name, so that what a crash leaves in a folder is known and can be removed.
_PARTIAL = ".kk-applying"


def can_write(path: str) -> bool:
    return is_printable(path) and _PARTIAL not in path.casefold().split("/")


def conflicts(root: Path, changes: Sequence[FileEdit]) -> list[str]:
    """The paths at which the project is not as ``changes`` expect to find it."""
    deleted = {change.path for change in changes if change.after is None}
    return [
        change.path
        for change in changes
        if _found(root, change.path) != change.before
        or (change.before is None and _obstructed(root, change.path, deleted))
    ]


def _found(root: Path, path: str) -> FileState | None:
    try:
        return state_of(root, path)
    except KernelError:
        return IRREGULAR


def _obstructed(root: Path, path: str, deleted: set[str]) -> bool:
    """Whether a file stands where a folder is needed, or a folder where the file should go."""
    if (root / path).is_dir():
        left = (f"{path}/{name}" for name, _ in walk(root / path))
        return any(name not in deleted and not (root / name).is_dir() for name in left)
    parents = _parents([path]) - deleted
    return any((root / parent).exists() and not (root / parent).is_dir() for parent in parents)


def _parents(paths: Iterable[str]) -> set[str]:
    return {str(parent) for path in paths for parent in PurePosixPath(path).parents[:-1]}


def missing_folders(root: Path, changes: Sequence[FileEdit]) -> list[str]:
    """The folders that writing these changes will create."""
    needed = _parents(change.path for change in changes if change.after)
    return sorted(folder for folder in needed if not (root / folder).is_dir())


def write(root: Path, changes: Sequence[FileEdit], content: Content) -> list[str]:
    """Make each change whose file is as it expects, and return the paths of those that are not.

    A change that has been made already is passed over.
    """
    foreign: list[str] = []
    touched: set[Path] = set()
    for change in sorted(changes, key=lambda change: change.after is not None):
        found = _found(root, change.path)
        if found == change.before:
            path = inside(root, change.path)
            if change.after is None:
                path.unlink()
            else:
                _replace(path, content(change.after.sha256), change.after.mode)
            touched.update(root / parent for parent in PurePosixPath(change.path).parents)
            sys.audit("kk.fault", "mirror.file_written")
        elif found != change.after:
            foreign.append(change.path)
    for folder in filter(Path.is_dir, touched):
        sync_folder(folder)
    return foreign


def _replace(path: Path, content: bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        # A file takes the place of a folder. rmdir refuses any that still holds something.
        for folder in [*sorted(path.rglob("*"), reverse=True), path]:
            folder.rmdir()
    partial = path.with_name(_PARTIAL)
    partial.unlink(missing_ok=True)
    with partial.open("xb") as file:
        os.fchmod(file.fileno(), mode)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    sys.audit("kk.fault", "mirror.file_staged")
    partial.replace(path)


def undo(
    root: Path, changes: Sequence[FileEdit], content: Content, created_folders: Sequence[str]
) -> list[str]:
    """Take back as much of ``changes`` as was written. Returns the paths edited by others since."""
    for folder in {"", *_parents(change.path for change in changes)}:
        with suppress(OSError, KernelError):
            inside(root, str(PurePosixPath(folder, _PARTIAL))).unlink()
    foreign = write(root, [change.reversed() for change in changes], content)
    for folder in sorted(created_folders, reverse=True):
        with suppress(OSError, KernelError):
            inside(root, folder).rmdir()
    return foreign
