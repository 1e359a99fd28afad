"""The one table of the formats that are read as documents. It needs no store."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import Protocol

from ...protocol.errors import KernelError, missing_extra
from ...protocol.text import decode
from ...workspace.limits import DOCUMENT_BYTES, ILLUSTRATED_BYTES
from ...workspace.reports import LATEX, MARKDOWN
from .bibtex import parse_bibtex
from .converted import parse_html, parse_notebook, parse_pdf
from .documents import Document
from .latex import parse_latex
from .markdown import parse_markdown
from .office import parse_slides, parse_word
from .prose import parse_prose
from .sheets import parse_rows, parse_workbook


class Parser(Protocol):
    def __call__(self, data: bytes, *, name: str) -> Document: ...


@dataclass(frozen=True)
class Reader:
    parse: Parser
    suffixes: Sequence[str]
    #: The modules of the ``documents`` extra that it imports.
    libraries: Sequence[str] = ()
    limit: int = DOCUMENT_BYTES

    @property
    def is_installed(self) -> bool:
        return all(map(find_spec, self.libraries))

    def read(self, data: bytes, name: str) -> Document:
        if not self.is_installed:
            raise needs_extra(name)
        return self.parse(data, name=name)


def _markdown(data: bytes, *, name: str) -> Document:
    return parse_markdown(decode(data, name=name), name=name)


def _latex(data: bytes, *, name: str) -> Document:
    return parse_latex(decode(data, name=name))


def _text(data: bytes, *, name: str) -> Document:
    text = decode(data, name=name)
    restructured = ".rst" in PurePosixPath(name).name.lower() or "\n.. " in text
    return parse_prose(text, asciidoc=not restructured)


_WORD = (".docx", ".doc", ".odt", ".rtf", ".epub", ".ppt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

#: By the name that ``kk import --format`` takes.
READERS = {
    "markdown": Reader(_markdown, MARKDOWN),
    "latex": Reader(_latex, LATEX),
    "text": Reader(_text, (".txt", ".text", ".rst", ".adoc", ".asciidoc")),
    "rows": Reader(parse_rows, (".csv", ".tsv", ".tab")),
    "bibtex": Reader(parse_bibtex, (".bib",), ("bibtexparser",)),
    "html": Reader(parse_html, (".html", ".htm", ".xhtml"), ("bs4", "markdownify", "lxml")),
    "notebook": Reader(parse_notebook, (".ipynb",), ("nbformat",), ILLUSTRATED_BYTES),
    "pdf": Reader(parse_pdf, (".pdf",), ("pypdf",), ILLUSTRATED_BYTES),
    "word": Reader(parse_word, _WORD, ("anydoc",), ILLUSTRATED_BYTES),
    "slides": Reader(parse_slides, (".pptx", ".odp"), ("pptx", "odfdo"), ILLUSTRATED_BYTES),
    "spreadsheet": Reader(
        parse_workbook, _WORKBOOKS, ("python_calamine", "anydoc"), ILLUSTRATED_BYTES
    ),
}
BY_SUFFIX = {suffix: reader for reader in READERS.values() for suffix in reader.suffixes}


def reader_of(path: str) -> Reader | None:
    return BY_SUFFIX.get(path[path.rfind(".") :].lower())


def needs_library(path: str) -> bool:
    return bool((reader := reader_of(path)) and reader.libraries)


def needs_extra(name: str) -> KernelError:
    return missing_extra(f"Reading {name}", "documents")
