"""From evidence to a belief and a status. A pure calculation."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

#: The statuses of a hypothesis that is still in question.
LIVE = ("open", "supported", "weakened")

_SUPPORTED, _WEAKENED, _CONFIRMED, _REJECTED = 0.62, 0.38, 0.85, 0.15
_INDEPENDENT_PIECES = 2


@dataclass(frozen=True)
class Piece:
    id: str
    text: str
    supports: bool
    strength: float
    #: Its file, session or speaker. What shares an origin is not independent.
    origin: str
    counted: bool = False


def count_once(pieces: Iterable[Piece]) -> list[Piece]:
    """Mark what counts: of the same words, or of one origin on one side, only the strongest."""
    seen: set[str | tuple[str, bool]] = set()
    marked: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: (-piece.strength, piece.id)):
        marks = {gist(piece.text), (piece.origin, piece.supports)}
        marked.append(replace(piece, counted=seen.isdisjoint(marks)))
        seen |= marks
    return marked


def judge(pieces: Iterable[Piece]) -> tuple[float, str]:
    """From even odds, each piece that counts multiplies or divides them by 1 + 4 * strength."""
    counted = [piece for piece in pieces if piece.counted]
    log_odds = sum(math.log1p(4 * p.strength) * (1 if p.supports else -1) for p in counted)
    belief = round((1 + math.tanh(log_odds / 2)) / 2, 4)
    agreeing = sum(piece.supports == (belief > 0.5) for piece in counted)
    if agreeing >= _INDEPENDENT_PIECES and not _REJECTED < belief < _CONFIRMED:
        return belief, "confirmed" if belief > 0.5 else "rejected"
    if _WEAKENED < belief < _SUPPORTED:
        return belief, "open"
    return belief, "supported" if belief > 0.5 else "weakened"


def gist(text: str) -> str:
    """The same for texts that differ only in case, spacing or a closing mark."""
    return " ".join(text.casefold().split()).rstrip(".!。")
