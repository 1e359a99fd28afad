"""One checkout's code at one moment: its symbols, and the index of its files and history."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from ..protocol.wire import Progress
from ..workspace.checkout import Checkout
from ..workspace.tree import LINK, Tree
from .cache import Cache
from .contents import FINGERPRINTS, OUTLINE, WORDS, Contents, key_of
from .file_kinds import Reason, own_paths
from .imports import Resolver, module_of
from .references import References
from .symbols import Outline, Symbol, language_of
from .symbols.parsing import plain

# The index needs NumPy and a stemmer. They load with it, since `kk check` must start quickly.
if TYPE_CHECKING:
    from .index import Entry, Index
    from .layout import Described, History, Layout, Places

#: A name that seems to be defined in more files than this stands for no one thing.
_MOST_DEFINERS = 25
# Up to this many names, looking for each in a file is quicker than listing the file's words.
_FEW_NAMES = 30
WORD = re.compile(rb"[\w$\x80-\xff]+")
# What stands before a name where it is used, and never where it is defined.
_USE = re.compile(rb"(?:[(\[=!+|@\"'`]|\b(?:import|return|new|await|in|is|raise|yield|not))\s*$")
_DEFINING_OWNERS = (b"def self.", b"prototype.", b"exports.")


class Place(NamedTuple):
    path: str
    symbol: Symbol

    @property
    def dotted(self) -> str:
        """Its name after those of its folders and its file, as in `shop.cart.Cart.total`."""
        return f"{module_of(self.path).replace('/', '.')}.{self.symbol.name}"


def _quietly(label: str, done: int, total: int | None) -> None: ...


class Code:
    """It reads only what a question needs, and each content once. Threads may share it."""

    def __init__(
        self,
        checkout: Checkout,
        blobs: Mapping[str, bytes] | None = None,
        *,
        tree: Tree | None = None,
        cache: Cache | None = None,
    ) -> None:
        """``blobs`` are contents that the caller has at hand, by id. Each spares a call of git.

        The tree is the files as they are now, and the cache is in memory, unless they are given.
        """
        self.checkout, self.tree, self.cache = checkout, tree or checkout.tree(), cache or Cache()
        self.contents = Contents(checkout, self.cache, blobs or {})
        #: This tree's index once it is made, and until then an earlier one to start from.
        self._index: Index | None = None

    def at(self, tree: Tree) -> Code:
        """The code of another tree of this checkout. It shares all that was read."""
        if tree is self.tree:
            return self
        other = Code(self.checkout, tree=tree, cache=self.cache)
        other.contents, other._index = self.contents, self._index
        changes = tree.changes_since(self.tree)
        # An edit of source files alone leaves what follows from the paths and the manifests.
        if all(
            file and language_of(path) and self.tree.get(path) for path, file in changes.items()
        ):
            kept = vars(self).keys() & {"resolver", "own_sources"}
            vars(other).update({name: vars(self)[name] for name in kept})
        return other

    def learn(self, tree: Tree, contents: Mapping[str, bytes]) -> None:
        """Read these files of another tree now, since neither the disk nor git may have them."""
        ids = {path: file.id for path in contents if (file := tree.get(path))}
        self.contents.read(FINGERPRINTS, ids, contents)
        self.contents.read(OUTLINE, ids, contents)

    def fingerprints(self, path: str, blob: str) -> dict[str, str]:
        """Those of this content of the file, which is on disk or in git. Empty if in neither."""
        return self.contents.read(FINGERPRINTS, {path: blob}).get(path, {})

    def symbols(self, path: str, blob: str | None = None) -> tuple[Symbol, ...]:
        """Those of the file as the tree has it, or of another content of it."""
        if not (language_of(path) and (blob := blob or self.sources.get(path))):
            return ()
        return self.contents.read(OUTLINE, {path: blob}).get(path, Outline()).symbols

    def find(self, name: str) -> list[Place]:
        """The symbols that `total`, `Cart.total` or `shop.cart.Cart.total` may stand for."""
        name = name.replace("::", ".")
        outlines = self.outlines(self.files_with([last_part(name)])[last_part(name)])
        places = (Place(path, s) for path, found in outlines.items() for s in found.symbols)
        return [place for place in places if f".{place.dotted}".endswith(f".{name}")]

    def changed_symbols(self, before: Tree) -> list[Place]:
        """Those that were changed, added or removed since. Reformatting changes none.

        A class is left out if one of its members is listed. A removed symbol has its old lines.
        """
        found: list[Place] = []
        for path in filter(language_of, self.tree.changes_since(before)):
            ids = [file and file.id for file in (before.get(path), self.tree.get(path))]
            old, new = (self.fingerprints(path, id) if id else dict[str, str]() for id in ids)
            changed = {name for name, _ in old.items() ^ new.items()}
            changed -= {name.rpartition(".")[0] for name in changed}
            symbols = {s.name: s for id in ids if id for s in self.symbols(path, id)}
            found += [Place(path, symbol) for name, symbol in symbols.items() if name in changed]
        return found

    def outlines(self, paths: Iterable[str]) -> dict[str, Outline]:
        found = dict.fromkeys(paths, Outline())
        return found | self.contents.read(OUTLINE, self.ids(found))

    @cached_property
    def sources(self) -> Mapping[str, str]:
        """The id of each file that is in a language we parse."""
        files = self.tree.files.items()
        return {path: id for path, (id, mode) in files if mode != LINK and language_of(path)}

    @cached_property
    def own_sources(self) -> Sequence[str]:
        """Those of them that are not vendored or generated."""
        has_attributes = any(path.endswith(".gitattributes") for path in self.tree.files)
        return sorted(own_paths(self.checkout.git if has_attributes else None, self.sources))

    def ids(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self.sources[path] for path in paths if path in self.sources}

    @cached_property
    def resolver(self) -> Resolver:
        contents, files = self.contents, self.tree.files

        def read(path: str) -> bytes:
            return dict(contents.each({path: files[path].id})).get(path, b"")

        return Resolver(files, read)

    @cached_property
    def references(self) -> References:
        return References(self)

    def files_with(self, words: Collection[str]) -> dict[str, list[str]]:
        """For each word, the team's own source files in which it stands."""
        wanted = {word: _as_word(word) for word in words}
        if new := {word for word in wanted.values() if word not in self._holders}:
            found = {word: list[str]() for word in new}
            if len(new) <= _FEW_NAMES:
                for word in new:
                    spaced = b" %s " % word
                    found[word] = [path for path, has in self._words.items() if spaced in has]
            else:
                for path, has in self._words.items():
                    for word in new.intersection(has.split()):
                        found[word].append(path)
            self._holders.update(found)
        return {name: self._holders[word] for name, word in wanted.items()}

    @cached_property
    def _holders(self) -> dict[bytes, list[str]]:
        return {}

    @cached_property
    def _words(self) -> dict[str, bytes]:
        return self.contents.read(WORDS, self.ids(self.own_sources))

    def definitions(self, names: Collection[str]) -> dict[str, list[Place]]:
        """Where each name, the last part of a symbol's, is defined. None for a very common one."""
        found = {name: list[Place]() for name in names}
        likely = {name: list[str]() for name in names}
        asked = defaultdict[str, list[str]](list)
        for name, paths in self.files_with(names).items():
            for path in paths:
                asked[path].append(name)
        for path, content in self.contents.each(self.ids(asked)):
            for name in filter(partial(_may_define, plain(content)), asked[path]):
                likely[name].append(path)
        for name, paths in likely.items():
            for path in sorted(paths) if len(paths) <= _MOST_DEFINERS else ():
                symbols = self.symbols(path)
                found[name] += [Place(path, s) for s in symbols if last_part(s.name) == name]
        return found

    def may_define(self, path: str, symbol: str) -> bool:
        """A look at the file's words, which is far quicker than parsing it."""
        read = self.contents.each({path: file.id} if (file := self.tree.get(path)) else {})
        return any(all(_may_define(plain(c), part) for part in symbol.split(".")) for _, c in read)

    def absent(self, names: Collection[str]) -> set[str]:
        """Those of the names that no source file has, in any role."""
        if len(names) <= _FEW_NAMES:
            return {name for name, paths in self.files_with(names).items() if not paths}
        missing = set(map(_as_word, names))
        for has in self._words.values():
            missing.difference_update(has.split())
        return {name for name in names if _as_word(name) in missing}

    def lost_a_word(self, path: str, old: str, new: str) -> bool:
        """Whether the old content of a file has a word that the new one lacks."""
        before, after = (self.contents.read(WORDS, {path: id}).get(path, b"") for id in (old, new))
        return any(not word.isdigit() for word in set(before.split()) - set(after.split()))

    @property
    def is_indexed(self) -> bool:
        return self._index is not None and self._index.tree is self.tree

    def index(self, progress: Progress = _quietly, like: Code | None = None) -> Index:
        """Read all files and the history, for ranking. One thread at a time may start this.

        ``like`` is code that was indexed before, and has most of its files in common with this.
        """
        if self._index is None or self._index.tree is not self.tree:
            from .index import updated

            old = like._index if like else self._index
            self._index = updated(self.contents, self.tree, old, progress)
        return self._index

    def left_out(self) -> dict[str, Reason]:
        """Each file or folder that the index lacks, and why."""
        return self.index().left_out(self.contents)

    @property
    def entries(self) -> Mapping[str, Entry]:
        return self.index().entries

    @property
    def layout(self) -> Layout:
        return self.index().layout

    @property
    def history(self) -> History:
        return self.layout.history

    @property
    def table(self) -> Places:
        return self.index().table

    @property
    def place_of_number(self) -> Places:
        return self.index().place_of_number

    def path_now(self, path: str) -> str | None:
        """Where the file that once had this path is."""
        now = path if path in self.entries else self.history.renamed.get(path)
        return now if now in self.entries else None

    def described(self, commits: Iterable[int]) -> dict[int, Described]:
        return self.index().described(self.cache, commits)


def in_use(indexed: Collection[Code]) -> tuple[list[int], list[str]]:
    """The rows and the readings of the cache that these need."""
    numbers = [
        n for code in indexed for n in (*code.table[0].tolist(), *code.history.numbers.tolist())
    ]
    return numbers, [key_of(*source) for code in indexed for source in code.sources.items()]


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def _as_word(name: str) -> bytes:
    return name.strip("#~?!=").encode(errors="replace")


def _may_define(content: bytes, name: str) -> bool:
    """Whether the name stands anywhere that is not plainly a use of it."""
    word = name.strip("#~?!=").encode(errors="replace")
    at = content.find(word) if word else -1
    while at >= 0:
        before, end = content[max(at - 40, 0) : at].rpartition(b"\n")[2], at + len(word)
        if not WORD.match(before[-1:]) and not WORD.match(content[end : end + 1]):
            is_member = before.endswith(b".") and not before.endswith(_DEFINING_OWNERS)
            if not (is_member or _USE.search(before) or content[end : end + 1] == b"."):
                return True
        at = content.find(word, end)
    return False
