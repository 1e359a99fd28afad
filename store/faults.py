"""Named points at which a test can have the process killed."""

import os
import random
import signal
import threading
from collections import Counter

_passes = Counter[str]()


def fault_point(name: str, *, within: float = 0) -> None:
    """Die as by ``kill -9`` on the Nth pass, if ``KK_FAULT`` is ``name`` or ``name:N``.

    With ``within``, die up to that many seconds later: in the middle of the native call ahead.
    """
    point, _, nth = os.environ.get("KK_FAULT", "").partition(":")
    if point == name:
        _passes[name] += 1
        if _passes[name] == int(nth or 1):
            killer = threading.Timer(random.uniform(0, within), _die, [name])
            killer.start()
            if not within:
                killer.join()


def _die(name: str) -> None:
    os.write(2, f"Killed at the fault point {name}.\n".encode())
    os.kill(os.getpid(), signal.SIGKILL)
