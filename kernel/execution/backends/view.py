"""A throwaway view of a checkout: a command may do anything to it, and the checkout stays as it is.

Where Linux allows it, the view is an overlay at the checkout's own path, which costs no copy.
Elsewhere it is a full copy.
"""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from ....protocol.errors import KernelError
from ....protocol.project import Clone
from ....workspace.change import Replaced
from ....workspace.folders import files_below, remove
from ....workspace.scratch import Scratch, write_versions
from .installed import package_folders
from .leftovers import without_leftovers

_MOUNT = (sys.executable, "-IS", str(Path(__file__).with_name("mount.py")))


class Access(NamedTuple):
    """What a command in the sandbox may see."""

    root: Path
    #: The folders that it may write to.
    folders: Sequence[Path]
    #: How its view of them differs from the disk. None means that it works on them in place.
    replaced: Replaced | None
    readable: set[Path]
    #: What it must not see, even inside those.
    hidden: Sequence[Path]


def worktree_top(root: Path) -> Path:
    """A repository at the top of the home folder holds the user's settings, not the project."""
    top = clone.top if (clone := Clone.around(root)) else root
    return root if Path.home().resolve().is_relative_to(top) else top


def checkout_folders(root: Path) -> list[Path]:
    """The whole worktree, git's folder for it, and the packages and builds that it links to."""
    folders = [top := worktree_top(root)]
    if (clone := Clone.around(top)) and clone.top == top and (clone.common / "objects").is_dir():
        folders.append(clone.common)
    links = filter(Path.is_symlink, (*package_folders(root), root / "target"))
    for folder in (Path(os.path.realpath(link)) for link in links):
        marked = any(os.access(folder / mark, os.F_OK) for mark in ("pyvenv.cfg", "CACHEDIR.TAG"))
        if marked or (folder.name == "node_modules" and folder.is_dir()):
            folders.append(folder)
    return outermost(folders)


def stores(root: Path) -> list[Path]:
    """Where the kernel may keep the checkout's store, which no view includes."""
    clone = Clone.around(root)
    return [root / ".kk" / "store", *([clone.common / "kk"] if clone else [])]


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def outermost(paths: Iterable[Path]) -> list[Path]:
    """The paths that lie inside none of the others."""
    kept: list[Path] = []
    for path in sorted(paths):
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return kept


class Overlay:
    """Shows each of ``folders`` at its own path, while all writes go to the scratch folder."""

    def __init__(self, scratch: Scratch, folders: Sequence[Path], program: Sequence[str]) -> None:
        self._scratch = scratch.path
        self.folders = folders
        #: What mounts it: our own script, or bubblewrap where the system lets only that do it.
        self.program = program
        for folder in folders:
            self._changes(folder).mkdir(parents=True, exist_ok=True)

    @classmethod
    def attempt(
        cls, scratch: Scratch, needed: Sequence[Path], optional: Iterable[Path]
    ) -> "Overlay | None":
        """An overlay of all ``needed`` folders and the ``optional`` ones that can have one.

        It is None unless mounting it, and replacing a folder in it, really work here.
        """
        if sys.platform != "linux":
            return None
        mounted = [mount.mountpoint for mount in psutil.disk_partitions(all=True)]
        able = [folder for folder in (*needed, *optional) if _can_be_overlaid(folder, mounted)]
        if not set(needed) <= set(able):
            return None
        folders = outermost(able)
        bwrap = shutil.which("bwrap")
        for program in (_MOUNT, *([(bwrap, "--dev-bind", "/", "/")] if bwrap else [])):
            trial = Path(tempfile.mkdtemp(dir=scratch.path))
            (trial / "folder").mkdir()
            line = 'rmdir "$1" && mkdir "$1"'
            wrapper = cls(scratch, [*folders, trial], program).wrapper()
            argv = [*wrapper, "/bin/sh", "-c", line, "sh", trial / "folder"]
            tried = subprocess.run(argv, cwd="/", env={}, capture_output=True, check=False)
            if tried.returncode == 0:
                return cls(scratch, folders, program)
        return None

    @property
    def needs_bubblewrap(self) -> bool:
        return self.program != _MOUNT

    def mounts(self) -> Iterator[tuple[str, ...]]:
        """The arguments that mount it once. Each mount sees what the earlier ones wrote."""
        for folder in map(str, self.folders):
            changes, work = str(self._changes(Path(folder))), tempfile.mkdtemp(dir=self._scratch)
            yield ("--overlay-src", folder, "--overlay", changes, work, folder)

    def wrapper(self) -> list[str]:
        return [*self.program, *(word for mount in self.mounts() for word in mount)]

    def hide(self, paths: Iterable[Path]) -> None:
        for path in outermost(paths):
            if is_within(path.parent, self.folders) and _exists(path):
                self._changes(path).parent.mkdir(parents=True, exist_ok=True)
                remove(self._changes(path))
                # An overlay takes this device for the mark of a deleted file.
                os.mknod(self._changes(path), stat.S_IFCHR, 0)

    def replace(self, root: Path, replaced: Replaced) -> None:
        replaced = without_leftovers(root, replaced)
        present = {path: version for path, version in replaced.items() if version}
        self.hide(root / path for path in replaced.keys() - present.keys())
        write_versions(self._changes(root), present)

    def _changes(self, path: Path) -> Path:
        return self._scratch / "changes" / path.relative_to("/")


