"""The ids of names, and which known names a text holds."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..operations import Host, Service
from ..store.followers import Follower
from ..store.journal import Commit, Position
from ..store.records import derive_id
from ..store.view import View
from .name_keys import WORD, fold, joined
from .name_keys import name_key as name_key
from .records import Name


def name_id(scope: str, name: str) -> str:
    return derive_id("name", scope, name_key(name))


def spelling_id(scope: str, name: str) -> str:
    """The id of a name that is kept apart from another with its key, as ``.NET`` from ``NET``."""
    return derive_id("name", scope, name_key(name), name.casefold())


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
        words = [(fold(word[0]), word.start(), word.end()) for word in WORD.finditer(text)]
        for first, (_, start, _) in enumerate(words):
            key = ""
            for index in range(first, len(words)):
                key = joined(key, words[index][0])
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
