"""What the code has overtaken is marked in a reply, and ranks below what is fresh."""

import numpy as np

from ..ontology.anchors.staleness import Anchors, broken_anchors, staleness
from ..operations import Context
from .answers import Hit
from .catalog import Catalog
from .columns import Rows, Scores

# In the units of the ranking: enough to give way to a fresh match, and not to a stray one.
_PENALTY = 3.0


def penalties(ctx: Context, catalog: Catalog, rows: Rows, best: Rows) -> Scores:
    """What each candidate loses for being stale. Only the places ``best`` are looked at."""
    lost = np.zeros(len(rows), np.float32)
    if ctx.service(Anchors).of:
        places = {catalog.ids.strings[rows[place]]: place for place in best.tolist()}
        lost[[places[id] for id in broken_anchors(ctx, places)]] = -_PENALTY
    return lost


def marked(ctx: Context, hits: list[Hit]) -> list[Hit]:
    why = staleness(ctx, (hit.id for hit in hits if not hit.origin))
    return [hit.model_copy(update={"stale": why[hit.id]}) if hit.id in why else hit for hit in hits]


def fresh_first(hits: list[Hit]) -> list[Hit]:
    """The stale ones go to the end, with scores that still fall."""
    fresh = [hit for hit in hits if not hit.stale]
    ceiling = min((hit.score for hit in fresh), default=1.0)
    stale = (hit for hit in hits if hit.stale)
    return fresh + [hit.model_copy(update={"score": min(hit.score, ceiling)}) for hit in stale]
