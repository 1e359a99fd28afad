"""Making sure of free disk space before the engine writes, and clearing or returning freed memory.

Kuzu does not survive a write that fails: it hangs, or takes the process down.
"""

import ctypes
import errno
import logging
import os
import shutil
import threading
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path

from ..migrations import schema
from .changes import ChangeSet

_log = logging.getLogger(__name__)

# Left free for the indexes and the log, which are written at the same time.
_SPARE_BYTES = 4 << 20
# What a checkpoint can write for a table, however few its rows.
_NODE_TABLE_BYTES, _EDGE_TABLE_BYTES = 2 << 20, 6 << 20
_ROW_BYTES = 400
_STUCK_SECONDS = 5.0
# With this option at 0xFF, glibc fills each block that it hands out with zeros.
_M_PERTURB = -6

_clearing_lock = threading.Lock()
_clearing_count = 0


def bytes_for_rows(changes: ChangeSet) -> int:
    """The bytes that these rows may take in the journal and the engine's files together."""
    rows = (*changes.nodes.values(), *changes.edges.values())
    texts = sum(len(str(v)) for row in rows for v in row.values() if type(v) in (str, tuple))
    return 3 * texts + _ROW_BYTES * len(changes)


def bytes_for_checkpoint(tables: Iterable[str]) -> int:
    return sum(_EDGE_TABLE_BYTES if schema()[name].ends else _NODE_TABLE_BYTES for name in tables)


def has_space(folder: Path, size: int) -> bool:
    return shutil.disk_usage(folder).free >= size + _SPARE_BYTES


def require_space(folder: Path, size: int) -> None:
    if not has_space(folder, size):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


@contextmanager
def exit_if_stuck(folder: Path) -> Generator[None]:
    """End the process if another program fills the disk and the engine then does not return.

    That loses as little as a kill does, and the client asks a new daemon.
    """
    done = threading.Event()

    def watch() -> None:
        was_full = False
        while not done.wait(_STUCK_SECONDS):
            with suppress(OSError):
                is_full = shutil.disk_usage(folder).free < _SPARE_BYTES // 4
                if was_full and is_full:
                    _log.error("The disk is full and the graph engine is stuck. Exiting.")
                    os._exit(1)
                was_full = is_full

    threading.Thread(target=watch, name="disk-watch", daemon=True).start()
    try:
        yield
    finally:
        done.set()


@contextmanager
def cleared_memory() -> Generator[None]:
    """Have the C library of Linux clear the memory that it hands out, in every thread.

    The engines write whole pages of which they have filled only a part. The rest is whatever the
    process had freed, such as a text that was erased or a secret that was redacted. Clearing slows
    every allocation, so it is on only while an engine may write its main file.
    """
    _count_clearing(1)
    try:
        yield
    finally:
        _count_clearing(-1)


def _count_clearing(step: int) -> None:
    global _clearing_count
    with _clearing_lock:
        _clearing_count += step
        if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
            set_option(_M_PERTURB, 0xFF if _clearing_count else 0)


def trim_heap() -> None:
    """Call after bulk work. The C library of Linux otherwise keeps hundreds of megabytes."""
    if release := getattr(ctypes.CDLL(None), "malloc_trim", None):
        release(0)
