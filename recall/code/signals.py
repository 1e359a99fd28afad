"""What speaks for each file: its words, its path, its symbols, its commits and its kind.

Each function gives signals by name, with one value for every file of the checkout.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...codegraph.code import Code
from ...codegraph.file_kinds import is_change_log, is_prose, is_test
from ...codegraph.layout import History, Layout, Values
from ...codegraph.postings import K1, B, rarity, summed
from ...codegraph.symbols import language_of
from ...codegraph.terms import FOLDER, TOPIC, WORD
from .clues import files_ending_in
from .matching import QUERY_CHARACTERS, Match

Signals = dict[str, Values]

_WINDOW_LINES, _FEW_WORDS = 48, 30
_FILE_NAME = re.compile(r"[\w@.\\/-]*\w\.[A-Za-z]\w*")


def from_words(code: Code, found: Sequence[Match]) -> Signals:
    """BM25 of the whole file and of its best stretch of lines, and the identifiers that it has."""
    _, words, lines, _ = code.table
    damping = K1 * (1 - B + B * words / max(words.mean(), 1))
    first_window = np.concatenate(([0], np.cumsum(lines // _WINDOW_LINES + 1)))
    whole, identifiers = np.zeros((2, len(words)))
    windows = np.zeros(first_window[-1])
    for match in found:
        files, counts = match.text.totals()
        worth = match.weight * rarity(len(files), len(words))
        whole[files] += worth * saturated(counts, damping[files])
        if match.form == "identifier":
            identifiers[files] += worth * counts / (counts + 0.5)
        window = first_window[match.text.places] + match.text.lines // _WINDOW_LINES
        window, counts = summed(window, match.text.counts)
        windows[window] += match.weight * rarity(len(window), len(windows)) * saturated(counts)
    return {
        "file": scaled(whole),
        "passage": scaled(np.maximum.reduceat(windows, first_window[:-1])),
        "identifiers": np.log1p(identifiers),
        "nearly empty": (words < _FEW_WORDS) * 1.0,
    }


def from_path(code: Code, found: Sequence[Match], query: str) -> Signals:
    layout, count = code.layout, len(code.entries)
    anywhere, folder, named, letters = np.zeros((4, count))
    for match in found:
        places, parts, _ = match.path
        files = np.unique(places)
        worth = match.weight * rarity(len(files), count)
        anywhere[files] += worth
        folder[places[parts == FOLDER]] += worth
        named[places[parts == TOPIC]] += 1
        # Names are often run together, as in "httpauth". A stem's last "i" was a "y".
        inside = layout.holding(match.term.removesuffix("i")) if len(match.term) > 3 else files
        letters[inside] += match.weight * rarity(len(inside), count)
    return {
        "path": scaled(anywhere),
        "folder": scaled(folder),
        "letters": scaled(letters),
        "topic": (named / np.maximum(code.table[3], 1)) ** 2,
        "shortened": _shortened(layout, query) / np.maximum(code.table[3], 1),
        "spelled": _spelled_out(layout, query),
    }


def from_symbols(code: Code, found: Sequence[Match]) -> Signals:
    """How much of the query the name of the file's best symbol holds."""
    best, count = np.zeros(len(code.entries)), len(code.entries)
    if named := [match for match in found if len(match.names.places)]:
        keys = np.concatenate([m.names.places << 16 | m.names.lines for m in named])
        worths = [m.weight * rarity(len(m.names.totals()[0]), count) for m in named]
        values = np.repeat(worths, [len(m.names.places) for m in named])
        keys, which = np.unique(keys, return_inverse=True)
        np.maximum.at(best, keys >> 16, np.bincount(which, values))
    return {"symbol": scaled(best)}


def similar_commits(history: History, found: Sequence[Match]) -> Values:
    """BM25 of each commit's message."""
    scores = np.zeros(len(history))
    mean = history.words.sum() / max(np.count_nonzero(history.words), 1)
    for match in found:
        commits, _, counts = match.messages
        damping = K1 * (0.5 + 0.5 * history.words[commits] / max(mean, 1))
        worth = match.stress * rarity(len(commits), len(history))
        scores[commits] += worth * saturated(counts, damping)
    return scores


def from_commits(layout: Layout, found: Sequence[Match], similar: Values) -> Signals:
    """Similar commits vote for their files, and a file's messages are matched as one text."""
    share, fading = layout.size**-0.5, layout.faded(1000)
    length = layout.per_file(share)
    damping = 0.5 + 0.25 * length / max(length.mean(), 1e-9)
    worth, messages = share * (0.3 + fading), np.zeros(len(layout.paths))
    for match in found:
        if len(commits := match.messages.places):
            holds = np.zeros(len(similar), np.bool_)
            holds[commits] = True
            changes = np.flatnonzero(holds[layout.commit])
            counts = np.bincount(layout.file[changes], worth[changes], len(messages))
            messages += (
                match.stress * rarity(len(commits), len(similar)) * counts / (counts + damping)
            )
    votes = layout.per_file((scaled(similar, 1e-9) ** 3)[layout.commit] * share * (0.1 + fading))
    return {"messages": scaled(messages), "votes": np.log1p(50 * scaled(votes, 1e-9))}


def from_kind(layout: Layout, found: Sequence[Match]) -> Signals:
    asks_for_tests = any(match.term == "test" for match in found)
    return {
        "code": layout.where(language_of) * 1.0,
        "prose": layout.where(is_prose) * 1.0,
        "change log": layout.where(is_change_log) * 1.0,
        "at the root": layout.where(_is_at_root) * 1.0,
        "test": layout.where(is_test) * 1.0,
        "test asked for": layout.where(is_test) * float(asks_for_tests),
    }


@lru_cache(maxsize=2)
def from_activity(layout: Layout) -> Signals:
    """How much the file has changed of late, and how many commits ago it was first seen."""
    age = np.zeros(len(layout.paths))
    np.maximum.at(age, layout.file, layout.commit)
    recent, latest = (
        np.log1p(10 * layout.per_file(layout.faded(commits) * layout.size**-0.5))
        for commits in (200, 25)
    )
    return {"recent": recent, "latest": latest, "age": np.log1p(age / 20)}


def chances(scores: Values) -> Values:
    """The scores as shares of one."""
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def saturated(counts: Values, damping: Values | float = K1) -> Values:
    return counts * (K1 + 1) / (counts + damping)


def scaled(scores: Values, slack: float = 2.0) -> Values:
    """From 0 to nearly 1. With the slack, the best of several weak matches stays weak."""
    return scores / (scores.max(initial=0) + slack)


def _shortened(layout: Layout, query: str) -> Values:
    """The files whose name begins a word of the first line, as ``mem.rs`` begins "memory"."""
    shortened = np.zeros(len(layout.paths))
    for word in WORD.findall(query[:QUERY_CHARACTERS].strip().partition("\n")[0].lower()):
        for end in range(3, len(word) + 1):
            shortened[layout.by_topic.get(word[:end], [])] = 1
    return shortened


def _spelled_out(layout: Layout, query: str) -> Values:
    """The files that the query names, by as much of the path's end as it has, as in a traceback."""
    spelled = np.zeros(len(layout.paths))
    for name in set(_FILE_NAME.findall(query[:QUERY_CHARACTERS])):
        if files := files_ending_in(layout, name):
            spelled[files] = np.maximum(spelled[files], len(files) ** -0.5)
    return spelled


def _is_at_root(path: str) -> bool:
    return "/" not in path
