"""Fits a reply to a number of tokens. A text is given whole or not at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .answers import Hit


@dataclass(frozen=True, slots=True)
class Fitted:
    constraints: list[Hit]
    results: list[Hit]
    tokens: int


def estimate_tokens(text: str) -> int:
    """A token for every four ASCII characters, and one for each other character."""
    plain = len(text.encode("ascii", errors="ignore"))
    return math.ceil(plain / 4) + len(text) - plain


def fit(constraints: Sequence[Hit], results: Sequence[Hit], budget: int | None) -> Fitted:
    """Constraints come first, and no result takes room while a constraint is left out."""
    room = math.inf if budget is None else budget
    kept_constraints, spent = _take(constraints, room)
    if len(kept_constraints) < len(constraints):
        return Fitted(kept_constraints, [], spent)
    kept_results, more = _take(results, room - spent)
    return Fitted(kept_constraints, kept_results, spent + more)


def _take(hits: Sequence[Hit], room: float) -> tuple[list[Hit], int]:
    kept: list[Hit] = []
    spent = 0
    for hit in hits:
        if spent + (cost := estimate_tokens(hit.text)) <= room:
            kept.append(hit)
            spent += cost
    return kept, spent
