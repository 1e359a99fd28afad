"""Writing a file of ``.kk/knowledge/``. The same knowledge gives the same bytes."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict, astuple
from datetime import UTC, datetime
from typing import Any, cast

from ...ontology.memories import memory_id
from ...ontology.names import name_key
from ...ontology.slots import Slot
from ...store.records import derive_id
from ...workspace.checkout import Checkout
from .format import (
    DEFAULT_SCOPE,
    FOLDER,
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

_LONGEST, _RULE_WORDS = 100, 6
# Git cannot check these out on Windows.
_DEVICES = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")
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


def blob_of(file: KnowledgeFile, checkout: Checkout) -> str:
    """The id that git will give the file."""
    data, algorithm = file_text(file).encode(), checkout.hashes.algorithm.removeprefix("blob-")
    return hashlib.new(algorithm, b"blob %d\0" % len(data) + data).hexdigest()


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


def path_for(file: KnowledgeFile) -> str:
    """Where a new file goes. Every clone chooses the same path, so that git sees a conflict."""
    folder = FOLDER if file.scope == DEFAULT_SCOPE else f"{FOLDER}{file.scope}/"
    return f"{folder}{_name(file)}.toml"


def _name(file: KnowledgeFile) -> str:
    match said := file.content:
        case SharedSlot():
            first = said.claims[0]
            if first.entity and first.slot:
                return f"claims/{_joined(first.entity, *Slot.parse(first.slot))}"
            words = re.findall(r"[a-z0-9]+", first.value.lower())[:_RULE_WORDS]
            return f"rules/{_marked('-'.join(words), *first.value.split())}"
        case SharedLink():
            return f"links/{_joined(said.source, said.type, said.target)}"
        case SharedEntity():
            name = _joined(said.name)
            return f"entities/{_marked(name, said.name.casefold()) if said.exact else name}"
        case SharedMemory():
            given = said.ref, said.speaker, said.session, said.at
            return f"memories/{memory_id(file.scope, said.text, *given)}"


def _joined(*names: str) -> str:
    """Plain on every file system. A name that had to be altered gets a hash of the true one."""
    keys = [name_key(name) for name in names]
    plain = "-".join(re.sub(r"[^a-z0-9]", "", key) for key in keys)
    is_faithful = plain.split("-") == keys and len(plain) <= _LONGEST
    return plain if is_faithful and not _DEVICES.fullmatch(plain) else _marked(plain, *keys)


def _marked(name: str, *parts: str) -> str:
    return derive_id(name[:_LONGEST].strip("-"), *parts)[:-8].lstrip("_")
