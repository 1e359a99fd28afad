"""Why a file is named: its best symbols, a similar commit, and the files that it goes with."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from posixpath import basename

import numpy as np

from ...workspace.sources import is_test
from ...workspace.symbols import Outline, Symbol
from ..bm25 import rarity
from .answers import CommitHit, FileHit, SymbolHit
from .matching import Match
from .neighbours import commits_of, counterparts
from .ranking import Ranking, chances
from .snapshot import Code

_SYMBOLS, _WORDS, _LEADERS = 3, 4, 3
_SUBJECT_CHARACTERS = 120
# A word in a symbol's name counts as much as this many in its body.
_NAME_WEIGHT = 2.0
# A commit is like the query if it scores this share of a message with the query's rarest words.
_LIKE, _TELLING_WORDS = 0.35, 6
# And only if it comes this near to the likest commit of any file in the reply.
_NEAR_LIKEST = 0.7
# Files change together if they did so this often, and in this share of the commits of one.
_OFTEN, _OFTEN_SHARE = 3, 0.3


def explained(
    code: Code, found: Sequence[Match], ranking: Ranking, best: Sequence[int]
) -> list[FileHit]:
    paths, scores = code.layout.paths, chances(ranking.scores)
    outlines = code.outlines(paths[file] for file in best)
    worths = [m.weight * rarity(len(m.text.totals()[0]), len(paths)) for m in found]
    rarest = sorted(zip(worths, found, strict=True), key=lambda each: -each[0])
    commits = _likest_commits(code, found, ranking, best)
    return [
        FileHit(
            path=paths[file],
            score=round(float(scores[file]), 4),
            symbols=_best_symbols(outlines[paths[file]], file, rarest),
            why=[
                *_own_reasons(ranking, file, [match for _, match in rarest]),
                *_ties(code, outlines, file, best[: min(rank, _LEADERS)]),
            ]
            or ["its history" if file in commits else "loosely related"],
            commit=commits.get(file),
        )
        for rank, file in enumerate(best)
    ]


def _best_symbols(
    outline: Outline, file: int, found: Sequence[tuple[float, Match]]
) -> list[SymbolHit]:
    """Those whose name or own lines hold most of the query."""
    symbols = outline.symbols
    owner = np.full(max((symbol.end_line for symbol in symbols), default=0) + 2, -1)
    for index in sorted(range(len(symbols)), key=lambda i: symbols[i].line - symbols[i].end_line):
        owner[symbols[index].line : symbols[index].end_line + 1] = index
    scores = defaultdict[Symbol, float](float)
    for worth, match in found:
        for where, weight in ((match.text, 1.0), (match.names, _NAME_WEIGHT)):
            owners: list[int] = owner.take(where.lines[where.places == file], mode="clip").tolist()
            for index in set(owners) - {-1}:
                scores[symbols[index]] += weight * worth
    # A constructor that is named after its class would only repeat it.
    repeats = {f"{symbol.name}.{symbol.name.rpartition('.')[2]}" for symbol in scores}
    kept = (symbol for symbol in scores if symbol.name not in repeats)
    best = sorted(kept, key=lambda symbol: (-scores[symbol], symbol.line))[:_SYMBOLS]
    return [SymbolHit(name=s.name, line=s.line) for s in best if scores[s] >= scores[best[0]] * 0.6]


def _own_reasons(ranking: Ranking, file: int, found: Sequence[Match]) -> Iterator[str]:
    if ranking.parts["given"][file]:
        yield "given"
    if ranking.signals["spelled"][file]:
        yield "named in the query"
    held = (m.word for m in found if m.word and (file in m.text.places or file in m.path.places))
    if words := list(dict.fromkeys(held))[:_WORDS]:
        yield f"words: {', '.join(words)}"


def _likest_commits(
    code: Code, found: Sequence[Match], ranking: Ranking, files: Sequence[int]
) -> dict[int, CommitHit]:
    history, similar = code.history, ranking.similar
    subject = (m for m in found if m.stress == 1 and m.form != "pair")
    rarities = sorted(rarity(max(len(m.messages.places), 1), len(history)) for m in subject)
    least = _LIKE * sum(rarities[-_TELLING_WORDS:])
    likest: dict[int, int] = {}
    for file in files:
        commits = commits_of(code.layout, file)
        if len(commits) and similar[commit := commits[similar[commits].argmax()]] > max(least, 0):
            likest[file] = int(commit)
    most = max((similar[commit] for commit in likest.values()), default=0)
    likest = {f: commit for f, commit in likest.items() if similar[commit] >= _NEAR_LIKEST * most}
    described = code.described(likest.values())
    return {
        file: CommitHit(
            id=described[commit].id,
            subject=described[commit].subject[:_SUBJECT_CHARACTERS],
            at=datetime.fromtimestamp(history.at[commit], UTC),
        )
        for file, commit in likest.items()
    }


def _ties(
    code: Code, outlines: dict[str, Outline], file: int, leaders: Sequence[int]
) -> Iterator[str]:
    """Its plainest tie to one of the files before it."""
    layout = code.layout
    path, own = layout.paths[file], commits_of(layout, file)
    for leader in leaders:
        other, theirs = layout.paths[leader], commits_of(layout, leader)
        both = len(np.intersect1d(own, theirs))
        # The reader has just seen its path, so a name that no other file listed has is enough.
        name = basename(other)
        name = name if sum(basename(each) == name for each in outlines) == 1 else other
        if file in counterparts(layout, leader):
            yield f"{'tests' if is_test(path) else 'tested by'} {name}"
        elif both >= max(_OFTEN, _OFTEN_SHARE * min(len(own), len(theirs))):
            yield f"changed with {name} in {both} commits"
        elif path in layout.resolver.imported_by(other, outlines[other].imports):
            yield f"imported by {name}"
        else:
            continue
        return
