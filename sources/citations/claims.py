"""What a sentence claims that can be looked up: its quotations and its figures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...protocol.text import one_line
from .figures import Figure, figures
from .places import LOCATOR
from .statements import MARK, QUOTATION, Statement
from .words import is_content, spelled, stems

# The numbers in these are names or places, and no findings.
_NOT_A_FIGURE = re.compile(
    rf"`[^`]*`|{LOCATOR}|@[\w:.-]+|\[\d+\]|\(\d\)|\b\d\d?:\d\d\b|[#§] ?\d[\d.]*"
    r"|\b(?i:tables?|fig(?:ure)?s?\.?|sec(?:tion)?s?\.?|chapters?|appendix|annex|equation|eq\.|step"
    r"|part|article|paragraph|note|no\.|vol(?:ume)?\.?|version|release|lines?) ?\(?\d[\d.]*"
    r"|[^\W\d_]+[-_/]?\d[\w.]*|\b(?!\d+(?:\.\d{3})+\b)\d+(?:\.\d+){2,}\b|\b\d+-[A-Z]\b"
    r"|\b\d[\d.]*(?:\.x\b|\+(?! ?[a-z]))"
    r"|(?:\b(?!(?:In|By|Since|From|Until|Before|After|Between|During)\b)[A-Z][\w’'-]+|\bal\.),? "
    r"\(?(?:19|20)\d\d[a-z]?(?=\)|;|, ?p|[\U000f0000])"
)
#: The name of a source, as in "([2023 report](a.pdf))", claims nothing. "(in 9 villages)" does.
_SOURCE_NAME = re.compile(
    r"\((?![^()]*\b(?:about|among|at|by|for|from|in|of|on|over|to|with) "
    r"(?!(?:19|20)\d\d\b)[$€£]?\d[\d,.]* [a-z])"
    rf"""(?:(?=(?:19|20)\d\d\b)|(?![$€£]?\d))[^()=%;"“]*{MARK.pattern}|\bSources?:.*"""
)
_CURRENCY = re.compile(r"\b(?:USD|EUR|GBP|CHF|JPY|US\$) ?(?=\d)")
_NAME_BEFORE = re.compile(r"(?<![\w’'])([A-Z][\w.+-]*|`[^`]*`) $")
_OPENING_ADVERB = re.compile(
    "About|Almost|Among|Approximately|Around|Exactly|Fully|Just|Nearly|Overall|Roughly"
)
#: A longer one is a listing or a dump of data.
_LONGEST_SENTENCE = 3000
_OMISSION = re.compile(r"\[[^\]]*\]|\(?(?:…|\. ?\. ?\.)\)?")


@dataclass(frozen=True)
class Quotation:
    start: int
    written: str
    #: The runs of words between what it leaves out or puts in brackets.
    parts: tuple[tuple[str, ...], ...]

    @property
    def is_firm(self) -> bool:
        """One word in quotation marks is as often a term or irony."""
        return sum(map(len, self.parts)) > 1 or max(self.written) >= "\u2e80"

    @property
    def may_be_cited(self) -> bool:
        return self.is_firm

    def __str__(self) -> str:
        return f"“{self.written}”"


@dataclass(frozen=True)
class Amount:
    figure: Figure
    #: It is plainly a finding. A year, a number in words and a number after a name may not be.
    is_firm: bool
    #: With its unit, as the sentence has it.
    written: str

    @property
    def start(self) -> int:
        return self.figure.start

    @property
    def may_be_cited(self) -> bool:
        """Whether it makes a plain link beside it a citation."""
        return self.is_firm or self.figure.is_measure

    def __str__(self) -> str:
        return f"“{self.written}”"


Claim = Quotation | Amount


def claims_of(statement: Statement) -> list[Claim]:
    """In the sentence's order. A figure inside a quotation is checked as a part of it."""
    if len(statement.marked) > _LONGEST_SENTENCE:
        return []
    text = re.sub(
        r"`[^`]*`", lambda found: "`".ljust(len(found[0]) - 1, "x") + "`", statement.marked
    )
    found: list[Claim] = list(_quotations(text, statement.marked))
    for pattern in (QUOTATION, _SOURCE_NAME, re.compile(LOCATOR), _CURRENCY):
        text = pattern.sub(lambda each: " " * len(each[0]), text)
    names = [each.span() for each in _NOT_A_FIGURE.finditer(text)]
    for figure in figures(text):
        is_name = any(start <= figure.start < end for start, end in names)
        if not is_name and (amount := _amount(text, figure)):
            found.append(amount)
    return sorted(found, key=lambda claim: claim.start)


def words_of(statement: Statement) -> frozenset[str]:
    text = _SOURCE_NAME.sub(" ", statement.marked)
    return stems(re.sub(rf"{LOCATOR}|@[\w:.-]+", " ", text))


def _quotations(text: str, marked: str) -> Iterator[Quotation]:
    sheets = [found.span() for found in re.finditer(LOCATOR, text)]
    for found in QUOTATION.finditer(text):
        written = one_line(MARK.sub("", marked[found.start() + 1 : found.end() - 1]))
        parts = tuple(filter(None, (tuple(spelled(part)) for part in _OMISSION.split(written))))
        if parts and not any(start <= found.start() < end for start, end in sheets):
            yield Quotation(found.start(), written, parts)


def _amount(text: str, figure: Figure) -> Amount | None:
    if figure.is_in_words and figure.value < 2:
        return None
    name = _NAME_BEFORE.search(text, 0, figure.start)
    follows_name = name and is_content(name[1]) and not _OPENING_ADVERB.fullmatch(name[1])
    is_bare = re.fullmatch(r"[\d.]+", figure.written) and not figure.is_measure
    if follows_name and is_bare and "." in figure.written:
        return None  # It is a version, as in "Python 3.11".
    is_in_words = figure.is_in_words and not figure.is_percent and figure.scale == 1
    is_firm = not (figure.is_year or is_in_words or (follows_name and is_bare))
    unit = re.match(r"[\s-]?[^\W\d_]+", text[figure.end :]) if figure.unit else None
    signs = "−" * figure.is_negative + figure.currency
    return Amount(figure, is_firm, signs + figure.written + (unit[0] if unit else ""))
