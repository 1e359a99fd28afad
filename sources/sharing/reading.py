"""Reading the files of ``.kk/knowledge/``. One that is not wholly understood says nothing."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from difflib import get_close_matches
from pathlib import PurePosixPath
from typing import Any, TypeVar, cast

from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...protocol.text import decode
from .format import (
    DEFAULT_SCOPE,
    FORMAT,
    MARKER,
    SCOPES,
    Content,
    KnowledgeFile,
    SharedAnchor,
    SharedClaim,
    SharedEntity,
    SharedLink,
    SharedMemory,
    SharedSlot,
    is_knowledge_file,
)

C = TypeVar("C", bound=Content)

_CLAIMS = ("fact", "constraint", "rule")
_STATEMENTS = (*_CLAIMS, "link", "entity", "memory")
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")
_LONGEST_NAME, _LONGEST_TEXT = 300, 1_000_000


@dataclass
class Knowledge:
    files: dict[str, KnowledgeFile] = field(default_factory=dict[str, KnowledgeFile])
    problems: list[Problem] = field(default_factory=list[Problem])

    def each(self, kind: type[C]) -> Iterator[tuple[str, C]]:
        """The contents of one kind, each with its file's path."""
        found = ((path, file.content) for path, file in self.files.items())
        return ((path, content) for path, content in found if isinstance(content, kind))

    def claims(self) -> Iterator[tuple[str, SharedClaim]]:
        return ((path, claim) for path, slot in self.each(SharedSlot) for claim in slot.claims)


def read_knowledge(files: Mapping[str, bytes]) -> Knowledge:
    """Read files, given by their paths from the checkout's root. Other files are passed over.

    Give the marker too: if it names a format that is not known, nothing else is read.
    """
    knowledge = Knowledge()
    try:
        if MARKER in files:
            _require_format(files[MARKER])
    except KernelError as error:
        return Knowledge(problems=[Problem.of(error, MARKER)])
    for path in sorted(filter(is_knowledge_file, files)):
        try:
            knowledge.files[path] = _read_file(files[path], path)
        except KernelError as error:
            knowledge.problems.append(Problem.of(error, path))
    return knowledge


def _require_format(data: bytes) -> None:
    table = _parse(data, MARKER)
    if (version := table.text("format")) != str(FORMAT):
        raise KernelError(
            "unknown_knowledge_format",
            f"The shared knowledge has format {version}, and this release reads format {FORMAT}.",
            hint="Upgrade Knowledge Kernel. Until then these files are neither read nor written.",
            line=table.line_of("format"),
        )


def _read_file(data: bytes, path: str) -> KnowledgeFile:
    table = _parse(data, path)
    if (scope := table.text("scope") or DEFAULT_SCOPE) not in SCOPES:
        raise table.error("scope", "Only the scopes `default` and `shared` are shared.")
    content: Content
    match word := table.statement(_STATEMENTS):
        case "link":
            source, type, target = table.triple(word, "FROM, TYPE, TO")
            confidence, strength = table.share("confidence", 0.7), table.share("strength", 1.0)
            content = SharedLink(source, type, target, confidence, strength, table.text("reason"))
        case "entity":
            content = _entity(table)
        case "memory":
            content = _memory(table)
        case _:
            content = _slot(table)
    table.finish()
    return KnowledgeFile(scope, content, table.line_of(word))


def _slot(table: "_Table") -> SharedSlot:
    claims = [_claim(table)]
    for other in table.tables("also"):
        claims.append(claim := _claim(other))
        other.finish()
        if not claim.entity or (claim.entity, claim.slot) != (claims[0].entity, claims[0].slot):
            raise _invalid("`also` is for more values of the same entity and slot.", claim.line)
    return SharedSlot(tuple(claims))


def _claim(table: "_Table") -> SharedClaim:
    if (word := table.statement(_CLAIMS)) == "rule":
        entity, slot, value = None, None, table.text(word) or ""
    else:
        entity, slot, value = table.triple(word, "ENTITY, SLOT, VALUE")
    claim = SharedClaim(
        entity,
        slot,
        value,
        confidence=table.share("confidence", 1.0),
        anchors=_anchors(table),
        line=table.line_of(word),
    )
    if word == "fact":
        return claim
    return replace(
        claim,
        kind="constraint",
        applies_to=table.texts("for"),
        protects=table.texts("protect"),
        check=table.text("check"),
    )


def _entity(table: "_Table") -> SharedEntity:
    return SharedEntity(
        name=table.text("entity", _LONGEST_NAME) or "",
        type=table.text("type", _LONGEST_NAME) or "unknown",
        description=table.text("description"),
        aliases=table.texts("aliases", _LONGEST_NAME),
        pinned=table.flag("pinned"),
        exact=table.flag("exact"),
    )


def _memory(table: "_Table") -> SharedMemory:
    return SharedMemory(
        text=table.text("memory") or "",
        ref=table.text("ref"),
        speaker=table.text("speaker", _LONGEST_NAME),
        session=table.text("session", _LONGEST_NAME),
        at=table.time("at"),
        expires_at=table.time("expires_at"),
        hints=table.texts("hints"),
        tags=table.texts("tags", _LONGEST_NAME),
        anchors=_anchors(table),
    )


