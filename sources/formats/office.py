"""Word, PowerPoint and OpenDocument files as documents. Each library is loaded on first use."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from ...protocol.text import clean, one_line
from .converted import check_package, converting, joined
from .documents import Block, Document, Outline
from .sheets import row_block

# A paragraph in bold alone is how many writers make a heading.
_BOLD_LINE = re.compile(r"(?<=\n\n)\*\*([^*\n]{1,100}[^*\n.:,])\*\*(?=\n\n)")
_DECORATION = re.compile(
    r"\\([.()_&!\[\]*<>$~])|\*\*|<a id=\"[^\"]*\"></a>|!?\[([^\[\]]*)\]\([^()]*\)"
)


class _Slide(NamedTuple):
    title: str
    #: Each is the text of a shape or of the notes, or the rows of a table.
    parts: list[str | list[list[str]]]


def parse_word(data: bytes, *, name: str) -> Document:
    """The text under its headings. Such a file has no fixed pages."""
    import anydoc

    with converting(name, "a document"):
        check_package(data, name)
        markdown = clean(anydoc.to_markdown_bytes(data))
    markdown = _BOLD_LINE.sub(r"###### \1", f"\n\n{markdown}\n")
    return joined([("", _DECORATION.sub(lambda found: found[1] or found[2] or "", markdown))], name)


def parse_slides(data: bytes, *, name: str) -> Document:
    """The text, the tables and the speaker's notes of each slide, under its title."""
    with converting(name, "a presentation"):
        check_package(data, name)
        read = _open_document_slides if name.lower().endswith(".odp") else _powerpoint_slides
        slides = list(read(io.BytesIO(data)))
    outline = Outline()
    for number, slide in enumerate(slides, start=1):
        outline.heading(one_line(clean(slide.title)), 1, number)
        for part in slide.parts:
            for block in _blocks(part, number):
                outline.add(block)
    parts = tuple((number, f"#slide={number}") for number in range(1, len(slides) + 1))
    return Document(outline.sections(), {"title": PurePosixPath(name).stem}, parts=parts)


def _blocks(part: str | list[list[str]], number: int) -> Iterator[Block]:
    if isinstance(part, str):
        lines = (one_line(clean(line.replace("\v", " "))) for line in part.split("\n"))
        yield from (Block("item", number, number, line, line) for line in lines if line)
    else:
        rows = [[one_line(clean(cell)) for cell in row] for row in part]
        header, body = (rows[0], rows[1:]) if rows[1:] else ([], rows)
        yield from (row_block(header, row, number) for row in body if any(row))


def _powerpoint_slides(file: io.BytesIO) -> Iterator[_Slide]:
    from pptx import Presentation

    for slide in Presentation(file).slides:
        title = slide.shapes.title
        parts = list(_powerpoint_parts(shape for shape in slide.shapes if shape != title))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        yield _Slide(title.text if title else "", [*parts, notes.text if notes else ""])


def _powerpoint_parts(shapes: Iterable[Any]) -> Iterator[str | list[list[str]]]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _powerpoint_parts(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield [[cell.text for cell in row.cells] for row in shape.table.rows]
        elif shape.has_text_frame:
            yield shape.text_frame.text


def _open_document_slides(file: io.BytesIO) -> Iterator[_Slide]:
    import odfdo

    def text(element: Any) -> str:
        paragraphs = element.get_elements(".//text:p | .//text:h")
        return "\n".join(one_line(paragraph.inner_text) for paragraph in paragraphs)

    def part(shape: Any) -> str | list[list[str]]:
        rows = shape.get_elements(".//table:table-row")
        return [[text(cell) for cell in row.children] for row in rows] or text(shape)

    pages: list[Any] = odfdo.Document(file).body.get_draw_pages()
    for page in pages:
        titles = page.get_elements("*[@presentation:class='title']")
        shapes = page.get_elements("*[not(@presentation:class='title')]")
        yield _Slide(" ".join(map(text, titles)), [part(shape) for shape in shapes])
