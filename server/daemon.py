"""The process that owns a project's store: ``python -m knowledge_kernel.server.daemon ROOT``.

With ``--stay`` after the root, as under a service manager, it never exits for being idle.
"""

import faulthandler
import gc
import importlib
import logging
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from ..operations import Caller, Host
from ..protocol import wire
from ..protocol.errors import USAGE_CODE, KernelError
from ..protocol.operator import is_operator, token_path
from ..protocol.project import Clone, Project
from ..protocol.user import register, user_name
from ..protocol.version import VERSION, is_newer
from ..store import heap
from .settings import DaemonSettings

_Label = Annotated[str, Field(pattern=r"^\S(.*\S)?$", max_length=200)]


class Request(BaseModel):
    op: str
    args: Any
    id: str
    version: str
    agent: _Label | None = None
    actor: _Label | None = None
    #: Left out by a door that speaks for a caller on another machine.
    cwd: Path | None = None
    checkout: Path | None = None
    operator_token: str | None = None
    retry: bool = False
    progress: bool = False

    @classmethod
    def parse(cls, line: bytes) -> "Request":
        try:
            return cls.model_validate_json(line)
        except ValidationError as error:
            first = error.errors()[0]
            raise KernelError(
                USAGE_CODE,
                f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg']}.",
                hint="An agent or actor is one short line of text; JSON nests at most 200 deep.",
            ) from None

    @property
    def caller(self) -> Caller:
        operator = is_operator(self.operator_token)
        if self.operator_token and not operator:
            raise KernelError(
                "invalid_operator_token",
                "The operator's token is wrong.",
                hint=f"Unset KK_OPERATOR_TOKEN, or set it to the token in {token_path()}.",
            )
        return Caller(
            agent=self.agent or "default",
            actor=self.actor or user_name(),
            operator=operator,
            cwd=self.cwd,
            checkout=self.checkout,
            request_id=self.id,
            retry=self.retry,
        )


_log = logging.getLogger("knowledge_kernel.daemon")

_MAX_LOG_BYTES = 8 << 20
_WATCH_SECONDS = 1.0
_STARTING_SECONDS = 2.0
_SHORT_PAUSE_SECONDS, _LONG_PAUSE_SECONDS = 1.5, 30.0
#: How long a stopping daemon waits for requests in flight.
_GRACE_SECONDS = 10.0


