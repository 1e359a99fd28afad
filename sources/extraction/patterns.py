"""The plain shapes in which people write facts and rules down. No model is involved."""

import re
from collections.abc import Iterator

from ...ontology.records import EXTRACTED_RULES
from ...ontology.rules.formats import is_instruction_file, is_personal
from ...protocol.field_names import field_name
from ..formats.documents import Block
from ..formats.markdown import parse_markdown, plain
from ..formats.standing import DECISION_HEADINGS
from ..formats.wiki import unlinked, wikilinks
from .findings import ClaimFinding, Finding, LinkFinding, Passage
from .rules import holds_rules, rules_of

CONFIDENCE = 0.8

_KEY_WORDS = 7
_LONGEST_VALUE, _VALUE_WORDS, _NAME_WORDS = 200, 5, 3
_LONGEST_DECISION = 600

# What is written there was so once, is yet to be, or is made up.
_NOT_NOW = re.compile(
    r"(?:^|_)(?:change_?logs?|changes|history|news|release_notes|blog|posts|archived?|versioned"
    r"|plans?|planning|proposals?|rfcs?|specs?|drafts?|roadmap|research|ideas|todo|reports?|audit"
    r"|examples?|samples?|templates?|tutorials?|fixtures|testdata|skills?|prompts?|references"
    r"|future|alternatives?|options_considered|troubleshooting)(?:_|$)"
)
_NAMES_A_PAGE = re.compile(r"(?i)_|\b(?:guide|overview|introduction|reference|faq|how|using)\b")
_PAIR = re.compile(r"([^\W\d_][^:.!?,;\n]{0,40}?)\s?:\s+(\S.*)")
_NOT_A_KEY = re.compile(
    r"note|warning|caution|tip|hint|important|todo|fixme|example|see|see_also|q|a|step_?\d*"
    r"|for_example|pros?|cons?|good|bad|before|after|from|to|cc|subject|signed_off_by|description"
)
# Of a page that is known only by its title, no other facts are taken: they say that it is a system.
_TELLING_KEY = re.compile(
    r"(?:.*_)?(?:port|host|hostname|ip|region|replicas|timeout|memory|cpus?|language|runtime"
    r"|framework|database|repo|repository|licen[cs]e|owner|owned_by|maintainers?|on_call"
    r"|depends_on|part_of)"
)
_NO_VALUE = re.compile(
    r"[-–—?]*|n/?a|tbd|todo|\(?none\)?|.*(?:\.\.\.|…|<.*>|\{.*\}).*|\[.*\]|.*:", re.IGNORECASE
)
_NAME_COLUMN = re.compile(r"alias|host|hostname|server|machine|service|team|customer|vendor")
_LINK_KEYS = {
    "depends_on": "depends_on",
    "dependencies": "depends_on",
    "owner": "owned_by",
    "owned_by": "owned_by",
    "part_of": "part_of",
    "requires": "requires",
    "uses": "uses",
}
_STATUS = re.compile(r"^\W*status\W+(\w+)", re.IGNORECASE | re.MULTILINE)
_IN_FORCE = frozenset({"accepted", "approved", "adopted", "active", "decided", "implemented"})
_RECORD_NUMBER = re.compile(r"^(?:ADR|Decision)?[\s-]*\d*\s*[.:-]\s*", re.IGNORECASE)


def by_patterns(note: list[Passage]) -> Iterator[Finding]:
    """Rules under a heading such as Rules, ``key: value`` lists, tables and decision records."""
    path = note[0].path
    decisions = [passage for passage in note if _heading(passage) in DECISION_HEADINGS]
    if decisions and (status := _status(note)):
        # The rest of a record is context and rejected options, which are not facts.
        if status in _IN_FORCE and "template" not in path.lower():
            yield from _decision(decisions, note)
    elif is_instruction_file(path):
        # A claim cannot say that it is for one folder, as the other files' rules are.
        yield from _rules(note) if "/" not in path else ()
    elif not is_personal(path):
        current = [passage for passage in note if _is_about_now(passage)]
        yield from _rules([passage for passage in current if _has_subject(passage)])
        for passage in (passage for passage in current if not holds_rules(passage)):
            for section in parse_markdown(passage.text, name=passage.memory_id).sections:
                for block in section.blocks:
                    yield from (_table if block.kind == "table" else _pairs)(passage, block)


def _is_about_now(passage: Passage) -> bool:
    places = passage.headings[1:] if passage.declared else (passage.path, *passage.headings)
    return not any(_NOT_NOW.search(field_name(place)) for place in places)


def _has_subject(passage: Passage) -> bool:
    """A short title may name a thing. A longer one, or a bare file name, names only its page."""
    subject = passage.subject
    is_name = subject.count(" ") < _NAME_WORDS and not _NAMES_A_PAGE.search(subject)
    return passage.declared or subject == passage.project or is_name


def _rules(note: list[Passage]) -> Iterator[Finding]:
    for passage, quote, text in rules_of(note):
        yield ClaimFinding(
            memory_id=passage.memory_id,
            quote=quote,
            entity=passage.subject,
            slot=EXTRACTED_RULES + _key(text),
            value=text,
            kind="constraint",
            confidence=CONFIDENCE,
        )


