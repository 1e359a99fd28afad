"""The numbers in a text, whatever their spelling, and whether one is a fair report of another."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from .words import is_content, stem

_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_NAMED = {
    **{word: n for n, word in enumerate(f"{_ONES}|{_TEENS}".split("|"), start=1)},
    **{word: 10 * n for n, word in enumerate(_TENS.split("|"), start=2)},
}
SCALES = {
    "hundred": 1e2,
    "thousand": 1e3,
    "million": 1e6,
    "billion": 1e9,
    "trillion": 1e12,
    "k": 1e3,
    "m": 1e6,
    "mn": 1e6,
    "b": 1e9,
    "bn": 1e9,
    "tn": 1e12,
}
_SPACES = " \xa0\u2009\u202f"
_FIGURE = re.compile(
    r"(?<![\d^_])(?<!\d[.])(?P<digits>"
    rf"[1-9]\d{{0,2}}(?P<group>[,.'’{_SPACES}])\d{{3}}(?:(?P=group)\d{{3}})*(?!\d)(?:[.,]\d+)?"
    r"|\d{1,2}(?:,\d\d)+,\d{3}(?!\d)|\d+(?:[.·]\d+|,\d+(?![\d,]\d))?|(?<![\w.])\.\d+"
    # The text of a PDF does not raise a power of ten, and so has "103" for a thousand.
    r")(?:(?:[eE](?=[-+]?\d\d?\b)|\s?×\s?10(?:\^|(?=[1-9]\b|[-−⁻¹²³⁴-⁹])))"
    r"(?P<exponent>[-+−]?\d\d?|⁻?[⁰¹²³⁴-⁹]{1,2}))?(?!\d|\.\d)"
    rf"|\b(?P<words>(?ai:(?:{_TENS})(?:[- ](?:{_ONES}))?|{_TEENS}|{_ONES}))\b"
)
_SUFFIX = re.compile(
    r"(?:[\s-]?(?P<scale>(?i:hundred|thousand|[mb]illion|trillion)|[bmt]n)s?\b|(?P<short>[kKmMB])\b)?"
    r"(?P<percent>\s?%|[\s-]?(?i:per\s?cent(?:age points?)?|pct)\b)?"
    r"(?:(?:st|nd|rd|th)\b)?(?:[\s-]?(?P<unit>[^\W\d_]+))?"
)
_HEDGE = re.compile(
    r"(?i)(?:\b(?P<above>over|above|more than|at least|exceed\w*|upwards of|in excess of)"
    r"|\b(?P<below>under|below|(?:less|fewer) than|nearly|almost|up to|at most)"
    r"|(?P<about>[~≈]|\b(?:about|around|roughly|approximately|approx\.|some|circa|ca?\.|close to)))"
    r"\s*[$€£]?\s*$"
)
_NEGATIVE = re.compile(r"(?:^|[\s(=:])[-−–][$€£]?$")
_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
#: A figure with a unit of these stems is not the same figure with another.
_MEASURE = re.compile("secon|minut|hour|day|week|month|year|decad|mg|g|kg|tonne|cm|metre|km|mile")
_LOOSEST_ROUNDING, _LOOSEST_BOUND = 0.15, 1.5
_BEFORE = 24
_MOST_DIGITS = 30


@dataclass(frozen=True, slots=True)
class Figure:
    start: int
    end: int
    written: str
    #: What it may mean, each with the worth of its last digit. "1.240" has two meanings.
    readings: tuple[tuple[float, float], ...]
    #: The factor of a word such as "million" after it.
    scale: float
    is_percent: bool
    #: The sign of a currency that stands before it, if one does.
    currency: str
    is_negative: bool
    is_in_words: bool
    is_year: bool
    #: ``about``, ``above`` or ``below``, if the words before it say so.
    hedge: str | None
    #: The stem of the word that it counts or measures, if one follows.
    unit: str

    @property
    def value(self) -> float:
        return self.readings[0][0] * self.scale

    @property
    def is_measure(self) -> bool:
        return bool(_MEASURE.fullmatch(self.unit))

    @property
    def is_specific(self) -> bool:
        """Whether it has too many digits to stand in a source by chance."""
        return len(re.sub(r"\D", "", self.written).strip("0")) >= 3 and not self.is_year

    def reports(self, source: "Figure", scales: Collection[float] = ()) -> bool:
        """Whether it is the source's figure, or a fair rounding of it.

        ``scales`` are those that the source declares for its tables, as by "in millions".
        """
        if self.is_negative and not source.is_negative:
            return False
        if self.currency and source.currency and self.currency != source.currency:
            return False
        if self.unit != source.unit and self.is_measure and source.is_measure:
            return False
        if self.is_percent != source.is_percent and (source if self.is_percent else self).unit:
            return False
        is_loose = self.hedge and not self.is_year
        if source.is_year and not source.unit and (self.value != source.value or is_loose):
            return False  # Nobody rounds a year.
        factors = {source.scale}
        if source.scale == 1 and not source.unit:
            factors.update(scales)
        if self.is_percent and not source.is_percent and source.value <= 1:
            factors.add(100)
        return any(self.rounds(value * f) for value, _ in source.readings for f in factors)

    def rounds(self, exact: float) -> bool:
        """Whether it is this number, rounded to two digits or more, or as loosely as it admits."""
        for value, step in self.readings:
            value, step = value * self.scale, step * self.scale
            zeros = len(digits := f"{value / step:.0f}") - len(digits.rstrip("0"))
            is_whole = step >= self.scale and not (self.is_year and not self.hedge)
            slack = step / 2 * 10 ** (min(zeros, max(len(digits) - 2, 0)) if is_whole else 0)
            if self.hedge and not self.is_year:
                slack = max(slack, min(step / 2 * 10**zeros, value * _LOOSEST_ROUNDING))
            low, high = value - slack, value + slack
            if self.hedge == "above" and not self.is_year:
                low, high = value, max(high, min(value + step * 10**zeros, value * _LOOSEST_BOUND))
            elif self.hedge == "below" and not self.is_year:
                low, high = min(low, max(value - step * 10**zeros, value / _LOOSEST_BOUND)), value
            if low * (1 - 1e-12) <= exact <= high * (1 + 1e-12):
                return True
        return False


def figures(text: str, *, split_groups: bool = False) -> Iterator[Figure]:
    """With ``split_groups``, "12 345" is also 12 and 345, as it may be in a PDF's table."""
    for found in _FIGURE.finditer(text):
        if len(found[0]) > _MOST_DIGITS:
            continue
        yield _figure(text, found)
        if split_groups and found["group"] == " ":
            for part in re.finditer(r"\S+", found[0]):
                start = found.start() + part.start()
                if alone := _FIGURE.match(text, start, start + len(part[0])):
                    yield _figure(text, alone)


