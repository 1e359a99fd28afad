"""A query's terms, and where each occurs in a checkout's files and commits."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from ...codegraph.code import Code
from ...codegraph.layout import Places
from ...codegraph.postings import POSTING, Occurrences, occurring, rarity
from ...codegraph.terms import MESSAGE, NAME, PATH, WORD, terms, word_terms
from ..analysis import meaningful_term

QUERY_CHARACTERS = 3000
# A word after the first line counts for less, and for less still in a long text.
_LATER_WEIGHT, _LATER_WORDS = 0.4, 80
# A term that is less rare than this in commit messages, as "fix" is, says less about a file.
_RARE_IN_MESSAGES = 4.0

#: A word or a part of one; a whole identifier of several parts; or two words in a row, as one.
Form = Literal["word", "identifier", "pair"]


@dataclass(frozen=True)
class Match:
    term: str
    #: As the query spells it; None for a part of a word, and for a pair.
    word: str | None
    form: Form
    #: By its place in the query; and that, lowered for a term that many commits use.
    stress: float
    weight: float
    #: How often the query has it.
    times: int
    text: Occurrences
    names: Occurrences
    path: Occurrences
    messages: Occurrences


def matches(code: Code, query: str) -> list[Match]:
    asked = _asked(query[:QUERY_CHARACTERS])
    times = Counter(terms(query[:QUERY_CHARACTERS]))
    marks = ("", NAME, PATH, MESSAGE)
    postings = code.cache.postings(mark + term for term in asked for mark in marks)

    def occurrences(term: str, place_of_number: Places) -> Occurrences:
        return occurring(postings.get(term, np.empty(0, POSTING)), place_of_number)

    found: list[Match] = []
    for term, (word, form, stress) in asked.items():
        text, names, path = (occurrences(mark + term, code.place_of_number) for mark in marks[:3])
        messages = occurrences(MESSAGE + term, code.history.place_of_number)
        if form != "pair" or len(text.places) + len(path.places) + len(messages.places):
            # In a short history no word is common yet.
            rare = rarity(len(messages.places), max(len(code.history), 100)) / _RARE_IN_MESSAGES
            weight = stress * min(1, rare)
            found.append(
                Match(
                    term,
                    word,
                    form,
                    stress,
                    weight,
                    max(times[term], 1),
                    text,
                    names,
                    path,
                    messages,
                )
            )
    return found


def _asked(query: str) -> dict[str, tuple[str | None, Form, float]]:
    first, later = (WORD.findall(part) for part in query.strip().partition("\n")[::2])
    later_weight = _LATER_WEIGHT * min(1, math.sqrt(_LATER_WORDS / max(len(later), 1)))
    asked: dict[str, tuple[str | None, Form, float]] = {}
    for words, stress in ((first, 1.0), (later, later_weight)):
        for word in words:
            *parts, whole = word_terms(word) or ("",)
            form: Form = "identifier" if parts and word.isascii() else "word"
            if parts or (meaningful_term(word.strip("_")) and not word.isdigit() and whole):
                asked[whole] = word, form, asked.get(whole, (stress,))[-1]
            for part in parts:
                if meaningful_term(part) and not part.isdigit():
                    asked.setdefault(part, (None, "word", stress))
    for words, stress in ((first, 1.0), (later, later_weight)):
        for pair in map("_".join, pairwise(words)):
            for whole in word_terms(pair)[-1:]:
                asked.setdefault(whole, (None, "pair", stress))
    return asked
