"""The code that a caller names, as ``PATH``, ``PATH:LINE`` or ``PATH:SYMBOL``, and its memories."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ...codegraph.code import Place
from ...codegraph.symbols import Symbol
from ...ontology.anchors.citing import cited
from ...ontology.anchors.commands import kind_of, recalled_holder, text_of
from ...ontology.anchors.judging import Stale
from ...ontology.anchors.records import Anchor
from ...ontology.anchors.staleness import Anchors, mark, staleness
from ...operations import Context, Reply
from ...protocol.errors import KernelError
from .answers import quoted

# Compilers add a column to the line, and a link to a code host ends in #L12-L20.
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d*)?")


class Target(NamedTuple):
    #: From the checkout's root. A folder's ends in a slash.
    path: str
    #: The symbol that was named, or the innermost one around the lines.
    symbol: Symbol | None = None
    #: None for a whole file.
    lines: range | None = None

    @classmethod
    def of(cls, place: Place) -> "Target":
        return cls(place.path, place.symbol, range(place.symbol.line, place.symbol.end_line + 1))

    def overlaps(self, symbol: str | None) -> bool:
        """Whether the symbol, or with None the whole file, holds the target or is a part of it."""
        if symbol is None or self.lines is None:
            return True
        own = f"{self.symbol.name}." if self.symbol else "."
        is_whole = self.symbol and self.symbol.line in self.lines
        return own.startswith(f"{symbol}.") or bool(is_whole and symbol.startswith(own))


class AnchoredHit(Reply):
    """A memory, a claim or a rule that is tied to some code."""

    id: str
    kind: str
    text: str
    path: str
    symbol: str | None
    stale: Stale | None

    @property
    def worded(self) -> str:
        return f"{quoted(self.text)} [{self.id}]{mark(self.stale)}"


def read_target(ctx: Context, written: str) -> Target:
    judge, numbered = ctx.service(Anchors).judge(ctx), _LINES.fullmatch(written.strip())
    path, name = cited(ctx, judge, numbered[1] if numbered else written)
    symbols = judge.code.symbols(path) if name or numbered else ()
    if named := [symbol for symbol in symbols if symbol.name == name]:
        # Of overloads and declarations, the longest is the one with the body.
        return Target.of(Place(path, max(named, key=lambda each: each.end_line - each.line)))
    if not numbered:
        return Target(path)
    first, last = int(numbered[2]), int(numbered[3] or numbered[2])
    count = line_count(ctx, path)
    if not 1 <= first <= last <= count:
        raise KernelError(
            "unknown_line",
            f"{path} has {count} lines, so {written!r} is not in it.",
            hint="Lines are counted from 1, in the file as it is now.",
        )
    around = [s for s in symbols if s.line <= first and last <= s.end_line]
    return Target(path, around[-1] if around else None, range(first, last + 1))


def line_count(ctx: Context, path: str) -> int:
    content = ctx.checkout.read_now([path]).get(path, b"")
    return content.count(b"\n") + (not content.endswith(b"\n") and bool(content))


def anchored(ctx: Context, wanted: Callable[[Anchor, str], bool]) -> list[AnchoredHit]:
    """What is recalled and has a wanted anchor, the narrowest first. It opens a view.

    ``wanted`` is given each anchor with the path at which its target is now.
    """
    service, found = ctx.service(Anchors), dict[str, tuple[Anchor, str]]()
    if not service.of:
        return []
    judge = service.judge(ctx)
    for anchor in (anchor for anchors in list(service.of.values()) for anchor in anchors):
        if anchor.scope in ctx.scopes:
            path = judge.verdict(anchor).path or anchor.path
            if wanted(anchor, path):
                found.setdefault(anchor.holder_id, (anchor, path))
    stale = staleness(ctx, found)
    with ctx.read() as graph:
        hits = [
            AnchoredHit(
                id=id,
                kind=kind_of(holder),
                text=text_of(holder),
                path=path,
                symbol=anchor.symbol,
                stale=stale.get(id),
            )
            for id, (anchor, path) in found.items()
            if (holder := recalled_holder(ctx, graph, id))
        ]
    return sorted(hits, key=lambda hit: (-len(hit.symbol or ""), -len(hit.path), hit.id))
