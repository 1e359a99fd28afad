"""Threads for work that nobody waits for, which give way to the user's own."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

# Not the lowest priority: a thread holds Python's lock at times, and requests then wait for it.
_NICENESS = 10
# PRIO_DARWIN_THREAD and PRIO_DARWIN_BG, which Python names only from 3.12.
_DARWIN_THREAD, _DARWIN_BACKGROUND = 3, 0x1000


def background_thread(name: str) -> ThreadPoolExecutor:
    """One thread of low priority, which starts with its first piece of work."""
    return ThreadPoolExecutor(1, name, _lower_priority)


def _lower_priority() -> None:
    """Of this thread alone, which Linux and macOS ask for in different ways."""
    with suppress(OSError):
        if sys.platform == "darwin":
            os.setpriority(_DARWIN_THREAD, 0, _DARWIN_BACKGROUND)
        else:
            os.nice(_NICENESS)
