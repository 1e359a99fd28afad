"""Handing freed memory back to the system."""

import ctypes


def trim() -> None:
    """Call after bulk work. The C library of Linux otherwise keeps hundreds of megabytes."""
    if release := getattr(ctypes.CDLL(None), "malloc_trim", None):
        release(0)
