"""Looking for one quotation or one figure in one source."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, permutations
from statistics import fmean, median
from typing import Literal, NamedTuple

from .claims import Amount, Claim, Quotation
from .excerpts import Excerpt, Source, Stated
from .figures import Figure
from .words import spelled, stems

Outcome = Literal["seen", "missing", "computed", "unsure"]

#: Words by which a sentence says that its figure sums others up, or compares them.
_SUMMING = re.compile(r"(?i)\b(?:total|altogether|combined|together|sum\b|averag|mean\b|median)")
_COMPARING = re.compile(
    r"(?i)\b(?:differen|gap\b|ratio\b|increase|decrease|rise\b|drop\b|fall\b|times\b|fold\b"
    r"|(?:more|less|fewer|higher|lower|longer)\b(?! than \W?\d)|(?:rose|fell|grew|up|down) by"
    r"|implie|works out|calculat|comput|remaining|equivalent)"
)
_THE_REST = re.compile(r"(?i)\b(?:not?|never|without|remaining|rest|other|so|thus|hence)\b")
#: A figure that stands in the source counts unless another fits the sentence this much better.
_OUTDONE, _OUTDONE_IF_SPECIFIC, _OUTDONE_IN_ROWS = 0.65, 0.25, 0.75
#: The share of a sentence's words that an excerpt has if the sentence restates it.
_RESTATED, _FEWEST_SHARED = 0.5, 2
_NEARLY_QUOTED = 80
#: From more figures than these, some step would lead to nearly any number.
_MOST_OPERANDS = 6
#: In letters.
_LONGEST_OMISSION = 5000
#: A page's head, foot or footnotes may lie within a quotation: so many letters at most.
_LONGEST_BREAK, _FEWEST_WORDS_BESIDE_BREAK = 1500, 3


class Evidence(NamedTuple):
    outcome: Outcome
    #: What bears the claim out, or else what comes nearest.
    excerpts: Sequence[Excerpt] = ()
    #: The claim is missing at the cited place, and the excerpts have it at another.
    is_elsewhere: bool = False


class _Candidate(NamedTuple):
    fit: float
    excerpt: Excerpt
    stated: Stated
    #: What its unit or its column's name has in common with the sentence.
    label: frozenset[str]


@dataclass(frozen=True)
class Search:
    """One sentence, and the part of one source that it cites."""

    source: Source
    scope: Sequence[Excerpt]
    sentence: str
    words: frozenset[str]
    claims: Sequence[Claim]
    #: The sentence surely takes its claims from this source. If it may only point there, a claim
    #: is missing only where the source says nearly the same with another figure or other words.
    is_formal: bool
    #: It is a plain link within running text, as most are in a manual. Then the source must
    #: also have at least half of the words of the sentence.
    is_in_passing: bool

    def find(self, claim: Claim) -> Evidence:
        found = self._quotation(claim) if isinstance(claim, Quotation) else self._amount(claim)
        if found.outcome == "missing" and self.is_in_passing:
            words = self.words - stems(claim.figure.written if isinstance(claim, Amount) else "")
            shared = words & stems(" ".join(excerpt.text for excerpt in found.excerpts))
            if len(shared) < max(_FEWEST_SHARED, _RESTATED * len(words)):
                return found._replace(outcome="unsure")
        return found

    def nearest(self) -> list[Excerpt]:
        best = self.source.nearest(self.words, self.scope)
        return [best] if best else []

    @cached_property
    def _within(self) -> frozenset[Excerpt]:
        return frozenset(self.scope)

    def _quotation(self, quotation: Quotation) -> Evidence:
        found = list(self._whole(quotation.parts)) or list(self._across_pages(quotation))
        if here := next((each for each in found if self._within.intersection(each)), None):
            return Evidence("seen", here)
        if not quotation.is_firm:
            return Evidence("unsure")
        if found:
            return Evidence("missing", found[0], is_elsewhere=True)
        if "".join(spelled(quotation.written)) in "".join(spelled(self.source.title)):
            return Evidence("unsure")
        best = self.source.nearest(stems(quotation.written), self.scope)
        is_missing = self.is_formal or (best and _is_misquoted(quotation, best))
        return Evidence("missing" if is_missing else "unsure", [best] if best else self.nearest())

    def _whole(self, parts: Sequence[Sequence[str]]) -> Iterator[list[Excerpt]]:
        """The excerpts of each occurrence of the parts in their order."""
        for span in self.source.occurrences(parts[0]):
            spans = [span]
            for part in parts[1:]:
                if not (following := next(self.source.occurrences(part, spans[-1][1]), None)):
                    return
                spans.append(following)
            if all(b[0] - a[1] <= _LONGEST_OMISSION for a, b in pairwise(spans)):
                yield [excerpt for span in spans for excerpt in self.source.spanned(*span)]

    def _across_pages(self, quotation: Quotation) -> Iterator[list[Excerpt]]:
        words, least = quotation.parts[0], _FEWEST_WORDS_BESIDE_BREAK
        for cut in range(least, len(words) - least + 1) if len(quotation.parts) == 1 else ():
            for head in self.source.occurrences(words[:cut]):
                tail = next(self.source.occurrences(words[cut:], head[1]), None)
                if tail and tail[0] - head[1] <= _LONGEST_BREAK:
                    before, after = self.source.spanned(*head), self.source.spanned(*tail)
                    if before[-1].place.unit == "page" and before[-1].place != after[0].place:
                        yield [*before, *after]

    def _amount(self, amount: Amount) -> Evidence:
        figure, words = amount.figure, self.words - stems(amount.figure.written)
        here, rivals = self._candidates(figure, words, self.scope)
        own, rival = (max(each, key=_rank, default=None) for each in (here, rivals))
        other = None
        # A row that is cited and has the figure spares a search of what may be a long table.
        if self._is_narrow and not (own and own.excerpt.is_row and own.fit):
            outside = [each for each in self.source.excerpts if each not in self._within]
            other = max(self._candidates(figure, words, outside)[0], key=_rank, default=None)
        better = own and self._outdoing(figure, own, rivals, other)
        if own and not better:
            is_related = own.fit or own.label or figure.is_specific or self._is_narrow
            if figure.is_year and not self._restates(words, own):
                return Evidence("seen")  # A year that merely occurs bears nothing out.
            is_seen = is_related and figure.reports(own.stated.figure, self.source.scales)
            return Evidence("seen" if is_seen else "unsure", [own.excerpt])
        columns = (column for each in self.scope if each.block for column in each.block.columns)
        if figure.is_year and any(figure.written in n for n in chain([self.source.title], columns)):
            return Evidence("seen")
        if not own and not figure.is_year and (operands := self._computed_from(figure, rival)):
            return Evidence("computed", operands)
        is_firm = amount.is_firm and self.is_formal
        is_best = other and better in (None, other) and other.fit >= (rival.fit if rival else 0)
        if other and is_best and (is_firm or self._restates(words, other)):
            return Evidence("missing", [other.excerpt], is_elsewhere=True)
        rival = better or rival
        is_missing = is_firm or (rival and self._contradicts(amount, words, rival))
        nearest = [rival.excerpt] if rival and (rival.fit or rival.label) else self.nearest()
        return Evidence("missing" if is_missing else "unsure", nearest)

    @property
    def _is_narrow(self) -> bool:
        return len(self.scope) < len(self.source.excerpts)

    def _candidates(
        self, figure: Figure, words: frozenset[str], excerpts: Sequence[Excerpt]
    ) -> tuple[list[_Candidate], list[_Candidate]]:
        """Where the figure stands, and the others of its kind that the sentence does not give."""
        same, rivals = list[_Candidate](), list[_Candidate]()
        # A bare number may be in millions although the source does not seem to say so.
        scales = self.source.scales or {figure.scale}
        others = [c.figure for c in self.claims if isinstance(c, Amount) and c.figure != figure]
        for excerpt in (excerpt for excerpt in excerpts if excerpt.stated):
            fit = self.source.likeness(words, excerpt)
            for stated in excerpt.stated:
                label = stated.label & (words if excerpt.is_row else {figure.unit})
                if figure.reports(stated.figure, scales):
                    same.append(_Candidate(fit, excerpt, stated, label))
                elif fit or (label and not excerpt.is_row):
                    is_given = any(other.reports(stated.figure) for other in others)
                    if _is_alike(figure, stated, excerpt) and not is_given:
                        rivals.append(_Candidate(fit, excerpt, stated, label))
        return same, rivals

    def _outdoing(
        self, figure: Figure, own: _Candidate, rivals: list[_Candidate], other: _Candidate | None
    ) -> _Candidate | None:
        """What the sentence is really about, if its figure stands in the source only by chance."""
        is_exact = figure.value == own.stated.figure.value
        share = _OUTDONE_IF_SPECIFIC if figure.is_specific and is_exact else _OUTDONE
        for rival in sorted(rivals, key=_rank, reverse=True):
            if rival.fit >= own.fit and _is_better_labelled(figure, rival, own):
                return rival
        others = [other] if other and not figure.is_year else []
        for each in sorted([*rivals, *others], key=_rank, reverse=True):
            is_related = len(self.words & each.excerpt.words) > 2
            if own.excerpt.is_row and each.excerpt.is_row and len(each.label) >= len(own.label):
                if own.fit < _OUTDONE_IN_ROWS * each.fit:
                    return each
            elif own.fit < share * each.fit and each.label >= own.label and is_related:
                return each
        return None

    def _restates(self, words: frozenset[str], candidate: _Candidate) -> bool:
        shared = words & (candidate.excerpt.words | candidate.stated.label)
        if candidate.excerpt.is_row:
            return bool(candidate.fit and candidate.label) or len(shared) >= _RESTATED * len(words)
        return len(shared) > 1 and candidate.fit >= _RESTATED * self.source.weight(words)

    def _contradicts(self, amount: Amount, words: frozenset[str], rival: _Candidate) -> bool:
        """Whether the source says what the sentence says, with another figure."""
        has_unit = bool(rival.label) or (
            amount.figure.is_percent and rival.stated.figure.is_percent
        )
        if has_unit and len(words & (rival.excerpt.words | rival.label)) > bool(rival.label):
            return self.is_formal or self._restates(words, rival) or _is_about(words, rival)
        is_plain = amount.is_firm or (amount.figure.is_year and self.is_formal)
        return is_plain and self._restates(words, rival)

    def _computed_from(self, figure: Figure, rival: _Candidate | None) -> list[Excerpt]:
        """The excerpts from which a figure that the source lacks may have been worked out."""
        sums, compares = (each.findall(self.sentence.lower()) for each in (_SUMMING, _COMPARING))
        rows = [excerpt for excerpt in self.scope if excerpt.is_row and excerpt.stated]
        fits = {row: len(self.words & row.words) for row in rows}
        best_fit = max(fits.values(), default=0)
        named = [row for row in rows if fits[row] == best_fit]
        related = [row for row in rows if self.words & row.words]
        for some in (named, related, rows) if sums or compares else [named]:
            if any(map(figure.rounds, _aggregates(some))):
                return some
        nearest = [rival.excerpt] if rival else self.nearest()
        if self._follows_from(figure, nearest, is_cued=bool(sums or compares)):
            return nearest or list(self.scope[:1])
        # Where the source itself speaks of a total or a rise, the sentence only repeats it.
        said = " ".join(excerpt.text for excerpt in nearest).lower()
        if any(cue in said for cue in sums + compares) or (rival and self._is_rival(rival)):
            return []
        # Writers say "on average" of any typical figure, so that excuses no rival with its unit.
        is_rivalled = rival and rival.label and rival.fit and not rival.excerpt.is_row
        is_average = {*sums} <= {"averag", "mean", "median"}
        return nearest if compares or (sums and not (is_average and is_rivalled)) else []

    def _follows_from(self, figure: Figure, nearest: Sequence[Excerpt], *, is_cued: bool) -> bool:
        """Whether one step leads to it from the sentence's other figures, or from those nearby."""
        operands = [c.figure for c in self.claims if isinstance(c, Amount) and c.figure != figure]
        near = [stated.figure for excerpt in nearest for stated in excerpt.stated]
        shares = [each.value for each in near if each.is_percent and figure.is_percent]
        if (is_cued or figure.is_percent or " per " in self.sentence) and not shares:
            operands += near
        results = _results(operands[:_MOST_OPERANDS], figure.is_percent)
        rests = [100 - share for share in shares] if _THE_REST.search(self.sentence) else []
        return any(map(figure.rounds, [*results, *rests]))

    def _is_rival(self, rival: _Candidate) -> bool:
        """Whether the sentence restates the rival's excerpt, rather than drawing on several."""
        is_one_of_many = rival.excerpt.is_row and len(self.scope) > 1
        return not is_one_of_many and self._restates(self.words, rival)