class Daemon:
    """Serves each connection on a thread of its own."""

    def __init__(self, host: Host, *, stay: bool) -> None:
        self._host = host
        self._stay = stay
        self._path = host.project.socket
        self._store_identity = _identity(host.project.store / "lock")
        self._stopping = threading.Event()
        self._activity = threading.Condition()
        self._in_flight = 0
        self._last_request = self._answered = self._started = time.monotonic()
        # The store's lock is ours, so a socket that is still there is a dead daemon's.
        self._path.unlink(missing_ok=True)
        self._listener = socket.create_server(str(self._path), family=socket.AF_UNIX, backlog=256)
        self._path.chmod(0o600)
        self._socket_identity = _identity(self._path)

    def serve(self) -> None:
        """Return when told to stop, when idle, or when the project is gone."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda _number, _frame: self._stopping.set())
        threading.Thread(target=self._accept, daemon=True).start()
        threading.Thread(target=self._rest_when_idle, name="rest", daemon=True).start()
        warm = False
        while not self._stopping.wait(_WATCH_SECONDS) and not self._is_done():
            if time.monotonic() - self._started > _STARTING_SECONDS:
                gc.enable()
            if not warm and not self._in_flight and gc.isenabled():
                warm = True
                threading.Thread(target=self._warm_up, daemon=True).start()
        self._stopping.set()
        self._unlist()
        with self._activity:
            drained = self._activity.wait_for(lambda: not self._in_flight, _GRACE_SECONDS)
        if self._owns_store():
            _log.info("Daemon stopping.")
            self._host.close(abandon=not drained)

    def _warm_up(self) -> None:
        """Start the services that watch over work, which no recall should wait for."""
        with suppress(KernelError):
            if self._host.is_open and not self._stopping.is_set():
                self._host.start_services()
        heap.trim()

    def _rest_when_idle(self) -> None:
        """Give memory back soon after each spell of requests, and more if the pause lasts."""
        rested_after, is_asleep = None, False
        while not self._stopping.wait(_WATCH_SECONDS):
            answered = self._answered
            pause = 0 if self._in_flight else time.monotonic() - answered
            try:
                if pause > _SHORT_PAUSE_SECONDS and rested_after != answered:
                    rested_after, is_asleep = answered, False
                    self._host.rest(long=False)
                elif pause > _LONG_PAUSE_SECONDS and not (is_asleep or self._is_busy()):
                    is_asleep = True
                    self._host.rest(long=True)
            except Exception:
                _log.exception("The daemon failed to give memory back.")

    def _is_busy(self) -> bool:
        return any(service.busy for service in self._host.services)

    def _is_done(self) -> bool:
        if not self._owns_store() or _identity(self._path) != self._socket_identity:
            _log.info("The project or its socket was moved or removed.")
            return True
        if self._became_repository():
            return True
        if self._stay or self._in_flight or self._is_busy():
            self._last_request = time.monotonic()
        try:
            settings = DaemonSettings.of(self._host.project)
        except (KernelError, OSError):
            settings = DaemonSettings()
        return time.monotonic() - self._last_request > settings.idle_minutes * 60

    def _owns_store(self) -> bool:
        return _identity(self._host.project.store / "lock") == self._store_identity

    def _became_repository(self) -> bool:
        """After ``git init`` the store belongs in git's folder, where the next daemon puts it."""
        project = self._host.project
        return project.clone is None and Clone.around(project.root) is not None

    def _accept(self) -> None:
        while True:
            try:
                link, _ = self._listener.accept()
            except OSError as error:
                _log.warning("Cannot accept a client: %s", error)
                self._stopping.wait(_WATCH_SECONDS)
                continue
            threading.Thread(target=self._converse, args=(link,), daemon=True).start()

    def _converse(self, link: socket.socket) -> None:
        with suppress(OSError), link, link.makefile("rb") as lines:
            while line := lines.readline(wire.MAX_REQUEST_BYTES):
                with self._activity:
                    self._in_flight += 1
                try:
                    link.sendall(wire.encode(self._answer(line, link)))
                finally:
                    with self._activity:
                        self._in_flight -= 1
                        self._last_request = self._answered = time.monotonic()
                        self._activity.notify_all()

    def _answer(self, line: bytes, link: socket.socket) -> dict[str, Any]:
        def report(label: str, done: int, total: int | None) -> None:
            try:
                link.sendall(wire.encode({"progress": [label, done, total]}))
            except OSError:
                if self._host.operation(request.op).interruptible:
                    raise KernelError(
                        "interrupted", "The caller has gone.", hint="Run the command again."
                    ) from None

        try:
            request = Request.parse(line)
            if request.op == "daemon stop":
                self._stopping.set()
            if request.op in ("daemon status", "daemon stop"):
                uptime = round(time.monotonic() - self._started)
                return {"result": {"pid": os.getpid(), "version": VERSION, "uptime": uptime}}
            if is_newer(request.version) or not self._owns_store() or self._became_repository():
                self._stopping.set()
            if self._stopping.is_set():
                raise KernelError(
                    "daemon_restarting",
                    "The daemon is stopping.",
                    hint="Ask again; clients do so themselves.",
                    retry=request.retry,
                )
            progress = report if request.progress else None
            return {
                "result": self._host.perform(request.op, request.args, request.caller, progress)
            }
        except KernelError as error:
            if error.code == wire.RESTARTING:
                self._stopping.set()
                self._unlist()
            return {"error": error.to_json()}

    def _unlist(self) -> None:
        """Remove our socket, so that the next client starts a new daemon."""
        if _identity(self._path) == self._socket_identity:
            self._path.unlink(missing_ok=True)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _import_numpy_for_one_core() -> None:
    """OpenBLAS would start a thread for each core, and they spin after each product of matrices.

    It reads the variable once, as it loads. The commands that the daemon runs must not inherit it.
    """
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        importlib.import_module("numpy")
        del os.environ["OPENBLAS_NUM_THREADS"]


def _preload_model(project: Project) -> None:
    from ..recall.models.loading import preload

    preload(project.checkout("") or project)


def main() -> None:
    project = Project(Path(sys.argv[1]))
    faulthandler.enable()
    # A recall releases the GIL at each native call; by default a busy writer would then
    # keep it waiting for 5 ms every time.
    sys.setswitchinterval(0.0005)
    # At the default of 700, bulk work spends a fifth of its time searching live rows for cycles.
    gc.set_threshold(50_000)
    gc.disable()  # Until the start is over, since nearly all that it loads stays.
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("knowledge_kernel").setLevel(logging.INFO)
    # Our standard output is the pipe on which the client that started us waits for one line.
    with os.fdopen(os.dup(1), "wb", buffering=0) as greeting:
        os.dup2(2, 1)
        try:
            daemon = Daemon(Host(project), stay="--stay" in sys.argv[2:])
        except KernelError as error:
            greeting.write(wire.encode({"error": error.to_json()}))
            sys.exit(1)
        with suppress(BrokenPipeError):
            greeting.write(wire.encode({}))
    with suppress(OSError):
        if os.fstat(2).st_size > _MAX_LOG_BYTES:
            os.ftruncate(2, 0)
    _log.info("Daemon %s started as process %d.", VERSION, os.getpid())
    with suppress(OSError):
        register(project.checkout("") or project)
    _import_numpy_for_one_core()
    threading.Thread(target=_preload_model, args=(project,), name="preload", daemon=True).start()
    daemon.serve()
    # Threads that still serve idle connections must not run into a half-finalised interpreter.
    os._exit(0)


if __name__ == "__main__":
    main()
