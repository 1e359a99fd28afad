"""Writing files so that a crash leaves the old content or the new, never a mix."""

import fcntl
import os
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Generator[BinaryIO]:
    """Yield a file that takes the place of ``path``, durably, if the block ends without error.

    Without ``mode``, an existing file keeps its permissions.
    """
    make_folder(path.parent)
    if mode is None and path.exists():
        mode = path.stat().st_mode & 0o7777
    partial = path.with_name(f".{path.name[:80]}.{os.urandom(4).hex()}.partial")
    try:
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode or 0o666)
        with os.fdopen(descriptor, "wb") as file:
            if mode is not None:
                os.fchmod(descriptor, mode)
            yield file
            file.flush()
            flush(descriptor)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def write_atomically(path: Path, content: str | bytes, mode: int | None = None) -> None:
    with replacing(path, mode) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Create a folder and those above it, so that they outlast a loss of power."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode, exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """Make the folder's entries durable: a synced file can still lose its name."""
    sync_file(folder)


def sync_file(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


def flush(descriptor: int) -> None:
    """Return once the drive has it. On macOS ``fsync`` stops at the drive's own cache."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # Network file systems do not have it.
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)
