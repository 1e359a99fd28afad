"""Which session holds which run.

A harness's tools and shell do not tell the kernel their session, but its hooks do. So a hook notes
that a session is about to take a task, and the run that then starts is put down to that session.
"""

from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ...operations import Context
from ...store.view import View
from ..model.leases import under_way
from ..model.runs import Run
from ..model.tasks import Task
from .base import Hook, HookAnswer
from .state import SessionFiles

#: The call may first have to wait for a person's permission.
_LONGEST_WAIT = timedelta(minutes=10)


class _PendingCall(BaseModel):
    """A call by which a session may be about to start a run."""

    model_config = ConfigDict(defer_build=True)

    session: str
    #: The call's arguments, which may name the task.
    words: str
    at: datetime


class _Holders(BaseModel):
    """The session of each live run."""

    model_config = ConfigDict(defer_build=True)

    by_run: dict[str, str] = {}
    #: Runs whose session has ended.
    left: set[str] = set()
    taking: list[_PendingCall] = []

    def settle(self, runs: list[Run], now: datetime) -> None:
        """Give new runs to the sessions that asked for them, and forget those that have ended."""
        live = {run.id for run in runs}
        self.by_run = {id: session for id, session in self.by_run.items() if id in live}
        self.left &= live
        for run in sorted(runs, key=lambda run: run.started_at):
            waiting = [one for one in self.taking if _may_have_taken(one, run)]
            if waiting and run.id not in self.by_run:
                taker = max(waiting, key=lambda one: (run.task_id in one.words, one.at))
                self.taking.remove(taker)
                self.by_run[run.id] = taker.session
        self.taking = [one for one in self.taking if now - one.at < _LONGEST_WAIT]


def _may_have_taken(taking: _PendingCall, run: Run) -> bool:
    return timedelta() <= run.started_at - taking.at < _LONGEST_WAIT


class ExpectTask(Hook):
    """Note that the session is about to start a task or take a handoff."""

    op = "hook take"

    words: str = ""

    def run(self, ctx: Context) -> HookAnswer:
        with ctx.read() as graph:
            runs = [run for _, run in _started(ctx, graph)]
        with _holders(ctx) as holders:
            holders.settle(runs, now := ctx.store.now())
            holders.taking.append(_PendingCall(session=self.session, words=self.words, at=now))
        return HookAnswer()


def tasks_in_hand(
    ctx: Context, graph: View, session: str, *, adopt: Literal["unheld", "left"] = "unheld"
) -> list[tuple[Task, Run]]:
    """The session's tasks in the caller's checkout.

    The session takes over a task that its harness started while no hook was watching. With
    ``left`` it also takes over those of sessions that have ended, which suits one that edits files.
    """
    started = _started(ctx, graph)
    here = [(t, run) for t, run in started if run.checkout in (None, ctx.checkout_name)]
    with _holders(ctx) as holders:
        holders.settle([run for _, run in started], ctx.store.now())
        for _, run in here:
            free = run.id not in holders.by_run or (adopt == "left" and run.id in holders.left)
            if free and run.holder == ctx.actor:
                holders.by_run[run.id] = session
                holders.left.discard(run.id)
        return [(task, run) for task, run in here if holders.by_run.get(run.id) == session]


def set_ended(ctx: Context, session: str, ended: bool) -> None:
    with _holders(ctx) as holders:
        own = {id for id, holder in holders.by_run.items() if holder == session}
        holders.left = holders.left | own if ended else holders.left - own


def _holders(ctx: Context) -> AbstractContextManager[_Holders]:
    return ctx.service(SessionFiles).edit(_Holders, "holders")


def _started(ctx: Context, graph: View) -> list[tuple[Task, Run]]:
    return [(task, run) for task, run in under_way(graph) if ctx.node.owns(run.checkout)]
