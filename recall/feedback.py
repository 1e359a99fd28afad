"""Aspect weights rise when recall uses them, and decay when it does not.

Uses are counted in memory and committed together, so that a recall never writes.
"""

import logging
import threading
from collections import Counter
from collections.abc import Iterable

from ..ontology.records import Aspect
from ..operations import Host, Service

_log = logging.getLogger(__name__)

UNUSED_WEIGHT = 0.5
_LEAST, _MOST, _STEP = 0.1, 1.0, 0.02
_GRACE_DAYS, _HALF_LIFE_DAYS = 14, 30
_FLUSH_SECONDS = 60


def decayed(weight: float, idle_seconds: float) -> float:
    """After two idle weeks, the distance to the least weight halves every thirty days."""
    late_days = max(idle_seconds / 86_400 - _GRACE_DAYS, 0)
    return _LEAST + (weight - _LEAST) * 0.5 ** (late_days / _HALF_LIFE_DAYS)


class Usage(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._uses = Counter[str]()
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def note(self, aspect_ids: Iterable[str]) -> None:
        with self._lock:
            self._uses.update(aspect_ids)
            if self._uses and self._timer is None:
                self._timer = threading.Timer(_FLUSH_SECONDS, self._flush_quietly)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        with self._lock:
            uses, self._uses = self._uses, Counter[str]()
            if self._timer:
                self._timer.cancel()
            self._timer = None
        if not uses:
            return
        with self.host.context("recall feedback").write() as draft:
            for id, count in uses.items():
                if aspect := draft.get(Aspect, id):
                    idle = (draft.now - (aspect.used_at or draft.now)).total_seconds()
                    weight = min(decayed(aspect.weight, idle) + _STEP * count, _MOST)
                    draft.put(aspect.but(weight=round(weight, 4), used_at=draft.now))

    def close(self) -> None:
        self.flush()

    def _flush_quietly(self) -> None:
        try:
            self.flush()
        except Exception:
            _log.exception("Aspect weights could not be recorded.")
