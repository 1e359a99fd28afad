"""The files as they stood when a session's turn began, to tell what the turn has changed."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from ...operations import Context, Host, Service
from ...workspace.baseline import Baseline, work_since
from ...workspace.change import Change
from ..model.subjects import write_rules
from .base import HookSettings

_MOST_TURNS = 64


class Turns(Service):
    """Kept in memory: a turn that outlasts the daemon is not judged."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._lock = threading.Lock()
        self._begun: dict[tuple[Path, str], Future[Baseline]] = {}
        self._worker = ThreadPoolExecutor(1, "turns")

    def begin(self, ctx: Context, session: str) -> None:
        """The files are read in the background, so that the prompt need not wait."""
        if not HookSettings.of(ctx.project).turn_back:
            return
        with ctx.read() as graph:
            rules = write_rules(ctx, graph)
        # The old content is needed only to run something on it.
        runs = bool(rules.policy.tests) or any(rule.check for rule in rules.every_rule)
        taken = self._worker.submit(Baseline.take, ctx.checkout, rules.protected, lambda _: runs)
        with self._lock:
            self._begun.pop(key := (ctx.project.root, session), None)
            self._begun = dict([*self._begun.items(), (key, taken)][-_MOST_TURNS:])

    def await_beginning(self, ctx: Context, session: str) -> None:
        """Before a command that may change the files."""
        with self._lock:
            begun = self._begun.get((ctx.project.root, session))
        wait([begun] if begun else [])

    def end(self, ctx: Context, session: str, watched: tuple[str, ...]) -> Change | None:
        """What has changed since the turn began, less what git brought in."""
        with self._lock:
            begun = self._begun.pop((ctx.project.root, session), None)
        return work_since(begun.result(), ctx.checkout, ctx.tree, watched).change if begun else None

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
