"""Reading ``--cite PATH[:SYMBOL]``."""

from difflib import get_close_matches
from typing import Annotated, NamedTuple

from ...codegraph.code import Place
from ...operations import Context, Opt
from ...operations.paths import callers_path
from ...protocol.errors import KernelError
from ...workspace.patterns import spellings
from ..fields import Label
from .judging import Judge
from .naming import ends_in

Cites = Annotated[
    list[Label],
    Opt("PATH or PATH:SYMBOL that it rests on. It is stale once that changes.", flag="--cite"),
]


class Target(NamedTuple):
    path: str
    symbol: str | None = None


def cited(ctx: Context, judge: Judge, written: str) -> Target:
    """What it means. Its path starts at the caller's folder, or else at the root."""
    if path := _find(ctx, judge, written):
        return Target(path)
    file, _, symbol = written.partition(":")
    if not (path := _find(ctx, judge, file)):
        near = judge.paths.ending_in(file.rpartition("/")[2])[:3]
        raise KernelError(
            "unknown_path",
            f"This checkout has no file {file!r}, or git ignores it.",
            hint=f"Did you mean {' or '.join(near)}?" if near else "Give its path from the root.",
        )
    return Target(path, _symbol(judge, path, symbol.strip(":() ").replace("::", ".")))


def _find(ctx: Context, judge: Judge, written: str) -> str | None:
    for start in (callers_path(ctx, written), written) if written else ():
        for path in spellings(ctx.project.root, start) or ():
            for found in (path, f"{path}/"):
                if found in judge.paths.ending_in(path):
                    return found
    return None


def _symbol(judge: Judge, path: str, written: str) -> str | None:
    if not written:
        return None
    file = judge.tree.get(path)
    symbols = judge.code.symbols(path, file.id) if file else ()
    names = list(dict.fromkeys(symbol.name for symbol in symbols))
    if written in names:
        return written
    if written.isdigit():
        around = [s.name for s in symbols if s.line <= int(written) <= s.end_line]
        return around[-1] if around else None
    found = list(dict.fromkeys(s.name for s in symbols if ends_in(Place(path, s), written)))
    if len(found) == 1:
        return found[0]
    if found:
        raise KernelError(
            "ambiguous_symbol",
            f"{path} defines {len(found)} symbols named {written}.",
            hint=f"Cite one of: {', '.join(found[:8])}.",
        )
    near = get_close_matches(written, names, 3)
    raise KernelError(
        "unknown_symbol",
        f"{path} defines no symbol {written!r}.",
        hint=f"Did you mean {' or '.join(near)}?" if near else "Cite the file alone.",
    )