def _can_be_overlaid(folder: Path, mounted: Iterable[str]) -> bool:
    """An overlay hides what is mounted below it, and cannot write to another account's files."""
    status = folder.stat()
    if os.getuid() != 0 and (status.st_uid, status.st_gid) != (os.getuid(), os.getgid()):
        return False
    return not any(mount.startswith(f"{folder}/") for mount in mounted)


def _exists(path: Path) -> bool:
    """Whether something is at the path, reached through no link."""
    return os.path.lexists(path) and path.parent.resolve() == path.parent


class Copy:
    """A copy of each of ``folders``, laid out below the scratch folder as they lie on the disk."""

    def __init__(self, scratch: Scratch, folders: Iterable[Path], without: Sequence[Path]) -> None:
        self._scratch = scratch
        self._without = [*without, scratch.path]
        self.folders = outermost(folders)
        self._require_room()
        for folder in self.folders:
            self._copy(folder)

    def place(self, path: Path) -> Path:
        """Where the copy of the path is. A path that was not copied stays as it is."""
        return self._mirrored(path) if is_within(path, self.folders) else path

    def replace(self, root: Path, replaced: Replaced) -> None:
        write_versions(self.place(root), without_leftovers(root, replaced))

    def _mirrored(self, path: Path) -> Path:
        return self._scratch.path / "copy" / path.relative_to("/")

    def _require_room(self) -> None:
        if sys.platform == "darwin":  # There a copy shares its blocks with the original.
            return
        room = shutil.disk_usage(self._scratch.path).free // 2
        left_out = {f"{path}/" for path in self._without}
        for top in self.folders:
            for _, status in files_below(top, lambda path, top=top: f"{top}/{path}" in left_out):
                if (room := room - status.st_size) < 0:
                    raise _no_room(self._scratch, top)

    def _copy(self, folder: Path) -> None:
        self._mirrored(folder).mkdir(parents=True, exist_ok=True)
        whole: list[Path] = []
        for entry in set(folder.iterdir()).difference(self._without):
            if any(path.is_relative_to(entry) for path in self._without) and not entry.is_symlink():
                self._copy(entry)
            else:
                whole.append(entry)
        sharing = "-c" if sys.platform == "darwin" else "--reflink=auto"
        for start in range(0, len(whole), 500):
            # A file that is unreadable, or that someone removes meanwhile, is no reason to stop.
            copied = subprocess.run(
                ["cp", "-RPp", sharing, *whole[start : start + 500], self._mirrored(folder)],
                env={"PATH": os.defpath},
                pass_fds=[self._scratch.hold],
                capture_output=True,
                check=False,
            )
            if b"No space left" in copied.stderr or b"quota exceeded" in copied.stderr:
                raise _no_room(self._scratch, folder)


def _no_room(scratch: Scratch, folder: Path) -> KernelError:
    return KernelError(
        "view_too_large",
        f"Checks run on a copy of {folder} here, and {scratch.path.parent} has no room for it.",
        hint="Free some space or set TMPDIR. Where Linux allows user namespaces, no copy is made.",
    )
