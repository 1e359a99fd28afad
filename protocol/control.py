"""Asking after a project's daemon, and stopping it, without starting one."""

import fcntl
import time
from typing import Any

from .channel import Channel
from .errors import KernelError
from .project import Project

_STOP_SECONDS = 60


def daemon_status(project: Project) -> dict[str, Any]:
    answer = _ask(project, "daemon status")
    return {"running": answer is not None, "pid": None, **(answer or {})}


def stop_daemon(project: Project) -> dict[str, Any]:
    """Returns once the daemon has let go of the store."""
    answer = _ask(project, "daemon stop")
    deadline = time.monotonic() + _STOP_SECONDS
    while answer and _is_locked(project) and not _ask(project, "daemon status", besides=answer):
        if time.monotonic() > deadline:
            raise KernelError(
                "daemon_stuck",
                f"The daemon did not stop within {_STOP_SECONDS} s.",
                hint=f"End it with `kill -9 {answer['pid']}`; no acknowledged write is lost.",
            )
        time.sleep(0.02)
    return {"running": False, "stopped": answer is not None, "pid": answer and answer["pid"]}


def _ask(project: Project, op: str, besides: dict[str, Any] | None = None) -> dict[str, Any] | None:
    """The daemon's answer, or None if there is no daemon other than ``besides``."""
    channel = Channel(project, start=False, timeout=_STOP_SECONDS)
    try:
        answer = channel.call(op, {})
    except KernelError as error:
        if error.code in ("daemon_not_running", "daemon_unreachable"):
            return None
        raise
    finally:
        channel.close()
    return None if besides and besides["pid"] == answer["pid"] else answer


def _is_locked(project: Project) -> bool:
    try:
        with (project.store / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
