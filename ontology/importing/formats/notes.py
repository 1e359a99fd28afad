"""Notes and documentation: Markdown, reStructuredText, AsciiDoc and plain text."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from ....protocol.errors import KernelError
from ...readers import limits
from ...readers.dates import parse_time
from ...readers.documents import Document
from ...readers.markdown import read_markdown
from ...readers.passages import passages
from ...readers.prose import parse_prose
from ...readers.text import read_text
from ...readers.wiki import hashtags, wikilinks
from ..candidate import TABLES, Candidate
from ..contents import Contents, FoundEntity, FoundLink, FoundMemory
from ..registry import KnowledgeFormat
from .front_matter import FrontMatter

HEADING_SEPARATOR = " > "

_MARKDOWN = frozenset({".md", ".markdown", ".mdown", ".mkd", ".mdx"})
_PROSE = frozenset({".txt", ".text", ".rst", ".adoc", ".asciidoc"})
_NOT_PROSE = TABLES | {".html", ".htm", ".xml", ".json", ".pdf", ".rtf", ".svg"}
_BARE_NAMES = re.compile(r"(README|NOTES|TODO|FAQ|INSTALL|HACKING|CONTRIBUTING)(\.gz)?")
_MACHINE_TEXT = re.compile(r"(requirements.*|constraints.*|CMakeLists|robots|LICEN[CS]E.*)\.txt")
_NAMES_ITS_FOLDER = frozenset({"readme", "index", "_index"})
_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")


class Markdown(KnowledgeFormat):
    name = "markdown"
    fallback = 2

    def recognises(self, file: Candidate) -> bool:
        return file.suffix in _MARKDOWN

    def read(self, file: Candidate) -> Contents:
        return markdown_contents(read_markdown(file.path, name=file.uri), file.uri)


class Text(KnowledgeFormat):
    name = "text"
    fallback = 3

    def recognises(self, file: Candidate) -> bool:
        if file.named:
            return file.suffix not in _NOT_PROSE
        if file.suffix in _PROSE:
            return not _MACHINE_TEXT.fullmatch(file.path.name)
        return _BARE_NAMES.fullmatch(file.path.name) is not None

    def read(self, file: Candidate) -> Contents:
        text = read_text(file.path, limit=limits.DOCUMENT_BYTES)
        restructured = ".rst" in file.path.name.lower() or "\n.. " in text
        document = parse_prose(text, asciidoc=not restructured)
        title = document.title or _stem(file.uri)
        memories = _memories(document, file.uri, title, _date_in_name(file.uri))
        return Contents(title=title, memories=list(memories))


def markdown_contents(document: Document, uri: str) -> Contents:
    """A note's passages. A note with wikilinks or properties is also an entity, with links."""
    stem = _stem(uri)
    title = document.title or stem
    front = FrontMatter(document, uri)
    subject = front.entity or title
    contents = Contents(title=title, claims=front.claims(subject), links=front.links(subject))
    contents.problems = [*document.problems, *front.problems]

    code = {
        line
        for section in document.sections
        for block in section.blocks
        if block.kind == "code"
        for line in range(block.line, block.end_line + 1)
    }
    for memory in _memories(document, uri, title, front.at or _date_in_name(uri)):
        prose = "" if {memory.line, memory.end_line} <= code else memory.text
        targets, tags = wikilinks(prose), hashtags(prose)
        contents.links += [
            FoundLink(source=subject, type="links_to", target=target, line=memory.line)
            for target in targets
        ]
        contents.entities += map(_concept, tags)
        tagged = tuple(dict.fromkeys(front.tags + tags))
        contents.memories.append(replace(memory, about=targets + tags, tags=tagged))

    if contents.claims or contents.links or front.declares_entity:
        also = () if stem in (subject, _folder(uri)) or _DATE.fullmatch(stem) else (stem,)
        entity = FoundEntity(
            name=subject,
            line=1,
            type=front.type,
            description=front.description,
            aliases=front.aliases + also,
        )
        contents.subject = subject
        contents.entities += [entity, *map(_concept, front.tags)]
    return contents


def _concept(tag: str) -> FoundEntity:
    return FoundEntity(name=tag, type="concept", declared=False)


def _memories(
    document: Document, uri: str, title: str, at: datetime | None
) -> Iterator[FoundMemory]:
    seen = Counter[str]()
    for passage in passages(document):
        heading = HEADING_SEPARATOR.join(filter(None, dict.fromkeys((title, *passage.headings))))
        seen[passage.text] += 1
        yield FoundMemory(
            # Without its heading, or a new one would bring back what was forgotten or erased.
            identity=(uri, passage.text, str(seen[passage.text])),
            text=passage.text,
            line=passage.line,
            end_line=passage.end_line,
            thread=uri,
            kind="passage",
            ref=f"{uri}:{passage.line}",
            at=at,
            heading=heading,
        )


def _stem(uri: str) -> str:
    name = PurePosixPath(uri.removesuffix(".gz"))
    while name.suffix.lower() in _MARKDOWN | _PROSE:
        name = name.with_suffix("")
    return (name.name.lower() in _NAMES_ITS_FOLDER and _folder(uri)) or name.name


def _folder(uri: str) -> str:
    return PurePosixPath(uri).parent.name


def _date_in_name(uri: str) -> datetime | None:
    with suppress(KernelError):
        if found := _DATE.search(PurePosixPath(uri).name):
            return parse_time(found[0])
    return None
