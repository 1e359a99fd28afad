"""Process 1 of the guest, and the frames in which it talks with the host.

This file is copied into the initial RAM disk at every cold boot, so that host and guest always
speak one version. It may use only the standard library.

A frame is a kind, a length and a payload. A file travels as a ``MESSAGE`` that describes it and
then ``DATA`` frames. Neither side tries to resynchronise: a guest that breaks the protocol is
replaced.
"""

import errno
import fcntl
import json
import os
import resource
import select
import shutil
import signal
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

HEADER = struct.Struct("!BI")
MESSAGE, STDOUT, STDERR, DATA = range(4)
CHUNK = 2**15 - HEADER.size
WORK = "/work"
HOME = "/home/guest"
EXCHANGE = "/tmp/kk-exchange"
USER = 1000

_RNDADDENTROPY, _RNDRESEEDCRNG = 0x40085203, 0x5207
_CENSUS_SECONDS = 0.1

Message = dict[str, Any]
Signature = tuple[int, ...]


def frame(kind: int, payload: bytes) -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


def message_frame(message: Message) -> bytes:
    return frame(MESSAGE, json.dumps(message).encode())


def signature(status: os.stat_result) -> Signature:
    """A value that changes whenever the entry does. For a folder, only its mode counts."""
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def entry_frames(root: Path, path: str, status: os.stat_result) -> Iterator[bytes]:
    """The frames that carry one folder, link or file. Anything else travels as its mode alone."""
    entry = {"op": "put", "path": path, "mode": status.st_mode, "mtime": status.st_mtime_ns}
    if stat.S_ISLNK(status.st_mode):
        yield message_frame({**entry, "target": str((root / path).readlink())})
    elif stat.S_ISREG(status.st_mode):
        with (root / path).open("rb") as file:
            yield message_frame(entry)
            while chunk := file.read(CHUNK):
                yield frame(DATA, chunk)
        yield frame(DATA, b"")
    else:
        yield message_frame(entry)


class Port:
    def __init__(self) -> None:
        (device,) = Path("/dev").glob("vport*")
        self.fd = os.open(device, os.O_RDWR)
        self.buffer = bytearray()

    def _take(self, count: int) -> bytes:
        while len(self.buffer) < count:
            chunk = os.read(self.fd, 2**16)
            if not chunk:
                # The host is gone. Process 1 exiting halts the guest, and with it QEMU.
                os._exit(0)
            self.buffer += chunk
        taken = bytes(self.buffer[:count])
        del self.buffer[:count]
        return taken

    def receive(self) -> bytes:
        _, length = HEADER.unpack(self._take(HEADER.size))
        return self._take(length)

    def send(self, data: bytes) -> None:
        while data:
            data = data[os.write(self.fd, data) :]


