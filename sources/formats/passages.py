"""A document cut into passages that each fit the embedding model's window."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .documents import Block, Document, Section

WINDOW = 200
"""Estimated tokens in a passage. The default model reads 256, and headings need some."""

_TOO_SHORT_ALONE = 40
_SHORT_LIST = 110

# Near enough to WordPiece, and cheap: a word or a part of a long one, or any other character.
_TOKEN = re.compile(r"[A-Za-z]{1,9}|[0-9]{1,3}|\S")
_BREAKS = (
    re.compile(r"\n\s*\n|\n(?=\s{0,12}(?:[-*+]|\d+\.) )"),
    re.compile(r"(?<=[.!?])\s+|(?<=[。！？])"),
    re.compile(r"\n"),
    re.compile(r"\s"),
)


@dataclass(frozen=True, slots=True)
class Passage:
    """Text that belongs together, its lines in the file and the headings above it."""

    text: str
    line: int
    end_line: int
    headings: tuple[str, ...]


def passages(document: Document) -> Iterator[Passage]:
    """Every block's text, in order. No passage crosses a heading.

    A paragraph stands alone where it can, so that an edit replaces little else. A short one, or
    one that introduces what follows, is joined to the next; a long one is cut between sentences.
    """
    sections = document.sections
    for index, section in enumerate(sections):
        yield from _joined(section)
        parent = index + 1 < len(sections) and sections[index + 1].level > section.level
        reopened = index > 0 and sections[index - 1].headings[:-1] == section.headings
        says_something = len(sections) == 1 or estimate_tokens(section.heading) > 2
        if section.heading and says_something and not (section.blocks or parent or reopened):
            # A heading with nothing below it may itself be the note.
            yield Passage(section.heading, section.line, section.line, section.headings[:-1])


def cut_text(text: str) -> list[str]:
    """Plain text in parts that each fit the window, cut between sentences where it can be."""
    return [part.strip() for part in _cut(text, WINDOW, _BREAKS) if part.strip()]


def estimate_tokens(text: str) -> int:
    return _TOKEN.subn("", text)[1]


def _joined(section: Section) -> Iterator[Passage]:
    held: Passage | None = None
    held_size, previous = 0, None
    for block in section.blocks:
        for piece in _pieces(block, section.headings):
            size = estimate_tokens(piece.text)
            if held and previous and _belong_together(previous, held_size, block, size):
                gap = "\n" if piece.line <= held.end_line + 1 else "\n\n"
                held = replace(held, text=held.text + gap + piece.text, end_line=piece.end_line)
                held_size += size
            else:
                if held:
                    yield held
                held, held_size = piece, size
            previous = block
    if held:
        yield held


def _belong_together(before: Block, held_size: int, block: Block, size: int) -> bool:
    if held_size + size > WINDOW or "row" in (before.kind, block.kind):
        return False
    if before.kind == block.kind == "item":
        return held_size + size <= _SHORT_LIST
    leads_in = before.source.endswith(":") or block.kind == "code"
    return leads_in or min(held_size, size * 2) < _TOO_SHORT_ALONE


def _pieces(block: Block, headings: tuple[str, ...]) -> Iterator[Passage]:
    source = textwrap.dedent(block.source)
    if estimate_tokens(source) <= WINDOW:
        if any(character.isalnum() for character in source):
            yield Passage(source.strip("\n"), block.line, block.end_line, headings)
        return
    header, line, breaks = "", block.line, _BREAKS
    if block.kind in ("table", "code"):
        breaks = _BREAKS[2:]
    if block.kind == "table" and block.rows:
        # Rows mean little without their header, so every piece of a table repeats it.
        names, _, rows = source.split("\n", 2)
        if estimate_tokens(names) + 2 * len(block.columns) < WINDOW // 2:
            header = f"{names}\n|{'-|' * len(block.columns)}\n"
            source, line = rows, line + 2
    for part in _cut(source, WINDOW - estimate_tokens(header), breaks):
        if text := part.strip():
            start = line + part[: part.index(text[0])].count("\n")
            yield Passage(header + text, start, start + text.count("\n"), headings)
        line += part.count("\n")


def _cut(text: str, room: int, breaks: tuple[re.Pattern[str], ...]) -> Iterator[str]:
    """Consecutive parts of ``text``, each ending at the best break in its second half."""
    start = 0
    while True:
        tokens = _TOKEN.finditer(text, start)
        beyond = next((token for count, token in enumerate(tokens) if count == room), None)
        if beyond is None:
            yield text[start:]
            return
        end = beyond.start()
        for pattern in breaks:
            if ends := [found.end() for found in pattern.finditer(text, (start + end) // 2, end)]:
                end = max(ends[-1], start + 1)
                break
        yield text[start:end]
        start = end
