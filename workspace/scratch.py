"""A throwaway copy of a checkout in which some files are others."""

import os
import shutil
import tempfile
from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..protocol.clones import Clone
from .checkout import Checkout
from .folders import files_below, inside, remove
from .ignoring import is_debris
from .tree import EXECUTABLE, LINK, File, Tree

_INSTALLED = (".venv/", "node_modules/", ".tox/", ".nox/")
#: How much of what git ignores, such as a build folder, is copied before the rest is borrowed.
_MOST_IGNORED_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Scratch:
    root: Path
    #: Ignored files and folders that were not copied, and that a command still needs to see.
    borrowed: tuple[str, ...]


@contextmanager
def scratch_copy(
    checkout: Checkout, tree: Tree, replaced: Mapping[str, tuple[File, bytes] | None]
) -> Generator[Scratch]:
    """The tree and what it ignores, with each ``replaced`` path written anew or left out."""
    with tempfile.TemporaryDirectory(prefix="kk-scratch-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve() / checkout.root.relative_to(checkout.root.anchor)
        root.mkdir(parents=True, exist_ok=True)
        ignored, borrowed = _sort_ignored(checkout, tree.ignored, replaced)
        lent = tuple(entry for entry in borrowed if entry.endswith("/"))
        for path in {*tree.files, *ignored} - replaced.keys() - {*borrowed}:
            if not path.startswith(lent):
                _copy(checkout.root / path, root / path)
        for path, version in replaced.items():
            if version:
                _write(root, path, *version)
        yield Scratch(root, tuple(entry.rstrip("/") for entry in borrowed))


def lend(original: Path, copy: Path, borrowed: Iterable[str]) -> None:
    """Link into a copy what it borrows, its repository, and what lies in the folders above.

    Tools look upward, as Node does for ``node_modules``, and a project may name ``../library``.
    """
    links = {copy / path: original / path for path in borrowed}
    for there, here in zip(original.parents[:-1], copy.parents, strict=False):
        with suppress(PermissionError):
            links |= {here / entry.name: entry for entry in there.iterdir()}
    if clone := Clone.around(original):
        top = [copy, *copy.parents][len(original.relative_to(clone.top).parts)]
        links.pop(top / ".git", None)
        (top / ".git").write_text(f"gitdir: {clone.private}\n")
    for link, target in links.items():
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)


def _sort_ignored(
    checkout: Checkout, entries: Iterable[str], replaced: Iterable[str]
) -> tuple[list[str], list[str]]:
    """The files to copy and the entries to borrow. A cache is neither: its tool makes it anew."""
    copied, borrowed, room = list[str](), list[str](), _MOST_IGNORED_BYTES
    for entry in entries:
        place = checkout.root / entry
        if not any(path.startswith(entry) for path in replaced):
            if entry.endswith(_INSTALLED) or (place / "pyvenv.cfg").exists():
                borrowed.append(entry)
                continue
            if is_debris(entry) or checkout.is_foreign(entry) or (place / "CACHEDIR.TAG").exists():
                continue
            limit = room
        else:
            limit = float("inf")
        if (sizes := _sizes(checkout, entry, limit)) is None:
            borrowed.append(entry)
        else:
            copied += sizes
            room -= sum(sizes.values())
    return copied, borrowed


def _sizes(checkout: Checkout, entry: str, limit: float) -> dict[str, int] | None:
    """Of the files at and below the entry; None as soon as they pass the limit together."""
    sizes, total = dict[str, int](), 0
    with suppress(OSError):
        found = [(entry, os.lstat(checkout.root / entry))]
        below = files_below(checkout.root, checkout.is_foreign, entry)
        for path, status in below if entry.endswith("/") else found:
            sizes[path] = status.st_size
            if (total := total + status.st_size) > limit:
                return None
    return sizes


def _copy(source: Path, target: Path) -> None:
    """A pipe is passed over, and so is a file that a sparse checkout leaves out."""
    if source.is_symlink() or source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)


def _write(root: Path, path: str, file: File, content: bytes) -> None:
    # The work may have put a link or a file where the path has a folder.
    for parent in reversed(Path(path).parents[:-1]):
        if (root / parent).is_symlink() or (root / parent).is_file():
            remove(root / parent)
    remove(target := inside(root, path))
    target.parent.mkdir(parents=True, exist_ok=True)
    if file.mode == LINK:
        target.symlink_to(os.fsdecode(content))
    else:
        target.write_bytes(content)
        target.chmod(0o755 if file.mode == EXECUTABLE else 0o644)
