"""Aspect weights: they rise when an aspect's claims are recalled, and decay when idle."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from ..operations import Host, Service
from ..store.records import now
from .records import Aspect

_log = logging.getLogger(__name__)

LOWEST, HIGHEST = 0.1, 1.0
GAIN_PER_HIT = 0.02
IDLE_BEFORE_DECAY = timedelta(days=14)
DECAY_PER_DAY = 0.005
_BATCH_SECONDS = 60


def weight_at(weight: float, used_at: datetime | None, at: datetime) -> float:
    """Decay is worked out on reading, so it needs no writes and no running daemon."""
    idle = at - (used_at or at) - IDLE_BEFORE_DECAY
    return max(LOWEST, weight - DECAY_PER_DAY * max(0.0, idle / timedelta(days=1)))


class Feedback(Service):
    """Gathers hits in memory and commits them in batches, so that recall never waits to write.

    A kill loses at most the last minute's hits.
    """

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._hits = Counter[str]()
        self._counting = threading.Lock()
        self._closing = threading.Event()
        self._batcher = threading.Thread(target=self._run, daemon=True)
        self._batcher.start()

    def used(self, aspect_ids: Iterable[str]) -> None:
        """Count one hit for each of these aspects."""
        with self._counting:
            self._hits.update(set(aspect_ids))

    def flush(self) -> None:
        with self._counting:
            hits, self._hits = self._hits, Counter[str]()
        if not hits:
            return
        with self.host.context("aspect feedback").write() as draft:
            draft.preload(Aspect.table, list(hits))
            for id, count in hits.items():
                if aspect := draft.get(Aspect, id):
                    weight = weight_at(aspect.weight, aspect.used_at, now()) + GAIN_PER_HIT * count
                    draft.put(aspect.but(weight=round(min(HIGHEST, weight), 4), used_at=draft.now))

    def close(self) -> None:
        self._closing.set()
        self._batcher.join()
        self.flush()

    def _run(self) -> None:
        while not self._closing.wait(_BATCH_SECONDS):
            try:
                self.flush()
            except Exception:
                _log.exception("Could not store aspect weights.")
