"""Questions about one checkout's code: where a name is defined, and a symbol's fingerprint."""

import re
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from .checkout import Checkout
from .sources import own_paths
from .symbols import Symbol, fingerprints, language_of, outline
from .symbols.parsing import MAX_BYTES, plain
from .tree import LINK, Tree

_CACHED_FILES = 2048
_CACHED_NAMES = 5000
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


class Code:
    """Keep it between requests: it parses a content once. Threads may share it."""

    def __init__(self, checkout: Checkout, blobs: Mapping[str, bytes] | None = None) -> None:
        """``blobs`` are contents that the caller has at hand. Each spares a call of git."""
        self.checkout, self._blobs = checkout, blobs or {}
        self._prints: dict[tuple[str, str], dict[str, str]] = {}
        self._symbols = lru_cache(_CACHED_FILES)(self._read_symbols)
        self._searched = Tree(None, {}, {})
        #: For each word that was asked for, the source files that have it.
        self._holders: dict[bytes, dict[str, bool]] = {}
        self._lock = threading.Lock()

    def fingerprints(self, path: str, blob: str) -> dict[str, str]:
        """Those of this content of the file, which is on disk or in git. Empty if in neither."""
        key = blob, path.rpartition(".")[2]
        if (known := self._prints.get(key)) is None:
            if (content := self._content(path, blob)) is None:
                return {}
            if len(self._prints) >= _CACHED_FILES:
                self._prints = {}
            known = self._prints[key] = fingerprints(path, content)
        return known

    def symbols(self, path: str, blob: str) -> tuple[Symbol, ...]:
        return self._symbols(path, blob) if language_of(path) else ()

    def may_define(self, tree: Tree, path: str, symbol: str) -> bool:
        """A look at the file's words, which is far quicker than parsing it."""
        content = self._source(tree, path)
        return not any(all(_uses(content, part.encode())) for part in symbol.split("."))

    def lost_a_word(self, path: str, old: str, new: str) -> bool:
        """Whether the old content of a file has a word that the new one lacks."""
        before, after = (set(WORD.findall(self._content(path, id) or b"")) for id in (old, new))
        return any(not word.isdigit() for word in before - after)

    def definitions(self, tree: Tree, names: Collection[str]) -> dict[str, list[Place]]:
        """Where each name, the last part of a symbol's, is defined. None for a very common one."""
        found = defaultdict[str, list[Place]](list)
        for name, holders in self._search(tree, names).items():
            likely = sorted(path for path, may_define in holders.items() if may_define)
            for path in likely if len(likely) <= _MOST_DEFINERS else ():
                symbols = self.symbols(path, tree.files[path].id)
                found[name] += [Place(path, s) for s in symbols if last_part(s.name) == name]
        return found

    def absent(self, tree: Tree, names: Collection[str]) -> set[str]:
        """Those of the names that no source file has, in any role."""
        return {name for name, holders in self._search(tree, names).items() if not holders}

    def _search(self, tree: Tree, names: Collection[str]) -> dict[str, dict[str, bool]]:
        if not names:
            return {}
        words = {name: name.rstrip("?!=").encode(errors="replace") for name in names}
        with self._lock:
            if len(self._holders) > _CACHED_NAMES:
                self._holders = {}
            if self._holders and tree is not self._searched:
                changed = tree.changes_since(self._searched)
                for holders in self._holders.values():
                    for path in holders.keys() & changed.keys():
                        del holders[path]
                self._scan(tree, changed, set(self._holders))
            self._searched = tree
            if new := set(words.values()) - self._holders.keys():
                self._holders |= {word: {} for word in new}
                self._scan(tree, tree.files, new)
            return {name: dict(self._holders[word]) for name, word in words.items()}

    def _scan(self, tree: Tree, paths: Iterable[str], words: set[bytes]) -> None:
        sources = [p for p in paths if language_of(p) and (f := tree.get(p)) and f.mode != LINK]
        for path in own_paths(None, sources):
            content = self._source(tree, path)
            few = len(words) <= _FEW_NAMES
            for word in words if few else words.intersection(WORD.findall(content)):
                if uses := _uses(content, word):
                    self._holders[word][path] = not all(uses)

    def _source(self, tree: Tree, path: str) -> bytes:
        """It is read from disk, but for an edit that stands for an earlier version."""
        if tree.head and (edit := tree.edits.get(path)):
            return plain((self._content(path, edit.id) or b"")[:MAX_BYTES])
        with suppress(OSError), open(f"{self.checkout.root}/{path}", "rb") as file:  # noqa: PTH123
            return plain(file.read(MAX_BYTES))
        return b""

    def _content(self, path: str, blob: str) -> bytes | None:
        checkout = self.checkout
        if blob in self._blobs:
            return self._blobs[blob]
        if (file := checkout.file(path)) and file.id == blob:
            return checkout.read_now([path]).get(path)
        return checkout.git.blobs([blob]).get(blob) if checkout.git else None

    def _read_symbols(self, path: str, blob: str) -> tuple[Symbol, ...]:
        return outline(path, self._content(path, blob) or b"").symbols


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def _uses(content: bytes, word: bytes) -> list[bool]:
    """For each place where the word stands, whether it is plainly a use and no definition."""
    uses: list[bool] = []
    at = content.find(word) if word else -1
    while at >= 0:
        before, end = content[max(at - 40, 0) : at].rpartition(b"\n")[2], at + len(word)
        if not WORD.match(before[-1:]) and not WORD.match(content[end : end + 1]):
            is_member = before.endswith(b".") and not before.endswith(_DEFINING_OWNERS)
            uses.append(is_member or bool(_USE.search(before)) or content[end : end + 1] == b".")
            if not uses[-1]:
                break
        at = content.find(word, end)
    return uses