class Agent:
    def __init__(self) -> None:
        self.port = Port()
        self.work = Path(WORK)
        #: The entries as the host knows them.
        self.shared: dict[str, Signature] = {}
        self.problem: str | None = None
        self.own_processes = _count_processes()
        # Done before the snapshot, since an emulator must translate all that runs after a restore.
        self.kernel = os.uname().release
        self.pool = os.open("/dev/urandom", os.O_WRONLY)
        self.interfaces = os.open("/sys/class/net", os.O_RDONLY)

    def serve(self) -> NoReturn:
        while True:
            request: Message = json.loads(self.port.receive())
            reply = getattr(self, f"on_{request['op']}")(request)
            if reply is not None:
                self.port.send(message_frame({**reply, "op": "done", "id": request["id"]}))

    def on_hello(self, request: Message) -> Message:
        # Every guest restored from a snapshot wakes with its clock and its random state.
        time.clock_settime(time.CLOCK_REALTIME, request["time"])
        seed = bytes.fromhex(request["seed"])
        fcntl.ioctl(self.pool, _RNDADDENTROPY, struct.pack("ii", 8 * len(seed), len(seed)) + seed)
        fcntl.ioctl(self.pool, _RNDRESEEDCRNG)
        return {"kernel": self.kernel, "interfaces": os.listdir(self.interfaces)}  # noqa: PTH208

    def on_ping(self, request: Message) -> Message:
        return {}

    def on_cancel(self, request: Message) -> None:
        """There is nothing to cancel, since the command ended before this request arrived."""

    def on_remove(self, request: Message) -> None:
        _remove(self.work / request["path"])
        self.shared.pop(request["path"], None)

    def on_put(self, request: Message) -> None:
        """The path is relative to the work folder, but absolute for the exchange folder."""
        path, mode = self.work / request["path"], request["mode"]
        chunks = iter(self.port.receive, b"") if stat.S_ISREG(mode) else iter(())
        try:
            if stat.S_ISDIR(mode):
                path.mkdir(exist_ok=True)
            elif stat.S_ISLNK(mode):
                path.symlink_to(request["target"])
            elif stat.S_ISREG(mode):
                with path.open("xb") as file:
                    file.writelines(chunks)
                os.utime(path, ns=(request["mtime"], request["mtime"]))
            else:
                os.mkfifo(path)
            os.lchown(path, USER, USER)
            if not stat.S_ISLNK(mode):
                path.chmod(stat.S_IMODE(mode))
            if path.is_relative_to(self.work):
                self.shared[request["path"]] = signature(path.lstat())
        except OSError as error:
            self.problem = f"{request['path']}: {error.strerror}"
            for _ in chunks:
                pass

    def on_run(self, request: Message) -> Message:
        if self.problem:
            return {"problem": self.problem}
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        program = _find(request["argv"][0], request["env"]["PATH"])
        child = os.fork()
        if child == 0:
            _become(program, request, out_end, err_end)
        os.close(out_end)
        os.close(err_end)
        streams = {out: STDOUT, err: STDERR}
        ending = self._watch(child, dict(streams), request["processes"])
        _end_all_processes()
        for fd, kind in streams.items():
            while chunk := os.read(fd, CHUNK):
                self.port.send(frame(kind, chunk))
            os.close(fd)
        if request["return_exchange"]:
            self._send_exchange()
        if request["return_changes"]:
            self._send_changes()
        return ending

    def _watch(self, child: int, streams: dict[int, int], processes: int) -> Message:
        exited = os.pidfd_open(child)
        next_census = time.monotonic() + _CENSUS_SECONDS
        try:
            while not self.port.buffer:
                ready, _, _ = select.select(
                    [exited, self.port.fd, *streams], [], [], _CENSUS_SECONDS
                )
                if self.port.fd in ready:
                    break
                if exited in ready:
                    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
                    return {"exit_code": code if code >= 0 else 128 - code}
                for fd in ready:
                    if chunk := os.read(fd, CHUNK):
                        self.port.send(frame(streams[fd], chunk))
                    else:
                        del streams[fd]
                if time.monotonic() > next_census:
                    _reap_orphans(child)
                    if _count_processes() - self.own_processes > processes:
                        return {"crowded": True}
                    next_census = time.monotonic() + _CENSUS_SECONDS
            return {}
        finally:
            os.close(exited)

    def _send_exchange(self) -> None:
        folder = Path(EXCHANGE)
        if folder.is_dir() and not folder.is_symlink():
            for path, status in _walk(EXCHANGE):
                if stat.S_ISREG(status.st_mode):
                    for data in entry_frames(folder, f"{EXCHANGE}/{path}", status):
                        self.port.send(data)
        _remove(folder)

    def _send_changes(self) -> None:
        now = dict(_walk(WORK))
        for path in self.shared.keys() - now.keys():
            self.port.send(message_frame({"op": "remove", "path": path}))
        for path, status in now.items():
            if signature(status) != self.shared.get(path):
                for data in entry_frames(self.work, path, status):
                    self.port.send(data)
        self.shared = {path: signature(status) for path, status in now.items()}


def _walk(top: str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    for entry in list(os.scandir(f"{top}/{prefix}")):
        status = entry.stat(follow_symlinks=False)
        yield prefix + entry.name, status
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(top, f"{prefix}{entry.name}/")


def _remove(path: Path) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISDIR(path.lstat().st_mode):
            shutil.rmtree(path)
        else:
            path.unlink()


def _find(name: str, path: str) -> str:
    """Find the program before the fork, after which each page that Python touches is copied."""
    places = [name] if "/" in name else [f"{folder}/{name}" for folder in path.split(":")]
    return next((place for place in places if os.access(place, os.X_OK)), places[0])


def _become(program: str, request: Message, stdout: int, stderr: int) -> NoReturn:
    """In the forked child: give up root, and turn into the command."""
    argv: list[str] = request["argv"]
    code = 126
    try:
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        # This keeps a fork bomb from killing the guest before the next count of processes.
        ceiling = 2 * request["processes"] + 64
        resource.setrlimit(resource.RLIMIT_NPROC, (ceiling, ceiling))
        os.setsid()
        os.setpriority(os.PRIO_PROCESS, 0, 0)
        os.setgid(USER)
        os.setuid(USER)
        os.chdir(WORK)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        try:
            os.execve(program, argv, request["env"])
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            os.execve("/bin/sh", ["sh", program, *argv[1:]], request["env"])
    except OSError as error:
        os.write(2, f"{argv[0]}: {error.strerror}\n".encode(errors="replace"))
        code = 127 if isinstance(error, FileNotFoundError) else 126
    finally:
        os._exit(code)


def _count_processes() -> int:
    return sum(entry.name.isdigit() for entry in os.scandir("/proc"))


def _reap_orphans(child: int) -> None:
    while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) is not None:
        if ended.si_pid == child:
            return
        os.waitpid(ended.si_pid, 0)


def _end_all_processes() -> None:
    # Sent by process 1, this reaches every other process of the guest at once.
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            os.wait()


if __name__ == "__main__" and os.getpid() == 1:
    os.setpriority(os.PRIO_PROCESS, 0, -20)
    Agent().serve()
