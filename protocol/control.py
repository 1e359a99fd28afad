"""Get the status of a project's daemon, or stop it, without starting one."""

import time
from contextlib import closing, suppress
from typing import Any

from .channel import Channel
from .errors import KernelError
from .project import Project

_STOP_SECONDS = 60


def daemon_status(project: Project) -> dict[str, Any]:
    answer = _ask(project, "daemon status")
    return {"running": answer is not None, "pid": None, **(answer or {})}


def stop_daemon(project: Project) -> dict[str, Any]:
    """Returns once the daemon's process has ended."""
    import psutil

    if (answer := _ask(project, "daemon stop")) is None:
        return {"running": False, "stopped": False, "pid": None}
    deadline = time.monotonic() + _STOP_SECONDS
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(answer["pid"])
        # It is not our child, and in a container nobody may ever reap it.
        while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
            if time.monotonic() > deadline:
                raise KernelError(
                    "daemon_stuck",
                    f"The daemon did not stop within {_STOP_SECONDS} s.",
                    hint=f"End it with `kill -9 {process.pid}`; no acknowledged write is lost.",
                )
            time.sleep(0.02)
    return {"running": False, "stopped": True, "pid": answer["pid"]}


def _ask(project: Project, op: str) -> dict[str, Any] | None:
    with closing(Channel(project, start=False, timeout=_STOP_SECONDS)) as channel:
        try:
            return channel.call(op, {})
        except KernelError as error:
            if error.code in ("daemon_not_running", "daemon_unreachable"):
                return None
            raise
