"""Keeps each checkout's code and history up to date, over one cache."""

import logging
import shutil
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from ...operations import Context, Host, Service
from .cache import Cache
from .snapshot import Code
from .updating import updated

_log = logging.getLogger(__name__)

T = TypeVar("T")

_MOST_CHECKOUTS = 8


class _Closing(Exception):
    """Ends an update between two batches. What it has read so far stays in the cache."""


class CodeIndex(Service):
    """One thread makes every update, so an update goes on when its caller stops waiting."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._folder = host.project.store / "code"
        self._cache: Cache | None = None
        self._known: dict[Path, Code] = {}
        self._updater = ThreadPoolExecutor(1, "code")
        self._latest: Future[Code] | None = None
        self._progress: tuple[str, int, int | None] | None = None
        self._closing = threading.Event()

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

    def close(self) -> None:
        self._closing.set()
        self._updater.shutdown(cancel_futures=True)
        if self._cache:
            self._cache.close()

    def _unchanged(self, ctx: Context) -> Code | None:
        known = self._known.get(ctx.project.root)
        return known if known and known.tree is ctx.tree else None

    def _start(self, ctx: Context) -> Future[Code]:
        root, checkout, tree = ctx.project.root, ctx.checkout, ctx.tree

        def update() -> Code:
            self._progress = None
            self._cache = self._cache or Cache(self._folder)
            # A new worktree has most of its files in common with any other.
            like = self._known.get(root) or next(reversed(self._known.values()), None)
            code = updated(self._cache, checkout, tree, like, self._note)
            others = [(other, each) for other, each in self._known.items() if other != root]
            self._known = dict([*others, (root, code)][-_MOST_CHECKOUTS:])
            self._cache.prune(lambda: [n for each in self._known.values() for n in each.numbers])
            return code

        self._latest = started = self._updater.submit(update)
        return started

    def _note(self, label: str, done: int, total: int | None) -> None:
        if self._closing.is_set():
            raise _Closing
        self._progress = label, done, total

    def _discard(self) -> None:
        if self._cache:
            self._cache.close()
        self._cache, self._known = None, {}
        shutil.rmtree(self._folder, ignore_errors=True)
