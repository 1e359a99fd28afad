"""Keeps a driver at every agent's run that can go on, whether or not a client is waiting."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from ....operations import Caller, Context, Host, Service
from ....protocol.errors import KernelError
from ....store.changes import ChangeSet
from ....store.followers import Follower
from ....store.journal import Commit, Position
from ....store.view import View
from ...mirror.copies import home_of
from ...model.agent_runs import AgentRun, Tick, unended
from ...model.runs import WORKING, Run
from .loop import Driver

_log = logging.getLogger(__name__)

_AFTER_A_FAULT_SECONDS = 5.0
_CLOSING_SECONDS = 30.0


class Supervisor(Service):
    eager = True
    needed_by = ("agent", "run")

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._ctx = host.context("agent tick")
        self._drivers: dict[str, tuple[Driver, threading.Thread]] = {}
        self._watched: set[str] = set()
        self._due = threading.Event()
        self._closing = threading.Event()
        self._news = threading.Condition()
        self._count = 0
        host.store.follow(_WakeOnCommit(host.store.position, self._hear, self._due.set))
        self._due.set()
        self._thread = threading.Thread(target=self._supervise, daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return bool(self._drivers)

    def wait(self, at_rest: Callable[[], bool]) -> bool:
        """Ask ``at_rest`` after each tick or move until it says yes. False if the store closes."""
        while not self._closing.is_set():
            seen = self._count
            if at_rest():
                return True
            with self._news:
                if seen == self._count:
                    self._news.wait()
        return False

    def is_driving(self, run_id: str) -> bool:
        return run_id in self._drivers

    def close(self) -> None:
        self._closing.set()
        self._due.set()
        self._announce()
        self._thread.join(_CLOSING_SECONDS)
        for driver, _ in (drivers := list(self._drivers.values())):
            driver.halt.set()
        if drivers:
            with self._ctx.read() as graph:
                for agent, _ in unended(graph):
                    _kill_checks(agent)
        for _, thread in drivers:
            thread.join(_CLOSING_SECONDS)

    def _hear(self, commit: Commit) -> None:
        """Under the writer's lock, so it only passes signals on."""
        for node, row in commit.changes.nodes.items():
            if node.table == AgentRun.table and row["run_id"] not in self._watched:
                self._watched.add(row["run_id"])
                self._due.set()
            elif node.table == Run.table and node.id in self._watched:
                driving = self._drivers.get(node.id)
                if driving and row["status"] not in WORKING:
                    driving[0].halt.set()
                if not driving or driving[0].halt.is_set():
                    self._due.set()
            elif node.table == Tick.table:
                self._announce()

    def _announce(self) -> None:
        with self._news:
            self._count += 1
            self._news.notify_all()

    def _supervise(self) -> None:
        while self._due.wait() and not self._closing.is_set():
            self._due.clear()
            try:
                self._round()
            except Exception:
                _log.exception("The agents' runs could not be read.")
                self._closing.wait(_AFTER_A_FAULT_SECONDS)
                self._due.set()
            self._announce()

    def _round(self) -> None:
        with self._ctx.read() as graph:
            found = [pair for pair in unended(graph) if self.host.node.owns(pair[1].checkout)]
        for agent, run in found:
            if run.id not in self._watched:
                # A change of state since the run was read did not wake this thread.
                self._watched.add(run.id)
                self._due.set()
            if driving := self._drivers.get(run.id):
                if driving[0].halt.is_set():
                    _kill_checks(agent)
            elif run.status in WORKING or not run.live:
                self._start(run)

    def _start(self, run: Run) -> None:
        # Never the operator, whoever started the run.
        caller = Caller(agent=run.agent, actor=run.holder, cwd=self.host.project.root)
        ctx = Context(self.host, caller, "agent tick")
        # If its worktree is gone, the driver's first step says so and ends the run.
        with suppress(KernelError):
            ctx = ctx.in_checkout(run.checkout)
        driver = Driver(ctx, run.id)
        thread = threading.Thread(target=self._drive, args=(driver, run.id), daemon=True)
        self._drivers[run.id] = driver, thread
        thread.start()

    def _drive(self, driver: Driver, run_id: str) -> None:
        try:
            driver.drive()
        except Exception:
            _log.exception("The agent of %s could not record a fault.", run_id)
            self._closing.wait(_AFTER_A_FAULT_SECONDS)
        finally:
            del self._drivers[run_id]
            self._due.set()


class _WakeOnCommit(Follower):
    """It keeps no state, so it starts at the journal's end."""

    def __init__(
        self, start: Position, hear: Callable[[Commit], None], wake: Callable[[], None]
    ) -> None:
        self._start, self._hear, self._wake = start, hear, wake

    def position(self) -> Position | None:
        return self._start

    def apply(self, commit: Commit) -> None:
        self._hear(commit)

    def must_see(self, changes: ChangeSet) -> bool:
        return False

    def rebuild(self, graph: View, position: Position) -> None:
        self._wake()


def _kill_checks(agent: AgentRun) -> None:
    """End what a check of ours runs on the host. In the VM it runs on to its time limit."""
    if agent.mirror_id is None:
        return
    home = home_of(agent.mirror_id).resolve()
    for keeper in psutil.Process().children():
        with suppress(psutil.Error):
            if Path(keeper.cwd()).is_relative_to(home):
                for process in keeper.children():
                    process.kill()
