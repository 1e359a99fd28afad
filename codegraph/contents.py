"""What is read from the content of a file: once for each content, and then from the cache."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

import orjson

from ..workspace.checkout import Checkout
from ..workspace.tree import PLAIN, File
from .cache import Cache
from .symbols import Outline, Symbol, fingerprints, outline
from .symbols.names import Names, names
from .symbols.parsing import MAX_BYTES, plain

T = TypeVar("T")

_FILES_AT_ONCE = 100
_WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte in b"_$" else 32 for byte in range(256)
)


@dataclass(frozen=True, eq=False)
class Reading(Generic[T]):
    """One kind of thing that is worked out from a file's path and content."""

    name: str
    compute: Callable[[str, bytes], T]
    load: Callable[[bytes], T]
    #: For how many contents it is also kept in memory.
    kept: int
    dump: Callable[[Any], bytes] = lambda value: orjson.dumps(value, default=tuple)


def _load_outline(stored: bytes) -> Outline:
    symbols, imports = orjson.loads(stored)
    return Outline(tuple(Symbol(*each) for each in symbols), tuple(imports))


def words_in(content: bytes) -> bytes:
    """Each distinct word, with a space on both sides. Searching that is quicker than any parse."""
    return b" %s " % b" ".join(set(content.translate(_WORD_BYTES).split()))


def _words(path: str, content: bytes) -> bytes:
    return words_in(plain(content[:MAX_BYTES]))


OUTLINE = Reading("outline", outline, _load_outline, 1000)
FINGERPRINTS = Reading[dict[str, str]]("fingerprints", fingerprints, orjson.loads, 2000)
NAMES = Reading("names", names, lambda stored: Names(*orjson.loads(stored)), 200)
WORDS = Reading("words", _words, bytes, 100_000, bytes)


class Contents:
    """Files are given as paths with the ids of their contents, which are on disk or in git."""

    def __init__(self, checkout: Checkout, cache: Cache, blobs: Mapping[str, bytes]) -> None:
        self.checkout, self.cache, self._blobs = checkout, cache, blobs
        self._kept: dict[str, dict[tuple[str, str], Any]] = {}

    def read(
        self, reading: Reading[T], files: Mapping[str, str], at_hand: Mapping[str, bytes] = {}
    ) -> dict[str, T]:
        """By path. A content that is neither on disk nor in git is left out."""
        kept = self._kept.get(reading.name, {})
        found: dict[str, T] = {file[0]: kept[file] for file in files.items() if file in kept}
        if len(found) == len(files):
            return found
        keys = {path: key_of(path, id) for path, id in files.items() if path not in found}
        stored = self.cache.readings(reading.name, keys.values())
        found |= {path: reading.load(stored[key]) for path, key in keys.items() if key in stored}
        missing = {path: files[path] for path in keys if path not in found}
        contents = self.each(missing, at_hand)
        while new := {p: reading.compute(p, data) for p, data in islice(contents, _FILES_AT_ONCE)}:
            self.cache.add_readings(reading.name, {keys[p]: reading.dump(new[p]) for p in new})
            found |= new
        # Other threads may be reading the old dictionary, so a full one is replaced, not emptied.
        kept = self._kept[reading.name] = kept if len(kept) < reading.kept else {}
        kept.update(((p, files[p]), found[p]) for p in islice(keys, reading.kept) if p in found)
        return found

    def unread(self, reading: Reading[T], files: Mapping[str, str]) -> dict[str, str]:
        """Those of the files for which the cache lacks this reading."""
        known = self.cache.has_readings(reading.name, (key_of(*file) for file in files.items()))
        return {path: id for path, id in files.items() if key_of(path, id) not in known}

    def each(
        self, files: Mapping[str, str], at_hand: Mapping[str, bytes] = {}
    ) -> Iterator[tuple[str, bytes]]:
        """The content of each, by path."""
        checkout, elsewhere = self.checkout, dict[str, File]()
        for path, id in files.items():
            content = at_hand.get(path, self._blobs.get(id))
            if content is None:
                content = checkout.read_now([path]).get(path)
                # The id is checked after the reading, so that an edit in between is noticed.
                if content is None or not ((file := checkout.file(path)) and file.id == id):
                    elsewhere[path] = File(id, PLAIN)
                    continue
            yield path, content
        if elsewhere:
            yield from checkout.blobs(elsewhere).items()


def key_of(path: str, id: str) -> str:
    """The end of a file's name says how its content is read."""
    return f"{id} {path.rpartition('/')[2].rpartition('.')[2]}"
