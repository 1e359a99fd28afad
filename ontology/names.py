"""Names: when two spellings are one name, and which known names a text holds."""

import re
import unicodedata
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..operations import Host, Service
from ..store.followers import Follower
from ..store.journal import Commit, Position
from ..store.records import derive_id
from ..store.view import View
from .records import Name

# Scripts written without spaces, and pictographs: each character is a word.
_SINGLE = "\u0e00-\u0eff\u2190-\u2bff\u3040-\u30ff\u3400-\u9fff\U0001f000-\U0003ffff"
_BETWEEN = "\x00-/:-@\\[-`{-\xbf\u2000-\u206f\u3000-\u303f\ufe00-\ufe0f"
_WORD = re.compile(f"[{_SINGLE}]|[^{_BETWEEN}{_SINGLE}]+(?:(?:\\+\\+|#)(?!\\w))?")
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", word.casefold()))
    return unicodedata.normalize("NFC", bare)


def _joined(key: str, word: str) -> str:
    # v1.2 is not v12.
    return f"{key}.{word}" if key[-1:].isdigit() and word[:1].isdigit() else key + word


def name_key(name: str) -> str:
    """What all spellings of a name share: case, Latin accents and separators do not count.

    ``Billing Service``, ``billing-service`` and ``BillingService`` have one key. ``C``, ``C++``
    and ``C#`` have three, and so do names that differ in a digit.
    """
    key = ""
    for word in _WORD.findall(name):
        key = _joined(key, _fold(word))
    return key or name.strip()


def name_id(scope: str, name: str) -> str:
    return derive_id("name", scope, name_key(name))


class Found(NamedTuple):
    name: Name
    start: int
    end: int


class NameMatcher:
    """Finds names in a text, at word boundaries. One thread may change it while others read."""

    def __init__(self, names: Iterable[Name] = ()) -> None:
        self._by_key: dict[str, dict[str, Name]] = {}
        self._by_id = {name.id: name for name in names}
        for name in self._by_id.values():
            self._by_key.setdefault(name.key, {})[name.id] = name
        self._keys = sorted(self._by_key)

    def __len__(self) -> int:
        return len(self._by_id)

    def add(self, name: Name) -> None:
        if name.key not in self._by_key:
            insort(self._keys, name.key)
        self._by_key[name.key] = {**self._by_key.get(name.key, {}), name.id: name}
        self._by_id[name.id] = name

    def remove(self, id: str) -> None:
        if name := self._by_id.pop(id, None):
            self._by_key[name.key] = {i: n for i, n in self._by_key[name.key].items() if i != id}

    def names(self) -> list[Name]:
        return list(self._by_id.values())

    def find(self, text: str) -> Iterator[Found]:
        """Every occurrence of every name, in any scope; they may overlap."""
        keys = self._keys
        if not keys:
            return
        words = [(_fold(word[0]), word.start(), word.end()) for word in _WORD.finditer(text)]
        for first, (_, start, _) in enumerate(words):
            key = ""
            for index in range(first, len(words)):
                key = _joined(key, words[index][0])
                at = bisect_left(keys, key)
                if at == len(keys) or not keys[at].startswith(key):
                    break
                for name in self._by_key.get(key, {}).values():
                    yield Found(name, start, words[index][2])


class Names(Service, Follower):
    """Every committed name, in memory."""

    eager = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.matcher = NameMatcher()
        host.store.follow(self)

    def position(self) -> Position | None:
        return None

    def apply(self, commit: Commit) -> None:
        for id in commit.changes.removed(Name):
            self.matcher.remove(id)
        for name in commit.changes.put(Name):
            self.matcher.add(name)

    def rebuild(self, graph: View, position: Position) -> None:
        self.matcher = NameMatcher(graph.find(Name))
