"""Making sure of free disk space before the engine writes.

Kuzu does not survive a write that fails: it hangs, or takes the process down.
"""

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
