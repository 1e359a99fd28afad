"""The outline that every reader of prose returns: sections of blocks, with their lines."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ...protocol.field_names import field_name
from ...protocol.problems import Problem

BlockKind = Literal["paragraph", "item", "code", "table", "quote", "row"]


@dataclass(frozen=True, slots=True)
class TableRow:
    """One row, by the snake-case names of its columns."""

    line: int
    cells: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, list item, piece of code, table, quotation or row. Lines count from 1."""

    kind: BlockKind
    line: int
    end_line: int
    source: str
    """Its lines as written, nested items included."""
    text: str
    """Its own words, without the bullet, the checkbox or nested items."""
    checked: bool | None = None
    """The state of an item's checkbox, if it has one."""
    children: tuple["Block", ...] = ()
    columns: tuple[str, ...] = ()
    """A table's header, as written."""
    rows: tuple[TableRow, ...] = ()
    cells: tuple[str, ...] = ()
    """In a spreadsheet's row, the text under each of ``columns``."""


@dataclass(frozen=True, slots=True)
class Section:
    """A heading and the blocks up to the next heading of any level."""

    headings: tuple[str, ...]
    """From the outermost heading to its own; empty for text before the first one."""
    level: int
    line: int
    blocks: tuple[Block, ...]

    @property
    def heading(self) -> str:
        return self.headings[-1] if self.headings else ""

    @property
    def source(self) -> str:
        return "\n\n".join(block.source for block in self.blocks)


@dataclass(frozen=True, slots=True)
class Document:
    """A file of prose. ``front_matter`` has snake-case keys."""

    sections: tuple[Section, ...]
    front_matter: Mapping[str, Any] = field(default_factory=dict[str, Any])
    problems: tuple[Problem, ...] = ()
    front_matter_lines: Mapping[str, int] = field(default_factory=dict[str, int])
    parts: tuple[tuple[int, str], ...] = ()
    """In a converted file, whose lines are not those that a reader sees: the line at which each
    page, slide, row or cell starts, and what names it after the file's name: ``#page=2``."""

    def part_at(self, line: int) -> str | None:
        place = bisect_right(self.parts, line, key=lambda part: part[0])
        return self.parts[place - 1][1] if place else None

    @property
    def title(self) -> str | None:
        """The front matter's title, or else an opening heading that stands above all others."""
        if isinstance(title := self.front_matter.get("title"), str) and title.strip():
            return title.strip()
        headed = [section for section in self.sections if section.headings]
        if headed and all(len(section.headings) > 1 for section in headed[1:]):
            return headed[0].heading or None
        return None

    def under(self, *headings: str) -> list[Section]:
        """The sections at or below any of these headings, whatever their case or punctuation."""
        wanted = {field_name(heading) for heading in headings}
        return [s for s in self.sections if not wanted.isdisjoint(map(field_name, s.headings))]


class Outline:
    """Collects headings and blocks, in reading order, into sections."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []
        self._sections: list[tuple[tuple[str, ...], int, int, list[Block]]] = []

    def heading(self, text: str, level: int, line: int) -> None:
        self._open = [*(above for above in self._open if above[0] < level), (level, text)]
        self._begin(line)

    def close(self, level: int, line: int) -> None:
        """End the open section if it is of this level, and go on under the heading above it."""
        if self._open and self._open[-1][0] == level:
            self._open.pop()
            self._begin(line)

    def add(self, block: Block) -> None:
        if not self._sections:
            self._begin(block.line)
        self._sections[-1][3].append(block)

    def sections(self) -> tuple[Section, ...]:
        return tuple(
            Section(headings, level, line, tuple(blocks))
            for headings, level, line, blocks in self._sections
        )

    def _begin(self, line: int) -> None:
        level = self._open[-1][0] if self._open else 0
        self._sections.append((tuple(text for _, text in self._open), level, line, []))
