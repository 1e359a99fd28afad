"""The files that are read as notes: Markdown, other prose, HTML, PDF and notebooks."""

import re
from abc import abstractmethod
from pathlib import PurePosixPath

from ....protocol.text import decode
from ....workspace import limits
from ....workspace.text import read_bytes
from ...formats.converted import parse_html, parse_notebook, parse_pdf
from ...formats.documents import Document
from ...formats.markdown import parse_markdown
from ...formats.prose import parse_prose
from ..candidate import TABLES, Candidate
from ..contents import Contents
from ..registry import KnowledgeFormat
from .note_contents import markdown_contents, note_contents

_MARKDOWN = frozenset({".md", ".markdown", ".mdown", ".mkd", ".mdx"})
_PROSE = frozenset({".txt", ".text", ".rst", ".adoc", ".asciidoc"})
_NOT_PROSE = TABLES | {".xml", ".json", ".rtf", ".svg"}
_BARE_NAMES = re.compile(r"(README|NOTES|TODO|FAQ|INSTALL|HACKING|CONTRIBUTING)(\.gz)?")
_MACHINE_TEXT = re.compile(r"(requirements.*|constraints.*|CMakeLists|robots|LICEN[CS]E.*)\.txt")
_TEMPLATES = frozenset({"templates", "_templates", "layouts", "_layouts", "_includes", "partials"})


class NoteFormat(KnowledgeFormat):
    """A file of prose. It is recognised by its path alone, and can be parsed from its bytes."""

    fallback = 2
    limit = limits.DOCUMENT_BYTES

    @abstractmethod
    def parse(self, data: bytes, uri: str) -> Document: ...

    def read(self, file: Candidate) -> Contents:
        return note_contents(self._document(file), file.uri)

    def _document(self, file: Candidate) -> Document:
        return self.parse(read_bytes(file.path, limit=self.limit), file.uri)


class Markdown(NoteFormat):
    name = "markdown"

    def recognises(self, file: Candidate) -> bool:
        return file.suffix in _MARKDOWN

    def parse(self, data: bytes, uri: str) -> Document:
        return parse_markdown(decode(data, name=uri), name=uri)

    def read(self, file: Candidate) -> Contents:
        return markdown_contents(self._document(file), file.uri)


class Html(NoteFormat):
    name = "html"

    def recognises(self, file: Candidate) -> bool:
        is_template = not _TEMPLATES.isdisjoint(PurePosixPath(file.uri).parts)
        return file.suffix in (".html", ".htm", ".xhtml") and (file.named or not is_template)

    def parse(self, data: bytes, uri: str) -> Document:
        return parse_html(data, name=uri)


class Notebook(NoteFormat):
    name = "notebook"
    limit = limits.ILLUSTRATED_BYTES

    def recognises(self, file: Candidate) -> bool:
        return file.suffix == ".ipynb"

    def parse(self, data: bytes, uri: str) -> Document:
        return parse_notebook(data, name=uri)


class Pdf(NoteFormat):
    name = "pdf"
    limit = limits.ILLUSTRATED_BYTES

    def recognises(self, file: Candidate) -> bool:
        return file.suffix == ".pdf"

    def parse(self, data: bytes, uri: str) -> Document:
        return parse_pdf(data, name=uri)


class Text(NoteFormat):
    name = "text"
    fallback = 3

    def recognises(self, file: Candidate) -> bool:
        if file.named:
            return file.suffix not in _NOT_PROSE
        if file.suffix in _PROSE:
            return not _MACHINE_TEXT.fullmatch(file.path.name)
        return _BARE_NAMES.fullmatch(file.path.name) is not None

    def parse(self, data: bytes, uri: str) -> Document:
        text = decode(data, name=uri)
        restructured = ".rst" in PurePosixPath(uri).name.lower() or "\n.. " in text
        return parse_prose(text, asciidoc=not restructured)


#: In the order in which they are asked.
NOTE_FORMATS = (Markdown(), Html(), Notebook(), Pdf(), Text())
