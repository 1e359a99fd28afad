"""Adds up the signals."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from . import signals
from .matching import Match
from .neighbours import from_neighbours
from .signals import Signals
from .snapshot import Code, Values

#: Each signal's weight, under the name by which ``--without`` leaves it out.
WEIGHTS: Mapping[str, Mapping[str, float]] = {
    "file-text": {"file": 2.35, "passage": 2.1, "identifiers": 0.6, "nearly empty": -0.8},
    "file-path": {
        "path": 1.4,
        "folder": 1.2,
        "letters": 1.1,
        "topic": 0.8,
        "shortened": 0.5,
        "spelled": 3.2,
    },
    "symbols": {"symbol": 1.0},
    "commits": {"messages": 0.95, "votes": 0.4},
    "activity": {"recent": 0.13, "latest": 0.15, "age": -0.12},
    "file-kind": {
        "code": 0.2,
        "prose": -0.5,
        "change log": -4.0,
        "at the root": 1.1,
        "test asked for": 0.5,
    },
    "together": {"together": 0.33},
    "tests": {"counterpart": 3.6},
    "imports": {"imported": 0.18, "uses": 0.28, "describes": 0.3},
}
# A file that the caller gave comes before all others, and one in a given folder before most.
_GIVEN_FILE, _GIVEN_FOLDER = 30.0, 4.0


@dataclass(frozen=True)
class Ranking:
    signals: Signals
    #: What each group of signals added to each file's score.
    parts: Mapping[str, Values]
    #: How like the query each commit's message is.
    similar: Values

    @property
    def scores(self) -> Values:
        return np.sum(list(self.parts.values()), axis=0)


def rank(
    code: Code,
    found: Sequence[Match],
    query: str,
    paths: Sequence[str] = (),
    without: Collection[str] = (),
) -> Ranking:
    """Each file is scored by itself, and then again with what the likeliest lend to it."""
    layout, similar = code.layout, signals.similar_commits(code.history, found)
    own = {
        **signals.from_words(code, found),
        **signals.from_path(code, found, query),
        **signals.from_symbols(code, found),
        **signals.from_commits(layout, found, similar),
        **signals.from_activity(layout),
        **signals.from_kind(layout, found),
    }
    given = {"given": _given(code, paths)}
    first = Ranking(own, given | _weighed(own, without), similar)
    lent = from_neighbours(code, chances(first.scores))
    return Ranking(own | lent, {**first.parts, **_weighed(lent, without)}, similar)


def chances(scores: Values) -> Values:
    """The scores as shares of one."""
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def _weighed(values: Signals, without: Collection[str]) -> dict[str, Values]:
    return {
        group: np.sum([weight * values[name] for name, weight in weights.items()], axis=0)
        for group, weights in WEIGHTS.items()
        if group not in without and weights.keys() <= values.keys()
    }


def _given(code: Code, paths: Sequence[str]) -> Values:
    given = np.zeros(len(code.entries))
    if folders := tuple(f"{path}/" for path in paths if path not in code.entries):
        given[[path.startswith(folders) for path in code.layout.paths]] = _GIVEN_FOLDER
    given[[code.layout.place[path] for path in paths if path in code.entries]] = _GIVEN_FILE
    return given
