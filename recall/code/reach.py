"""What some code reaches: its direct callers, and the tests that a change to it may break."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...codegraph.code import Code, Place, last_part
from ...codegraph.file_kinds import is_test
from ...codegraph.likely_tests import likely_tests
from ...codegraph.references import Reference
from ...operations import Reply
from ...workspace.tree import Tree
from .answers import quoted
from .targets import Target

T = TypeVar("T")

_TOLD_NAMES = 4


class Caller(Reply):
    path: str
    #: The symbol that holds the use. It is empty for code outside any.
    name: str
    line: int
    #: False if the name fits but its owner is not known, or if it may run an override.
    certain: bool
    #: ``calls``, ``uses`` or ``extends``, and the symbol to which it does that.
    kind: str
    symbol: str

    @classmethod
    def of(cls, use: Reference) -> "Caller":
        path, name, line, kind, certain, _, symbol = use
        return cls(path=path, name=name, line=line, certain=certain, kind=kind, symbol=symbol)

    @property
    def verb(self) -> str:
        return self.kind if self.certain else f"may {self.kind[:-1]}"

    @property
    def worded(self) -> str:
        return " ".join(f"{self.path}:{self.line} {self.name} {self.verb} {self.symbol}".split())


class TestHit(Reply):
    path: str
    #: The tests in it that reach the code through calls, the nearest first.
    names: list[str]
    why: list[str]
    #: Whether calls lead from it to the code. Otherwise only its history or its names tie it.
    reaches: bool

    __test__ = False

    @property
    def worded(self) -> str:
        names = [name if " " not in name else quoted(name) for name in self.names[:_TOLD_NAMES]]
        names += [f"and {len(self.names) - _TOLD_NAMES} more"] * (len(self.names) > _TOLD_NAMES)
        return f"{self.path}{': ' * bool(names)}{', '.join(names)} [{'; '.join(self.why)}]"


@dataclass(frozen=True)
class Subject:
    """The files and symbols that were named or changed, and the references to those symbols."""

    code: Code
    paths: list[str]
    symbols: list[Place]
    references: list[Reference]

    @classmethod
    def named(cls, code: Code, targets: Sequence[Target]) -> "Subject":
        """A file stands for all its symbols, and then its own uses of them are left out."""
        paths, symbols, references = list[str](), list[Place](), list[Reference]()
        for target in targets:
            is_folder = target.path.endswith("/")
            files = (
                [p for p in code.entries if p.startswith(target.path)]
                if is_folder
                else [target.path]
            )
            if target.lines:
                places = [Place(target.path, target.symbol)] if target.symbol else []
            else:
                places = [
                    Place(p, s) for p, each in code.outlines(files).items() for s in each.symbols
                ]
            inside = set[str]() if target.lines else set(files)
            references += [use for use in _references(code, places) if use.path not in inside]
            paths, symbols = paths + files, symbols + places
        return cls(code, _distinct(paths), _distinct(symbols), _distinct(references))

    @classmethod
    def changed(cls, code: Code, before: Tree) -> "Subject":
        """The callers of a symbol that was removed are those of its calls that are still there."""
        paths = [path for path in code.tree.changes_since(before) if not path.startswith(".kk/")]
        symbols = code.changed_symbols(before)
        names = {path: {s.name for s in code.symbols(path)} for path in {s.path for s in symbols}}
        kept = [place for place in symbols if place.symbol.name in names[place.path]]
        gone = [place for place in symbols if place.symbol.name not in names[place.path]]
        left = _left_over(code, before, gone) if gone else ()
        return cls(code, paths, symbols, _distinct([*left, *_references(code, kept)]))

    def callers(self) -> list[Caller]:
        """The certain ones first, and of those the ones outside the tests."""
        order = sorted(self.references, key=lambda use: (not use.certain, is_test(use.path)))
        return [Caller.of(use) for use in order]

    def tests(self, failures: Mapping[str, int] = {}) -> list[TestHit]:
        found = likely_tests(self.code, self.paths, self.symbols, self.references, failures)
        return [TestHit(**test._asdict()) for test in found]


def section(title: str, entries: Sequence[str], most: int) -> list[str]:
    """Lines for a model: the first entries, and how many more there are."""
    more = [f"- ({len(entries) - most} more)"] * (len(entries) > most)
    return [f"{title}:", *(f"- {entry}" for entry in entries[:most]), *more] if entries else []


def _references(code: Code, symbols: Sequence[Place]) -> list[Reference]:
    names = dict.fromkeys((path, symbol.name) for path, symbol in symbols)
    return [use for path, name in names for use in code.references.to(path, name)]


def _left_over(code: Code, before: Tree, gone: Sequence[Place]) -> Iterator[Reference]:
    """The uses of removed symbols, in the other files as they are now.

    They are resolved in a tree that has the old version of only the files that lost the symbols.
    """
    tree, restored = code.tree, {place.path: before.get(place.path) for place in gone}
    old = code.at(Tree(tree.head, tree.committed, {**tree.edits, **restored}))
    for use in _references(old, gone):
        if use.path not in restored:
            yield use
        elif holder := next((s for s in code.symbols(use.path) if s.name == use.holder), None):
            (_, content), *_ = code.contents.each(code.ids([use.path]))
            word = re.compile(rb"\b%s\b" % re.escape(last_part(use.target).encode()))
            lines = content.split(b"\n")[holder.line : holder.end_line]
            still = (n for n, line in enumerate(lines, holder.line + 1) if word.search(line))
            yield from (use._replace(line=line) for line in still)


def _distinct(items: Sequence[T]) -> list[T]:
    return list(dict.fromkeys(items))
