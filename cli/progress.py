"""Showing at a terminal that a command is still at work."""

import sys
import threading
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

from ..protocol.wire import Progress

#: A command that ends sooner shows nothing, and is spared the import of Rich.
_QUIET_SECONDS = 1.0


@contextmanager
def shown_progress() -> Generator[Progress | None]:
    """A bar on standard error, which is gone when the work ends. In a pipe there is none."""
    if not sys.stderr.isatty():
        yield None
        return
    bar, ended = _Bar(), threading.Event()
    drawer = threading.Thread(target=bar.draw_until, args=(ended,), daemon=True)
    drawer.start()
    try:
        yield bar.report
    finally:
        ended.set()
        drawer.join()


class _Bar:
    def __init__(self) -> None:
        # A step that reports nothing, such as starting the daemon, still shows its time.
        self._step: tuple[str, int, int | None] = ("Working", 0, None)

    def report(self, label: str, done: int, total: int | None) -> None:
        self._step = label, done, total

    def draw_until(self, ended: threading.Event) -> None:
        if ended.wait(_QUIET_SECONDS):
            return
        from rich import console, progress

        columns = (
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
        )
        terminal = console.Console(stderr=True)
        with progress.Progress(
            *columns, console=terminal, transient=True, auto_refresh=False
        ) as bars:
            shown: dict[str, Any] = {}
            while not ended.is_set():
                label, done, total = self._step
                if label not in shown:
                    shown[label] = bars.add_task(label, total=total)
                for name, task in shown.items():
                    bars.update(task, visible=name == label)
                bars.update(shown[label], completed=done, total=total, refresh=True)
                ended.wait(0.1)
