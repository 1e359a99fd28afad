"""Which of the files that were ranked for a prompt are likely enough to be named unasked."""

import math
import re
from collections.abc import Sequence
from posixpath import basename

from ...codegraph.file_kinds import is_prose, is_test
from ...recall.code.answers import FileHit
from .state import SessionState

#: What each sign adds to the log odds that the agent opens the file in this turn. They were fitted
#: to recorded sessions, and ``benchmarks/sessions.py`` measures the outcome.
_BASE, _RANKING, _SPELLED, _DEFINES, _ASIDE, _FIRST, _OPENED = -2.0, 0.43, 1.9, 1.3, -1, 1.35, 1.55
#: The log odds that the best file needs, and those that any further one does.
_ENOUGH, _ENOUGH_FOR_MORE = -1.45, 0
_MOST_FILES = 3
_AS_CODE = re.compile(r"`(\w+)|\b(\w+)(?=[(`])|\b(\w*(?:_|[a-z0-9][A-Z])\w*)")


def likely_files(ranked: Sequence[FileHit], prompt: str, state: SessionState) -> list[FileHit]:
    """A file that the model has opened is named only to point at a symbol in it."""
    names = {"".join(groups) for groups in _AS_CODE.findall(prompt)}

    def odds(file: FileHit) -> float:
        share = min(max(file.score, 0.003), 0.97)
        is_aside = is_prose(file.path) or (is_test(file.path) and "test" not in prompt.lower())
        return (
            _BASE
            + _RANKING * math.log(share / (1 - share))
            + _SPELLED * (basename(file.path) in prompt)
            + _DEFINES * any(symbol.name.rpartition(".")[2] in names for symbol in file.symbols)
            + _ASIDE * is_aside
            + _FIRST * (not state.has_begun)
            + _OPENED * (file.path in state.opened)
        )

    # The prompt's own words, or the model's context, have the path of these already.
    news = (f for f in ranked if f.symbols or not (f.path in state.opened or f.path in prompt))
    best = sorted(news, key=odds, reverse=True)[:_MOST_FILES]
    return [f for f in best if odds(f) >= (_ENOUGH if f is best[0] else _ENOUGH_FOR_MORE)]
