"""Reading and writing inside a folder whose names and links cannot be trusted."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ..protocol.errors import KernelError


def inside(root: Path, relative: str) -> Path:
    """``root / relative``, provided that it stays below ``root`` and passes through no link.

    The last part may itself be a link, so the caller must not follow it.
    """
    path = PurePosixPath(relative)
    if path.is_absolute() or not path.parts or ".." in path.parts or "\0" in relative:
        raise KernelError(
            "path_outside",
            f"The path {relative!r} leaves the folder that it must stay in.",
            hint="Give a path relative to the project's root, without '..'.",
        )
    for parent in reversed(path.parents[:-1]):
        if (root / parent).is_symlink():
            raise KernelError(
                "path_outside",
                f"The path {relative!r} passes through the symbolic link {str(parent)!r}.",
                hint="Name the file by its real path inside the project.",
            )
    return root / path


def walk(
    root: Path,
    skip: Callable[[str], bool] = lambda _: False,
    *,
    below: str = "",
    on_error: Callable[[str, OSError], object] | None = None,
) -> Iterator[tuple[str, os.stat_result]]:
    """Every entry below ``root``, or below its folder ``below``, parents first, following no link.

    Paths are from ``root``. ``skip`` is asked with a folder's path ending in a slash, and with any
    other path as it is. A folder that cannot be listed raises, or is passed to ``on_error``.
    """
    pending = [below]
    while pending:
        folder = pending.pop()
        try:
            entries = _entries(f"{root}/{folder}")
        except OSError as error:
            if on_error is None:
                raise
            on_error(folder, error)
            continue
        for name, status in entries:
            path, is_folder = folder + name, stat.S_ISDIR(status.st_mode)
            if not skip(f"{path}/" if is_folder else path):
                yield path, status
                if is_folder:
                    pending.append(f"{path}/")


def files_below(
    root: Path, skip: Callable[[str], bool], below: str = ""
) -> Iterator[tuple[str, os.stat_result]]:
    """As ``walk``, in a tree where others are at work: no folders, and no error for one."""
    entries = walk(root, skip, below=below, on_error=lambda _folder, _error: None)
    return ((path, status) for path, status in entries if not stat.S_ISDIR(status.st_mode))


def remove(path: Path) -> None:
    """Remove whatever is at the path, if anything, following no link."""
    if path.is_dir() and not path.is_symlink():
        unlock(path)
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def unlock(root: Path) -> None:
    """Give the owner back the access that a command may have taken away with chmod."""
    root.chmod(root.stat().st_mode | stat.S_IRWXU)
    for path, status in walk(root):
        needed = stat.S_IRWXU if stat.S_ISDIR(status.st_mode) else stat.S_IRUSR
        if not stat.S_ISLNK(status.st_mode) and status.st_mode & needed != needed:
            (root / path).chmod(status.st_mode | needed)


def _entries(folder: str) -> list[tuple[str, os.stat_result]]:
    # Through a descriptor, the system need not follow the whole path for each file.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    found: list[tuple[str, os.stat_result]] = []
    try:
        with os.scandir(descriptor) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    found.append((entry.name, entry.stat(follow_symlinks=False)))
    finally:
        os.close(descriptor)
    return found