def _figure(text: str, found: re.Match[str]) -> Figure:
    before = text[max(found.start() - _BEFORE, 0) : found.start()]
    suffix, hedge = _SUFFIX.match(text, found.end()), _HEDGE.search(before)
    assert suffix
    currency = next(filter(before.rstrip().endswith, "$€£"), "")
    # Without a currency, "5m" is more likely five metres.
    short = suffix["short"] if suffix["short"] != "m" or currency else None
    unit = suffix["unit"] or ""
    end = max(suffix.end("scale"), suffix.end("short"), suffix.end("percent"), found.end())
    return Figure(
        start=found.start(),
        end=end,
        written=text[found.start() : end],
        readings=_readings(found),
        scale=SCALES.get((suffix["scale"] or short or "").lower(), 1),
        is_percent=bool(suffix["percent"]),
        currency=currency,
        is_negative=bool(_NEGATIVE.search(before)),
        is_in_words=bool(found["words"]),
        is_year=bool(_YEAR.fullmatch(text, found.start(), end)) and not currency,
        hedge=hedge and hedge.lastgroup,
        unit=stem(unit) if unit and is_content(unit) and not (unit.istitle() or currency) else "",
    )


def _readings(found: re.Match[str]) -> tuple[tuple[float, float], ...]:
    if found["words"]:
        return ((sum(_NAMED[word] for word in re.split("[- ]", found["words"].casefold())), 1),)
    digits, group = found["digits"], found["group"]
    if group:
        spellings = [digits.replace(group, "")]
        if group == "." and digits.count(".") == 1 and "," not in digits:
            spellings.insert(0, digits)
    else:
        spellings = [digits.replace(",", "") if digits.count(",") > 1 else digits]
    power = 10.0 ** int(unicodedata.normalize("NFKC", found["exponent"] or "0").replace("−", "-"))
    parts = (re.sub("[,·]", ".", spelling).split(".") for spelling in spellings)
    return tuple(
        (float(".".join(part[:2])) * power, 10.0 ** -len("".join(part[1:2])) * power)
        for part in parts
    )
