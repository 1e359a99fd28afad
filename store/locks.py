"""Who may use a store: one process, and in it many readers or one exclusive user."""

import threading
from collections import Counter
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..protocol.errors import KernelError


def lock_store(folder: Path, timeout: float) -> FileLock:
    """Our own lock: an engine's is lost when the process merely opens and closes its file."""
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        lock.acquire(timeout)
    except Timeout:
        raise KernelError(
            "store_locked",
            f"Another process holds the store at {folder}.",
            hint="Run `kk daemon stop` where that process was started, or wait for it to end.",
        ) from None
    return lock


class WriterLock:
    """A reentrant lock that tells its holder whether another writer will come after it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: list[None] = []
        self._depth = 0
        self._holder: int | None = None

    def __enter__(self) -> None:
        self._waiting.append(None)
        try:
            self._lock.acquire()
        finally:
            self._waiting.pop()
        self._depth, self._holder = self._depth + 1, threading.get_ident()

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._holder = None
        self._lock.release()

    @property
    def is_held(self) -> bool:
        """Whether the calling thread holds it."""
        return self._holder == threading.get_ident()

    @property
    def passes_on(self) -> bool:
        """Whether another thread will get it when the holder leaves its innermost block."""
        return self._depth == 1 and bool(self._waiting)


class ReadWriteLock:
    """A waiting writer holds back new readers, but not nested ones."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._readers = Counter[int]()
        self._owner: int | None = None

    @contextmanager
    def shared(self) -> Generator[None]:
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: self._owner in (None, me) or me in self._readers)
            self._readers[me] += 1
        try:
            yield
        finally:
            with self._changed:
                self._readers -= Counter([me])
                self._changed.notify_all()

    @contextmanager
    def exclusive(self, timeout: float | None = None) -> Generator[None]:
        """Waits for the readers of other threads; raises TimeoutError if they outlast it."""
        me = threading.get_ident()
        if self._owner == me:
            yield
            return
        with self._changed:
            if not self._changed.wait_for(lambda: self._owner is None, timeout):
                raise TimeoutError
            self._owner = me
        try:
            with self._changed:
                if not self._changed.wait_for(lambda: self._readers.keys() <= {me}, timeout):
                    raise TimeoutError
            yield
        finally:
            with self._changed:
                self._owner = None
                self._changed.notify_all()

    @property
    def held_shared(self) -> bool:
        """Whether the calling thread is a reader."""
        return threading.get_ident() in self._readers
