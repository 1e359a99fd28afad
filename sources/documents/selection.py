"""Which files of a checkout are its documents."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

from ...ontology.rules.formats import is_instruction_file, is_personal
from ...workspace.ignoring import IgnoreRules, read_or_empty
from ...workspace.tree import LINK, Tree
from ..export.destination import MARKER
from ..formats.folders import KKIGNORE, is_never_content, is_not_ours
from ..importing.candidate import Candidate
from ..importing.formats.notes import NOTE_FORMATS, Markdown, NoteFormat
from ..importing.registry import Exclusion

# There, a page, a table or a text file is a part of the program.
_PROGRAM = re.compile(r"(?:^|/)(?:src|lib|app|static|public|assets|tests?|__tests__|spec)/")
_ALWAYS_PROSE = (".rst", ".adoc", ".asciidoc", ".ipynb", ".tex", ".bib", "")
_DOCS = re.compile(r"(?:^|/)(?:docs?|documentation)/")


@lru_cache(maxsize=200_000)
def format_of(path: str) -> NoteFormat | None:
    """How the file is read, if by its path it is a document."""
    file = Candidate(Path(path), path, folder=".")
    format = next((format for format in NOTE_FORMATS if format.recognises(file)), None)
    # GitHub looks for CONTRIBUTING.md and its kin in this one hidden folder. A template is a form.
    community = isinstance(format, Markdown) and re.fullmatch(
        r"(?i)\.github/(?!.*template)[^/]+", path
    )
    if format is None or (is_never_content(path) and not community) or path.endswith(".gz"):
        return None
    is_prose = isinstance(format, Markdown) or file.suffix in _ALWAYS_PROSE
    is_data = not is_prose and _PROGRAM.search(path) and not _DOCS.search(path)
    if is_data or is_not_ours(path) or is_instruction_file(path) or is_personal(path):
        return None
    return format


def bears_on_documents(path: str) -> bool:
    return format_of(path) is not None or path.endswith((KKIGNORE, MARKER))


def documents_of(
    root: Path, tree: Tree, skip: Collection[str], exclusions: Sequence[Exclusion]
) -> dict[str, str]:
    """The id of each document's content, by its path."""
    ignored = IgnoreRules(lambda folder: read_or_empty(root / folder / KKIGNORE))
    exports = tuple(p.removesuffix(MARKER) for p in tree.files if p.endswith(f"/{MARKER}"))
    return {
        path: file.id
        for path, file in tree.files.items()
        if format_of(path) and file.mode != LINK and path not in skip
        if not (path.startswith(exports) or ignored.ignores(path))
        if not any(exclusion.reason(root / path) for exclusion in exclusions)
    }
