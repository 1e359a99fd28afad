"""Keeps each checkout's code and history up to date, over one cache."""

import logging
import sqlite3
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from ...codegraph import ahead
from ...codegraph.code import Code, in_use
from ...ontology.anchors.staleness import CheckoutCode
from ...operations import Context, Host, Service

_log = logging.getLogger(__name__)

T = TypeVar("T")

_MOST_CHECKOUTS = 8


class _Closing(Exception):
    """Ends an update between two batches. What it has read so far stays in the cache."""


class CodeIndex(Service):
    """One thread makes every update, so an update goes on when its caller stops waiting."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        # Services close in the reverse order of their start, so the cache outlasts the updates.
        self._checkouts = host.service(CheckoutCode)
        self._known: dict[Path, Code] = {}
        self._updater = ThreadPoolExecutor(1, "code")
        self._latest: Future[Code] | None = None
        self._progress: tuple[str, int, int | None] | None = None
        self._closing = threading.Event()
        self._reader: subprocess.Popen[bytes] | None = None

    @property
    def busy(self) -> bool:
        return self._latest is not None and not self._latest.done()

    def current(self, ctx: Context) -> Code:
        """The caller's checkout as it is now."""
        if known := self._unchanged(ctx):
            return known
        update = self._start(ctx)
        while not wait([update], timeout=0.25).done:
            if progress := self._progress:
                ctx.progress(*progress)
        return update.result()

    def is_current_within(self, ctx: Context, seconds: float) -> bool:
        return bool(self._unchanged(ctx) or wait([self._start(ctx)], timeout=seconds).done)

    def ask(self, ctx: Context, question: Callable[[Code], T]) -> T:
        """Answer from the current code. A cache that proves damaged is made anew."""
        try:
            return question(self.current(ctx))
        except sqlite3.DatabaseError as error:
            _log.warning("The cache of code will be made anew: %s", error)
            self._updater.submit(self._discard).result()
            return question(self.current(ctx))

    def wait_for_names(self) -> None:
        """Wait for the process that reads the names of all files ahead, if one is running."""
        if reader := self._reader:
            reader.wait()

    def close(self) -> None:
        self._closing.set()
        self._updater.shutdown(cancel_futures=True)
        self._stop_reader()

    def _unchanged(self, ctx: Context) -> Code | None:
        code = self._checkouts.of(ctx)
        return code if code.is_indexed else None

    def _start(self, ctx: Context) -> Future[Code]:
        root, code = ctx.project.root, self._checkouts.of(ctx)

        def update() -> Code:
            self._progress = None
            like = self._known.get(root) or next(reversed(self._known.values()), None)
            code.index(self._note, like)
            others = [(other, each) for other, each in self._known.items() if other != root]
            self._known = dict([*others, (root, code)][-_MOST_CHECKOUTS:])
            code.cache.prune(lambda: in_use(self._known.values()))
            is_reading = self._reader and self._reader.poll() is None
            if not (is_reading or (like and like.tree.head == code.tree.head)):
                self._reader = ahead.start(code, self._checkouts.folder)
            return code

        self._latest = started = self._updater.submit(update)
        return started

    def _note(self, label: str, done: int, total: int | None) -> None:
        if self._closing.is_set():
            raise _Closing
        self._progress = label, done, total

    def _discard(self) -> None:
        self._stop_reader()
        self._known = {}
        self._checkouts.clear()

    def _stop_reader(self) -> None:
        """What it has read so far stays in the cache."""
        if reader := self._reader:
            reader.terminate()
            reader.wait()
