"""The files that are read as notes: prose, pages, office files, tables and bibliographies."""

import re
from pathlib import PurePosixPath

from ....operations.extensions import FORMATS
from ....workspace.text import read_bytes
from ...formats.documents import Document
from ...formats.readers import READERS, Reader
from ..candidate import TABLES, Candidate
from ..contents import Contents
from ..registry import KnowledgeFormat
from .note_contents import markdown_contents, note_contents

_NOT_PROSE = TABLES | {".xml", ".json", ".svg"}
_BARE_NAMES = re.compile(r"(README|NOTES|TODO|FAQ|INSTALL|HACKING|CONTRIBUTING)(\.gz)?")
_MACHINE_TEXT = re.compile(r"(requirements.*|constraints.*|CMakeLists|robots|LICEN[CS]E.*)\.txt")
_TEMPLATES = frozenset({"templates", "_templates", "layouts", "_layouts", "_includes", "partials"})
#: Microsoft Office keeps a file with this prefix beside each one that is open.
_LOCK = "~$"


class NoteFormat(KnowledgeFormat):
    """A file that is recognised by its path alone, and parsed by the reader of the same name."""

    # Naming the point marks this class as a base, and no format itself.
    extension_point = FORMATS
    fallback = 2

    @property
    def reader(self) -> Reader:
        return READERS[self.name]

    def recognises(self, file: Candidate) -> bool:
        return file.suffix in self.reader.suffixes and not file.path.name.startswith(_LOCK)

    def read(self, file: Candidate) -> Contents:
        return note_contents(self._document(file), file.uri)

    def _document(self, file: Candidate) -> Document:
        return self.reader.read(read_bytes(file.path, limit=self.reader.limit), file.uri)


class Markdown(NoteFormat):
    name = "markdown"

    def read(self, file: Candidate) -> Contents:
        return markdown_contents(self._document(file), file.uri)


class Html(NoteFormat):
    name = "html"

    def recognises(self, file: Candidate) -> bool:
        is_template = not _TEMPLATES.isdisjoint(PurePosixPath(file.uri).parts)
        return super().recognises(file) and (file.named or not is_template)


class Notebook(NoteFormat):
    name = "notebook"


class Pdf(NoteFormat):
    name = "pdf"


class Word(NoteFormat):
    name = "word"


class Slides(NoteFormat):
    name = "slides"


class Spreadsheet(NoteFormat):
    name = "spreadsheet"


class Rows(NoteFormat):
    name = "rows"


class Latex(NoteFormat):
    name = "latex"


class Bibtex(NoteFormat):
    name = "bibtex"


class Text(NoteFormat):
    name = "text"
    fallback = 3

    def recognises(self, file: Candidate) -> bool:
        if file.named:
            return file.suffix not in _NOT_PROSE
        if super().recognises(file):
            return not _MACHINE_TEXT.fullmatch(file.path.name)
        return _BARE_NAMES.fullmatch(file.path.name) is not None


#: In the order in which they are asked.
NOTE_FORMATS = (
    *(Markdown(), Html(), Notebook(), Pdf(), Word(), Slides(), Spreadsheet(), Rows()),
    *(Latex(), Bibtex(), Text()),
)
