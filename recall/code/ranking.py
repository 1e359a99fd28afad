"""Ranks files by the weighted sum of their signals, and again once their symbols are ranked.

``signals.py`` says what speaks for a file by itself, and ``neighbours.py`` what it gains from
the likeliest others.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...codegraph.code import Code, Place
from ...codegraph.file_kinds import is_test
from ...codegraph.layout import Places, Values
from ...codegraph.symbols import language_of
from . import signals
from .clues import Clues, read_clues
from .matching import Match, matches
from .neighbours import from_neighbours
from .signals import Signals, chances
from .symbols import RankedSymbols, has_name, rank_symbols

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
#: A report has many stray words, so half of its score gives way to these and to the next.
_KEPT_FOR_A_REPORT = 0.5
REPORT_WEIGHTS: Mapping[str, Mapping[str, float]] = {
    "file-text": {"passage": 0.75, "identifiers": -0.25},
    "file-path": {"letters": -0.4, "spelled": -0.4},
    "commits": {"messages": 0.55},
    "file-kind": {"code": 0.85, "test": 0.8},
}
#: These weigh the highest value that any of the file's symbols has of a signal.
BEST_SYMBOL_WEIGHTS = {
    "title": 0.85,
    "repeated": 1.05,
    "name": 1.1,
    "spelled with its class": 0.4,
    "frame": 1.15,
    "pasted": 1.75,
    "message": 0.9,
}
# A file that the caller gave comes before all others, and one in a given folder before most.
_GIVEN_FILE, _GIVEN_FOLDER = 30.0, 4.0
# A query that is one name asks for its definition.
_DEFINES_THE_QUERY = 8.0
# The symbols of so many source files are ranked for a short query, and for a report.
_FEWEST_FILES, _MOST_FILES = 12, 40


@dataclass(frozen=True)
class Ranking:
    clues: Clues
    found: Sequence[Match]
    signals: Signals
    #: What each group of signals added to each file's score.
    parts: Mapping[str, Values]
    #: How like the query each commit's message is.
    similar: Values

    @property
    def scores(self) -> Values:
        return np.sum(list(self.parts.values()), axis=0)

    @property
    def order(self) -> Places:
        return np.argsort(-self.scores.round(6), kind="stable")


def rank_files(
    code: Code, query: str, paths: Sequence[str] = (), without: Collection[str] = ()
) -> Ranking:
    """Each file is scored by itself, and then again with what the likeliest lend to it."""
    clues = read_clues(layout := code.layout, query)
    found = matches(code, clues.text)
    similar = signals.similar_commits(code.history, found)
    own = {
        **signals.from_words(code, found),
        **signals.from_path(code, found, clues.text),
        **signals.from_symbols(code, found),
        **signals.from_commits(layout, found, similar),
        **signals.from_activity(layout),
        **signals.from_kind(layout, found),
    }
    parts = {"given": _given(code, paths), **_weighed(WEIGHTS, own, without)}
    if "symbols" not in without:
        parts["defines"] = _DEFINES_THE_QUERY * _defining(code, clues, found)
    lent = from_neighbours(code, chances(np.sum(list(parts.values()), axis=0)))
    return Ranking(clues, found, own | lent, parts | _weighed(WEIGHTS, lent, without), similar)


def with_symbols(
    code: Code, files: Ranking, without: Collection[str] = ()
) -> tuple[Ranking, RankedSymbols]:
    """Ranks the symbols of the likeliest source files, and then the files again by their best."""
    layout, clues = code.layout, files.clues
    is_wanted = layout.where(language_of).copy()
    if clues.report == 1 or not files.signals["test asked for"].any():
        is_wanted &= ~layout.where(is_test) | (files.parts["given"] > 0)
    count = round(_FEWEST_FILES + (_MOST_FILES - _FEWEST_FILES) * clues.report)
    order = files.order
    likeliest: list[int] = order[is_wanted[order]][:count].tolist()
    likeliest += [layout.place[frame.path] for frame in clues.frames]
    symbols = rank_symbols(code, likeliest, clues, files.found, files.scores, without)
    added = _weighed(REPORT_WEIGHTS, files.signals, without)
    if "symbols" not in without:
        best = (weight * symbols.best_of_file(name) for name, weight in BEST_SYMBOL_WEIGHTS.items())
        added["symbols"] = np.sum(list(best), axis=0)
    report = np.sum([(_KEPT_FOR_A_REPORT - 1) * files.scores, *added.values()], axis=0)
    return replace(files, parts={**files.parts, "report": clues.report * report}), symbols


def _weighed(
    groups: Mapping[str, Mapping[str, float]], values: Signals, without: Collection[str]
) -> dict[str, Values]:
    return {
        group: np.sum([weight * values[name] for name, weight in weights.items()], axis=0)
        for group, weights in groups.items()
        if group not in without and weights.keys() <= values.keys()
    }


def _given(code: Code, paths: Sequence[str]) -> Values:
    given = np.zeros(len(code.entries))
    if folders := tuple(f"{path}/" for path in paths if path not in code.entries):
        given[[path.startswith(folders) for path in code.layout.paths]] = _GIVEN_FOLDER
    given[[code.layout.place[path] for path in paths if path in code.entries]] = _GIVEN_FILE
    return given


def _defining(code: Code, clues: Clues, found: Sequence[Match]) -> Values:
    """The files that define a symbol whose name is the whole query."""
    defines, paths = np.zeros(len(code.entries)), code.layout.paths
    if name := clues.lone_name:
        last = name.rpartition(".")[2]
        alike = {paths[int(file)] for m in found if m.word == last for file in m.names.places}
        for path, outline in code.outlines(alike).items():
            defines[code.layout.place[path]] = any(
                has_name(Place(path, s), name) for s in outline.symbols
            )
    return defines
