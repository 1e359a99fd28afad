"""What a note's front matter says about the note's subject."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

from ....protocol.errors import KernelError
from ...readers.documents import Document
from ...readers.fields import field_name
from ...readers.problems import Problem
from ...readers.wiki import unlinked, wikilinks
from ..contents import FoundClaim, FoundLink
from ..values import Fields, members, scalar_text

T = TypeVar("T")

_ASPECT = "properties"
_DATES = ("date", "at", "created")
# Keys that are read for another purpose, or that only steer a site generator or an editor.
_NOT_A_PROPERTY = re.compile(
    r"title|entity|type|alias(es)?|tags?|description|date|at|created|updated|modified|lastmod"
    r"|id|uid|layout|template|slug|permalink|url|redirect.*|sidebar.*|nav.*|menu.*|weight|order"
    r"|draft|publish(ed)?|toc.*|hide.*|css.*|icon|image|cover|banner|keywords|comments|lang"
)


class FrontMatter:
    """A value that cannot be read is listed in ``problems`` and costs only itself."""

    def __init__(self, document: Document, uri: str) -> None:
        self._document, self._uri = document, uri
        self.problems: list[Problem] = []
        fields = Fields(document.front_matter)
        self.entity = self._read(fields.text, "entity")
        self.type = self._read(fields.text, "type")
        self.description = self._read(fields.text, "description")
        self.at = self._read(fields.time, *_DATES)
        self.aliases = self._read(fields.texts, "aliases", "alias") or ()
        tags = self._read(fields.texts, "tags", "tag") or ()
        # "#a #b" is two tags, while "machine learning" is one.
        parts = (part.strip() for tag in tags for part in re.split(r"(?:^|\s)#", unlinked(tag)))
        self.tags = tuple(dict.fromkeys(filter(None, parts)))

    @property
    def declares_entity(self) -> bool:
        return bool(self.entity or self.type or self.aliases)

    def claims(self, subject: str) -> list[FoundClaim]:
        return [
            FoundClaim(entity=subject, slot=f"{_ASPECT}/{group}/{key}", value=value, line=line)
            for group, key, values, line in self._properties()
            if (value := ", ".join(text for text in values if not wikilinks(text)))
        ]

    def links(self, subject: str) -> list[FoundLink]:
        """``depends_on: "[[Ledger]]"`` is a link of that type; a tag is a weak one to a concept."""
        typed = [
            FoundLink(source=subject, type=key, target=target, line=line)
            for _, key, values, line in self._properties()
            for target in wikilinks(" ".join(values))
        ]
        return typed + [
            FoundLink(source=subject, type="related_to", target=tag, strength=0.3, reason="Tagged")
            for tag in self.tags
        ]

    def _properties(self) -> Iterator[tuple[str, str, list[str], int]]:
        for key, value in self._document.front_matter.items():
            if not key or _NOT_A_PROPERTY.fullmatch(key):
                continue
            line = self._document.front_matter_lines.get(key, 1)
            if isinstance(value, dict):
                for inner, member in cast("Mapping[str, Any]", value).items():
                    yield key, field_name(inner), _texts(member), line
            else:
                yield "general", key, _texts(value), line

    def _read(self, getter: Callable[..., T], *names: str) -> T | None:
        try:
            return getter(*names)
        except KernelError as error:
            lines = self._document.front_matter_lines
            line = next((lines[name] for name in names if name in lines), 1)
            self.problems.append(Problem.of(error, self._uri, line))
            return None


def _texts(value: object, depth: int = 0) -> list[str]:
    texts: list[str] = []
    for member in members(value):
        if isinstance(member, list):
            texts += _texts(cast("list[Any]", member), depth + 1)
        elif not isinstance(member, dict) and (text := scalar_text(member)):
            # YAML reads an unquoted [[Note]] as a list within a list.
            texts.append(f"[[{text}]]" if depth else text)
    return texts
