"""Running a process on the host within limits, and leaving none of its descendants behind."""

import os
import selectors
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from ....workspace.folders import files_below, inside
from ....workspace.scratch import Scratch
from .interface import Command, Control, Limits, Outcome, Stop
from .output import Recording, Returned

_KEEPER = Path(__file__).with_name("keeper.py")
_CENSUS_SECONDS = 0.05
#: At this niceness a command still gets a tenth of a busy processor, so it is given more time.
_NICENESS, _TIME_AT_LOW_PRIORITY = 10, 3
_EXIT = 0
_CHUNK = 2**16
# Commands find their program through a shell, so that a missing one exits 127 behind any wrapper.
_EXEC = ("/bin/sh", "-c", 'exec "$@"', "sh")


@dataclass(frozen=True)
class Launch:
    """How commands are started in one workspace on the host."""

    scratch: Scratch
    cwd: Path
    env: Mapping[str, str]
    #: Gives the words that come before a command, such as bubblewrap's, for its exchange folder.
    wrapper: Callable[[Path], Sequence[str]] = lambda _: ()

    def run(self, command: Command) -> Outcome:
        exchange, temporary = (Path(tempfile.mkdtemp(dir=self.scratch.path)) for _ in range(2))
        for name, content in (command.exchange or {}).items():
            (file := inside(exchange, name)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            file.chmod(0o755)
        outcome = supervise(
            command,
            cwd=self.cwd,
            env=command.environment({"TMPDIR": str(temporary), **self.env}, str(exchange)),
            wrapper=[*self.wrapper(exchange), *_EXEC],
            inherited=[self.scratch.hold],
        )
        returned = Returned(command)
        found = () if exchange.is_symlink() else files_below(exchange, lambda _: False)
        for name, status in found:
            if stat.S_ISREG(status.st_mode) and returned.has_room(status.st_size):
                with suppress(OSError):
                    returned.add(name, (exchange / name).read_bytes())
        return replace(outcome, returned=returned.files)


def supervise(
    command: Command,
    *,
    cwd: Path,
    env: Mapping[str, str],
    wrapper: Sequence[str] = (),
    inherited: Sequence[int] = (),
) -> Outcome:
    """Run ``wrapper`` followed by the command's arguments, under the command's limits.

    The ``inherited`` file descriptors stay open until the command has ended, whatever happens here.
    """
    recording = Recording(command)
    ours, theirs = socket.socketpair()
    kept = [theirs.fileno(), *inherited]
    with theirs:
        keeper = subprocess.Popen(
            [sys.executable, "-IS", _KEEPER, ",".join(map(str, kept)), *wrapper, *command.argv],
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=kept,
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
    next_census, control, lowered = _CENSUS_SECONDS, limits.control or Control(), set[int]()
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
            seconds = limits.seconds * (_TIME_AT_LOW_PRIORITY if control.low_priority else 1)
            if recording.seconds > seconds or control.cancelled:
                return "command_timeout"
            if recording.seconds > next_census:
                started = time.thread_time()
                family = _descendants(keeper)
                if len(family) > limits.processes:
                    return "process_limit"
                if limits.memory_bytes and sum(map(_resident, family)) > limits.memory_bytes:
                    return "memory_limit"
                for process in family if control.low_priority else ():
                    if process.pid not in lowered:
                        _lower_priority(process)
                        lowered.add(process.pid)
                # A census reads every process of the system. It may take 2% of a processor.
                pause = 50 * (time.thread_time() - started)
                next_census = recording.seconds + min(max(pause, _CENSUS_SECONDS), 1)


def _descendants(keeper: psutil.Process) -> list[psutil.Process]:
    living: list[psutil.Process] = []
    with suppress(psutil.NoSuchProcess):
        for process in keeper.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE:
                    living.append(process)
    return living


def _lower_priority(process: psutil.Process) -> None:
    with suppress(psutil.Error, OSError):
        process.nice(niceness := max(process.nice(), _NICENESS))
        # Linux keeps a priority for each thread, and shares the processor by session first.
        for thread in process.threads() if sys.platform == "linux" else ():
            os.setpriority(os.PRIO_PROCESS, thread.id, niceness)
        Path(f"/proc/{process.pid}/autogroup").write_text(str(_NICENESS))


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
    """Kill the process's whole group, which dies at once however fast it forks."""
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
