"""Where in a source a citation points: a page, a slide, a sheet and row, a heading or lines."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

_RANGE = r"\d{1,7}(?:\s*(?:[-–—]+|to|and)\s*\d{1,7}(?![\d%]|[.,]\d))?"
#: The words by which a writer names a place.
LOCATOR = (
    rf"(?<![\w.])(?:(?i:pp?\.|pp?\b|pages?|slides?|rows?)\s*{_RANGE}(?![\d%]|[.,]\d{{3}})"
    r"""|(?i:sheet)\s+(?:["“][^"”]+["”]|[A-Z\d][\w-]*))"""
)
_NAMED = re.compile(rf"(pp?|page|slide|row)s?\.?\s*({_RANGE}(?:,\s*{_RANGE})*)")
_SHEET = re.compile(r"""(?i:sheet)\s+(?:["“]([^"”]+)["”]|([\w-]+))""")
_BARE_PAGES = re.compile(rf"[\[\],\s]*({_RANGE})[\]\s]*")
_CELL = re.compile(r"'?(.+?)'?[!.]\$?[A-Z]{0,3}\$?(\d+)(?::\$?[A-Z]{0,3}\$?(\d+))?")
_LINES = re.compile(r"L(\d+)(?:-L?(\d+))?")
_NUMBERED = ("page", "slide", "row", "cell")


@dataclass(frozen=True)
class Place:
    #: What ``spans`` count: ``page``, ``slide``, ``row``, ``cell`` or ``line``.
    unit: str = ""
    spans: tuple[range, ...] = ()
    sheet: str = ""
    heading: str = ""
    #: The page was given in words, so it may be the number that is printed on it.
    may_be_printed: bool = False

    def has(self, number: int) -> bool:
        return any(number in span for span in self.spans)

    def __str__(self) -> str:
        spans = (f"{s.start}" if len(s) == 1 else f"{s.start} to {s.stop - 1}" for s in self.spans)
        parts = (
            self.sheet and f"sheet {self.sheet}",
            self.unit and f"{self.unit} {', '.join(spans)}",
        )
        return ", ".join(filter(None, (*parts, self.heading and f"section {self.heading}")))


def place_of(fragment: str, locator: str = "") -> Place:
    """From what follows ``#`` in a link, and from words such as "pp. 3-4"."""
    fields = dict(parse_qsl(fragment.replace("+", "%2B")))
    in_words = _SHEET.search(locator)
    sheet = fields.get("sheet") or (in_words[1] or in_words[2] if in_words else "")
    if unit := next((unit for unit in _NUMBERED if _spans(fields.get(unit, ""))), None):
        return Place(unit, _spans(fields[unit]), sheet)
    if lines := _LINES.fullmatch(fragment):
        return Place("line", _spans(f"{lines[1]}-{lines[2] or lines[1]}"))
    if cell := "!" in fragment and _CELL.fullmatch(unquote(fragment)):
        return Place("row", _spans(f"{cell[2]}-{cell[3] or cell[2]}"), cell[1])
    if named := _NAMED.search(locator.lower()):
        unit = named[1] if named[1] in _NUMBERED else "page"
        return Place(unit, _spans(named[2]), sheet, may_be_printed=True)
    if bare := _BARE_PAGES.fullmatch(locator):
        return Place("page", _spans(bare[1]), may_be_printed=True)
    return Place(sheet=sheet, heading="" if fields else unquote(fragment))


def _spans(written: str) -> tuple[range, ...]:
    spans: list[range] = []
    for part in re.split("[,;]|and", written):
        with suppress(ValueError):
            first, *rest = re.findall(r"\d{1,7}", part)
            # "345-8" ends at 348.
            last = first[: max(len(first) - len(rest[0]), 0)] + rest[0] if rest else first
            spans.append(range(int(first), max(int(first), int(last)) + 1))
    return tuple(spans)


def slug(heading: str) -> str:
    """Equal for a heading and for the anchor that any renderer makes of it."""
    return re.sub(r"[\W_]", "", heading).casefold()
