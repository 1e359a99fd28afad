"""Running a process on the host within limits, and leaving none of its descendants behind."""

import os
import selectors
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from .interface import Command, Limits, Outcome, Stop
from .output import Recording

_KEEPER = Path(__file__).with_name("keeper.py")
_CENSUS_SECONDS = 0.05
_EXIT = 0
_CHUNK = 2**16


def supervise(
    command: Command, *, cwd: Path, env: Mapping[str, str], wrapper: Sequence[str] = ()
) -> Outcome:
    """Run ``wrapper`` followed by the command's arguments, under the command's limits."""
    recording = Recording(command)
    ours, theirs = socket.socketpair()
    with theirs:
        keeper = subprocess.Popen(
            [sys.executable, "-IS", _KEEPER, str(theirs.fileno()), *wrapper, *command.argv],
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    assert keeper.stdout is not None and keeper.stderr is not None
    streams = {1: keeper.stdout.fileno(), 2: keeper.stderr.fileno()}
    family = psutil.Process(keeper.pid)
    with keeper, ours:
        try:
            ending = _watch(family, {_EXIT: ours.fileno(), **streams}, recording, command.limits)
        finally:
            _kill_descendants(family)
        _drain(streams, recording)
    if isinstance(ending, str):
        return recording.outcome(None, ending)
    return recording.outcome(ending, "output_limit" if recording.flooded else None)


def _watch(
    keeper: psutil.Process, sources: Mapping[int, int], recording: Recording, limits: Limits
) -> int | Stop | None:
    """The exit code, or the limit that was passed first; None if the keeper was killed."""
    next_census = _CENSUS_SECONDS
    with selectors.DefaultSelector() as selector:
        for source, fd in sources.items():
            selector.register(fd, selectors.EVENT_READ, source)
        while True:
            for key, _ in selector.select(_CENSUS_SECONDS):
                chunk = os.read(key.fd, _CHUNK)
                if key.data == _EXIT:
                    return int(chunk) if chunk else None
                if chunk:
                    recording.feed(key.data, chunk)
                else:
                    selector.unregister(key.fd)
            if recording.flooded:
                return "output_limit"
            if recording.seconds > limits.seconds:
                return "command_timeout"
            if recording.seconds > next_census:
                family = _descendants(keeper)
                if len(family) > limits.processes:
                    return "process_limit"
                if limits.memory_bytes and sum(map(_resident, family)) > limits.memory_bytes:
                    return "memory_limit"
                next_census = recording.seconds + _CENSUS_SECONDS


def _descendants(keeper: psutil.Process) -> list[psutil.Process]:
    living: list[psutil.Process] = []
    with suppress(psutil.NoSuchProcess):
        for process in keeper.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE:
                    living.append(process)
    return living


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def _kill_descendants(keeper: psutil.Process) -> None:
    # A process may fork between being listed and being killed, so go on until none is left.
    # psutil signals a process only while its start time is the one that it listed.
    beyond_reach: set[psutil.Process] = set()
    while living := set(_descendants(keeper)) - beyond_reach:
        for process in living:
            try:
                _kill_group(process, keeper)
                process.kill()
            except psutil.Error:
                beyond_reach.add(process)


def _kill_group(process: psutil.Process, keeper: psutil.Process) -> None:
    """A group dies at once, however fast it forks. Below the keeper's session, all are ours."""
    with suppress(OSError):
        group = os.getpgid(process.pid)
        if group != keeper.pid and process.is_running():
            os.killpg(group, signal.SIGKILL)


def _drain(streams: Mapping[int, int], recording: Recording) -> None:
    for stream, fd in streams.items():
        os.set_blocking(fd, False)
        with suppress(BlockingIOError):
            while not recording.flooded and (chunk := os.read(fd, _CHUNK)):
                recording.feed(stream, chunk)
