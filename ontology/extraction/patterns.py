"""The plain shapes in which people write facts and rules down. No model is involved."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..readers.documents import Block
from ..readers.fields import field_name
from ..readers.markdown import parse_markdown, plain
from ..readers.wiki import unlinked, wikilinks
from .findings import ClaimFinding, Finding, LinkFinding, Passage

_CONFIDENCE = 0.8
_KEY_WORDS = 7
_LONGEST_VALUE = 200
_LONGEST_RULE = 500

_RULES_HEADING = re.compile(
    r"(?:[^_]+_){0,2}(rules|constraints|invariants|guardrails|conventions|policies|don_ts)"
    r"(?:_(?:for|of|and)_.*)?"
)
_BINDING = re.compile(r"\b(must|never|always|shall|do not|don't|may not|only)\b", re.IGNORECASE)
_PAIR = re.compile(r"([^\W\d_][^:.!?,;\n]{0,40}?)\s?:\s+(\S.*)")
_NOT_A_KEY = re.compile(
    r"note|warning|caution|tip|hint|important|todo|fixme|example|see|see_also|q|a|step_?\d*"
    r"|for_example|pros?|cons?|good|bad|before|after|from|to|cc|subject|signed_off_by"
)
_NO_VALUE = re.compile(r"[-–—?]*|n/?a|tbd|todo|\.\.\.|<.*>|\[.*\]|\{\{.*\}\}", re.IGNORECASE)
_KEY_COLUMNS = frozenset({"key", "setting", "property", "field", "parameter", "option", "variable"})
_NAME_COLUMN = re.compile(
    r"(?:.*_)?(name|alias|entity|host|hostname|server|machine|service|system|component|app"
    r"|application|database|project|repo|repository|environment|team|person|customer|vendor)s?"
)
_COMMANDS = re.compile(r"(never|always|do not|don't|must)\b", re.IGNORECASE)
_LINK_KEYS = {
    "depends_on": "depends_on",
    "dependencies": "depends_on",
    "owner": "owned_by",
    "owned_by": "owned_by",
    "part_of": "part_of",
    "requires": "requires",
    "uses": "uses",
}
_DECISION_HEADINGS = frozenset({"decision", "decision_outcome"})
_STATUS = re.compile(r"^\W*status\W+(\w+)", re.IGNORECASE | re.MULTILINE)
_IN_FORCE = frozenset({"accepted", "approved", "adopted", "active", "decided", "implemented"})
_RECORD_NUMBER = re.compile(r"^(?:ADR|Decision)?[\s-]*\d*\s*[.:-]\s*", re.IGNORECASE)


def by_patterns(passages: list[Passage]) -> Iterator[Finding]:
    """Rules under a heading such as Rules, ``key: value`` lists, tables and decision records."""
    rules = Counter[tuple[str, str]]()
    for finding in _findings(passages):
        if isinstance(finding, ClaimFinding) and finding.kind == "constraint":
            # Two rules that open with the same words must not replace each other.
            rules[finding.entity, finding.slot] += 1
            if (count := rules[finding.entity, finding.slot]) > 1:
                finding = replace(finding, slot=f"{finding.slot}_{count}")
        yield finding


def _findings(passages: list[Passage]) -> Iterator[Finding]:
    decisions = [p for p in passages if _heading(p) in _DECISION_HEADINGS]
    if decisions and (status := _status(passages)):
        # The rest of a record is context and rejected options, which are not facts.
        if status in _IN_FORCE:
            yield from _decision(decisions[0], passages)
        return
    for passage in passages:
        rules = any(_RULES_HEADING.fullmatch(field_name(heading)) for heading in passage.headings)
        for section in parse_markdown(passage.text, name=passage.memory_id).sections:
            for block in section.blocks:
                if block.kind == "table":
                    yield from _table(passage, block)
                elif rules or _instructs(passage, block):
                    yield from _rule(passage, block)
                else:
                    yield from _pairs(passage, block)


def _instructs(passage: Passage, block: Block) -> bool:
    """In a file such as AGENTS.md, "Never ..." is a rule under any heading."""
    ours = passage.subject == passage.project and block.kind == "item"
    return ours and _COMMANDS.match(plain(block.text)) is not None


def _rule(passage: Passage, block: Block) -> Iterator[Finding]:
    rule = _words(block.text)
    if block.children:
        # "Never:" and the items below it only make sense together.
        rule = f"{rule} {'; '.join(_words(child.text) for child in block.children)}"
    stated = block.kind == "item" or (block.kind == "paragraph" and _BINDING.search(rule))
    if stated and " " in rule and len(rule) <= _LONGEST_RULE and not rule.endswith(":"):
        yield ClaimFinding(
            memory_id=passage.memory_id,
            quote=block.source.strip(),
            entity=passage.subject,
            slot=f"rules/general/{_key(rule)}",
            value=rule,
            kind="constraint",
            confidence=_CONFIDENCE,
        )


def _pairs(passage: Passage, block: Block, group: str = "general") -> Iterator[Finding]:
    if block.kind == "item" and block.checked is None:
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
            if pair and pair[1].count(" ") < 4 and not _NOT_A_KEY.fullmatch(field_name(pair[1])):
                yield from _fact(passage, quote.strip(), passage.subject, group, pair[1], pair[2])


def _table(passage: Passage, block: Block) -> Iterator[Finding]:
    lines = block.source.split("\n")
    for row in block.rows:
        quote = lines[row.line - block.line].strip()
        (first, name), *others = ((key, plain(cell)) for key, cell in row.cells.items())
        name = unlinked(name)
        if _NO_VALUE.fullmatch(name) or name.count(" ") > 4 or not any(map(str.isalpha, name)):
            continue
        if "value" in row.cells and first != "value":
            value = plain(row.cells["value"])
            yield from _fact(passage, quote, passage.subject, "general", name, value)
        elif first in _KEY_COLUMNS:
            for column, value in others:
                yield from _fact(passage, quote, passage.subject, _key(name), column, value)
        elif _NAME_COLUMN.fullmatch(first) or wikilinks(row.cells[first]):
            # Most other tables explain terms, and their rows would make entities of any phrase.
            for column, value in others:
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
                    confidence=_CONFIDENCE,
                )
            return
    own_heading = passage.headings and passage.headings[-1].casefold() != entity.casefold()
    aspect = _key(passage.headings[-1]) if own_heading else "general"
    yield ClaimFinding(
        memory_id=passage.memory_id,
        quote=quote,
        entity=entity,
        slot=f"{aspect}/{group}/{_key(key)}",
        value=unlinked(value),
        confidence=_CONFIDENCE,
    )


def _status(passages: list[Passage]) -> str | None:
    for passage in passages:
        text = f"status {passage.text}" if _heading(passage) == "status" else passage.text
        if found := _STATUS.search(text):
            return found[1].casefold()
    return passages[0].status


def _decision(decision: Passage, passages: list[Passage]) -> Iterator[Finding]:
    """The decision, as a claim on each entity that the record links to."""
    linked = dict.fromkeys(name for passage in passages for name in wikilinks(passage.text))
    title = _RECORD_NUMBER.sub("", decision.headings[0])
    for entity in linked or [decision.project]:
        yield ClaimFinding(
            memory_id=decision.memory_id,
            quote=decision.text,
            entity=entity,
            slot=f"decisions/general/{_key(title)}",
            value=_words(decision.text),
            confidence=_CONFIDENCE,
        )


def _heading(passage: Passage) -> str:
    return field_name(passage.headings[-1]) if passage.headings else ""


def _words(markdown: str) -> str:
    return plain(unlinked(markdown))


def _key(text: str) -> str:
    return "_".join(field_name(text.casefold()).split("_")[:_KEY_WORDS]) or "general"
