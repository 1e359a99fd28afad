"""What a note's front matter says about the note's subject."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

from ....protocol.errors import KernelError
from ....protocol.field_names import field_name
from ....protocol.problems import Problem
from ...formats.documents import Document
from ...formats.wiki import linked_paths, note_name, unlinked, wikilinks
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
    r"|public|filters|exclude_from_graph_view"
)


class FrontMatter:
    """A value that cannot be read is listed in ``problems`` and costs only itself."""

    def __init__(self, document: Document, uri: str) -> None:
        self._document, self._uri = document, uri
        self.problems: list[Problem] = []
        self.entity = next(iter(self._names("entity")), None)
        # Obsidian lets any property be a list. The first type is the entity's; all make a claim.
        self._types = self._names("type")
        self.type = self._types[0] if self._types else None
        self.description = " ".join(_texts(document.front_matter.get("description"))) or None
        firsts = {name: members(document.front_matter.get(name))[:1] for name in _DATES}
        dates = Fields({name: unlinked(text) for name in _DATES for text in _texts(firsts[name])})
        self.at = self._read(dates.time, *_DATES)
        self.aliases = self._names("aliases", "alias", split=True)
        tags = self._names("tags", "tag", split=True)
        # "#a #b" is two tags, while "machine learning" is one.
        parts = (part.strip() for tag in tags for part in re.split(r"(?:^|\s)#", tag))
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
            FoundLink(source=subject, type=key, target=note_name(path), path=path, line=line)
            for _, key, values, line in self._properties()
            for path in linked_paths(" ".join(values))
        ]
        return typed + [
            FoundLink(source=subject, type="related_to", target=tag, strength=0.3, reason="Tagged")
            for tag in self.tags
        ]

    def as_text(self) -> str:
        """The description, the aliases and the properties, a line for each."""
        named = [("description", self.description), ("aliases", ", ".join(self.aliases))]
        named += [("type", self.type if len(self._types) == 1 else None)]
        for group, key, values, _ in self._properties():
            named.append((key if group == "general" else f"{group} {key}", ", ".join(values)))
        return "\n".join(f"{name}: {value}" for name, value in named if value)

    def _properties(self) -> Iterator[tuple[str, str, list[str], int]]:
        for key, value in self._document.front_matter.items():
            line = self._document.front_matter_lines.get(key, 1)
            if key == "type" and len(self._types) > 1:
                yield "general", key, list(self._types), line
            elif not key or _NOT_A_PROPERTY.fullmatch(key):
                continue
            elif isinstance(value, dict):
                for inner, member in cast("Mapping[str, Any]", value).items():
                    yield key, field_name(inner), _texts(member), line
            else:
                yield "general", key, _texts(value), line

    def _names(self, *keys: str, split: bool = False) -> tuple[str, ...]:
        """The members of a list, or one value. With ``split``, commas part one value too."""
        for key in keys:
            value = self._document.front_matter.get(key)
            listed = value.split(",") if split and isinstance(value, str) else value
            if names := [unlinked(text) for text in _texts(listed)]:
                return tuple(dict.fromkeys(names))
        return ()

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
