"""What a note says: its passages, and the structure in its front matter, wikilinks and tags."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from ....ontology.dates import parse_time
from ....ontology.records import REPLACED
from ....protocol.errors import KernelError
from ....protocol.field_names import field_name
from ...formats.documents import Document
from ...formats.passages import passages
from ...formats.readers import BY_SUFFIX
from ...formats.standing import standing
from ...formats.wiki import hashtags, note_name, typed_links, wikilinks
from ..contents import Contents, FoundEntity, FoundLink, FoundMemory
from .front_matter import FrontMatter

HEADING_SEPARATOR = " > "

_SUFFIX = re.compile(rf"(?i)(?<=.)(?:{'|'.join(map(re.escape, BY_SUFFIX))})+$")
_NAMES_ITS_FOLDER = frozenset({"readme", "index", "_index"})
_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")
_RELATIONS = frozenset({"relations", "relationships"})


def note_contents(document: Document, uri: str, at: datetime | None = None) -> Contents:
    """A document's title and passages. Each passage of a record that has ended says so."""
    title, record = document.title or _stem(uri), standing(document)
    shown = f"{title} ({record.ended})" if record.ended else title
    contents = Contents(title=title, problems=list(document.problems))
    seen = Counter[str]()
    for passage in passages(record.body):
        below = (heading for heading in dict.fromkeys(passage.headings) if heading != title)
        part = document.part_at(passage.line)
        seen[passage.text] += 1
        contents.memories.append(
            FoundMemory(
                # Without its heading, or a new one would bring back what was forgotten or erased.
                identity=(uri, passage.text, str(seen[passage.text])),
                text=passage.text,
                line=passage.line if part is None else None,
                end_line=passage.end_line if part is None else None,
                thread=uri,
                kind="passage",
                ref=f"{uri}:{passage.line}" if part is None else uri + part,
                at=at or record.at or _date_in_name(uri),
                heading=HEADING_SEPARATOR.join(filter(None, (shown, *below))),
                tags=(REPLACED,) if record.ended else (),
            )
        )
    return contents


def markdown_contents(document: Document, uri: str) -> Contents:
    """A note's passages. A note with wikilinks or properties is also an entity, with links."""
    front = FrontMatter(document, uri)
    contents = note_contents(document, uri, front.at)
    subject = front.entity or document.title or _stem(uri)
    contents.claims, contents.links = front.claims(subject), front.links(subject)
    contents.problems += front.problems

    code = {
        line
        for section in document.sections
        for block in section.blocks
        if block.kind == "code"
        for line in range(block.line, block.end_line + 1)
    }
    for place, memory in enumerate(contents.memories):
        prose = "" if {memory.line, memory.end_line} <= code else memory.text
        contents.links += _links(subject, memory, prose)
        contents.entities += map(_concept, tags := hashtags(prose))
        tagged = tuple(dict.fromkeys(front.tags + tags + memory.tags))
        contents.memories[place] = replace(memory, about=wikilinks(prose) + tags, tags=tagged)

    if contents.claims or contents.links or front.declares_entity:
        stem = _stem(uri)
        also = () if stem in (subject, _folder(uri)) or _DATE.fullmatch(stem) else (stem,)
        entity = FoundEntity(
            name=subject,
            line=1,
            type=front.type,
            description=front.description,
            aliases=front.aliases + also,
        )
        contents.subject, contents.subject_is_title = subject, not front.entity
        contents.entities = [entity, *contents.entities, *map(_concept, front.tags)]
    return contents


def _links(subject: str, memory: FoundMemory, prose: str) -> Iterator[FoundLink]:
    headings = (memory.heading or "").split(HEADING_SEPARATOR)
    listed = not _RELATIONS.isdisjoint(map(field_name, headings[1:]))
    for type, target in typed_links(prose, among_relations=listed):
        yield FoundLink(
            source=subject, type=type, target=note_name(target), path=target, line=memory.line
        )


def _concept(tag: str) -> FoundEntity:
    return FoundEntity(name=tag, type="concept", declared=False)


def _stem(uri: str) -> str:
    name = _SUFFIX.sub("", PurePosixPath(uri.removesuffix(".gz")).name)
    return (name.lower() in _NAMES_ITS_FOLDER and _folder(uri)) or name


def _folder(uri: str) -> str:
    return PurePosixPath(uri).parent.name


def _date_in_name(uri: str) -> datetime | None:
    with suppress(KernelError):
        if found := _DATE.search(PurePosixPath(uri).name.replace("_", "-")):
            return parse_time(found[0])
    return None
