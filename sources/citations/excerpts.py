"""A source as the smallest pieces that can be cited: its sentences, rows and headings."""

import hashlib
import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from ...protocol.text import one_line
from ..formats.documents import Block, Document
from ..formats.markdown import plain
from ..formats.sheets import row_block
from .figures import SCALES, Figure, figures
from .places import Place, place_of, slug
from .words import spelled, stems

_SENTENCE_END = re.compile(r"""(?<=[a-z\d)%"”]{2}[.!?])(?<! al\.)\s+(?=[A-Z"“])|(?<=。)|\n|•""")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}")
_COLUMN_OF_YEARS = re.compile(r"(?i)^$|year|yr|date|time|period|born|died|founded|since")
_DECLARED_SCALE = re.compile(
    r"(?im)(?:\bin |\(|[$€£] ?|\b(?:USD|EUR|GBP) |(?:^|, )(?!\w+ of ))"
    r"(thousand|[mb]illion|trillion|[mb]n)s?\b"
    r"|(?<![\w.])(?:[$€£]|\((?=(?-i:M)\)))(k|m)\b|(?<!\d)[$€£('’]000s?\b"
)
#: How much the words of the sentence before, and of the headings above, count for an excerpt.
_CONTEXT = 0.5


class Stated(NamedTuple):
    """A figure in a source."""

    figure: Figure
    #: The stems of the words that say what it is: its unit, or its column's name.
    label: frozenset[str]
    column: str = ""


@dataclass(frozen=True, eq=False)
class Excerpt:
    text: str
    #: What follows the source's name to point at it: ``#page=2``, ``:14``, or nothing.
    suffix: str
    headings: tuple[str, ...]
    block: Block | None = None

    @cached_property
    def place(self) -> Place:
        return place_of(self.suffix[1:]) if self.suffix.startswith("#") else Place()

    @property
    def is_row(self) -> bool:
        return bool(self.block and self.block.cells)

    @cached_property
    def words(self) -> frozenset[str]:
        """A row's are those of its cells, since every row has the same header."""
        return stems(" ; ".join(self.block.cells) if self.block and self.is_row else self.text)

    @cached_property
    def stated(self) -> list[Stated]:
        if not (self.block and self.is_row):
            found = figures(self.text, split_groups=True)
            return [_labelled(figure, self.text) for figure in found]
        cells = zip(self.block.columns, self.block.cells, strict=True)
        return [
            _in_cell(figure, column, cell) for column, cell in cells for figure in figures(cell)
        ]

    @property
    def fingerprint(self) -> str:
        """It stays the same wherever the excerpt moves, and however its lines are broken."""
        words = re.sub(r"[\s*_`]", "", self.text)
        return hashlib.sha256(words.encode()).hexdigest()[:16]


def _labelled(figure: Figure, text: str) -> Stated:
    """Accounts write a negative number as "(3.5)" or "3.5-"."""
    around = text[figure.start - 1 : figure.start] + text[figure.end : figure.end + 1]
    if around == "()" or text == f"{figure.written}-":
        figure = replace(figure, is_negative=True)
    return Stated(figure, frozenset([figure.unit] if figure.unit else []))


def _in_cell(figure: Figure, column: str, cell: str) -> Stated:
    """Of a date, only the year answers to its column. In a column of amounts, 1830 is no year."""
    if _DATE.match(cell) and not figure.is_year:
        return Stated(figure, frozenset())
    if figure.is_year and cell == figure.written and not _COLUMN_OF_YEARS.search(column):
        figure = replace(figure, is_year=False)
    # A single letter in a column's name marks a footnote.
    label = frozenset(word for word in stems(column) if len(word) > 1 or not word.isascii())
    figure, unit, _ = _labelled(figure, cell)
    return Stated(figure, label | unit, column)


