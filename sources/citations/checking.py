"""The verdict on each citation of a report."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ...protocol.errors import KernelError
from ...protocol.redaction import redact
from ...protocol.text import clipped
from ...workspace.reports import is_source_material
from .claims import Claim, claims_of, words_of
from .evidence import Evidence, Search
from .excerpts import Excerpt, Source
from .library import Library, Located
from .places import place_of
from .statements import MARK, Reference, Statement, statements

Verdict = Literal["supported", "not_found", "not_checkable"]

#: A link into such a folder, or in a sentence that names who said it, is meant as a citation.
_SOURCE_FOLDER = re.compile(r"(?:^|/)(?:sources|papers|literature|materials|interviews)/")
_ATTRIBUTING = re.compile(
    r"(?i)\baccording to\b|\bsources?\b:?\W?\U000f0000|\bsources?:|\b(?:wrote|said|conclude[sd])\b"
)
#: In a sentence about the writer's own work, a figure is as likely the writer's as the source's.
_OWN_WORK = re.compile(r"\b(?:[Ww]e|[Oo]ur|I|[Tt]his (?:paper|report|work|project|proposal))\b")
_SET_APART = re.compile(rf"\((?!see)[^()]*{MARK.pattern}[^()]*\)\W*$")
_NOT_A_WORD = re.compile(r"[\W_]")
_LONGEST_PASSAGE = 400
#: A paraphrase rests on the nearest excerpt if that has this share of its words.
_PARAPHRASED = 0.25


@dataclass(frozen=True)
class Citation:
    #: It stays the same while the report has the same sentence with the same reference.
    id: str
    path: str
    line: int
    sentence: str
    #: The link, the address or the ``@key``, as the report has it.
    target: str
    verdict: Verdict
    reason: str
    source: str | None = None
    #: Where ``passage`` stands, such as ``paper.pdf#page=3``.
    place: str | None = None
    #: What bears the sentence out, or else what comes nearest.
    passage: str | None = None


class Checked(NamedTuple):
    citation: Citation
    #: The fingerprints of the excerpts that the sentence rests on.
    basis: tuple[str, ...]


class Cited(NamedTuple):
    """One reference of a sentence, and where it leads."""

    reference: Reference
    located: Located
    #: Which of the sentence's marks it belongs to.
    group: int

    def is_formal(self, statement: Statement) -> bool:
        """Whether it is surely a citation, and no mere pointer to further reading."""
        reference, name = self.reference, self.located.name or ""
        if reference.is_formal or (name and reference.target.startswith("@")):
            return True
        return bool(
            is_source_material(name or reference.target.partition("#")[0])
            or (name and "://" not in name and _SOURCE_FOLDER.search(name))
            or _ATTRIBUTING.search(statement.marked)
        )


class Sentence(NamedTuple):
    """A sentence of a report, with those of its references that are citations."""

    path: str
    line: int
    statement: Statement
    cited: tuple[Cited, ...]

    def id_of(self, cited: Cited) -> str:
        target, locator, _ = cited.reference
        parts = redact("\0".join((self.path, self.statement.text, target, locator)))[0]
        return f"cite_{hashlib.sha256(parts.encode(errors='replace')).hexdigest()[:16]}"


def sentences(library: Library, reports: Iterable[str]) -> list[Sentence]:
    """The sentences of these reports that have a citation. No source is read."""
    return [
        Sentence(path, line, statement, cited)
        for path, found in library.statements(reports).items()
        for line, statement in found
        if (cited := _cited(library, path, statement))
    ]


def sentences_in(library: Library, text: str) -> list[Sentence]:
    """The same for a piece of Markdown that belongs to no file."""
    found = ((line, each, _cited(library, "", each)) for line, each in statements(text, ""))
    return [Sentence("", line, statement, cited) for line, statement, cited in found if cited]


def _cited(library: Library, path: str, statement: Statement) -> tuple[Cited, ...]:
    """A plain link is a citation only if it has a source, and a figure or a quotation beside it."""
    cited = [
        Cited(reference, located, group)
        for group, references in enumerate(statement.groups)
        for reference in references
        if (located := library.locate(reference.target, path))
    ]
    if any(each.is_formal(statement) for each in cited):
        return tuple(each for each in cited if each.located.name or each.is_formal(statement))
    claims = claims_of(statement) if any(each.located.name for each in cited) else []
    return tuple(cited) if any(claim.may_be_cited for claim in claims) else ()


def check(sentence: Sentence, read: Callable[[Located], Source]) -> list[Checked]:
    """One verdict for each reference. A claim holds if any source that it may rest on has it."""
    path, line, statement, cited = sentence
    claims = claims_of(statement)
    searches = {each: _search(read, statement, claims, each) for each in cited}
    found: dict[Cited, dict[Claim, Evidence]] = {each: {} for each in cited}
    for claim in claims:
        sharing = list(_sharing(statement, claims, claim, cited))
        for each, evidence in _weighed(claim, {each: searches[each] for each in sharing}):
            found[each][claim] = evidence
    checked: dict[str, Checked] = {}
    for each, search in searches.items():
        verdict, reason, shown, basis = _verdict(each, search, found[each])
        citation = Citation(
            id=sentence.id_of(each),
            path=path,
            line=line,
            sentence=redact(statement.text)[0],
            target=redact(each.reference.target)[0],
            verdict=verdict,
            reason=redact(reason)[0],
            source=each.located.name,
        )
        if shown:
            passage = redact(" ".join(excerpt.text for excerpt in dict.fromkeys(shown)))[0]
            place = _place(each.located, shown[0])
            citation = replace(citation, place=place, passage=clipped(passage, _LONGEST_PASSAGE))
        fingerprints = tuple(dict.fromkeys(excerpt.fingerprint for excerpt in basis))
        if citation.id not in checked or verdict == "not_found":
            checked[citation.id] = Checked(citation, fingerprints)
    return list(checked.values())


def _search(
    read: Callable[[Located], Source], statement: Statement, claims: Sequence[Claim], cited: Cited
) -> Search | str:
    """The search of the cited place, or else why there can be none."""
    located = cited.located
    if not located.name:
        return located.lack
    try:
        source = read(located)
    except KernelError as error:
        return f"{error.message} {error.hint}"
    place = place_of(located.fragment, cited.reference.locator)
    scope = source.at(place, located.first_page)
    if scope == [] and place.unit == "page" and place.spans[0].start <= source.length:
        return f"{located.name} holds no text at {place}, as with a scan."
    is_formal = cited.is_formal(statement) and not _OWN_WORK.search(statement.text)
    is_in_passing = not (cited.is_formal(statement) or _SET_APART.search(statement.marked))
    scope = source.excerpts if scope is None else scope
    return Search(
        source, scope, statement.text, words_of(statement), claims, is_formal, is_in_passing
    )


def _sharing(
    statement: Statement, claims: Sequence[Claim], claim: Claim, cited: Sequence[Cited]
) -> Iterable[Cited]:
    """The references that a claim may rest on.

    Where each reference follows its own claims, those are the next ones. Otherwise they are all.
    """
    marks = [found.start() for found in MARK.finditer(statement.marked)]
    groups = sorted({each.group for each in cited})
    if claims[0].start > marks[groups[0]] or claims[-1].start > marks[groups[-1]]:
        return cited
    first = next(marks[group] for group in groups if marks[group] > claim.start)
    until = min(
        (other.start for other in claims if other.start > first), default=len(statement.marked)
    )
    return (each for each in cited if first <= marks[each.group] < until)


def _weighed(claim: Claim, searches: dict[Cited, Search | str]) -> Iterator[tuple[Cited, Evidence]]:
    """A claim is missing only if every one of the sources was read, and it is reported once."""
    found = {each: s.find(claim) for each, s in searches.items() if isinstance(s, Search)}
    if seen := {each: e for each, e in found.items() if e.outcome == "seen"}:
        yield from seen.items()
        return
    missing = [each for each, evidence in found.items() if evidence.outcome == "missing"]
    is_excused = len(found) < len(searches) or any(e.outcome == "computed" for e in found.values())
    blamed = max(missing, key=lambda each: bool(found[each].excerpts), default=None)
    for each, evidence in found.items():
        is_unsure = each in missing and (is_excused or each != blamed)
        yield each, evidence._replace(outcome="unsure") if is_unsure else evidence


def _verdict(
    cited: Cited, search: Search | str, found: dict[Claim, Evidence]
) -> tuple[Verdict, str, Sequence[Excerpt], Sequence[Excerpt]]:
    """With its reason, the excerpts to show, and those that the sentence rests on."""
    if isinstance(search, str):
        return "not_checkable", search, (), ()
    place = place_of(cited.located.fragment, cited.reference.locator)
    name = cited.located.name
    where = f"{name}, {place}" if len(search.scope) < len(search.source.excerpts) else name
    by_outcome = {e.outcome: (claim, e) for claim, e in reversed(found.items())}
    basis = [x for e in found.values() if e.outcome in ("seen", "computed") for x in e.excerpts]
    if "missing" in by_outcome:
        claim, evidence = by_outcome["missing"]
        reason = f"{clipped(str(claim), 160)} is not in {where}."
        if evidence.is_elsewhere:
            reason += f" It is at {_place(cited.located, evidence.excerpts[0])}."
            if not search.scope and place.may_be_printed and place.unit == "page":
                reason = f"{name} has no {place}, so its pages may be numbered otherwise. {reason}"
                if place.spans[0].start > 2 * search.source.length + 20:
                    return "not_checkable", reason, evidence.excerpts, evidence.excerpts
        return "not_found", reason, evidence.excerpts or search.scope[:1], ()
    if not search.scope:
        return (
            "not_found" if search.is_formal else "not_checkable",
            f"{name} has no {place}.",
            (),
            (),
        )
    if "computed" in by_outcome:
        claim, evidence = by_outcome["computed"]
        reason = f"{claim} is not in {where}, and seems to be computed."
        return "not_checkable", reason, evidence.excerpts[:1], basis
    if "unsure" in by_outcome:
        claim, evidence = by_outcome["unsure"]
        reason = (
            f"{clipped(str(claim), 160)} was not seen in {where}, and may not be taken from it."
        )
        return "not_checkable", reason, evidence.excerpts, basis or _paraphrased(search)
    if basis:
        seen = " and ".join(clipped(str(claim), 80) for claim, e in found.items() if e.excerpts)
        return "supported", f"{where} has {seen}.", basis, basis
    reason = "The sentence takes no quotation or figure from this source."
    return "not_checkable", reason, (basis := _paraphrased(search))[:1], basis


def _paraphrased(search: Search) -> Sequence[Excerpt]:
    """The excerpt that a sentence most likely restates, or else all of the place that it cites."""
    source = search.source
    for best in search.nearest():
        if source.likeness(search.words, best) >= _PARAPHRASED * source.weight(search.words):
            return [best]
    return search.scope if len(search.scope) < len(source.excerpts) else ()


def _place(located: Located, excerpt: Excerpt) -> str:
    name = located.name or ""
    if "://" in name:
        return name
    if excerpt.suffix or not excerpt.headings:
        return name + excerpt.suffix
    return f"{name}#{'-'.join(_NOT_A_WORD.sub(' ', excerpt.headings[-1]).lower().split())}"
