"""Why a file is named: its best symbols, a similar commit, and the files that it goes with."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from posixpath import basename

import numpy as np

from ...codegraph.code import Code
from ...codegraph.companions import commits_of, counterparts
from ...codegraph.file_kinds import is_test
from ...codegraph.postings import rarity
from ...codegraph.symbols import Outline
from .answers import CommitHit, FileHit, SymbolHit
from .matching import Match
from .ranking import Ranking
from .signals import chances
from .symbols import RankedSymbols, rank_symbols

_SYMBOLS, _WORDS, _LEADERS = 3, 4, 3
_SUBJECT_CHARACTERS = 120
# A file shows only the symbols that score within this of its best.
_NEAR_BEST_SYMBOL = 1.5
# A commit is like the query if it scores this share of a message with the query's rarest words.
_LIKE, _TELLING_WORDS = 0.35, 6
# And only if it comes this near to the likest commit of any file in the reply.
_NEAR_LIKEST = 0.7
# Files change together if they did so this often, and in this share of the commits of one.
_OFTEN, _OFTEN_SHARE = 3, 0.3


def explained(
    code: Code, ranking: Ranking, symbols: RankedSymbols, best: Sequence[int]
) -> list[FileHit]:
    # Tests and the weaker files had no part in ranking the symbols, yet each shows its own best.
    found, rest = ranking.found, [file for file in best if symbols.candidates.start[file] < 0]
    others = rank_symbols(code, rest, ranking.clues, found, ranking.scores, without=["calls"])
    paths, scores = code.layout.paths, chances(ranking.scores)
    outlines = code.outlines(paths[file] for file in best)
    worths = [m.weight * rarity(len(m.text.totals()[0]), len(paths)) for m in found]
    rarest = sorted(zip(worths, found, strict=True), key=lambda each: -each[0])
    commits = _likest_commits(code, found, ranking, best)
    return [
        FileHit(
            path=paths[file],
            score=round(float(scores[file]), 4),
            symbols=_best_symbols([symbols, others], file),
            why=[
                *_own_reasons(ranking, file, [match for _, match in rarest]),
                *_ties(code, outlines, file, best[: min(rank, _LEADERS)]),
            ]
            or ["its history" if file in commits else "loosely related"],
            commit=commits.get(file),
        )
        for rank, file in enumerate(best)
    ]


def _best_symbols(ranked: Sequence[RankedSymbols], file: int) -> list[SymbolHit]:
    best = [each for symbols in ranked for each in symbols.best(file)][:_SYMBOLS]
    return [
        SymbolHit(name=place.symbol.name, line=place.symbol.line)
        for place, score in best
        if score >= best[0][1] - _NEAR_BEST_SYMBOL
    ]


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
        elif path in code.resolver.imported_by(other, outlines[other].imports):
            yield f"imported by {name}"
        else:
            continue
        return
