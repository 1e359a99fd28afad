"""Reading and writing inside a folder whose names and links cannot be trusted."""

import os
import shutil
import stat
import subprocess
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from ...ontology.readers.gitignore import gitignore_spec
from ...protocol.errors import KernelError

RESERVED = frozenset({".git", ".kk"})
# What running a project's tools leaves behind, whether or not it has a .gitignore.
_BY_PRODUCTS = (
    "__pycache__/",
    "*.pyc",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".coverage",
    ".venv/",
    "node_modules/",
    ".DS_Store",
)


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


def is_reserved(relative: str) -> bool:
    """Whether the path belongs to git or to the kernel, in any letter case."""
    return not RESERVED.isdisjoint(relative.casefold().split("/"))


def walk(
    root: Path, skip: Callable[[str], bool] = lambda _: False
) -> Iterator[tuple[str, os.stat_result]]:
    """Every entry below ``root``, parents first, following no link.

    ``skip`` is asked with a folder's path ending in a slash, and with any other path as it is.
    """
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(root / prefix) as entries:
            found = [(prefix + entry.name, entry.stat(follow_symlinks=False)) for entry in entries]
        for path, status in found:
            is_folder = stat.S_ISDIR(status.st_mode)
            if not skip(f"{path}/" if is_folder else path):
                yield path, status
                if is_folder:
                    pending.append(f"{path}/")


def is_by_product(path: str) -> bool:
    return _compiled("").match_file(path)


def ignore_rules(project: Path) -> Callable[[str], bool]:
    """Tells the paths that are no part of a project: by-products, and its top .gitignore."""
    rules = project / ".gitignore"
    spec = _compiled(rules.read_text("utf-8-sig", "replace") if rules.is_file() else "")
    return lambda path: is_reserved(path) or spec.match_file(path)


@lru_cache(maxsize=8)
def _compiled(gitignore: str) -> GitIgnoreSpec:
    return gitignore_spec([*_BY_PRODUCTS, *gitignore.splitlines()])


def project_files(project: Path) -> list[str]:
    """The files and links that make up a project: those that git tracks, or would offer to."""
    ignored = ignore_rules(project)
    found = {path for path, status in walk(project, ignored) if not stat.S_ISDIR(status.st_mode)}
    if (project / ".git").exists() and shutil.which("git"):
        # git also knows the deeper .gitignore files, and which ignored files it tracks anyway.
        untracked = _ignored_by_git(project, "--others", "--directory")
        folders = tuple(name for name in untracked if name.endswith("/"))
        found = {path for path in found - untracked if not path.startswith(folders)}
        tracked = _ignored_by_git(project, "--cached")
        found |= {path for path in tracked if (project / path).is_file() and not is_reserved(path)}
    return sorted(found)


def _ignored_by_git(project: Path, *options: str) -> set[str]:
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "-i", "--exclude-standard"]
    listing = subprocess.run([*command, *options], cwd=project, capture_output=True, check=False)
    return {os.fsdecode(name) for name in listing.stdout.split(b"\0") if name}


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
