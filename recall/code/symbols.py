"""What speaks for each symbol of the likeliest files."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...codegraph.code import Code, Place, last_part
from ...codegraph.layout import Places, Values
from ...codegraph.postings import K1, Occurrences, rarity
from .clues import Clues
from .matching import Match
from .signals import Signals, chances, saturated, scaled

#: Each signal's weight in a symbol's score.
WEIGHTS = {
    "file": 0.14,
    "file's place": -0.8,
    "body": 1.7,
    "body among these": 0.65,
    "repeated": 0.9,
    "identifiers": -0.6,
    "best in its file": 1.3,
    "name": 1.9,
    "class's name": 1.0,
    "class's body": 0.65,
    "the query": 10.0,
    "spelled": 0.85,
    "class spelled": 0.65,
    "class in the title": 0.45,
    "frame": 2.0,
    "pasted": 1.1,
    "message": 1.5,
    "length": 0.27,
    "no function": -1.7,
    "private": 0.9,
    "siblings": -0.3,
    "called": 0.2,
}
_REASONS = ("body", "name", "frame", "pasted", "message", "called", "the query")
_FUNCTIONS = ("function", "method")
_LEADERS, _USUAL_LINES, _MOST_HOLDERS = 3, 25, 20


@dataclass(frozen=True)
class Candidates:
    """The symbols of some files. Arrays have a value for each, in the order of ``places``."""

    code: Code
    places: list[Place]
    #: Its file's place in the layout.
    file: Places
    #: For each line of the files, end to end, the innermost symbol around it, or -1.
    owner: Places
    #: For each file of the layout, where its lines start in ``owner``, or -1.
    start: Places

    @classmethod
    def of(cls, code: Code, files: Sequence[int]) -> "Candidates":
        paths = code.layout.paths
        outlines, places = code.outlines(paths[file] for file in files), list[Place]()
        start, owners, total = np.full(len(paths), -1), [np.empty(0, np.int64)], 0
        for file in files:
            symbols = outlines[paths[file]].symbols
            owner = np.full(code.entries[paths[file]].lines + 2, -1)
            for n in sorted(
                range(len(symbols)), key=lambda n: symbols[n].line - symbols[n].end_line
            ):
                owner[symbols[n].line : symbols[n].end_line + 1] = len(places) + n
            places += [Place(paths[file], symbol) for symbol in symbols]
            start[file], total = total, total + len(owner)
            owners.append(owner)
        file_of = np.array([code.layout.place[place.path] for place in places], np.int64)
        return cls(code, places, file_of, np.concatenate(owners), start)

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def lines(self) -> Values:
        """Its own, without those of its members."""
        return np.bincount(self.owner + 1, minlength=len(self) + 1)[1:] * 1.0

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        """By the last part of the name, and by the last two."""
        found = defaultdict[str, list[int]](list)
        for n, place in enumerate(self.places):
            parts = place.symbol.name.split(".")
            found[parts[-1]].append(n)
            if len(parts) > 1:
                found[".".join(parts[-2:])].append(n)
        return dict(found)

    @cached_property
    def parent(self) -> Places:
        """The class that it is a member of, or -1."""
        numbers = {(place.path, place.symbol.name): n for n, place in enumerate(self.places)}
        owners = ((path, symbol.name.rpartition(".")[0]) for path, symbol in self.places)
        return np.array([numbers.get(owner, -1) for owner in owners], np.int64)

    def counts(self, found: Occurrences) -> Values:
        """How many of the occurrences lie in each symbol's own lines."""
        here = self.start[found.places] >= 0
        owners = self.owner.take(self.start[found.places[here]] + found.lines[here], mode="clip")
        return np.bincount(owners + 1, found.counts[here], len(self) + 1)[1:] * 1.0

    def at(self, file: int, line: int) -> int:
        is_there = self.start[file] >= 0 and line <= self.code.table[2][file]
        return int(self.owner[self.start[file] + line]) if is_there else -1

    def of_parent(self, values: Values) -> Values:
        return np.append(values, 0)[self.parent]

    def best_of_file(self, values: Values) -> Values:
        """For each file of the layout, the highest value of its symbols."""
        best = np.zeros(len(self.start))
        np.maximum.at(best, self.file, values)
        return best


