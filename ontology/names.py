"""The ids of names, and which known names a text holds."""

from bisect import bisect_left, insort
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ..operations import Context
from ..store.changes import ChangeSet
from ..store.records import derive_id
from ..store.view import View
from .indexes import Index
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
        #: The ids of each entity's names. Some may have been removed or moved since.
        self._by_entity: dict[str, tuple[str, ...]] = {}
        for name in self._by_id.values():
            self._by_key.setdefault(name.key, {})[name.id] = name
            self._note_entity(name)
        self._keys = sorted(self._by_key)

    @classmethod
    def of(cls, graph: View) -> "NameMatcher":
        return cls(graph.find(Name))

    def copy(self) -> "NameMatcher":
        twin = NameMatcher()
        twin._by_key, twin._by_id, twin._keys = {**self._by_key}, {**self._by_id}, [*self._keys]
        twin._by_entity = {**self._by_entity}
        return twin

    def apply(self, changes: ChangeSet) -> None:
        for id in changes.removed(Name):
            self.remove(id)
        for name in changes.put(Name):
            self.add(name)

    def __len__(self) -> int:
        return len(self._by_id)

    def add(self, name: Name) -> None:
        if name.key not in self._by_key:
            insort(self._keys, name.key)
        self._by_key[name.key] = {**self._by_key.get(name.key, {}), name.id: name}
        self._by_id[name.id] = name
        self._note_entity(name)

    def _note_entity(self, name: Name) -> None:
        if name.id not in (ids := self._by_entity.get(name.entity_id, ())):
            self._by_entity[name.entity_id] = (*ids, name.id)

    def namesakes(self, entity_id: str, scopes: Collection[str]) -> list[str]:
        """The entity's id, and those of the entities that other of the scopes call the same."""
        names = (self._by_id.get(id) for id in self._by_entity.get(entity_id, ()))
        others = (
            other.entity_id
            for name in names
            if name and name.entity_id == entity_id
            for other in self._by_key[name.key].values()
            if other.scope != name.scope and other.scope in scopes
        )
        return list(dict.fromkeys([entity_id, *others]))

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


class Names(Index[NameMatcher]):
    """Every committed name, in memory."""

    eager, kind, made_of = True, NameMatcher, (Name,)


def known_names(ctx: Context) -> NameMatcher:
    return ctx.service(Names).seen_by(ctx)