def _rank(candidate: _Candidate) -> tuple[float, int]:
    return candidate.fit + len(candidate.label), len(candidate.label)


def _is_better_labelled(figure: Figure, rival: _Candidate, own: _Candidate) -> bool:
    """Whether the sentence names the rival's column or unit, and not that of its own figure."""
    # "Profit" is the column of that very name, and not "Underlying profit".
    is_exact_name = rival.stated.label == rival.label == own.label < own.stated.label
    if not (own.stated.label and rival.label and (rival.label > own.label or is_exact_name)):
        return False
    if not rival.excerpt.is_row:
        return not figure.is_specific
    is_comparable = figure.value / 10 <= rival.stated.figure.value <= figure.value * 10
    return is_comparable or figure.unit in rival.label


def _is_about(words: frozenset[str], rival: _Candidate) -> bool:
    return len(words & (rival.excerpt.words | rival.label)) >= max(3, len(words) / 3)


def _is_alike(figure: Figure, stated: Stated, excerpt: Excerpt) -> bool:
    """Whether one figure could stand in the other's place."""
    other = stated.figure
    if figure.is_year != other.is_year or (other.is_in_words and other.value < 2):
        return False
    return figure.is_percent == other.is_percent or (excerpt.is_row and figure.is_percent)


def _is_misquoted(quotation: Quotation, excerpt: Excerpt) -> bool:
    from rapidfuzz.fuzz import partial_ratio

    words, there = spelled(quotation.written), spelled(excerpt.text)
    is_long = min(len(words), len(there)) > 3
    return is_long and partial_ratio(" ".join(words), " ".join(there)) >= _NEARLY_QUOTED


def _aggregates(rows: Sequence[Excerpt]) -> Iterator[float]:
    """The number of the rows, and each column's sum, mean and median, or difference."""
    columns: dict[str, list[float]] = {}
    for stated in (stated for row in rows for stated in row.stated if not stated.figure.is_year):
        columns.setdefault(stated.column, []).append(stated.figure.value)
    if len(rows) > 1:
        yield len(rows)
        for values in columns.values():
            yield from (sum(values), fmean(values), median(values))
            yield from [abs(values[0] - values[1])] if len(values) == 2 else ()


def _results(operands: Sequence[Figure], is_percent: bool) -> Iterator[float]:
    for a, b in permutations([each.value for each in operands if not each.is_year], 2):
        if is_percent and b:
            yield from (100 * a / b, 100 * abs(a - b) / b)
        yield from (a + b, abs(a - b))
        if b and not is_percent:
            yield a / b
