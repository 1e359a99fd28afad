"""The files that a piece of work will probably touch."""

from collections.abc import Collection, Sequence

import numpy as np

from ...ontology.following import follows
from ...operations import Context
from .answers import FileHit, FoundFiles
from .index import CodeIndex
from .lessons import with_lessons
from .matching import matches
from .ranking import Ranking, rank
from .reasons import explained
from .relevance import is_about_code
from .snapshot import Code, Mask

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
    """``paths`` are known to be part of the work. With ``strict``, only the likeliest few.

    Call it with no view or draft open.
    """
    if "files" in without or not follows(ctx):
        return FoundFiles()
    index = ctx.service(CodeIndex)
    if strict and not index.is_current_within(ctx, _STRICT_PATIENCE_SECONDS):
        return FoundFiles(notices=["The code is still being read, so no files are named yet."])
    query = query.encode(errors="replace").decode()
    files = index.ask(ctx, lambda code: _ranked(code, query, paths, limit, without))
    if strict:
        files = [f for f in files[:_STRICT_FILES] if f.score >= _STRICTLY_NEAR * files[0].score]
    return FoundFiles(files=with_lessons(ctx, files))


def _ranked(
    code: Code, query: str, paths: Sequence[str], limit: int, without: Collection[str]
) -> list[FileHit]:
    if not code.entries:
        return []
    found = matches(code, query)
    ranking = rank(code, found, query, paths, without)
    if not (ranking.parts["given"].any() or is_about_code(code, found, query, ranking)):
        return []
    order = np.argsort(-ranking.scores.round(6), kind="stable")
    return explained(code, found, ranking, order[_has_reason(ranking)[order]][:limit].tolist())


def _has_reason(ranking: Ranking) -> Mask:
    """Being code, or having changed lately, ranks a file but is no reason to name it."""
    own = ("file", "path", "letters", "spelled", "messages")
    lent = ranking.signals["together"] + ranking.signals["imported"] > 1
    paired = ranking.signals["counterpart"] > 0.05
    return np.any(
        [ranking.parts["given"], lent, paired, *(ranking.signals[n] for n in own)], axis=0
    )
