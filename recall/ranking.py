"""Fusion: pure functions from what the channels say of some rows to a score for each.

A score is a weighted sum of signals, each from 0 to 1. A candidate gains in:

- ``keywords`` if BM25 ranks it high, and ``literal`` if it has the query's exact wording;
- ``meaning`` if its vector is near the query's;
- ``words`` if each word of the query has a near word in it, so that "pet" meets "ferret";
- ``context`` if its neighbours supply words that it lacks, and ``reply`` if it follows a question
  that matches;
- ``source`` if its file or session has a strong match, and ``speaker`` if the query names who
  said it;
- ``date`` if it is from the period that the query names, and ``time`` if it tells when;
- ``substance`` if it is a full statement, and ``recency`` if it is newer;
- ``graph`` if the walk reached it, and ``names`` if it shares a rare name with a best match.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from .index.columns import Mask, Rows, Scores
from .index.entries import Cue

WEIGHTS = {
    "keywords": 1.0,
    "literal": 4.0,
    "meaning": 1.5,
    "words": 6.0,
    "context": 3.5,
    "reply": 1.7,
    "source": 4.0,
    "speaker": 2.4,
    "date": 5.0,
    "time": 2.0,
    "substance": 0.9,
    "recency": 1.0,
    "graph": 1.0,
    "names": 0.5,
    "outdated": -3.0,
}
# A turn of this many terms or fewer leans fully on its neighbours; a longer one stands more alone.
_SHORT_TURN = 60
_PASSAGE_LEANS = 0.25
_LEAST_STAND_IN = 0.3
_SUCCESSOR_NEAR = 7.0


@dataclass(frozen=True, slots=True)
class Pool:
    """The candidates. ``before`` and ``after`` are places in the pool; -1 is a row outside it."""

    keywords: Scores
    literal: Scores
    meaning: Scores
    #: For each of the query's words, the likeness of each row's nearest word; and their weights.
    matches: Scores
    word_weights: Scores
    speaker: Scores
    date: Scores
    graph: Scores
    names: Scores
    outdated: Mask
    before: Rows
    after: Rows
    thread: Rows
    opens_thread: Scores
    is_turn: Mask
    length: Rows
    start: Scores
    is_claim: Mask
    cues: Rows
    asks_for_time: bool
    asks_for_several: bool
    asks_for_latest: bool


def scaled(values: Scores, floor: float) -> Scores:
    """``floor`` becomes 0 and the greatest value 1."""
    return (values - floor).clip(0) / max(float(values.max(initial=0)) - floor, 1e-6)


def fuse(pool: Pool, without: Collection[str]) -> dict[str, Scores]:
    """What each signal adds to each candidate's score."""
    signals = _signals(pool).items()
    parts = {name: WEIGHTS[name] * values for name, values in signals if name not in without}
    return _behind_successors(parts, pool)


def _signals(pool: Pool) -> dict[str, Scores]:
    match = (pool.keywords + pool.meaning) / 2
    # Where no text has a word of the query, the nearest word that any has stands in for it.
    best_match = pool.matches.max(axis=1, keepdims=True, initial=_LEAST_STAND_IN)
    words = pool.word_weights @ (pool.matches / best_match)
    leaning = np.where(pool.is_turn, _SHORT_TURN / pool.length.clip(_SHORT_TURN), _PASSAGE_LEANS)
    asked = match * _has(pool.cues, Cue.ASKS)
    context = leaning * _lent_by_neighbours(pool)
    source = _best_of_thread(0.75 * words + 0.4 * context + 0.25 * match, pool.thread)
    # The parts of an answer in several parts were said at different times.
    nearby = 0.4 if pool.asks_for_several else 1
    return {
        "keywords": pool.keywords,
        "literal": pool.literal,
        "meaning": pool.meaning,
        "words": words,
        "context": nearby * context,
        "reply": nearby * leaning * pool.is_turn * _at(asked, pool.before),
        "source": nearby * source,
        "speaker": pool.speaker,
        "date": pool.date,
        "time": _has(pool.cues, Cue.TELLS_TIME) * float(pool.asks_for_time),
        "substance": _substance(pool),
        "recency": _recency(pool) * (1 if pool.asks_for_latest else 0.2),
        "graph": pool.graph,
        "names": pool.names,
        "outdated": pool.outdated.astype(np.float32),
    }


def _behind_successors(parts: dict[str, Scores], pool: Pool) -> dict[str, Scores]:
    """A superseded record leads only where nothing current comes near it."""
    replaced, scores = _has(pool.cues, Cue.REPLACED) > 0, np.sum(list(parts.values()), axis=0)
    lead = scores[replaced].max(initial=0) - scores[~replaced].max(initial=0)
    if not (replaced.any() and 0 <= lead < _SUCCESSOR_NEAR):
        return parts
    return parts | {"outdated": parts["outdated"] - replaced * (lead + 0.5)}


def _lent_by_neighbours(pool: Pool) -> Scores:
    """How much more of the query is covered with the two rows before, and then the two after."""
    covered, lent = pool.matches, np.zeros(len(pool.thread))
    for step in (pool.before, pool.after):
        near = _at(pool.matches, step)
        covered = np.maximum(covered, np.maximum(near, _at(near, step)))
        lent += pool.word_weights @ (covered - pool.matches)
    return lent


def _best_of_thread(match: Scores, thread: Rows) -> Scores:
    _, groups = np.unique(thread, return_inverse=True)
    best = np.zeros(len(thread), match.dtype)
    np.maximum.at(best, groups, match)
    return np.where(thread < 0, match, best[groups])


def _substance(pool: Pool) -> Scores:
    """Turns that bring news outrank small talk, and whole passages outrank scraps.

    A note or a claim, which somebody chose to record, gets 0; an ordinary turn gets less.
    """
    fullness = np.log(pool.length.clip(1, 40) / 40)
    of_turn = (
        0.25 * fullness
        + 0.7 * _has(pool.cues, Cue.NAMES_SOMETHING)
        + 0.3 * _has(pool.cues, Cue.TELLS_TIME)
        - 0.6 * _has(pool.cues, Cue.ENDS_ASKING)
        + pool.opens_thread
        # Among hundreds of words, one is near any word by chance.
        - 0.5 * np.log(pool.length.clip(100, 400) / 100)
        - 1.3
    )
    return np.where(pool.is_turn, of_turn, 0.4 * fullness * (pool.thread >= 0))


def _recency(pool: Pool) -> Scores:
    """The order in time. A claim that holds is as new as can be; a passage has no telling age."""
    times, order = np.unique(pool.start, return_inverse=True)
    is_passage = (pool.thread >= 0) & ~pool.is_turn
    return np.select([pool.is_claim, is_passage], [1, 0.5], (order + 0.5) / max(len(times), 1))


def _at(values: Scores, places: Rows) -> Scores:
    return values[..., places] * (places >= 0)


def _has(cues: Rows, cue: Cue) -> Scores:
    return ((cues & int(cue)) > 0).astype(np.float32)
