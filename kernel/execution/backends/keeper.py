"""The parent of a command on the host, run as a script: ``keeper.py FD[,FD]... COMMAND...``.

It adopts the command's orphans, so that even one which left its session is still found among the
keeper's descendants. It writes the exit code to the first FD, a socket, and then lingers until that
socket closes. If that happens early, the caller has died, and the command is killed. The other FDs
are only held open.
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


def kill_all(child: int) -> None:
    try:  # noqa: SIM105
        os.killpg(child, SIGKILL)
    except OSError:
        pass
    # On Linux, each process that dies hands its children to us, so go on until there are none.
    while sys.platform == "linux":
        with open(f"/proc/self/task/{os.getpid()}/children") as file:  # noqa: PTH123
            children = file.read().split()
        if not children:
            return
        for pid in children:
            try:
                os.kill(int(pid), SIGKILL)
                os.waitpid(int(pid), 0)
            except (ProcessLookupError, ChildProcessError):
                pass


def main(descriptors: list[int], argv: list[str]) -> None:
    channel = descriptors[0]
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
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
            kill_all(child)
        finally:
            os._exit(0)


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1].split(",")], sys.argv[2:])
