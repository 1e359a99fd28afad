"""The part of a long text that bears on a query."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from .analysis import analyse
from .budget import estimate_tokens

_MOST_TOKENS = 250
_MARK = "…"
# A sentence or a line, or else a stretch of one that never ends.
_PIECE = re.compile(
    r"\s*(?:.{1,240}?(?:[.!?](?=\s)|[。！？]|$)|.{1,120}(?=\s)|.{1,120})", re.MULTILINE
)


def excerpt(text: str, terms: Sequence[str], tokens: float) -> str | None:
    """The best match with what surrounds it, in its own words; None if not even that fits."""
    room = min(tokens, _MOST_TOKENS) - 2 * estimate_tokens(f"{_MARK} ")
    pieces: list[str] = _PIECE.findall(text)
    found = [set(terms).intersection(analyse(piece).all) for piece in pieces]
    frequency = Counter(term for present in found for term in present)

    def worth(present: set[str]) -> float:
        return sum(math.log(1 + len(pieces) / frequency[term]) for term in present)

    def match(place: int) -> float:
        return worth(found[place]) + worth(set[str]().union(*found[max(place - 1, 0) : place + 2]))

    start = max(range(len(pieces)), key=match)
    end, room = start + 1, room - estimate_tokens(pieces[start])
    if room < 0:
        return None
    while True:
        size = end - start
        if end < len(pieces) and (cost := estimate_tokens(pieces[end])) <= room:
            end, room = end + 1, room - cost
        if start and (cost := estimate_tokens(pieces[start - 1])) <= room:
            start, room = start - 1, room - cost
        if end - start == size:
            words = "".join(pieces[start:end]).strip()
            return f"{_MARK} " * bool(start) + words + f" {_MARK}" * (end < len(pieces))
