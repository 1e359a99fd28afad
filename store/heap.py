"""What the C library does with freed memory: clearing it for reuse, and handing it back."""

import ctypes
import threading
from collections.abc import Generator
from contextlib import contextmanager

# With this option at 0xFF, glibc fills each block that it hands out with zeros.
_M_PERTURB = -6

_clearing_lock = threading.Lock()
_clearing_count = 0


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


def trim() -> None:
    """Call after bulk work. The C library of Linux otherwise keeps hundreds of megabytes."""
    if release := getattr(ctypes.CDLL(None), "malloc_trim", None):
        release(0)
