"""What a chain of ``symbols.names`` stands for, followed through the files of one tree."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar

from .contents import NAMES, Contents
from .imports import Resolver
from .symbols import Outline, names
from .symbols.languages import Language, family_of, language_for
from .symbols.names import BASES, CALL, ITEM, LIST, NO_NAMES, STAR, TYPED, Kind, Names, name_in

T = TypeVar("T")


class Sources(Protocol):
    """What is needed of a checkout's code."""

    contents: Contents

    @cached_property
    def resolver(self) -> Resolver: ...
    @cached_property
    def own_sources(self) -> Sequence[str]: ...
    def ids(self, paths: Iterable[str]) -> dict[str, str]: ...
    def outlines(self, paths: Iterable[str]) -> dict[str, Outline]: ...
    def files_with(self, words: Collection[str]) -> dict[str, list[str]]: ...


class Vague(Enum):
    #: Any object, or any member of the name that was asked for.
    UNKNOWN = "unknown"
    #: Any symbol of the name that was asked for, a member or not.
    LOST = "lost"
    #: Nothing of this project.
    OUTSIDE = "outside"
    NOTHING = "nothing"


class Defined(NamedTuple):
    """What a file defines. A class also stands for its instances. A file is a nameless module."""

    path: str
    name: str
    kind: Kind

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]


class Package(NamedTuple):
    """A namespace that several files share. In Go it is a folder."""

    family: str
    name: str


class Wrapped(NamedTuple):
    #: A container of it, a function that returns it, or the bases of that class.
    how: str
    inner: "Value"


Value = Defined | Package | Wrapped | Vague
UNKNOWN, LOST, OUTSIDE, NOTHING = Vague
_SUPER = "super"

# One name may be a module and a function, or a field and a method. What follows it tells which.
CALLED: Sequence[Kind] = ("function", "class", "declared", "value", "field", "module")
_OWNER: Sequence[Kind] = ("module", "class", "value", "field", "function", "declared")
NAMED: Sequence[Kind] = ("class", "value", "field", "function", "declared", "module")
_DEEPEST = 40


