"""Temporary folders that are always removed, and writing versions of files into a folder."""

import os
import secrets
import subprocess
import tempfile
import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .change import Replaced
from .folders import inside, remove
from .tree import EXECUTABLE, LINK, SUBMODULE, File

# The shell waits until its input closes, which also happens when this process is killed.
_JANITOR = 'read _; rm -rf "$1" || { chmod -R u+rwx "$1"; rm -rf "$1"; }'
_ABANDONED_SECONDS = 24 * 3600


class Scratch(NamedTuple):
    path: Path
    #: A file descriptor. The folder stays for as long as a child process that inherits it lives.
    hold: int


@contextmanager
def scratch_folder(outside: Iterable[Path] = ()) -> Generator[Scratch]:
    """A private folder, in none of ``outside``, that is removed even after ``kill -9``."""
    places = [Path(place).resolve() for place in (tempfile.gettempdir(), "/tmp", "/var/tmp")]
    avoided = list(outside)
    parent = next((p for p in places if not any(map(p.is_relative_to, avoided))), places[0])
    _sweep(parent)
    path = parent / f"kk-run-{secrets.token_hex(4)}"
    with subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, "sh", path],
        cwd="/",
        env={"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as janitor:
        assert janitor.stdin is not None
        path.mkdir(mode=0o700)
        yield Scratch(path, janitor.stdin.fileno())


def _sweep(parent: Path) -> None:
    """Remove what was left when a janitor died too, as in a power cut."""
    for left in parent.glob("kk-run-*"):
        with suppress(OSError):
            status = left.lstat()
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > _ABANDONED_SECONDS:
                remove(left)


def write_versions(root: Path, replaced: Replaced) -> None:
    """Make these paths below ``root`` hold the given files or nothing, following no link."""
    for path, version in sorted(replaced.items(), key=lambda item: item[1] is not None):
        # The work may have put a link or a file where the path has a folder.
        folders = (root / parent for parent in reversed(Path(path).parents[:-1]))
        if obstacle := next(
            (f for f in folders if f.is_symlink() or (f.exists() and not f.is_dir())), None
        ):
            if version is None:
                continue
            remove(obstacle)
        remove(target := inside(root, path))
        if version:
            target.parent.mkdir(parents=True, exist_ok=True)
            _write(target, *version)


def _write(target: Path, file: File, content: bytes) -> None:
    if file.mode == LINK:
        target.symlink_to(os.fsdecode(content))
    elif file.mode == SUBMODULE:
        target.mkdir()
    else:
        target.write_bytes(content)
        target.chmod(0o755 if file.mode == EXECUTABLE else 0o644)