@dataclass(frozen=True)
class RankedSymbols:
    candidates: Candidates
    signals: Signals
    scores: Values

    def best(self, file: int | None = None) -> list[tuple[Place, float]]:
        """Those for which anything speaks, best first, with their scores. Overloads count once."""
        has_reason = np.any([self.signals[name] > 0 for name in _REASONS], axis=0)
        wanted = np.flatnonzero(has_reason & (file is None or self.candidates.file == file))
        found: dict[tuple[str, str], tuple[Place, float]] = {}
        order: list[int] = wanted[np.argsort(-self.scores[wanted].round(6), kind="stable")].tolist()
        for n in order:
            place = self.candidates.places[n]
            found.setdefault((place.path, place.symbol.name), (place, float(self.scores[n])))
        return list(found.values())

    def best_of_file(self, signal: str) -> Values:
        return self.candidates.best_of_file(self.signals[signal])


def rank_symbols(
    code: Code,
    files: Sequence[int],
    clues: Clues,
    found: Sequence[Match],
    file_scores: Values,
    without: Collection[str] = (),
) -> RankedSymbols:
    """Each symbol is scored by itself, and then again with what the likeliest of them call.

    ``files`` are places in the layout, the likeliest first.
    """
    places = {file: place for place, file in enumerate(dict.fromkeys(files))}
    symbols = Candidates.of(code, list(places))
    signals = {
        "file": file_scores[symbols.file],
        "file's place": np.log1p([places[file] for file in symbols.file.tolist()]),
        **from_words(symbols, found),
        **from_names(symbols, clues),
        **from_frames(symbols, clues),
        **from_pasted(symbols, clues),
        **from_shape(symbols),
    }
    follows_calls = "calls" not in without and len(symbols) > 0
    likely = chances(_weighed(signals)) if follows_calls else np.zeros(len(symbols))
    signals |= from_calls(symbols, likely)
    return RankedSymbols(symbols, signals, _weighed(signals))


def has_name(place: Place, name: str) -> bool:
    return f".{place.dotted}".endswith(f".{name}")


def _weighed(signals: Signals) -> Values:
    return np.sum(
        [weight * signals[name] for name, weight in WEIGHTS.items() if name in signals], axis=0
    )


def from_words(symbols: Candidates, found: Sequence[Match]) -> Signals:
    """BM25 of its own lines, by a word's rarity in the repository and among these symbols."""
    count, files = len(symbols), len(symbols.start)
    body, local, title, name, identifiers, repeated = np.zeros((6, count))
    damping = K1 * (0.5 + 0.5 * symbols.lines / _USUAL_LINES)
    for match in found:
        counts, named = symbols.counts(match.text), symbols.counts(match.names) > 0
        present = match.weight * saturated(counts, damping)
        body += present * rarity(len(match.text.totals()[0]), files)
        worth = present * rarity(int(np.count_nonzero(counts)), count)
        local += worth
        repeated += worth * np.log(match.times)
        title += worth * (match.stress == 1)
        identifiers += worth * (match.form != "word")
        name += match.weight * rarity(int(named.sum()), count) * named
    return {
        "body": scaled(body),
        "body among these": scaled(local),
        "repeated": scaled(repeated),
        "title": scaled(title),
        # An identifier also counts by its parts, so the weight of this takes some of that back.
        "identifiers": scaled(identifiers),
        "best in its file": local / (symbols.best_of_file(local)[symbols.file] + 2),
        "name": scaled(name),
        "class's name": symbols.of_parent(scaled(name)),
        "class's body": symbols.of_parent(scaled(local)),
    }


