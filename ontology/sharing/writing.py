"""Writing a file of ``.kk/knowledge/``. The same knowledge gives the same bytes."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict, astuple
from datetime import UTC, datetime
from typing import Any, cast

from .format import (
    DEFAULT_SCOPE,
    FORMAT,
    KnowledgeFile,
    SharedAnchor,
    SharedClaim,
    SharedEntity,
    SharedLink,
    SharedMemory,
    SharedSlot,
)

MARKER_TEXT = f"""\
# What this project's agents know, kept by Knowledge Kernel: one fact, rule, link, entity or
# memory a file. Edit, add and delete them by hand if you like. `kk share --help` says more.
format = {FORMAT}
"""

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}
# Reading would drop these, or a reviewer would not see them.
_UNSEEN = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff"
_IN_ONE_LINE = re.compile(f'[\\\\"\n\t{_UNSEEN}]')
# Also a run of quotes, and the start of a line that looks like one of git's conflict markers.
_IN_SEVERAL_LINES = re.compile(f'[\\\\{_UNSEEN}]|"(?="|\\Z)|^[<=>|](?=[<=>|]{{6}})', re.MULTILINE)


def file_text(file: KnowledgeFile) -> str:
    first, *others = _tables(file)
    if file.scope != DEFAULT_SCOPE:
        first["scope"] = file.scope
    return "\n[[also]]\n".join(map(_lines, [first, *others]))


def texts_of(file: KnowledgeFile) -> Iterator[str]:
    """Every name and text in it."""
    left: list[Any] = [astuple(file.content)]
    while left:
        if isinstance(value := left.pop(), str):
            yield value
        elif isinstance(value, tuple):
            left += cast("tuple[Any, ...]", value)


def _tables(file: KnowledgeFile) -> Iterator[dict[str, Any]]:
    match content := file.content:
        case SharedSlot():
            yield from map(_claim, content.claims)
        case SharedLink():
            statement = {"link": (content.source, content.type, content.target)}
            yield statement | _fields(content, "confidence", "strength", "reason")
        case SharedEntity():
            names = ("type", "description", "aliases", "pinned", "exact")
            yield {"entity": content.name} | _fields(content, *names)
        case SharedMemory():
            names = ("ref", "speaker", "session", "at", "expires_at", "hints", "tags", "anchors")
            yield {"memory": content.text} | _fields(content, *names)


def _claim(claim: SharedClaim) -> dict[str, Any]:
    word = "constraint" if claim.kind == "constraint" else "fact"
    triple = (claim.entity, claim.slot, claim.value)
    statement: dict[str, Any] = {word: triple} if claim.entity else {"rule": claim.value}
    terms = {"for": claim.applies_to, "protect": claim.protects, "check": claim.check}
    statement |= {key: value for key, value in terms.items() if value}
    return statement | _fields(claim, "confidence", "anchors")


def _fields(record: Any, *names: str) -> dict[str, Any]:
    """Those that differ from their defaults."""
    values = {name: getattr(record, name) for name in names}
    return {n: v for n, v in values.items() if v != record.__dataclass_fields__[n].default}


def _lines(table: dict[str, Any]) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in table.items())


def _value(value: Any) -> str:
    match value:
        case str():
            return _quoted(value)
        case datetime():
            return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
        case SharedAnchor():
            given = (f"{key} = {_value(each)}" for key, each in asdict(value).items() if each)
            return f"{{ {', '.join(given)} }}"
        case tuple():
            items = cast("tuple[Any, ...]", value)
            if isinstance(items[0], SharedAnchor):
                return "".join(["[\n", *(f"  {_value(item)},\n" for item in items), "]"])
            return f"[{', '.join(map(_value, items))}]"
        case _:
            return repr(value).lower()


def _quoted(text: str) -> str:
    if "\n" in text:
        quoted = f'"""\n{_IN_SEVERAL_LINES.sub(_escape, text)}"""'
    elif re.search(r'[\\"]', text) and not re.search(f"['{_UNSEEN}]", text) and _is_composed(text):
        quoted = f"'{text}'"
    else:
        quoted = f'"{_IN_ONE_LINE.sub(_escape, text)}"'
    # Reading composes Unicode, which must not change a text that was stored otherwise.
    return quoted if _is_composed(quoted) else re.sub(r"[^\x00-\x7f]", _escape, quoted)


def _is_composed(text: str) -> bool:
    return unicodedata.is_normalized("NFC", text)


def _escape(found: re.Match[str]) -> str:
    code = ord(found[0])
    return _ESCAPES.get(found[0]) or (f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}")
