"""The files and symbols that a piece of work will probably touch."""

from collections.abc import Collection, Sequence

import numpy as np

from ...codegraph.code import Code
from ...codegraph.layout import Mask
from ...ontology.following import follows
from ...operations import Context
from .answers import Definition, FoundFiles
from .index import CodeIndex
from .lessons import with_lessons
from .questions import exact_answer
from .ranking import Ranking, rank_files, with_symbols
from .reasons import explained
from .relevance import is_about_code

# A hook holds up a prompt, so it does not wait for a large change to be read.
_STRICT_PATIENCE_SECONDS = 2.0
_STRICT_FILES = 5
# With ``strict``, a file needs this share of the first one's chance.
_STRICTLY_NEAR = 0.1


def find_files(
    ctx: Context,
    query: str,
    paths: Sequence[str] = (),
    *,
    limit: int = 10,
    strict: bool = False,
    without: Collection[str] = (),
) -> FoundFiles:
    """``paths`` are known to be part of the work. With ``strict``, only the likeliest few files.

    Call it with no view or draft open.
    """
    if "files" in without or not follows(ctx):
        return FoundFiles()
    index = ctx.service(CodeIndex)
    if strict and not index.is_current_within(ctx, _STRICT_PATIENCE_SECONDS):
        return FoundFiles(notices=["The code is still being read, so no files are named yet."])
    query = query.encode(errors="replace").decode()
    if strict:
        # Following calls may have to parse many files first, and a hook has no time for that.
        files = index.ask(
            ctx, lambda code: ranked(code, query, paths, limit, {*without, "calls"})
        ).files
        near = [f for f in files[:_STRICT_FILES] if f.score >= _STRICTLY_NEAR * files[0].score]
        return FoundFiles(files=with_lessons(ctx, near))
    if exact := index.ask(ctx, lambda code: exact_answer(ctx, code, query, limit)):
        return exact
    found = index.ask(ctx, lambda code: ranked(code, query, paths, limit, without))
    return FoundFiles(files=with_lessons(ctx, found.files), symbols=found.symbols)


def ranked(
    code: Code,
    query: str,
    paths: Sequence[str] = (),
    limit: int = 10,
    without: Collection[str] = (),
) -> FoundFiles:
    """The best files and symbols, or none if the query is not about code. It needs no store."""
    if not code.entries:
        return FoundFiles()
    ranking = rank_files(code, query, paths, without)
    if not (ranking.parts["given"].any() or is_about_code(code, ranking)):
        return FoundFiles()
    ranking, symbols = with_symbols(code, ranking, without)
    order = ranking.order
    return FoundFiles(
        files=explained(
            code, ranking, symbols, order[_has_reason(ranking)[order]][:limit].tolist()
        ),
        symbols=[Definition.of(place) for place, _ in symbols.best()[:limit]],
    )


def _has_reason(ranking: Ranking) -> Mask:
    """Being code, or having changed lately, ranks a file but is no reason to name it."""
    own = ("file", "path", "letters", "spelled", "messages")
    lent = ranking.signals["together"] + ranking.signals["imported"] > 1
    paired = ranking.signals["counterpart"] > 0.05
    return np.any(
        [ranking.parts["given"], lent, paired, *(ranking.signals[n] for n in own)], axis=0
    )