def _anchors(table: "_Table") -> tuple[SharedAnchor, ...]:
    anchors: list[SharedAnchor] = []
    for each in table.tables("anchors"):
        path = each.text("path")
        if not path or path.startswith("/") or ".." in PurePosixPath(path).parts:
            raise table.error("anchors", "An anchor needs a `path` from the checkout's root.")
        symbol, cited = each.text("symbol"), each.flag("cited")
        anchors.append(
            SharedAnchor(path, symbol, cited, each.text("fingerprint"), each.text("blob"))
        )
        each.finish()
    return tuple(anchors)


def _parse(data: bytes, path: str) -> "_Table":
    text = decode(data, name=path)
    # Asked first, since markers inside a text of several lines would be valid TOML.
    if marker := _CONFLICT.search(text):
        raise KernelError(
            "merge_conflict",
            "It has git's conflict markers.",
            hint="Keep the lines that are right and remove the markers. "
            "Until then the store keeps what it had.",
            line=text.count("\n", 0, marker.start()) + 1,
        )
    try:
        # A number stays as it was written, so that 3.10 does not become 3.1.
        return _Table(tomllib.loads(text, parse_float=str), text.split("\n"))
    except (ValueError, RecursionError) as error:
        place = _PLACE.search(str(error))
        line = int(place[1]) if place and place[1] else text.rstrip().count("\n") + 1
        raise _invalid(f"It is not valid TOML: {_PLACE.sub('', str(error))}.", line) from None


def _invalid(message: str, line: int) -> KernelError:
    return KernelError(
        "invalid_knowledge",
        message,
        hint='Mend that line. A file reads like: fact = ["Billing", "deploy/region", "eu-west-1"]',
        line=line,
    )


class _Table:
    """A TOML table whose values are checked as they are taken."""

    def __init__(self, values: dict[str, Any], lines: list[str], start: int = 1) -> None:
        self._values, self._lines, self._start = values, lines, start
        self._asked: set[str] = set()

    def statement(self, words: tuple[str, ...]) -> str:
        found = [word for word in self._values if word in words]
        if len(found) != 1:
            message = f"It must have exactly one of the keys {', '.join(words)}."
            raise self.error(found[1] if found else next(iter(self._values), ""), message)
        return found[0]

    def text(self, key: str, longest: int = _LONGEST_TEXT) -> str | None:
        value = self._take(key)
        return None if value is None else self._as_text(key, value, longest)

    def texts(self, key: str, longest: int = _LONGEST_TEXT) -> tuple[str, ...]:
        return tuple(self._as_text(key, value, longest) for value in self._list(key))

    def triple(self, key: str, form: str) -> tuple[str, str, str]:
        match self._list(key):
            case [first, second, third]:
                names = [self._as_text(key, name, _LONGEST_NAME) for name in (first, second)]
                return names[0], names[1], self._as_text(key, third, _LONGEST_TEXT)
            case _:
                raise self.error(key, f"`{key}` takes three texts: [{form}].")

    def flag(self, key: str) -> bool:
        if not isinstance(value := self._take(key) or False, bool):
            raise self.error(key, f"`{key}` takes true or false.")
        return value

    def share(self, key: str, default: float) -> float:
        written = self.text(key) or repr(default)
        if not re.fullmatch(r"\d*\.?\d+(e-\d+)?", written) or float(written) > 1:
            raise self.error(key, f"`{key}` takes a number from 0 to 1.")
        return float(written)

    def time(self, key: str) -> datetime | None:
        if (value := self._take(key)) is None:
            return None
        if not isinstance(value, date):
            raise self.error(key, f"`{key}` takes a time without quotes: 2026-03-01T09:00:00Z.")
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)

    def tables(self, key: str) -> list["_Table"]:
        found = self._list(key)
        if not all(isinstance(each, dict) for each in found):
            raise self.error(key, f"`{key}` takes tables.")
        headers = [n for n, line in enumerate(self._lines, 1) if line.strip() == f"[[{key}]]"]
        starts = headers if len(headers) == len(found) else [self.line_of(key)] * len(found)
        return [_Table(each, self._lines, at) for each, at in zip(found, starts, strict=True)]

    def finish(self) -> None:
        """Refuse a key that nothing asked for: a misspelt `protect` would protect nothing."""
        for key in (key for key in self._values if key not in self._asked):
            near = get_close_matches(key, self._asked, 1)
            guess = f" Did you mean `{near[0]}`?" if near else ""
            raise self.error(key, f"The key `{key}` has no meaning here.{guess}")

    def line_of(self, key: str) -> int:
        assigned = re.compile(rf"(?:^|[{{,])\s*{re.escape(key)}\s*=")
        numbers = range(self._start, len(self._lines) + 1)
        return next((n for n in numbers if assigned.search(self._lines[n - 1])), self._start)

    def error(self, key: str, message: str) -> KernelError:
        return _invalid(message, self.line_of(key))

    def _take(self, key: str) -> Any:
        self._asked.add(key)
        return self._values.get(key)

    def _list(self, key: str) -> list[Any]:
        value = self._take(key)
        if isinstance(value, list):
            return cast("list[Any]", value)
        return [] if value is None else [value]

    def _as_text(self, key: str, value: Any, longest: int) -> str:
        if isinstance(value, int):
            value = str(value).lower()
        if not isinstance(value, str) or not value.strip():
            raise self.error(key, f"`{key}` takes text in quotes, which may not be empty.")
        if len(value) > longest:
            raise self.error(key, f"A text in `{key}` has more than {longest:,} characters.")
        return value
