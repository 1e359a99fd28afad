"""The parts of BM25 that the search of texts and the search of code share."""

import math

#: Tantivy's own constants, so that a document scores the same before and after it is committed.
K1, B = 1.2, 0.75


def rarity(holding: int, among: int) -> float:
    """The inverse document frequency of a term that so many documents hold."""
    return math.log(1 + (max(among - holding, 0) + 0.5) / (holding + 0.5))
