"""Reading the parts of a Markdown page that is written to a template."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ....protocol.field_names import field_name
from ....sources.formats.documents import Block, Document, Section
from ....sources.formats.markdown import plain

_NOTHING = re.compile(
    r"(none|nothing|n/?a|no blockers?|-)( (currently|yet|known|so far))?\.?", re.I
)
_KEY_WORDS = 6
_KEY_CHARACTERS = 80


def sections(page: Document, *headings: str) -> list[Section]:
    """Those at or below one of the headings, which may end in a remark such as "(if any)"."""
    wanted = {field_name(heading) for heading in headings}
    return [
        section
        for section in page.sections
        if any(field_name(heading.partition("(")[0]) in wanted for heading in section.headings)
    ]


def blocks(page: Document, *headings: str) -> list[Block]:
    return [block for section in sections(page, *headings) for block in section.blocks]


def prose(page: Document, *headings: str) -> str | None:
    """None if it is empty, or says only that there is nothing."""
    text = "\n".join(block.source for block in blocks(page, *headings)).strip()
    return None if not text or _NOTHING.fullmatch(text.removeprefix("- ")) else text


def entries(page: Document, *headings: str) -> list[tuple[int, str]]:
    """The line and text of each item, paragraph or table row. Code joins the entry before it."""
    found: list[tuple[int, str]] = []
    for block in blocks(page, *headings):
        if block.kind == "table":
            found += [(r.line, " - ".join(filter(None, r.cells.values()))) for r in block.rows]
        elif block.kind == "code" and found:
            found[-1] = found[-1][0], f"{found[-1][1]}\n{block.source}"
        else:
            found.append((block.line, "\n".join(_words(block))))
    return [(line, text) for line, text in found if text and not _NOTHING.fullmatch(text)]


def labelled(page: Document, label: str) -> str | None:
    """The value in a line such as ``**Status:** Accepted``, or else under that heading."""
    for section in page.sections:
        for line in "\n".join(block.source for block in section.blocks).splitlines():
            name, colon, value = plain(line).partition(":")
            if colon and field_name(name) == field_name(label):
                return value.strip() or None
    return prose(page, label)


def checkboxes(found: Sequence[Block]) -> Iterator[Block]:
    for block in found:
        if block.checked is not None:
            yield block
        yield from checkboxes(block.children)


def keys_for(texts: Sequence[str]) -> list[str]:
    """A slot's key for each text: its opening words, which outlast most edits."""
    seen = Counter[str]()
    keys: list[str] = []
    for text in texts:
        key = (
            "-".join(field_name(text.lower()).split("_")[:_KEY_WORDS])[:_KEY_CHARACTERS] or "entry"
        )
        seen[key] += 1
        keys.append(key if seen[key] == 1 else f"{key}-{seen[key]}")
    return keys


def _words(block: Block) -> Iterator[str]:
    yield block.text
    for child in block.children:
        yield from (f"- {text}" for text in _words(child))
