"""A client's connection to a project's daemon, which it starts when none runs."""

import errno
import fcntl
import json
import os
import socket
import sys
from typing import Any, BinaryIO

from . import wire
from .errors import USAGE_CODE, KernelError
from .project import Project
from .version import VERSION

_ATTEMPTS = 6


class Channel:
    """Sends one request at a time; not for several threads at once.

    ``timeout`` bounds each wait for the daemon, in seconds. With ``start=False`` a stopped
    daemon is the error ``daemon_not_running``.
    """

    def __init__(
        self,
        project: Project,
        *,
        agent: str | None = None,
        actor: str | None = None,
        operator_token: str | None = None,
        timeout: float | None = None,
        start: bool = True,
    ) -> None:
        self.project = project
        self.agent = agent or os.environ.get("KK_AGENT")
        self.actor = actor or os.environ.get("KK_ACTOR")
        self.operator_token = operator_token
        self._timeout = timeout
        self._start = start
        self._link: tuple[socket.socket, BinaryIO] | None = None

    def call(
        self, op: str, args: dict[str, Any], progress: wire.Progress | None = None, **envelope: Any
    ) -> dict[str, Any]:
        """Run an operation. If the daemon dies on the way, ask again under the same request id.

        A door that speaks for another caller gives that caller's fields in ``envelope``.
        """
        request = {
            "op": op,
            "args": args,
            "id": os.urandom(12).hex(),
            "version": VERSION,
            "agent": self.agent,
            "actor": self.actor,
            "cwd": os.path.realpath(os.curdir),
            "checkout": os.fspath(self.project.root),
            "operator_token": self.operator_token,
            "progress": progress is not None,
            **envelope,
        }
        for _ in range(_ATTEMPTS):
            try:
                answer = self._exchange(request, progress)
            except ConnectionError:
                continue
            if "result" in answer:
                return answer["result"]
            if answer["error"]["code"] != wire.RESTARTING:
                raise KernelError.from_json(answer["error"])
            request["retry"] = answer["error"].get("retry", False)
            self.close()
        raise KernelError(
            "daemon_unreachable",
            "The daemon stopped repeatedly before it answered.",
            hint="See `kk logs` for the cause. `kk store rebuild` makes the graph anew.",
        )

    def close(self) -> None:
        if self._link:
            for end in self._link:
                end.close()
            self._link = None

    def _exchange(self, request: dict[str, Any], progress: wire.Progress | None) -> dict[str, Any]:
        line = _encode(request)
        try:
            link, replies = self._link = self._link or self._connect()
            link.sendall(line)
            request["retry"] = True
            while (reply := replies.readline()).endswith(b"\n"):
                answer: dict[str, Any] = json.loads(reply)
                if "progress" not in answer:
                    return answer
                if progress:
                    progress(*answer["progress"])
            raise ConnectionResetError
        except BaseException as error:
            # An answer may still be on its way, and must not be taken for the next request's.
            self.close()
            if isinstance(error, TimeoutError):
                raise KernelError(
                    "daemon_timeout",
                    f"The daemon did not answer within {self._timeout} s.",
                    hint="It may be busy with an import or a rebuild: see `kk logs`.",
                ) from None
            raise

    def _connect(self) -> tuple[socket.socket, BinaryIO]:
        try:
            return self._connect_or_start()
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.EACCES, errno.EROFS):
                raise
            raise KernelError(
                "daemon_forbidden",
                f"This process may not reach the project's daemon: {error.strerror}. "
                "A coding agent's sandbox, such as that of Codex, does this.",
                hint="Use the knowledge-kernel MCP tools, which run outside the sandbox.",
            ) from None

    def _connect_or_start(self) -> tuple[socket.socket, BinaryIO]:
        link = self._dial()
        if link is None and not self._start:
            raise KernelError(
                "daemon_not_running",
                "No daemon runs for this project.",
                hint="Any command that reads or writes starts it, such as `kk status`.",
            )
        if link is None:
            # Of many clients that find no daemon, one starts it while the others wait here.
            with self.project.socket.with_suffix(".start").open("w") as turn:
                fcntl.flock(turn, fcntl.LOCK_EX)
                if (link := self._dial()) is None:
                    start_daemon(self.project)
                    link = self._dial()
        if link is None:
            raise ConnectionRefusedError
        return link, link.makefile("rb")

    def _dial(self) -> socket.socket | None:
        link = socket.socket(socket.AF_UNIX)
        try:
            link.connect(os.fspath(self.project.socket))
        except (FileNotFoundError, ConnectionRefusedError):
            link.close()
            return None
        link.settimeout(self._timeout)
        return link


def _encode(request: dict[str, Any]) -> bytes:
    try:
        line = wire.encode(request)
    except (TypeError, ValueError, RecursionError) as error:
        raise KernelError(USAGE_CODE, f"{error}.", hint="Pass plain JSON values.") from None
    if len(line) > wire.MAX_REQUEST_BYTES:
        raise KernelError(
            "too_large",
            f"The request is larger than {wire.MAX_REQUEST_BYTES >> 20} MiB.",
            hint="Send it in parts, or put it in a file for `kk import`.",
        )
    return line


def start_daemon(project: Project, *, wait: bool = True) -> None:
    """Start the project's daemon and, with ``wait``, return once it listens or has died."""
    import subprocess
    import threading

    try:
        project.make_store_folder()
        log = project.log_file.open("ab")
    except OSError as error:
        raise KernelError(
            "store_not_writable",
            f"The store cannot be written: {error.strerror}: {project.store}",
            hint="Make the folder writable, or copy the project to a place that is.",
        ) from None
    # -P keeps a user's own json.py or the like from shadowing an import.
    command = [sys.executable, "-P", "-m", "knowledge_kernel.server.daemon", project.root]
    with log:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd="/",
            env={name: value for name, value in os.environ.items() if name != "KK_OPERATOR_TOKEN"},
            start_new_session=True,
        )
    # Reaps the daemon when it ends, so that a long-lived client leaves no zombie.
    threading.Thread(target=process.wait, daemon=True).start()
    assert process.stdout
    with process.stdout as greeting:
        if wait and (line := greeting.readline()) and (error := json.loads(line).get("error")):
            raise KernelError.from_json(error)
