"""Whether a query is about the code at all. Ranking only says which file is the likelier."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ...codegraph.code import Code
from ...codegraph.layout import Places, Values
from ..analysis import keywords
from ..english import SMALL_TALK
from .matching import Match
from .ranking import Ranking

_LOOKED_AT = 5
_ENOUGH, _FAMILIARITY_WEIGHT, _UNKNOWN_WEIGHT = 0.66, 0.2, 0.7
# A short history has used few words, so the words of the files must do alone.
_LONG_HISTORY, _ENOUGH_WITHOUT_HISTORY = 2000, 0.4
# A small repository lacks most words, whatever is asked. There a name or two say a lot.
_SMALL_REPOSITORY_WORDS = 30_000
_QUESTION = re.compile(r"\W*(?:what|which|where|why|how)\b|[^\n]*\?\s*$", re.IGNORECASE)
_WANTS_PERSON_OR_TIME = re.compile(
    r"\W*(?:who(?:m|se)?|what time|when (?:is|are|was|were|do|does|did|will))\b", re.IGNORECASE
)
# It begins as a piece of work on code does, or it quotes code.
_READS_LIKE_WORK = re.compile(
    r"\W*(?:please )?(?:add|allow|avoid|bump|chore|deprecate|disable|docs|drop|enable|feat|fix"
    r"|handle|implement|improve|perf|refactor|remove|rename|replace|revert|support|test|update"
    r"|upgrade)(?:e?[sd])?\b|.*(?:`\w|\w\(\)|\w::\w)",
    re.IGNORECASE,
)


def is_about_code(code: Code, ranking: Ranking) -> bool:
    """It names a file or an identifier, or the repository has enough of its words.

    A long text is also judged by its first line alone.
    """
    found, query = ranking.found, ranking.clues.text
    if (
        ranking.clues.frames
        or ranking.signals["spelled"].any()
        or any(map(_is_known_identifier, found))
    ):
        return True
    words = [match for match in found if match.form != "pair"]
    if _WANTS_PERSON_OR_TIME.match(query) or {w.term for w in words} <= {*keywords(SMALL_TALK)}:
        return False
    best = ranking.order[:_LOOKED_AT]
    subject = [word for word in words if word.stress == 1]
    if _READS_LIKE_WORK.match(query) and _is_mostly_known(subject[1:]):
        return True
    return any(
        _is_like_a_commit(some) or _is_like_a_file(code, some, query, best)
        for some in (words, subject)
        if some
    )


def _is_mostly_known(words: Sequence[Match]) -> bool:
    return 2 * sum(map(_is_unknown, words)) < len(words)


def _is_like_a_file(code: Code, words: Sequence[Match], query: str, best: Places) -> bool:
    """One of the best files holds enough words. Fewer will do if commits often use them."""
    stress = _shares(words)
    named = np.array([np.isin(best, np.append(w.path.places, w.names.places)) for w in words])
    held = named | np.array([np.isin(best, word.text.places) for word in words])
    # A word counts in full if it is in the file's path or names a symbol, and else by half.
    share = stress @ (0.5 * named + 0.5 * held)
    if code.table[1].sum() < _SMALL_REPOSITORY_WORDS:
        if np.any(named.any(axis=0) & (held.sum(axis=0) > 1)):
            return True
        several = held.any(axis=0)
    else:
        several = held.sum(axis=0) > 1 if len(words) > 1 else named[0]
        # A task may bring new words, but a question about the code is put in the code's own.
        if _QUESTION.match(query):
            share -= _UNKNOWN_WEIGHT * (stress @ np.array([_is_unknown(word) for word in words]))
    familiarity = stress @ np.log1p([len(word.messages.places) for word in words])
    length = min(1, max(0, 2 * math.log1p(len(code.history)) / math.log1p(_LONG_HISTORY) - 1))
    enough = _ENOUGH_WITHOUT_HISTORY + length * (_ENOUGH - _ENOUGH_WITHOUT_HISTORY)
    return bool(np.any(several & (share + _FAMILIARITY_WEIGHT * familiarity >= enough)))


def _is_like_a_commit(words: Sequence[Match]) -> bool:
    """One commit's message holds most of the words, and at least three."""
    stress = _shares(words)
    commits = np.concatenate([word.messages.places for word in words])
    shares = np.bincount(commits, np.repeat(stress, [len(w.messages.places) for w in words]))
    return bool(np.any((shares >= _ENOUGH) & (np.bincount(commits) >= 3)))


def _shares(words: Sequence[Match]) -> Values:
    stress = np.array([word.stress for word in words])
    return stress / stress.sum()


def _is_known_identifier(match: Match) -> bool:
    return match.form == "identifier" and not _is_unknown(match)


def _is_unknown(match: Match) -> bool:
    return not (len(match.text.places) or len(match.path.places))