class Source:
    """The excerpts of one version of a document, and the ways to search them."""

    def __init__(self, excerpts: Iterable[Excerpt], title: str = "") -> None:
        self.excerpts, self.title = list(excerpts), title
        self._positions = {excerpt: at for at, excerpt in enumerate(self.excerpts)}
        #: The pages or slides that it has, with or without text.
        self.length = 0

    @classmethod
    def of(cls, document: Document, name: str) -> "Source":
        source = cls(_excerpts(document), f"{name} {document.title or ''}")
        source.length = len(document.parts)
        return source

    def at(self, place: Place, first_page: int | None = None) -> list[Excerpt] | None:
        """The excerpts at a place. None if the source has no such kind of place.

        ``first_page`` is the number that a bibliography gives the first page.
        """
        found = self.excerpts
        if place.sheet and any(each.place.sheet for each in found):
            found = [each for each in found if slug(each.place.sheet) == slug(place.sheet)]
        if place.heading:
            wanted = slug(place.heading)
            return [each for each in found if wanted in map(slug, each.headings)] or None
        if place.unit == "line":
            lines = [(e, range(e.block.line, e.block.end_line + 1)) for e in found if e.block]
            return [each for each, span in lines if any(map(place.has, span))]
        # People say "page" of a slide too.
        units = ("page", "slide") if place.unit in ("page", "slide") else (place.unit,)
        if not (place.unit and any(each.place.unit in units for each in self.excerpts)):
            return None if found is self.excerpts else found
        offsets = {0}
        if place.may_be_printed and place.unit == "page":
            offsets |= {self._printed_offset, (first_page or 1) - 1}
        numbered = ((each, span.start) for each in found for span in each.place.spans)
        return [each for each, n in numbered if any(place.has(n + offset) for offset in offsets)]

    def weight(self, words: Iterable[str]) -> float:
        """Rare words weigh more. One that the source lacks weighs as much as the rarest."""
        return sum(math.log(1 + len(self.excerpts) / (self._counts[w] or 1)) for w in words)

    def likeness(self, words: frozenset[str], excerpt: Excerpt) -> float:
        """The weight of those of the words that are in the excerpt, or around it."""
        own = words & excerpt.words
        around = (words & self._context(excerpt)) - own
        return self.weight(own) + _CONTEXT * self.weight(around)

    def nearest(self, words: frozenset[str], among: Sequence[Excerpt]) -> Excerpt | None:
        related = (excerpt for excerpt in among if words & excerpt.words)
        return max(related, key=lambda excerpt: self.likeness(words, excerpt), default=None)

    def occurrences(self, words: Sequence[str], start: int = 0) -> Iterator[tuple[int, int]]:
        """The offsets of these very words. Spaces do not count, since a PDF often loses them."""
        text, edges, _ = self._spelling
        wanted = "".join(words)
        # Chinese and Japanese have no spaces, so a quotation may begin anywhere.
        is_unspaced = max(wanted) >= "\u2e80"
        while (start := text.find(wanted, start)) >= 0:
            if is_unspaced or {start, start + len(wanted)} <= edges:
                yield start, start + len(wanted)
            start += 1

    def spanned(self, start: int, end: int) -> list[Excerpt]:
        """The excerpts between two of the offsets that ``occurrences`` gives."""
        ends = self._spelling[2]
        return self.excerpts[bisect_right(ends, start) : bisect_right(ends, end - 1) + 1]

    @cached_property
    def fingerprints(self) -> frozenset[str]:
        return frozenset(excerpt.fingerprint for excerpt in self.excerpts)

    @cached_property
    def scales(self) -> set[float]:
        """Those that it declares for its tables, as by "in millions"."""
        declared = _DECLARED_SCALE.findall("\n".join(excerpt.text for excerpt in self.excerpts))
        return {SCALES[(word or short or "k").lower()] for word, short in declared}

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(word for excerpt in self.excerpts for word in excerpt.words)

    @cached_property
    def _spelling(self) -> tuple[str, set[int], list[int]]:
        """All its letters in one string, with the offsets of the ends of words and of excerpts."""
        each = [spelled(excerpt.text) for excerpt in self.excerpts]
        words = [word for some in each for word in some]
        ends = accumulate(sum(map(len, some)) for some in each)
        return "".join(words), {0, *accumulate(map(len, words))}, list(ends)

    @cached_property
    def _printed_offset(self) -> int:
        """How far the numbers that most pages begin or end with are from their positions."""
        offsets = Counter[int]()
        for place, excerpts in groupby(self.excerpts, lambda excerpt: excerpt.place):
            words = " ".join(excerpt.text for excerpt in excerpts).split()
            numbers = {int(w) for w in (*words[:12], *words[-6:]) if w.isdecimal() and len(w) < 6}
            offsets.update(number - span.start for number in numbers for span in place.spans)
        offset, pages = next(iter(offsets.most_common(1)), (0, 0))
        return offset if pages >= max(2, self.length / 2) else 0

    def _context(self, excerpt: Excerpt) -> frozenset[str]:
        at = self._positions[excerpt]
        before = self.excerpts[at - 1].words if at and not excerpt.is_row else frozenset[str]()
        return before.union(*map(stems, excerpt.headings))


def _excerpts(document: Document) -> Iterator[Excerpt]:
    def suffix(line: int) -> str:
        part = document.part_at(line)
        return f":{line}" if part is None else part

    for section in document.sections:
        if section.heading:
            yield Excerpt(section.heading, suffix(section.line), section.headings)
        for block in _leaves(section.blocks):
            is_whole = block.kind == "row"
            for text in [block.text] if is_whole else _SENTENCE_END.split(block.text):
                if text := text if is_whole else plain(text):
                    yield Excerpt(one_line(text), suffix(block.line), section.headings, block)


def _leaves(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks with their nested items, and each table as its rows."""
    for block in blocks:
        if block.kind == "table" and block.rows:
            for row in block.rows:
                if any(cells := [plain(cell) for cell in row.cells.values()]):
                    yield row_block(block.columns, cells, row.line)
        else:
            yield block
            yield from _leaves(block.children)
