"""Which rows a query may see. It is settled before anything is ranked or cut."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from .catalog import Catalog, KnownLink
from .columns import Mask
from .entries import Kind
from .text_index import Among


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """Who asks, about what time, going by what was known when."""

    scopes: tuple[str, ...]
    now: datetime
    as_of: datetime | None = None
    known_at: datetime | None = None

    @property
    def moment(self) -> datetime:
        return self.as_of or self.known_at or self.now

    @property
    def is_past(self) -> bool:
        return bool(self.as_of or self.known_at)

    def sees(self, link: KnownLink) -> bool:
        """A link has no date but its recording, so ``as_of`` cannot rule out a later one."""
        known = not self.known_at or link.start <= self.known_at.timestamp()
        lasting = link.end is None or self.moment.timestamp() < link.end
        return link.scope in self.scopes and known and lasting


def visible_rows(catalog: Catalog, count: int, viewpoint: Viewpoint) -> Among:
    scopes = catalog.scope_labels(viewpoint.scopes)
    visible = catalog.shown_to(scopes, count, past=viewpoint.is_past)
    moment = viewpoint.moment.timestamp()
    if not viewpoint.is_past:
        expiring = catalog.expiring[catalog.expiring < count]
        visible[expiring[catalog.end[expiring] <= moment]] = False
    else:
        if viewpoint.as_of:
            visible &= catalog.start[:count] <= moment
        holds = moment < catalog.end[:count]
        if viewpoint.known_at:
            visible &= catalog.recorded[:count] <= viewpoint.known_at.timestamp()
            _believed(catalog, visible, holds, viewpoint.known_at, viewpoint.as_of)
        visible &= holds
    return Among(visible, scopes if len(scopes) < len(catalog.scopes) else None)


def _believed(
    catalog: Catalog, known: Mask, holds: Mask, known_at: datetime, as_of: datetime | None
) -> None:
    """Set ``holds`` for claims as ``timeline.holding`` would: by the versions known then."""
    rows = np.flatnonzero(known & (catalog.kind[: len(known)] >= Kind.CLAIM))
    rows = rows[np.lexsort((catalog.version[rows], catalog.start[rows], catalog.lineage[rows]))]
    lineage, archived = catalog.lineage[rows], catalog.archived[rows]
    is_last = np.ones(len(rows), np.bool_)
    is_last[:-1] = lineage[:-1] != lineage[1:]
    ended = archived <= min(known_at.timestamp(), as_of.timestamp() if as_of else math.inf)
    holds[rows] = is_last & ~ended
