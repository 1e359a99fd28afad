"""Where a new file goes. Every clone chooses the same path, so that git sees a conflict."""

import re

from ...store.records import derive_id
from ..memories import memory_id
from ..names import name_key
from ..slots import Slot
from .format import (
    DEFAULT_SCOPE,
    FOLDER,
    KnowledgeFile,
    SharedEntity,
    SharedLink,
    SharedMemory,
    SharedSlot,
)

_LONGEST, _RULE_WORDS = 100, 6
# Git cannot check these out on Windows.
_DEVICES = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")


def path_for(file: KnowledgeFile) -> str:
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
