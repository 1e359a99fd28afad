"""Kills a process as ``kill -9`` would, at one of the points that the kernel names for tests.

The kernel marks a point with ``sys.audit("kk.fault", NAME)``. With this folder on ``PYTHONPATH``,
and ``KK_FAULT`` set to ``NAME`` or ``NAME:N``, a process dies when it gets there for the Nth time.
"""

import itertools
import os
import random
import signal
import sys
import threading

#: At these points it dies up to this many seconds later, in the middle of the native call ahead.
DELAYS = {"checkpoint.running": 0.02}


def kill_at(fault):
    point, _, nth = fault.partition(":")
    passes = itertools.count(1)

    def die():
        os.write(2, f"Killed at the fault point {point}.\n".encode())
        os.kill(os.getpid(), signal.SIGKILL)

    def watch(event, arguments):
        if event == "kk.fault" and arguments == (point,) and next(passes) == int(nth or 1):
            if point in DELAYS:
                threading.Timer(random.uniform(0, DELAYS[point]), die).start()
            else:
                die()

    sys.addaudithook(watch)


if os.environ.get("KK_FAULT"):
    kill_at(os.environ["KK_FAULT"])
