"""Fits a reply to a number of tokens. A rule or a claim is given whole or not at all."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from .answers import Hit
from .code.answers import FileHit

#: The part of a text that fits so many tokens, if any does.
Shorten = Callable[[str, float], str | None]
# A memory of up to so many tokens is one thought, and a part of it could mislead.
_NEVER_CUT = 300
# Of the room that the rules leave, files have this share, and whatever the results do not need.
_FILE_SHARE = 0.4


@dataclass(frozen=True, slots=True)
class Fitted:
    constraints: list[Hit]
    results: list[Hit]
    files: list[FileHit]
    tokens: int


def estimate_tokens(text: str) -> int:
    """A token for every four ASCII characters, and one for each other character."""
    plain = len(text.encode("ascii", errors="ignore"))
    return math.ceil(plain / 4) + len(text) - plain


def fit(
    constraints: Sequence[Hit],
    results: Sequence[Hit],
    budget: int | None,
    shorten: Shorten = lambda text, tokens: None,
    files: Sequence[FileHit] = (),
) -> Fitted:
    """Constraints come first, and nothing else takes room while a constraint is left out."""
    room = math.inf if budget is None else budget
    kept_constraints, spent = _take(constraints, room, shorten)
    if len(kept_constraints) < len(constraints):
        return Fitted(kept_constraints, [], [], spent)
    room -= spent
    costs = list(accumulate((estimate_tokens(file.worded) for file in files), initial=0))
    reserved = costs[bisect_right(costs, room * _FILE_SHARE) - 1]
    kept_results, more = _take(results, room - reserved, shorten)
    count = bisect_right(costs, room - more) - 1
    return Fitted(kept_constraints, kept_results, list(files[:count]), spent + more + costs[count])


def _take(hits: Sequence[Hit], room: float, shorten: Shorten) -> tuple[list[Hit], int]:
    kept: list[Hit] = []
    spent = 0
    for hit in hits:
        too_long = hit.kind == "memory" and estimate_tokens(hit.text) > max(
            room - spent, _NEVER_CUT
        )
        if too_long and (part := shorten(hit.text, room - spent)):
            hit = hit.model_copy(update={"text": part, "excerpt": True})
        if spent + (cost := estimate_tokens(hit.text)) <= room:
            kept.append(hit)
            spent += cost
    return kept, spent
