"""HTML, PDF and Jupyter notebooks as documents. Each library is loaded when it is first needed."""

import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

from ...protocol.errors import KernelError
from ...protocol.text import clean, decode
from .documents import Block, Document, Outline
from .markdown import parse_markdown

_NOT_CONTENT = (
    "title, script, style, template, noscript, svg, button, nav, body > footer, [hidden], "
    "[role=navigation], [aria-hidden=true], a.headerlink"
)
_XML_HEADER = re.compile(r"\A\s*<\?xml[^>]*>")
_BROKEN_WORD = re.compile(r"(?<=[a-z])-\n(?=[a-z])|\xad\n?")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_PARAGRAPH_END = re.compile(r"\n\s*\n|(?<=[.!?:])[ \t]*\n(?=[^a-z])")
_EMBEDDED_IMAGE = re.compile(r"data:image/[\w+.-]+;base64,[\w+/=]+")


def parse_html(data: bytes, *, name: str) -> Document:
    """The page's main content, without its navigation, scripts and link targets."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    # Python's own parser nests the cells and items whose end tags are left out.
    page = BeautifulSoup(_XML_HEADER.sub("", decode(data, name=name)), "lxml")
    title = " ".join(page.title.get_text().split()) if page.title else None
    for element in page.select(_NOT_CONTENT):
        element.extract()
    converter: Any = MarkdownConverter(
        heading_style="atx",
        strip=["a", "img"],
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
    )
    try:
        markdown = converter.convert_soup(page.select_one("main, [role=main]") or page)
    except RecursionError:
        raise _unreadable(name, "HTML", "its elements are nested too deeply") from None
    document = _joined([("", clean(markdown))], name)
    return document if document.title else replace(document, front_matter={"title": title})


def parse_notebook(data: bytes, *, name: str) -> Document:
    """The Markdown and code cells. Outputs are left out."""
    import nbformat

    library = cast("Any", nbformat)
    text = decode(data, name=name)
    try:
        # Not `nbformat.reads`, which also validates: a cell without an id is still readable.
        cells = library.convert(library.reader.reads(text), 4).cells
        parts = list(_cells(cells))
    except Exception as error:
        raise _unreadable(name, "a notebook", error) from None
    return _joined(parts, name)


def parse_pdf(data: bytes, *, name: str) -> Document:
    """The text of each page. A scan has none, and is refused."""
    from pypdf import PdfReader

    try:
        pages = [page.extract_text() for page in PdfReader(io.BytesIO(data)).pages]
    except Exception as error:  # A damaged file can fail anywhere in the library.
        raise _unreadable(name, "PDF", error) from None
    if not any(map(str.strip, pages)):
        raise _unreadable(name, "PDF", "it holds no text, as with a scan")
    outline = Outline()
    for number, page in enumerate(pages, start=1):
        # A page is a section, so that no passage runs over two.
        outline.heading("", 1, number)
        text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), clean(page))
        for paragraph in _PARAGRAPH_END.split(_BROKEN_WORD.sub("", text)):
            if words := " ".join(paragraph.split()):
                outline.add(Block("paragraph", number, number, words, words))
    parts = tuple((number, f"#page={number}") for number in range(1, len(pages) + 1))
    return Document(outline.sections(), parts=parts)


def _cells(cells: list[Any]) -> Iterator[tuple[str, str]]:
    for number, cell in enumerate(cells, start=1):
        source = clean(_EMBEDDED_IMAGE.sub("", "".join(cell.source))).strip("\n")
        if cell.cell_type == "code" and source.strip():
            fence = "`" * (1 + max([2, *map(len, re.findall("`+", source))]))
            yield f"#cell={number}", f"{fence}\n{source}\n{fence}"
        elif cell.cell_type == "markdown":
            yield f"#cell={number}", source


def _joined(parts: Iterable[tuple[str, str]], name: str) -> Document:
    text, starts = "", list[tuple[int, str]]()
    line = 1
    for label, markdown in parts:
        starts.append((line, label))
        text += f"{markdown}\n\n"
        line += markdown.count("\n") + 2
    return replace(parse_markdown(text, name=name), parts=tuple(starts))


def _unreadable(name: str, kind: str, cause: object) -> KernelError:
    why = str(cause).partition("\n")[0][:200].rstrip(".") or type(cause).__name__
    return KernelError(
        "unreadable_file",
        f"{name} cannot be read as {kind}: {why}.",
        hint="Open it and save it again, or convert it to Markdown.",
    )
