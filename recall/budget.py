"""Fits a reply to a number of tokens. A rule or a claim is given whole or not at all."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest

from .analysis import analyse
from .answers import Hit
from .code.answers import Definition, FileHit

#: The part of a text that fits so many tokens, if any does.
Shorten = Callable[[str, float], str | None]
# A memory of up to so many tokens is one thought, and a part of it could mislead.
_NEVER_CUT = 300
# Of the room that the rules leave, files and symbols have this share, and what results do not need.
_FILE_SHARE = 0.4

_MOST_TOKENS = 250
_MARK = "…"
# A sentence or a line, or else a stretch of one that never ends.
_PIECE = re.compile(
    r"\s*(?:.{1,240}?(?:[.!?](?=\s)|[。！？]|$)|.{1,120}(?=\s)|.{1,120})", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Fitted:
    constraints: list[Hit]
    results: list[Hit]
    tokens: int
    files: list[FileHit] = field(default_factory=list[FileHit])
    symbols: list[Definition] = field(default_factory=list[Definition])
    answer: list[str] = field(default_factory=list[str])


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
    symbols: Sequence[Definition] = (),
    answer: Sequence[str] = (),
) -> Fitted:
    """Constraints come first, and nothing else takes room while a constraint is left out.

    An exact answer comes next. Its files and symbols only repeat it, and so cost nothing.
    """
    room = math.inf if budget is None else budget
    kept_constraints, spent = _take(constraints, room, shorten)
    if len(kept_constraints) < len(constraints):
        return Fitted(kept_constraints, [], spent)
    if answer:
        lines = _first_lines(answer, room - spent)
        spent += sum(map(estimate_tokens, lines))
        kept_results, more = _take(results, room - spent, shorten)
        files, symbols = (files, symbols) if lines else ((), ())
        return Fitted(kept_constraints, kept_results, spent + more, [*files], [*symbols], lines)
    room -= spent
    # Files and symbols are taken in turn, so that a small budget has the best of both.
    code = [each for pair in zip_longest(files, symbols) for each in pair if each]
    costs = list(accumulate((estimate_tokens(each.worded) for each in code), initial=0))
    reserved = costs[bisect_right(costs, room * _FILE_SHARE) - 1]
    kept_results, more = _take(results, room - reserved, shorten)
    count = bisect_right(costs, room - more) - 1
    return Fitted(
        kept_constraints,
        kept_results,
        spent + more + costs[count],
        files=[each for each in code[:count] if isinstance(each, FileHit)],
        symbols=[each for each in code[:count] if isinstance(each, Definition)],
    )


def _first_lines(lines: Sequence[str], room: float) -> list[str]:
    """As many as fit, with a last one that says how many did not."""
    costs = list(accumulate(map(estimate_tokens, lines), initial=0))
    if costs[-1] <= room:
        return list(lines)
    note = "({} more lines did not fit the budget.)"
    count = bisect_right(costs, room - estimate_tokens(note.format(len(lines)))) - 1
    return [*lines[:count], note.format(len(lines) - count)] if count >= 0 else []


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
