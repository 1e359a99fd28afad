"""BibTeX: a bibliography's entries, and the same as a document."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from ...protocol.problems import Problem
from ...protocol.text import clean, decode, one_line
from .converted import converting
from .documents import Block, Document, Outline
from .latex import as_printed

_SHOWN = (
    *("author", "editor", "year", "date", "title", "journal", "journaltitle", "booktitle"),
    *("publisher", "institution", "doi", "url", "abstract", "note", "annote", "keywords"),
)


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    line: int
    #: As they are written, by their names in lower case.
    fields: Mapping[str, str]

    def text(self, name: str) -> str:
        written = self.fields.get(name, "")
        return one_line(written if name in ("doi", "url") else clean(as_printed(written)))


def parse_entries(data: bytes, *, name: str) -> tuple[list[Entry], list[Problem]]:
    from bibtexparser.entrypoint import parse_string

    # What it cannot parse is reported as a problem, so its own warnings would say that twice.
    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)

    with converting(name, "BibTeX"):
        library = parse_string(decode(data, name=name))
    entries = [
        Entry(e.key, (e.start_line or 0) + 1, {f.key.lower(): str(f.value) for f in e.fields})
        for e in library.entries
    ]
    message, hint = "The entry cannot be read.", "Close its braces, and give it a key of its own."
    lines = ((block.start_line or 0) + 1 for block in library.failed_blocks)
    return entries, [Problem(name, line, "invalid_entry", message, hint) for line in lines]


def parse_bibtex(data: bytes, *, name: str) -> Document:
    """Each entry under its key, as a list of references would print it."""
    entries, problems = parse_entries(data, name=name)
    outline = Outline()
    for entry in entries:
        outline.heading(f"@{entry.key}", 1, entry.line)
        text = ". ".join(part.rstrip(".") for field in _SHOWN if (part := entry.text(field)))
        outline.add(Block("paragraph", entry.line, entry.line, text, text))
    return Document(outline.sections(), problems=tuple(problems))
