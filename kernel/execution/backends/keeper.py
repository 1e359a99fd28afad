"""The parent of a command on the host, run as a script: ``keeper.py FD COMMAND...``.

It adopts the command's orphans, so that even one which left its session is still found among the
keeper's descendants. It writes the exit code to the socket FD and then lingers until that socket
closes. If that happens early, the daemon has died, and the command goes with it.
"""

import _thread  # `threading` and `signal` would double the start-up time of every command.
import os
import sys

PR_SET_CHILD_SUBREAPER = 36
SIGKILL, SIGPIPE, SIGXFSZ = 9, 13, 25


def adopt_orphans() -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def report_exit(child: int, channel: int) -> None:
    while True:
        try:
            pid, status = os.wait()
        except ChildProcessError:
            return
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            os.write(channel, b"%d" % (code if code >= 0 else 128 - code))


def main(channel: int, argv: list[str]) -> None:
    os.set_inheritable(channel, False)
    adopt_orphans()
    try:
        child = os.posix_spawnp(
            argv[0], argv, os.environ, setpgroup=0, setsigdef=(SIGPIPE, SIGXFSZ)
        )
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os.write(channel, b"127" if isinstance(error, FileNotFoundError) else b"126")
        return
    _thread.start_new_thread(report_exit, (child, channel))
    try:
        os.read(channel, 1)
    finally:
        try:
            os.killpg(child, SIGKILL)
        finally:
            os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