def _pairs(passage: Passage, block: Block, group: str = "general") -> Iterator[Finding]:
    if block.kind == "item" and block.checked is None and "~~" not in block.text:
        lines = [(block.text, block.source)]
        label = _words(block.text).rstrip(":")
        for child in block.children if label.count(" ") < 4 and ":" not in label else ():
            yield from _pairs(passage, child, _key(label))
    elif block.kind == "paragraph":
        lines = [(line, line) for line in block.source.split("\n")]
        if len(lines) == 1 and not block.source.startswith("**"):
            return  # A lone "Beware: this is slow" is a sentence.
    else:
        return
    pairs = [(_PAIR.fullmatch(plain(text)), quote) for text, quote in lines]
    if all(pair for pair, _ in pairs):
        for pair, quote in pairs:
            if pair and _is_property(passage, pair[1]):
                yield from _fact(passage, quote.strip(), passage.subject, group, pair[1], pair[2])


def _is_property(passage: Passage, key: str) -> bool:
    if key.count(" ") >= _NAME_WORDS or _NOT_A_KEY.fullmatch(field_name(key)):
        return False
    telling = _TELLING_KEY.fullmatch(field_name(key)) and len(passage.headings) <= 2
    return passage.declared or (bool(telling) and _has_subject(passage))


def _table(passage: Passage, block: Block) -> Iterator[Finding]:
    lines = block.source.split("\n")
    for row in block.rows:
        quote = lines[row.line - block.line].strip()
        (first, name), *others = ((key, plain(cell)) for key, cell in row.cells.items())
        name = unlinked(name)
        if _NO_VALUE.fullmatch(name) or name.count(" ") >= _NAME_WORDS or "~~" in quote:
            continue
        if "value" in row.cells and first != "value":
            if _is_property(passage, name):
                value = plain(row.cells["value"])
                yield from _fact(passage, quote, passage.subject, "general", name, value)
        elif _NAME_COLUMN.fullmatch(first) or wikilinks(row.cells[first]):
            # Most other tables explain terms, and their rows would make entities of any phrase.
            for column, value in others:
                if any(map(str.isalpha, name)) and not _NOT_A_KEY.fullmatch(column):
                    yield from _fact(passage, quote, name, "general", column, value)


def _fact(
    passage: Passage, quote: str, entity: str, group: str, key: str, value: str
) -> Iterator[Finding]:
    if _NO_VALUE.fullmatch(unlinked(value)) or len(value) > _LONGEST_VALUE:
        return
    if type := _LINK_KEYS.get(field_name(key)):
        targets = wikilinks(value) or tuple(re.split(r",\s*(?:and )?| and ", value.rstrip(".")))
        if all(0 < len(target.split()) <= 3 for target in targets):
            for target in targets:
                yield LinkFinding(
                    memory_id=passage.memory_id,
                    quote=quote,
                    entity=entity,
                    type=type,
                    target=target,
                    confidence=CONFIDENCE,
                )
            return
    if not passage.declared and value.count(" ") >= _VALUE_WORDS:
        return  # It explains the key, and is no value of it.
    own_heading = passage.headings and passage.headings[-1].casefold() != entity.casefold()
    aspect = _key(passage.headings[-1]) if own_heading else "general"
    yield ClaimFinding(
        memory_id=passage.memory_id,
        quote=quote,
        entity=entity,
        slot=f"{aspect}/{group}/{_key(key)}",
        value=unlinked(value),
        confidence=CONFIDENCE,
    )


def _status(passages: list[Passage]) -> str | None:
    for passage in passages:
        text = f"status {passage.text}" if _heading(passage) == "status" else passage.text
        if found := _STATUS.search(text):
            return found[1].casefold()
    return passages[0].status


def _decision(decision: list[Passage], note: list[Passage]) -> Iterator[Finding]:
    """The decision's opening, as a claim on each entity that the record links to."""
    first = decision[0]
    blocks = [b for s in parse_markdown(first.text, name=first.path).sections for b in s.blocks]
    words = _words(" ".join(block.source for block in blocks if block.kind != "code"))
    opening = _words(blocks[0].text) if blocks and blocks[0].kind == "paragraph" else ""
    whole = len(decision) == 1 and all(block.kind in ("paragraph", "item") for block in blocks)
    value = words if whole and not words.endswith(":") else opening
    if not value or value.endswith(":") or len(value) > _LONGEST_DECISION:
        return
    linked = dict.fromkeys(name for passage in note for name in wikilinks(passage.text))
    for entity in linked or [first.project]:
        yield ClaimFinding(
            memory_id=first.memory_id,
            quote=first.text,
            entity=entity,
            slot=f"decisions/general/{_key(_RECORD_NUMBER.sub('', first.headings[0]))}",
            value=value,
            confidence=CONFIDENCE,
        )


def _heading(passage: Passage) -> str:
    return field_name(passage.headings[-1]) if passage.headings else ""


def _words(markdown: str) -> str:
    return plain(unlinked(markdown))


def _key(text: str) -> str:
    return "_".join(field_name(text.casefold()).split("_")[:_KEY_WORDS]) or "general"
