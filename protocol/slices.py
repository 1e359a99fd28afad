"""Changing a slice from a client without losing anyone else's change."""

import random
import time
from collections.abc import Callable
from typing import Any, Protocol

from .errors import KernelError

_FIRST_WAIT_SECONDS = 0.01
_LONGEST_WAIT_SECONDS = 2.0


class _Caller(Protocol):
    def call(self, op: str, /, **args: Any) -> Any: ...


def update_slice(
    kk: _Caller, run: str, name: str, change: Callable[[Any], Any], *, attempts: int = 1000
) -> Any:
    """Write ``change(current value)``, reading again whenever another writer came between.

    ``change`` is given None for a slice with no value yet, and may be called several times.
    Every conflict is another writer's success, so a busy slice can cost many attempts. The last
    ``version_conflict`` is raised once they are spent.
    """
    wait = _FIRST_WAIT_SECONDS
    while True:
        current = kk.call("state get", run=run, name=name, missing_ok=True)
        value = change(current["value"])
        try:
            return kk.call("state set", run=run, name=name, value=value, expect=current["version"])
        except KernelError as error:
            attempts -= 1
            if error.code != "version_conflict" or attempts < 1:
                raise
        time.sleep(random.uniform(0, wait))
        wait = min(2 * wait, _LONGEST_WAIT_SECONDS)
