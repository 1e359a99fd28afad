"""Embeddings on disk, keyed by a hash of their text, so that no text is embedded twice.

Three files only ever grow: ``heads`` (key, sign bits and where the rest is), ``codes`` (the
vector, a byte for each dimension) and ``words`` (the sign bits of its words). ``seal.json`` names
the model and has each file's length and checksum; what lies past a sealed length is dropped.
"""

import hashlib
import os
import shutil
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from ...protocol.files import sync_file, write_atomically
from ..models.embedders import Embedding, Model, Signs, Vectors, sign_bits
from .columns import Rows, extended

Keys = NDArray[np.uint64]

_FILES = ("heads", "codes", "words")
_SEAL = "seal.json"
_BLOCK = 16_384
# A file grows by this much to spare, since a new mapping has to fault in every page again.
_SPARE_BYTES = 1 << 20
# Up to this many candidates are all scored exactly. Past it, sign bits choose a shortlist.
_EXACT_UP_TO = 3000
# So many sign bits stay in the processor's cache. A long scan is shared between the cores.
_SCANNED_AT_ONCE, _SHARED_FROM = 32_768, 400_000

_cores = ThreadPoolExecutor(min(os.cpu_count() or 1, 4), "scan")


def text_key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


class VectorFile:
    """One thread may add while others search. A slot is a vector's place in the files."""

    def __init__(self, folder: Path, model: Model, checksums: dict[str, int]) -> None:
        self.model = model
        self._folder = folder
        self._checksums = checksums
        self._width = len(model.probe)
        self._head = np.dtype(
            [
                ("key", "<u8"),
                ("first_word", "<i8"),
                ("words", "<i4"),
                ("scale", "<f4"),
                ("signs", "<u8", (-(-self._width // 64),)),
            ]
        )
        heads = np.fromfile(folder / "heads", self._head)
        self.count = self._sealed = len(heads)
        self._keys: Keys = heads["key"].copy()
        self._first_word: NDArray[np.int64] = heads["first_word"].copy()
        self._word_counts: NDArray[np.int32] = heads["words"].copy()
        self._scales: Vectors = heads["scale"].copy()
        # A row for each 64 dimensions, so that a scan runs along whole rows.
        self._signs: Signs = np.ascontiguousarray(heads["signs"].T)
        self._by_key = np.argsort(self._keys)
        self._sorted_keys = self._keys[self._by_key]
        self._added: dict[int, int] = {}
        self._sizes = {name: (folder / name).stat().st_size for name in _FILES}
        self._map()

    @classmethod
    def create(cls, folder: Path, model: Model) -> Self:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for name in _FILES:
            (folder / name).touch()
        created = cls(folder, model, dict.fromkeys(_FILES, 0))
        created.seal(force=True)
        return created

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        """What was last sealed; None if that is missing or damaged."""
        try:
            seal = orjson.loads((folder / _SEAL).read_bytes())
            for name in _FILES:
                os.truncate(folder / name, seal["sizes"][name])
                if _checksum(folder / name) != seal["checksums"][name]:
                    return None
            return cls(folder, Model(**seal["model"]), seal["checksums"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def seal(self, *, force: bool = False) -> None:
        """Make what has been added durable."""
        if self._sealed == self.count and not force:
            return
        for name in _FILES:
            sync_file(self._folder / name)
        seal = {"model": asdict(self.model), "sizes": self._sizes, "checksums": self._checksums}
        write_atomically(self._folder / _SEAL, orjson.dumps(seal))
        self._sealed = self.count

    def slots(self, keys: Keys) -> Rows:
        """The slot of each key; -1 where it has no vector."""
        slots = np.full(len(keys), -1, np.int32)
        if len(self._sorted_keys):
            places = np.searchsorted(self._sorted_keys, keys).clip(max=len(self._sorted_keys) - 1)
            found = self._sorted_keys[places] == keys
            slots[found] = self._by_key[places[found]]
        if self._added:
            missing = np.flatnonzero(slots < 0)
            slots[missing] = [self._added.get(key, -1) for key in keys[missing].tolist()]
        return slots

    def add(self, keys: Sequence[int], embeddings: Sequence[Embedding]) -> None:
        """Store the embeddings of those keys that have none yet."""
        if not (new := np.flatnonzero(self.slots(np.array(keys, np.uint64)) < 0).tolist()):
            return
        keys, embeddings = [keys[at] for at in new], [embeddings[at] for at in new]
        vectors = np.stack([embedding.vector for embedding in embeddings])
        heads = np.zeros(len(keys), self._head)
        heads["key"] = keys
        heads["words"] = [len(embedding.word_signs) for embedding in embeddings]
        heads["scale"] = np.abs(vectors).max(axis=1) / 127
        heads["signs"] = sign_bits(vectors)
        codes = np.rint(vectors / heads["scale"][:, None]).astype(np.int8)
        self._append(heads, codes, np.concatenate([each.word_signs for each in embeddings]))

    def keeping(self, keys: Keys) -> "VectorFile":
        """The same store with these keys alone; no byte of the others stays on disk."""
        slots = np.unique(self.slots(keys))
        slots = slots[slots >= 0]
        if len(slots) == self.count:
            return self
        # The old files stay readable through their mappings after they are unlinked.
        kept = VectorFile.create(self._folder, self.model)
        for start in range(0, len(slots), _BLOCK):
            block = slots[start : start + _BLOCK]
            heads = np.zeros(len(block), self._head)
            heads["key"], heads["scale"] = self._keys[block], self._scales[block]
            heads["words"], heads["signs"] = self._word_counts[block], self._signs[:, block].T
            kept._append(heads, self._codes[block], self._words_of(block)[0])
        kept.seal()
        return kept

    def decoded(self, slots: Rows) -> Vectors:
        return self._codes.take(slots, axis=0) * self._scales[slots, None]

    def cosines(self, query: Vectors, slots: Rows) -> Vectors:
        # Not a matrix product: BLAS would wake its threads, which then spin on every core.
        return np.einsum("ij,j->i", self._codes.take(slots, axis=0), query) * self._scales[slots]

    def nearest(self, query: Vectors, slots: Rows, wanted: NDArray[np.bool_], limit: int) -> Rows:
        """Indices into ``slots`` of the nearest ``wanted`` ones, best first."""
        candidates = np.count_nonzero(wanted)
        if candidates <= max(_EXACT_UP_TO, limit):
            shortlist = np.flatnonzero(wanted)
        else:
            size = max(int(100 * candidates**0.25), 2 * limit)
            distances = self._distances(query).take(slots, mode="clip")
            shortlist = _least(distances, wanted, size)
        best = np.argsort(-self.cosines(query, slots[shortlist]), kind="stable")[:limit]
        return shortlist[best]

    def word_matches(self, query: Signs, slots: Rows) -> Vectors:
        """For each query word and slot, the likeness of the slot's nearest word: 0 to 1."""
        matches = np.zeros((len(query), len(slots)), np.float32)
        worded = self._word_counts[slots] > 0
        if len(query) and worded.any():
            words, starts = self._words_of(slots[worded])
            differing = np.zeros((len(query), len(words)), np.uint16)
            for mine, theirs in zip(query.T, np.ascontiguousarray(words.T), strict=True):
                differing += np.bitwise_count(mine[:, None] ^ theirs)
            nearest = np.minimum.reduceat(differing, starts, axis=1)
            matches[:, worded] = (1 - nearest / (32 * self.model.word_width)).clip(0)
        return matches

    def _distances(self, query: Vectors) -> NDArray[np.uint16]:
        count = self.count
        signs, wanted = self._signs[:, :count], sign_bits(query[None]).T
        distances = np.empty(count, np.uint16)

        def scan(start: int) -> None:
            block = slice(start, start + _SCANNED_AT_ONCE)
            np.bitwise_count(signs[:, block] ^ wanted).sum(0, np.uint16, distances[block])

        starts = range(0, count, _SCANNED_AT_ONCE)
        list(_cores.map(scan, starts) if count >= _SHARED_FROM else map(scan, starts))
        return distances

    def _words_of(self, slots: Rows) -> tuple[Signs, Rows]:
        counts = self._word_counts[slots]
        starts = np.cumsum(counts) - counts
        places: Rows = np.repeat(self._first_word[slots] - starts, counts)
        places += np.arange(len(places))
        return self._words.take(places, axis=0), starts

    def _append(self, heads: NDArray[np.void], codes: NDArray[np.int8], words: Signs) -> None:
        word_count = self._sizes["words"] // (8 * self.model.word_width)
        heads["first_word"] = word_count + np.cumsum(heads["words"]) - heads["words"]
        parts = dict(zip(_FILES, (heads.tobytes(), codes.tobytes(), words.tobytes()), strict=True))
        sizes = {name: self._sizes[name] + len(part) for name, part in parts.items()}
        outgrown = sizes["codes"] > self._codes.nbytes or sizes["words"] > self._words.nbytes
        for name, part in parts.items():
            with (self._folder / name).open("r+b") as file:
                file.seek(self._sizes[name])  # Over whatever a failed append left.
                file.write(part)
                if outgrown:
                    file.truncate(sizes[name] + _SPARE_BYTES)
        if outgrown:
            self._map()
        self._sizes = sizes
        self._checksums = {name: zlib.crc32(parts[name], self._checksums[name]) for name in _FILES}
        self._keys = extended(self._keys, self.count, heads["key"])
        self._first_word = extended(self._first_word, self.count, heads["first_word"])
        self._word_counts = extended(self._word_counts, self.count, heads["words"])
        self._scales = extended(self._scales, self.count, heads["scale"])
        self._signs = extended(self._signs, self.count, heads["signs"].T)
        first, self.count = self.count, self.count + len(heads)
        self._added.update(zip(heads["key"].tolist(), range(first, self.count), strict=True))

    def _map(self) -> None:
        self._codes: NDArray[np.int8] = _mapped(self._folder / "codes", np.int8, self._width)
        self._words: Signs = _mapped(self._folder / "words", np.uint64, self.model.word_width)


def _least(distances: NDArray[np.uint16], wanted: NDArray[np.bool_], size: int) -> Rows:
    """The ``size`` least of the wanted distances. A sample sets the cut, to spare a full sort."""
    step = max(1, size // 64)
    sample = np.sort(distances[::step][wanted[::step]])
    near = np.flatnonzero(wanted & (distances <= sample[: 3 * size // step // 2].max(initial=0)))
    if len(near) < size:
        near = np.flatnonzero(wanted)
    return np.sort(near[np.argsort(distances[near], kind="stable")[:size]])


def _mapped(path: Path, dtype: type[np.generic], width: int) -> NDArray[Any]:
    if not (rows := path.stat().st_size // (width * np.dtype(dtype).itemsize)):
        return np.empty((0, width), dtype)
    return np.asarray(np.memmap(path, dtype, "r", shape=(rows, width)))


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            checksum = zlib.crc32(block, checksum)
    return checksum
