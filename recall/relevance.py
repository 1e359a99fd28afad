"""Whether a candidate bears on the query at all. Ranking only says which is better."""

import numpy as np

from .candidates import Candidates
from .columns import Mask, Scores

_NEAR, _CLOSE, _CLOSE_COSINE = 0.26, 0.32, 0.25
_MOST_KEYWORDS = 0.8
# A result this far below the best, in the units of the ranking, is filler.
_TRAILING = 10.0
# Unless the caller asks for a number of results, the list ends this far below the best,
# and sooner for a result that is much less close to the query than the closest.
_FAR_WORSE, _WORSE, _RELATED = 8.0, 4.5, 0.6
# The walk gives at least this to the facts of an entity in focus, and less to all else.
_OWN_FACT = 0.9


def closeness(candidates: Candidates) -> Scores:
    """From 0 to 1, on a scale that means the same for every query."""
    pool = candidates.pool
    likeness = (candidates.cosine + pool.word_weights @ pool.matches) / 2
    exact = np.maximum(0.7 * candidates.coverage, pool.literal)
    return np.maximum(likeness + 0.1 * (pool.date + pool.speaker), exact)


def worth_listing(candidates: Candidates, scores: Scores) -> Mask:
    """Nothing, unless some candidate is near the query or is tied to what the query names."""
    pool = candidates.pool
    named = (pool.graph > 0) | (pool.date == 1) | (pool.speaker == 1)
    # Without a vector there is no telling a weak match from none, so any keyword will do.
    unjudged = ~candidates.compared & (pool.keywords > 0)
    has_footing = np.any(named | unjudged | (closeness(candidates) >= _NEAR))
    linked = (pool.graph > 0) | (pool.names > 0)
    return has_footing & (linked | _keeps_up(scores))


def close_matches(candidates: Candidates, scores: Scores) -> Mask:
    """Each is close to the query by itself, and not merely by a word that they share."""
    pool = candidates.pool
    is_exact = (pool.literal > 0) | (pool.date == 1) | (candidates.coverage >= _MOST_KEYWORDS)
    is_meant = (candidates.cosine >= _CLOSE_COSINE) | is_exact | ~candidates.compared
    is_close = is_meant & (closeness(candidates) >= _CLOSE) & _keeps_up(scores)
    return is_close | (pool.graph >= _OWN_FACT)


def near_the_best(candidates: Candidates, scores: Scores, keep: Mask) -> Mask:
    """Of those to keep, the ones that rival the best, or that say more of what it names."""
    pool, close = candidates.pool, closeness(candidates)
    related = close >= _RELATED * close[keep].max(initial=0)
    # A reply such as "I will" has its meaning from the turn before.
    related |= (pool.is_turn & (pool.before >= 0) & related[pool.before]) | (pool.graph > 0)
    allowed = np.select([pool.names > 0, related], [_TRAILING, _FAR_WORSE], _WORSE)
    return keep & (scores >= scores[keep].max(initial=0) - allowed)


def _keeps_up(scores: Scores) -> Mask:
    return scores >= scores.max(initial=0) - _TRAILING