class Lookup:
    """It remembers its answers. One thread at a time may ask."""

    def __init__(self, code: Sources) -> None:
        self._code = code
        self._names: dict[str, Names] = {}
        self._symbols: dict[str, dict[str, list[str]]] = {}
        self._members: dict[str, dict[str, list[str]]] = {}
        self._known: dict[tuple[object, ...], Any] = {}
        #: Answers that hold for now, each with the depth of the question on which it rests.
        self._open: dict[tuple[object, ...], tuple[Any, int]] = {}
        self._depth = self._ring = 0

    def load(self, paths: Iterable[str]) -> None:
        """Reading many files at once is quicker than reading each when it is needed."""
        new = self._code.ids(path for path in paths if path not in self._names)
        self._names |= self._code.contents.read(NAMES, new)

    def names(self, path: str) -> Names:
        if path not in self._names:
            self.load([path])
        return self._names.setdefault(path, NO_NAMES)

    def symbols(self, path: str, last: str) -> Sequence[str]:
        """The full names of the file's symbols that end in this part."""
        if path not in self._symbols:
            outline = self._code.outlines([path])[path]
            self._symbols[path] = _by_last_part(symbol.name for symbol in outline.symbols)
        return self._symbols[path].get(last, ())

    def value(self, path: str, chain: str, kinds: Sequence[Kind] = NAMED) -> Value:
        """What the chain names. Where several things have that name, the first of ``kinds``."""
        return self._once(self._value, UNKNOWN, path, chain, kinds)

    def receiver(self, path: str, chain: str) -> Value:
        """That of which the chain's last step is a member."""
        start = chain.rpartition("\t")[0]
        if "\t" in start or start[:1] != names.LOOKUP:
            return self._held(self.value(path, start, _OWNER)) if start else UNKNOWN
        return self._defined(path, start[1:], _OWNER) or UNKNOWN

    def member(self, owner: Value, name: str, kinds: Sequence[Kind]) -> Value | None:
        """None if it has no such member."""
        return self._once(self._member, None, owner, name, kinds)

    def ancestors(self, kind: Defined) -> list[Defined]:
        """The class, and then its bases in the order in which they are searched."""
        return self._once(self._ancestors, [kind], kind)

    def owner(self, member: Defined) -> Value:
        """The class of a method, which may be defined in another file."""
        parts = member.name.split(".")[:-1]
        return self._held(self.value(member.path, "\t".join([names.LOOKUP, *parts]), _OWNER))

    def namesakes(self, one: Defined) -> list[Defined]:
        """Where the files of a package share their names, all that define this one."""
        if not language_at(one.path).one_namespace or ":" in one.name:
            return [one]
        return self._once(self._namesakes, [one], self._package(one.path), one.name) or [one]

    def _once(self, work: Callable[..., T], meanwhile: T, *arguments: object) -> T:
        """``meanwhile`` answers a question that leads back to itself, as imports in a ring do.

        What rests on such an answer is kept only until the question at the ring's start is
        answered. Otherwise an answer would depend on what was asked before.
        """
        key, depth, outer = (work.__name__, *arguments), self._depth, self._ring
        if key in self._known:
            return self._known[key]
        if key in self._open or depth > _DEEPEST:
            answer, start = self._open.get(key, (meanwhile, 0))
            self._ring = min(outer, start)
            return answer
        first = len(self._open)
        self._open[key], self._depth, self._ring = (meanwhile, depth), depth + 1, depth
        try:
            answer = work(*arguments)
        finally:
            start, self._depth, self._ring = self._ring, depth, min(outer, self._ring)
            while start == depth and len(self._open) > first:
                self._open.popitem()
        if start == depth:
            self._known[key] = answer
        else:
            self._open[key] = answer, start
        return answer

    def _value(self, path: str, chain: str, kinds: Sequence[Kind]) -> Value:
        root, *steps = chain.split("\t")
        roles = [CALLED if step == CALL else _OWNER for step in steps] + [kinds]
        mark, rest = root[0], root[1:]
        if mark in (names.LOOKUP, names.ANY_MACRO, names.FIXTURE, names.LOOSE):
            value = self._first_name(path, mark, rest, steps[0], roles[1])
            steps, roles = steps[1:], roles[1:]
        elif mark == names.MODULE:
            value = self._module(path, rest)
            # `from a import b` names the module `a.b` if `a` has no __init__.py, or stands in it.
            while (
                value in (OUTSIDE, Defined(path, "", "module"))
                and steps
                and family_of(path) == "python"
            ):
                rest += "." * bool(rest.strip(".")) + steps[0]
                value, steps, roles = self._module(path, rest), steps[1:], roles[1:]
        else:
            value = self._root(path, mark, rest, roles[0])
        for step, role in zip(steps, roles[1:], strict=True):
            value = self._step(language_at(path), value, step, role)
        return value

    def _root(self, path: str, mark: str, name: str, kinds: Sequence[Kind]) -> Value:
        if mark == names.HERE:
            return Defined(path, name, "module")
        if mark == names.GLOBAL:
            return Package(family_of(path), "")
        if mark == names.SUPER:
            return Wrapped(_SUPER, Defined(path, name, "class"))
        if mark == names.OWN:
            return self._defined(path, name, kinds) or UNKNOWN
        return {names.OUTSIDE: OUTSIDE, names.NOTHING: NOTHING}.get(mark, UNKNOWN)

    def _module(self, path: str, name: str) -> Value:
        if not (files := self._code.resolver.files(path, name)):
            return OUTSIDE
        return (
            self._package(files[0]) if family_of(path) == "go" else Defined(files[0], "", "module")
        )

    def _package(self, path: str) -> Package:
        family = family_of(path)
        return Package(
            family, posixpath.dirname(path) if family == "go" else self.names(path).package
        )

    def _first_name(
        self, path: str, mark: str, scope: str, name: str, kinds: Sequence[Kind]
    ) -> Value:
        if mark == names.LOOSE:
            return LOST
        if mark == names.ANY_MACRO:
            return self._once(self._macro, OUTSIDE, path, name)
        if mark == names.FIXTURE:
            folders = [path[: at + 1] for at in reversed(range(len(path))) if path[at] == "/"]
            files = [path, *self._code.ids(f"{folder}conftest.py" for folder in (*folders, ""))]
            return _first(self._defined(file, name, CALLED) for file in files) or UNKNOWN
        return _first(self._visible(path, scope, name, kinds)) or self._undefined(path, name)

    def _visible(
        self, path: str, scope: str, name: str, kinds: Sequence[Kind]
    ) -> Iterator[Value | None]:
        """What a bare name may be, from the innermost scope outwards."""
        language = language_at(path)
        while scope:
            around = self._defined(path, scope, _OWNER) or self.owner(
                Defined(path, f"{scope}.", "field")
            )
            # Inside a class, its own name means the class and not its constructor.
            if not (language.implicit_self and name == scope.rpartition(".")[2]):
                yield self.member(around, name, kinds)
            scope = scope.rpartition(".")[0]
        yield self._defined(path, name, kinds)
        package = self._package(path)
        while language.one_namespace:
            yield self._in_package(package, name, kinds)
            if language.family in ("go", "java") or not package.name:
                break
            package = Package(package.family, package.name.rpartition(".")[0])
        yield self._starred(path, "", name, kinds)

    def _undefined(self, path: str, name: str) -> Value:
        language = language_at(path)
        if language.imports_name == "packages":
            return Package(language.family, name)
        if language.implicit_self:
            return LOST
        if language.family == "rust" and (crate := self._code.resolver.crate(name)):
            return Defined(crate, "", "module")
        if language.family != "javascript":
            return OUTSIDE
        # A script that imports nothing shares its names with the other scripts of its page.
        is_script = path.endswith(".js") and not self._code.outlines([path])[path].imports
        declaring = (file for file in self._holders("javascript", name) if file.endswith(".d.ts"))
        is_declared = any(name in self.names(file).defined for file in declaring)
        return LOST if is_script or is_declared else OUTSIDE

    def _macro(self, path: str, name: str) -> Value:
        outlines = self._code.outlines(self._holders("rust", name))
        found = [
            Defined(file, symbol.name, "function")
            for file, outline in outlines.items()
            for symbol in outline.symbols
            if symbol.kind == "macro" and symbol.name.rpartition(".")[2] == name
        ]
        found = [each for each in found if each.path == path][:1] or found
        return found[0] if len(found) == 1 else LOST if found else OUTSIDE

    def _step(self, language: Language, value: Value, step: str, kinds: Sequence[Kind]) -> Value:
        if step == LIST:
            return Wrapped(LIST, value)
        if step == CALL:
            return self._result(value)
        if step == TYPED:
            return UNKNOWN if self._held(value) is OUTSIDE else value
        if step == ITEM:
            held = self._held(value)
            is_class = isinstance(held, Defined) and held.kind == "class"
            options = self._bases(held) if is_class and isinstance(held, Defined) else [held]
            return next(
                (o.inner for o in options if isinstance(o, Wrapped) and o.how == LIST), UNKNOWN
            )
        # An object literal is a variable that has members.
        is_variable = isinstance(value, Defined) and value.kind == "value"
        if is_variable and (own := self.member(value, step, kinds)):
            return own
        held = self._held(value)
        if isinstance(held, Wrapped) and held.how == LIST:
            if step in language.keeps_items or step in language.gives_item:
                return Wrapped(CALL, held if step in language.keeps_items else held.inner)
            return UNKNOWN if language.open_types else OUTSIDE
        if found := self.member(held, step, kinds):
            return found
        if isinstance(held, Package):
            return (
                OUTSIDE
                if language.family == "go"
                else Package(held.family, name_in(held.name, step))
            )
        if isinstance(held, Defined) and held.kind == "module":
            return LOST
        if language.family == "rust" and step in ("clone", "default") and isinstance(held, Defined):
            return Wrapped(CALL, held)
        if held is OUTSIDE or held is LOST:
            return held
        # In C++ an unknown owner may be a namespace.
        return LOST if language.family == "c" else UNKNOWN

    def _result(self, called: Value) -> Value:
        called = self._held(called)
        if isinstance(called, Wrapped):
            return {CALL: called.inner, _SUPER: called}.get(called.how, UNKNOWN)
        if not isinstance(called, Defined):
            return UNKNOWN
        if called.kind == "module":
            default = self._defined(called.path, "default", CALLED)
            return self._result(default) if default and default != called else UNKNOWN
        return called if called.kind == "class" else self._once(self._agreed, UNKNOWN, called)

    def _held(self, value: Value) -> Value:
        """For a variable, what it holds."""
        if isinstance(value, Defined) and value.kind in ("value", "field"):
            return self._once(self._agreed, UNKNOWN, value)
        return value

    def _agreed(self, one: Defined) -> Value:
        """The one thing that all assignments to a variable give, or all returns of a function."""
        chains = self.names(one.path).defined.get(one.name, {}).get(one.kind, ())
        values = {self._held(self.value(one.path, chain, _OWNER)) for chain in chains} - {NOTHING}
        return values.pop() if len(values) == 1 else UNKNOWN

    def _defined(self, path: str, name: str, kinds: Sequence[Kind]) -> Value | None:
        """What the file itself defines or imports under this full name."""
        if (entry := self.names(path).defined.get(name)) is None:
            return None
        # Rust's `mod cart;` has a chain, to the file of that module.
        files = entry.get("module", ())
        own = [
            Defined(path, name, k) for k in kinds if k in entry and not (k == "module" and files)
        ]
        options: list[Value | None] = [*own, *(self.value(path, chain) for chain in files)]
        if kinds[0] not in entry:
            # While an alias is being followed it stands for nothing, as in `use spawn::spawn`.
            options += [
                self._once(self._alias, None, path, c, kinds) for c in entry.get("alias", ())
            ]

        def rank(option: Value) -> tuple[bool, bool, int]:
            if not isinstance(option, Defined):
                return True, isinstance(option, Vague), 0
            # As in `except ImportError: fast = None`, a variable may stand in for an import.
            stands_in = "alias" in entry and option in own and option.kind == "value"
            return False, stands_in, kinds.index(option.kind)

        found = sorted(dict.fromkeys(filter(None, options)), key=rank)
        # Two imports of one name are for different platforms or builds, and either may hold.
        functions = [
            each for each in found[:2] if isinstance(each, Defined) and each.kind == "function"
        ]
        return LOST if len(functions) == 2 and not own else next(iter(found), None)

    def _alias(self, path: str, chain: str, kinds: Sequence[Kind]) -> Value:
        return self._value(path, chain, kinds)

    def _member(self, owner: Value, name: str, kinds: Sequence[Kind]) -> Value | None:
        if isinstance(owner, Package):
            return self._in_package(owner, name, kinds)
        skipped = 0
        if isinstance(owner, Wrapped) and owner.how == _SUPER:
            owner, skipped = owner.inner, 1
        if not isinstance(owner, Defined):
            return None
        if owner.kind == "module":
            return _first(self._in_module(owner, name, kinds))
        field = None
        for each in self._lineage(owner, skipped):
            for path, full in self._places(each, name):
                found = self._defined(path, full, kinds)
                # An attribute that is merely assigned may be declared by a base, or be a method.
                if not (isinstance(found, Defined) and found.kind == "field"):
                    return found
                if kinds is not CALLED and family_of(path) in ("go", "rust"):
                    return found
                field = found if field is None or self._held(field) is UNKNOWN else field
        return field

    def _lineage(self, owner: Defined, skipped: int) -> Iterator[Defined]:
        """Its bases are worked out only when the class itself does not answer."""
        if not skipped:
            yield owner
        if owner.kind == "class":
            yield from self.ancestors(owner)[1:]

    def _in_module(
        self, module: Defined, name: str, kinds: Sequence[Kind]
    ) -> Iterator[Value | None]:
        path, scope, family = module.path, module.name, family_of(module.path)
        if family == "rust" and name == "super" and scope:
            yield Defined(path, scope.rpartition(".")[0], "module")
        yield self._defined(path, name_in(scope, name), kinds)
        is_above = family == "rust" and name in ("super", "crate")
        if not is_above:
            yield self._starred(path, scope, name, kinds)
        if family == "python" or is_above or path.endswith("/lib.rs"):
            file = self._code.resolver.submodule(path, name)
            yield Defined(file, "", "module") if file else None
        if family == "javascript" and not scope:
            # What CommonJS exports is both a module and its default.
            default = self._defined(path, "default", _OWNER)
            yield (
                module
                if name == "default"
                else default and self.member(self._held(default), name, kinds)
            )

    def _starred(self, path: str, scope: str, name: str, kinds: Sequence[Kind]) -> Value | None:
        """What an import of all names brings in. The last such import wins."""
        for chain in reversed(
            self.names(path).defined.get(name_in(scope, STAR), {}).get("alias", ())
        ):
            if found := self.member(self._held(self.value(path, chain, _OWNER)), name, kinds):
                return found
        return None

    def _in_package(self, package: Package, name: str, kinds: Sequence[Kind]) -> Value | None:
        found = self._once(self._namesakes, list[Defined](), package, name)
        return _first(self._defined(each.path, name, kinds) for each in found)

    def _namesakes(self, package: Package, name: str) -> list[Defined]:
        """Those that are merely declared come last."""
        files = self._holders(package.family, last := name.rpartition(".")[2])
        if package.family == "go":
            files = [path for path in files if self._package(path) == package]
        self.load(files := [path for path in files if name in self.symbols(path, last)])
        found: list[Defined] = []
        for path in (path for path in files if self._package(path) == package):
            kinds = self.names(path).defined.get(name, {})
            found += [Defined(path, name, kind) for kind in CALLED if kind in kinds][:1]
        return sorted(found, key=lambda each: each.kind == "declared")

    def _holders(self, family: str, word: str) -> list[str]:
        return [path for path in self._code.files_with([word])[word] if family_of(path) == family]

    def _places(self, owner: Defined, name: str) -> Iterator[tuple[str, str]]:
        """The files that give the class a member of this name, with its full name in each."""
        if (own := f"{owner.name}.{name}") in self.names(owner.path).defined:
            yield owner.path, own
        language = language_at(owner.path)
        if (
            owner.kind != "class"
            or ":" in owner.name
            or not (language.one_namespace or language.open_types)
        ):
            return
        files = self._holders(language.family, owner.last)
        if language.family == "go":
            files = [
                p for p in files if name != BASES and self._package(p) == self._package(owner.path)
            ]
        if name != BASES:
            files = sorted({*files} & {*self._holders(language.family, name)})
        elif language.family not in ("rust", "ruby"):
            return
        self.load(files)
        for path in files:
            for full in self._members_named(path, name):
                if (
                    (path, full) != (owner.path, own)
                    and f".{full}".endswith(f".{owner.last}.{name}")
                    and self.owner(Defined(path, full, "field")) in self.namesakes(owner)
                ):
                    yield path, full

    def _members_named(self, path: str, name: str) -> Sequence[str]:
        if path not in self._members:
            self._members[path] = _by_last_part(self.names(path).defined)
        return self._members[path].get(name, ())

    def _bases(self, kind: Defined) -> list[Value]:
        return [
            self._held(self.value(path, chain, NAMED))
            for path, name in self._places(kind, BASES)
            for chain in self.names(path).defined[name]["alias"]
        ]

    def _ancestors(self, kind: Defined) -> list[Defined]:
        bases = [
            base for base in self._bases(kind) if isinstance(base, Defined) and base.kind == "class"
        ]
        every = [each for base in bases for each in self.ancestors(base) if each != kind]
        # A base that several share comes after all of them.
        return [kind, *reversed(dict.fromkeys(reversed(every)))]


def language_at(path: str) -> Language:
    found = language_for(path)
    assert found is not None
    return found


def _by_last_part(full_names: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict[str, list[str]](list)
    for name in dict.fromkeys(full_names):
        found[name.rpartition(".")[2]].append(name)
    return found


def _first(options: Iterable[Value | None]) -> Value | None:
    return next((option for option in options if option is not None), None)
