"""The terms of a text that carry meaning, which are all but its stop words."""

from functools import cache, lru_cache

from ..codegraph.analysis import STOP_WORDS, analyse, stem, unaccented


def keywords(text: str) -> list[str]:
    """The distinct terms of ``text`` that carry meaning."""
    stop = _stop_terms()
    return [term for term in dict.fromkeys(analyse(text).all) if term not in stop]


@lru_cache(maxsize=50_000)
def meaningful_term(word: str) -> str | None:
    """The term for a single word, or None for punctuation and stop words."""
    if not word.isalnum():
        return None
    term = stem(unaccented(word) or word)
    return None if term in _stop_terms() else term


@cache
def _stop_terms() -> frozenset[str]:
    return frozenset(stem(word) for word in STOP_WORDS)