def from_names(symbols: Candidates, clues: Clues) -> Signals:
    """The query spells its name. That says less of each, the more symbols have the name."""
    spelled, titled, qualified = np.zeros((3, len(symbols)))
    for name in symbols.by_name.keys() & clues.names.keys():
        holders = symbols.by_name[name]
        share = len(holders) ** -0.5 * min(len(name) / 4, 1)
        if "." in name:
            qualified[holders] = share
        else:
            spelled[holders] = share * clues.names[name]
            titled[holders] = share * (name in clues.in_title)
    lone = clues.lone_name
    return {
        "the query": np.array([bool(lone and has_name(p, lone)) for p in symbols.places]) * 1.0,
        "spelled": spelled,
        "spelled with its class": qualified,
        "class spelled": symbols.of_parent(spelled),
        "class in the title": symbols.of_parent(titled),
    }


def from_frames(symbols: Candidates, clues: Clues) -> Signals:
    """A traceback may be of another version, so a frame's name is trusted over its line."""
    inner = np.zeros(len(symbols))
    for path, line, function, depth in clues.frames:
        file = symbols.code.layout.place[path]
        held = [n for n in symbols.by_name.get(function or "", ()) if symbols.file[n] == file]
        if line and held:
            held = [min(held, key=partial(_distance, symbols, line))]
        elif line and (around := symbols.at(file, line)) >= 0:
            held = [around]
        inner[held] = np.maximum(inner[held], 1 / (1 + depth))
    return {"frame": inner}


def from_pasted(symbols: Candidates, clues: Clues) -> Signals:
    """It holds lines that the query quotes, or the text of its error."""
    code, signals = symbols.code, {"pasted": clues.lines, "message": clues.messages}
    paths = {place.path for place in symbols.places} if any(signals.values()) else ()
    contents = dict(code.contents.each(code.ids(paths)))

    def holders(text: bytes) -> set[int]:
        found = set[int]()
        for path, content in contents.items():
            at, line, file = 0, 1, code.layout.place[path]
            while (next_at := content.find(text, at + 1)) >= 0 and len(found) < _MOST_HOLDERS:
                line, at = line + content.count(b"\n", at, next_at), next_at
                # An example in a docstring is much like one in a report, and is not the cause.
                if b">>>" not in content[content.rfind(b"\n", 0, at) + 1 : at]:
                    found.add(symbols.at(file, line))
        return found - {-1}

    def shares(texts: list[str]) -> Values:
        values = np.zeros(len(symbols))
        for text in texts:
            if held := list(holders(text.encode())):
                values[held] += min(len(text) / 30, 1) / len(held)
        return np.log1p(values)

    return {name: shares(texts) for name, texts in signals.items()}


def from_shape(symbols: Candidates) -> Signals:
    kinds = np.array([place.symbol.kind for place in symbols.places])
    names = [last_part(place.symbol.name) for place in symbols.places]
    return {
        "length": np.log1p(symbols.lines.clip(max=150)),
        "no function": ~np.isin(kinds, _FUNCTIONS) * 1.0,
        "private": np.array([name.startswith("_") for name in names]) * 1.0,
        "siblings": np.log(np.bincount(symbols.file)[symbols.file]),
    }


def _distance(symbols: Candidates, line: int, number: int) -> int:
    place = symbols.places[number]
    return max(place.symbol.line - line, line - place.symbol.end_line, 0)


def from_calls(symbols: Candidates, likely: Values) -> Signals:
    """The likeliest symbols pass a part of their chance on to what they call."""
    numbers = {(path, symbol.name): n for n, (path, symbol) in enumerate(symbols.places)}
    received = np.zeros(len(symbols))
    leaders: list[int] = np.argsort(-likely, kind="stable")[:_LEADERS].tolist()
    for leader in leaders:
        path, symbol = symbols.places[leader]
        if likely[leader] > 0 and symbol.kind in _FUNCTIONS:
            uses = symbols.code.references.made_by(path, symbol.name)
            called = {(use.target_path, use.target) for use in uses if use.certain}
            callees = [numbers[each] for each in called & numbers.keys() if numbers[each] != leader]
            received[callees] += likely[leader] / max(len(called), 1) ** 0.5
    return {"called": np.log1p(100 * received)}
