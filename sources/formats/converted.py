"""HTML, PDF and Jupyter notebooks as documents. Each library is loaded when it is first needed."""

import io
import logging
import re
import unicodedata
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...protocol.text import clean, clipped, decode
from ...workspace import limits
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
# Where Microsoft Office and OpenDocument each show that a file is encrypted.
_ENCRYPTED_STREAM, _MANIFEST = "EncryptedPackage".encode("utf-16-le"), "META-INF/manifest.xml"
_RECOGNISE = "Add the text with a program that recognises it, such as OCRmyPDF."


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
    document = joined([("", clean(markdown))], name)
    return document if document.title else replace(document, front_matter={"title": title})


def parse_notebook(data: bytes, *, name: str) -> Document:
    """The Markdown and code cells. Outputs are left out."""
    import nbformat

    library = cast("Any", nbformat)
    text = decode(data, name=name)
    with converting(name, "a notebook"):
        # Not `nbformat.reads`, which also validates: a cell without an id is still readable.
        cells = library.convert(library.reader.reads(text), 4).cells
        parts = list(_cells(cells))
    return joined(parts, name)


def parse_pdf(data: bytes, *, name: str) -> Document:
    """The text of each page. A scan has none, and is refused."""
    from pypdf import PdfReader

    # It warns of each oddity that it gets over, and no user can act on those.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    with converting(name, "PDF"):
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise _encrypted(name)
        pages = [page.extract_text() for page in reader.pages]
        blank = (n for n, text in enumerate(pages, start=1) if not text.strip())
        scanned = [str(n) for n in blank if reader.pages[n - 1].images.keys()]
    if not any(map(str.strip, pages)):
        raise KernelError(
            "unreadable_file",
            f"{name} cannot be read as PDF: it holds no text, as with a scan.",
            hint=_RECOGNISE,
        )
    outline = Outline()
    for number, page in enumerate(pages, start=1):
        # A page is a section, so that no passage runs over two.
        outline.heading("", 1, number)
        text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), clean(page))
        for paragraph in _PARAGRAPH_END.split(_BROKEN_WORD.sub("", text)):
            if words := " ".join(paragraph.split()):
                outline.add(Block("paragraph", number, number, words, words))
    parts = tuple((number, f"#page={number}") for number in range(1, len(pages) + 1))
    message = f"These pages hold no text, as with a scan: {clipped(', '.join(scanned), 100)}."
    problems = (Problem(name, None, "pages_without_text", message, _RECOGNISE),) if scanned else ()
    return Document(outline.sections(), problems=problems, parts=parts)


def _cells(cells: list[Any]) -> Iterator[tuple[str, str]]:
    for number, cell in enumerate(cells, start=1):
        source = clean(_EMBEDDED_IMAGE.sub("", "".join(cell.source))).strip("\n")
        if cell.cell_type == "code" and source.strip():
            fence = "`" * (1 + max([2, *map(len, re.findall("`+", source))]))
            yield f"#cell={number}", f"{fence}\n{source}\n{fence}"
        elif cell.cell_type == "markdown":
            yield f"#cell={number}", source


def joined(parts: Iterable[tuple[str, str]], name: str) -> Document:
    """One document from pieces of Markdown, each with what names it, such as ``#cell=2``."""
    text, starts = "", list[tuple[int, str]]()
    line = 1
    for label, markdown in parts:
        starts.append((line, label))
        text += f"{markdown}\n\n"
        line += markdown.count("\n") + 2
    return replace(parse_markdown(text, name=name), parts=tuple(starts))


@contextmanager
def converting(name: str, kind: str) -> Generator[None]:
    """A damaged file can fail anywhere in a library, so every failure becomes one clear error."""
    try:
        yield
    except (KernelError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a library written in Rust is no `Exception`.
        raise _unreadable(name, kind, error) from None


def check_package(data: bytes, name: str) -> None:
    """Refuse an office file that is encrypted or unpacks to too much, before a library opens it."""
    if not data.startswith(b"PK"):
        if _ENCRYPTED_STREAM in data:
            raise _encrypted(name)
        return
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        sizes = {entry.filename: entry.file_size for entry in package.infolist()}
        xml = sum(size for part, size in sizes.items() if part.endswith((".xml", ".rels", ".bin")))
        if xml > limits.UNPACKED_BYTES or sum(sizes.values()) > limits.FILE_BYTES:
            raise KernelError(
                "file_too_large",
                f"{name} unpacks to more than {limits.UNPACKED_BYTES // limits.MIB} MiB.",
                hint="Split it into smaller files.",
            )
        if _MANIFEST in sizes and b"encryption-data" in package.read(_MANIFEST):
            raise _encrypted(name)


def _encrypted(name: str) -> KernelError:
    return KernelError(
        "encrypted_file",
        f"{name} is encrypted with a password.",
        hint="Save a copy without the password, or name it in a .kkignore file.",
    )


def _unreadable(name: str, kind: str, cause: object) -> KernelError:
    why = str(cause).partition("\n")[0][:200].rstrip(".") or type(cause).__name__
    return KernelError(
        "unreadable_file",
        f"{name} cannot be read as {kind}: {why}.",
        hint="Open it and save it again, or convert it to Markdown.",
    )
