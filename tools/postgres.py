"""A throwaway PostgreSQL server on loopback, for the tests and the benchmark.

    python tools/postgres.py [COMMAND...]

runs the command with such a server's URL in KK_TEST_POSTGRES, or without one waits for Ctrl-C, and
then removes the server. It asks for no password, so any user of this machine can get in.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psycopg

VARIABLE = "KK_TEST_POSTGRES"


def programs():
    """The folder of the server's programs. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if found := shutil.which("initdb") or (debian and debian[-1]):
        return Path(found).resolve().parent
    return None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """A new cluster, or with ``primary`` a synchronous standby of that one. It is started."""

    def __init__(self, primary=None, port=None):
        self.folder = Path(tempfile.mkdtemp(prefix="kk-postgres-"))
        self.port = port or free_port()
        self.url = f"postgresql://kk@127.0.0.1:{self.port}/postgres"
        self._process = None
        self._user = {}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        if primary:
            self._run("pg_basebackup", "-Dd", "-R", "--checkpoint=fast", "-N", "-d", primary.url)
        else:
            self._run("initdb", "-Dd", "-Ukk", "--auth=trust", "--no-locale", "-EUTF8", "-N")
        self.start()
        if primary:
            primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
            primary.sql("SELECT pg_reload_conf()")
            in_step = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"
            _until(lambda: primary.sql(in_step))

    def start(self):
        options = ["-Dd", f"-p{self.port}", "-h127.0.0.1", "-k", ""]
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [programs() / "postgres", *options], cwd=self.folder, stderr=log, **self._user
            )
        _until(lambda: self.sql("SELECT 1"))

    def stop(self):
        """As in a crash: nothing more is written or sent."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
            self._process = None

    def promote(self):
        self.sql("SELECT pg_promote()")

    def sql(self, statement, *values):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *options):
        command = [programs() / program, *options]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.PIPE, **self._user)


class Wire:
    """A port that passes connections on to a server's port, until it is told to fail."""

    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._ends = []
        #: New connections are closed at once.
        self.refusing = False
        #: Connections stay open, and nothing gets through.
        self.silent = False
        #: The next request that holds these bytes gets through, but its reply does not.
        self.lose_reply_to = None
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        ends, self._ends = self._ends, []
        _hang_up(*ends)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    if self.refusing:
                        raise ConnectionRefusedError
                    far = socket.create_connection(("127.0.0.1", self._target))
                except OSError:
                    near.close()
                    continue
                self._ends += [near, far]
                doomed = threading.Event()
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    args = (*ends, ends[0] is far, doomed)
                    threading.Thread(target=self._carry, args=args, daemon=True).start()

    def _carry(self, source, sink, is_reply, doomed):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and not (is_reply and doomed.is_set()):
                if self.lose_reply_to and not is_reply and self.lose_reply_to in data:
                    self.lose_reply_to = None
                    doomed.set()
                if not self.silent:
                    sink.sendall(data)
        _hang_up(source, sink)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
        end.close()


def _until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(psycopg.OperationalError):
            if condition():
                return
        time.sleep(0.05)
    raise TimeoutError("PostgreSQL did not get ready.")


def main(command):
    if not programs():
        sys.exit("Install PostgreSQL 14 or later, and put its `initdb` on the PATH.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Server(port=None if command else 54329) as server, suppress(KeyboardInterrupt):
        if command:
            return subprocess.run(command, env=os.environ | {VARIABLE: server.url}).returncode
        print(f"{server.url} is ready. Ctrl-C stops it, and removes all that it holds.", flush=True)
        signal.pause()
    return 130 if command else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
