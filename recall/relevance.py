"""Whether a candidate bears on the query at all. Ranking only says which is better."""

import numpy as np

from .candidates import Candidates
from .columns import Mask, Scores

# The best candidate must come this close for anything to be returned.
_ANY = 0.26
# With ``strict``, each result must.
_STRICT = 0.38
# A result this far below the best, in the units of the ranking, is filler.
_TRAILING = 10.0


def closeness(candidates: Candidates) -> Scores:
    """From 0 to 1, on a scale that means the same for every query."""
    pool = candidates.pool
    likeness = (candidates.cosine + pool.word_weights @ pool.matches) / 2
    exact = np.maximum(candidates.coverage * 0.7, pool.literal)
    return np.maximum(likeness + 0.1 * (pool.date + pool.speaker), exact)


def relevant(candidates: Candidates, scores: Scores, *, strict: bool, embedded: bool) -> Mask:
    """Without embeddings there is no telling a weak match from none, so any keyword will do."""
    close, reached = closeness(candidates), candidates.pool.graph > 0
    keep = reached | (candidates.pool.names > 0) | (scores >= scores.max(initial=0) - _TRAILING)
    if strict:
        return keep & (reached | (close >= _STRICT))
    return keep & (not embedded or reached.any() or close.max(initial=0) >= _ANY)
