"""The rules that a note states, in the words that an instruction file's reader would give."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ...ontology.rules.formats import is_instruction_file
from ...ontology.rules.wording import read_wording
from ...protocol.field_names import field_name
from ..formats.markdown import plain
from ..formats.wiki import unlinked
from .findings import Passage

_LONGEST_ITEM, _LONGEST_PARAGRAPH = 500, 250
_KINDS = "rules|constraints|invariants|guardrails|conventions|policies"
_RULES_HEADING = re.compile(rf"(?:[^_]+_){{0,2}}(?:{_KINDS}|don_ts)(?:_(?:for|of|and)_.*)?")
# Such a heading adds nothing to the rules below it.
_PLAIN_HEADING = re.compile(
    r"(?:\d+_)*(?:(?:operating|general|project|house|ground|core|key|hard|team|important|critical"
    rf"|business|coding|code)_)?(?:{_KINDS})"
)
_BINDING = re.compile(r"(?i)\b(?:must|never|always|shall|do not|don['’]t|may not)\b")
_ORDER = re.compile(
    r"(?i)(?:^|: |\. )(?:prefer|avoid|use|keep|no|only|run|write|add|put|make|follow|name|store)\s"
)
# The words lean on something that is not among them.
_DANGLING = re.compile(
    r"(?i)^(?:this|that|these|those|it|they|otherwise|also|so|but|then)\b"
    r"|\b(?:above|below|following|as follows|here|of these)\b|[:?]$|```| \| "
)


class Statement(NamedTuple):
    passage: Passage
    #: The line that says it, as it is written.
    quote: str
    #: With the headings and the lead-in that it depends on.
    text: str


def rules_of(note: list[Passage]) -> Iterator[Statement]:
    """What reads as a rule and can stand alone. It is better to miss one than to invent one."""
    for statement in statements(note):
        passage, quote, text = statement
        listed = re.match(r"(?:[-*+]|\d+[.)])\s", quote)
        is_order = passage.declared or _ORDER.search(text) or "should" in text
        binds = _BINDING.search(text) or (listed and is_order)
        # A long paragraph that has the word "must" in it mostly explains.
        fits = len(text) <= (_LONGEST_ITEM if listed else _LONGEST_PARAGRAPH)
        if binds and fits and " " in text and not _DANGLING.search(text):
            yield statement


def statements(note: list[Passage]) -> Iterator[Statement]:
    """All that is in force under a heading such as Rules, or anywhere in an instruction file."""
    for _, run in groupby(note, lambda passage: passage.headings):
        passages = list(run)
        if holds_rules(passages[0]) or is_instruction_file(passages[0].path):
            yield from _section(passages)


def holds_rules(passage: Passage) -> bool:
    return any(_RULES_HEADING.fullmatch(field_name(heading)) for heading in passage.headings)


def _section(passages: list[Passage]) -> Iterator[Statement]:
    """The passages are put together again, as a lead-in may be in an earlier one."""
    first = passages[0]
    title, *below = first.headings or ("",)
    kept = [
        heading
        for heading in below
        if heading != first.subject and not _PLAIN_HEADING.fullmatch(field_name(heading))
    ]
    # As the title of a page with sections, it is kept only where it forbids or retires.
    outline = [
        f"# {title}",
        *(f"{'#' * min(n, 6)} {h}" for n, h in enumerate(kept or ["Rules"], 2)),
    ]
    lines: list[tuple[Passage, str]] = [(first, heading) for heading in outline]
    for passage in passages:
        lines += [(passage, line) for line in ("", *passage.text.split("\n"))]
    for number, text in read_wording("\n".join(line for _, line in lines)).rules:
        if number > len(outline):
            passage, quote = lines[number - 1]
            yield Statement(
                passage, quote.strip(), plain(unlinked(text)) + " ```" * ("```" in text)
            )
