"""Who calls, uses or extends a symbol. Only the files that have its name are looked at.

A reference is *certain* if scopes, imports and types lead from it to that symbol. It is *possible*
if the name fits and the owner is unknown, or if the symbol overrides the one that it leads to.
"""

import posixpath
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .imports import module_of
from .lookup import (
    CALLED,
    LOST,
    NAMED,
    UNKNOWN,
    Defined,
    Lookup,
    Sources,
    Value,
    Wrapped,
    language_at,
)
from .symbols.languages import family_of
from .symbols.names import OWN, Use

#: Where all references are listed, one that may mean more symbols than this is left out.
MOST_POSSIBLE = 8
_STRUCTURAL = ("go", "javascript")
_CONTAINERS = re.compile(r"\b(?:Mutex|RwLock|RefCell|Vec|Option|Result|\w*(?:List|Set|Map))\.\w+$")
_KINDS: Sequence[Use] = ("calls", "extends", "uses")


class Reference(NamedTuple):
    path: str
    #: The symbol that holds it. It is empty for code at the top of a file.
    holder: str
    line: int
    kind: Use
    certain: bool
    target_path: str
    target: str


class References:
    """Of one tree. Threads may share it."""

    def __init__(self, code: Sources) -> None:
        self._code, self._lookup = code, Lookup(code)
        self._lock = threading.Lock()
        self._to: dict[tuple[str, str], list[Reference]] = {}
        self._named: dict[tuple[str, str], list[Defined]] = {}

    def to(self, path: str, symbol: str) -> list[Reference]:
        """Its direct callers and users, the certain ones first. A call of a class runs its
        constructor, and an import is no use."""
        with self._lock:
            if (path, symbol) not in self._to:
                found = (r for target in self._symbols_of(path, symbol) for r in self._seek(target))
                self._to[path, symbol] = _distinct(found)
            return self._to[path, symbol]

    def made_by(self, path: str, symbol: str | None = None) -> list[Reference]:
        """What the symbol and its members call and use, or all of the file."""
        with self._lock:
            return _distinct(self._made_by(path, symbol))

    def all(self) -> Iterator[Reference]:
        """Every reference of the tree. What that reads is let go afterwards, since it is large."""
        paths, passing = self._code.own_sources, References(self._code)
        passing._lookup.load(paths)
        self._code.files_with({word for path in paths for word in passing._lookup.names(path).used})
        for path in paths:
            yield from passing.made_by(path)

    def _seek(self, target: Defined) -> Iterator[Reference]:
        lookup, family = self._lookup, family_of(target.path)
        owner = target.name.rpartition(".")[0].rpartition(".")[2]
        is_constructor = bool(owner) and target.last in (
            owner,
            language_at(target.path).constructor,
        )
        # Each name that it goes by, with a file that gives it that name.
        wanted = [(name, target.path) for name in (target.last, *[owner] * is_constructor)]
        seen = set[tuple[str, str]]()
        for name, origin in wanted:
            files = [p for p in self._files_with(name, origin) if family_of(p) == family]
            lookup.load(files := [path for path in files if (path, name) not in seen])
            for path in files:
                seen.add((path, name))
                names = lookup.names(path)
                for kind, holder, chain, lines in names.used.get(name, ()):
                    value = lookup.value(path, chain, CALLED if kind == "calls" else NAMED)
                    certain = self._reaches(path, kind, chain, value, target)
                    if certain or (certain is not None and name == target.last):
                        yield from _at(path, holder, lines, kind, certain, target)
                    if kind == "extends" and is_constructor and name != target.last:
                        wanted.append((holder.rpartition(".")[2], path))
                for alias in names.renamed.get(name, ()):
                    value = lookup.value(path, OWN + alias, CALLED)
                    if self._reaches(path, "calls", "", value, target):
                        wanted.append((alias.rpartition(".")[2], path))

    def _files_with(self, name: str, origin: str) -> list[str]:
        if name != "default":
            return self._code.files_with([name])[name]
        # A default export is imported under any name, but from a module of this one.
        word = max(re.findall(r"\w+", posixpath.basename(module_of(origin))), key=len, default="")
        beside = [p for p in self._code.own_sources if p.startswith(module_of(origin) + "/")]
        return [*self._code.files_with([word])[word], *self._code.files_with([name])[name], *beside]

    def _made_by(self, path: str, symbol: str | None) -> Iterator[Reference]:
        lookup = self._lookup
        for name, uses in lookup.names(path).used.items():
            for kind, holder, chain, lines in uses:
                if symbol is not None and not f"{holder}.".startswith(f"{symbol}."):
                    continue
                value = lookup.value(path, chain, CALLED if kind == "calls" else NAMED)
                targets = self._direct(kind, value)
                is_member = isinstance(value, Defined) and "." in value.name
                if is_member or value is UNKNOWN or value is LOST or isinstance(value, Wrapped):
                    others = self._namesakes(family_of(path), name)
                    targets = [*targets, *others] if len(others) <= MOST_POSSIBLE else targets
                for target in dict.fromkeys(targets):
                    if (certain := self._reaches(path, kind, chain, value, target)) is not None:
                        yield from _at(path, holder, lines, kind, certain, target)

    def _direct(self, kind: Use, value: Value) -> list[Defined]:
        """The symbols that a use of the value runs or names."""
        lookup = self._lookup
        if isinstance(value, Defined) and value.kind == "module" and not value.name:
            value = lookup.member(value, "default", CALLED) or value
        if not isinstance(value, Defined) or value.kind == "field":
            return []
        found = lookup.namesakes(value)
        if kind == "calls" and value.kind == "class":
            made = lookup.member(value, language_at(value.path).constructor or value.last, CALLED)
            found = [*found, *(lookup.namesakes(made) if isinstance(made, Defined) else ())]
        return [symbol for each in found for symbol in self._symbols_of(each.path, each.name)]

    def _reaches(
        self, path: str, kind: Use, chain: str, value: Value, target: Defined
    ) -> bool | None:
        """True if this use certainly reaches the target, False if it may, and None if it cannot."""
        lookup = self._lookup
        if value is LOST or value is UNKNOWN:
            return False if value is LOST or "." in target.name else None
        if isinstance(value, Wrapped):
            # What was taken for a standard container may be the project's own of that name.
            return False if _CONTAINERS.search(target.name) else None
        if not isinstance(value, Defined):
            return None
        if target in self._direct(kind, value):
            rivals = [d for d in lookup.namesakes(target) if d.kind in ("function", "value")]
            if len(rivals) < 2 or target.path not in {rival.path for rival in rivals}:
                return True
            # Several programs or platforms each define it. A file means its own, if it has one.
            return (target.path == path or None) if any(r.path == path for r in rivals) else False
        if "." not in target.name or value.last != target.last or "." not in value.name:
            return None
        if value.kind == "declared" and family_of(path) in _STRUCTURAL:
            return False
        receiver, owner = lookup.receiver(path, chain), lookup.owner(target)
        is_class = isinstance(owner, Defined) and owner.kind == "class"
        overrides = is_class and isinstance(owner, Defined) and receiver in lookup.ancestors(owner)
        return False if overrides else None

    def _symbols_of(self, path: str, name: str) -> list[Defined]:
        return [_symbol(path, name)] * (name in self._lookup.symbols(path, name.rpartition(".")[2]))

    def _namesakes(self, family: str, name: str) -> list[Defined]:
        if (family, name) not in self._named:
            files = [p for p in self._code.files_with([name])[name] if family_of(p) == family]
            symbols = self._lookup.symbols
            self._named[family, name] = [_symbol(p, s) for p in files for s in symbols(p, name)]
        return self._named[family, name]


def _symbol(path: str, name: str) -> Defined:
    """Of a target only the path and the name are compared, so all are given one kind."""
    return Defined(path, name, "function")


def _at(
    path: str, holder: str, lines: Iterable[int], kind: Use, certain: bool, target: Defined
) -> Iterator[Reference]:
    return (
        Reference(path, holder, line, kind, certain, target.path, target.name) for line in lines
    )


def _distinct(found: Iterable[Reference]) -> list[Reference]:
    """One for each line and target: the certain one, and a call rather than a use."""
    ordered = sorted(found, key=lambda r: (not r.certain, r.path, r.line, _KINDS.index(r.kind)))
    first: dict[tuple[object, ...], Reference] = {}
    for each in ordered:
        first.setdefault((each.path, each.line, each.target_path, each.target), each)
    return list(first.values())
