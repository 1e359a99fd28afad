"""Named points at which a test can have the process killed."""

import os
import signal
from collections import Counter

_passes = Counter[str]()


def fault_point(name: str) -> None:
    """Die as by ``kill -9`` on the Nth pass, if ``KK_FAULT`` is ``name`` or ``name:N``."""
    point, _, nth = os.environ.get("KK_FAULT", "").partition(":")
    if point == name:
        _passes[name] += 1
        if _passes[name] >= int(nth or 1):
            os.kill(os.getpid(), signal.SIGKILL)
