"""Embeddings on disk, keyed by a hash of their text, so that no text is embedded twice.

Three files only ever grow: ``heads`` (key, sign bits and where the rest is), ``codes`` (the
vector, a byte for each dimension) and ``words`` (the sign bits of its words). ``seal.json`` names
the model and has each file's length and checksum; what lies past a sealed length is dropped.
"""

import hashlib
import os
import shutil
import weakref
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
from numpy.typing import NDArray

from ...protocol.files import sync_file, write_atomically
from ..models.embedders import Embedding, Model, Signs, Vectors, sign_bits
from .columns import Rows, distinct

Keys = NDArray[np.uint64]

_FILES = ("heads", "codes", "words")
_SEAL = "seal.json"
_BLOCK = 16_384
# A file grows by this much to spare, since a new mapping has to fault in every page again.
_SPARE_BYTES = 1 << 20


def text_key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


class VectorFile:
    """One thread may add while others search. A slot is a vector's place in the files."""

    def __init__(self, folder: Path, model: Model, checksums: dict[str, int]) -> None:
        self.model = model
        self.folder = folder
        self._checksums = checksums
        self._width = len(model.probe)
        self.sign_width = -(-self._width // 64)
        self._head = np.dtype(
            [
                ("key", "<u8"),
                ("first_word", "<i8"),
                ("words", "<i4"),
                ("scale", "<f4"),
                ("signs", "<u8", (self.sign_width,)),
            ]
        )
        self._sizes = {name: (folder / name).stat().st_size for name in _FILES}
        self._map()
        # A search wants the words of few texts. Were they mapped, all would soon be resident.
        self._words = os.open(folder / "words", os.O_RDONLY)
        weakref.finalize(self, os.close, self._words)
        self.count = self._sealed = len(self._heads)
        keys = self._heads["key"].copy()
        self._by_key = np.argsort(keys).astype(np.int32)
        self._sorted_keys = keys[self._by_key]
        self._added: dict[int, int] = {}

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
            sync_file(self.folder / name)
        seal = {"model": asdict(self.model), "sizes": self._sizes, "checksums": self._checksums}
        write_atomically(self.folder / _SEAL, orjson.dumps(seal))
        self._sealed = self.count

    def slots(self, keys: Keys) -> Rows:
        """The slot of each key; -1 where it has no vector."""
        slots = np.full(len(keys), -1, np.int32)
        if len(self._sorted_keys):
            order = np.argsort(keys)  # Many keys are found several times sooner in order.
            places = self._sorted_keys.searchsorted(keys[order]).clip(max=len(self._by_key) - 1)
            found = self._sorted_keys[places] == keys[order]
            slots[order[found]] = self._by_key[places[found]]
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
        slots = distinct(self.slots(keys))
        slots = slots[slots >= 0]
        if len(slots) == self.count:
            return self
        # The old files stay open, and so readable, after they are unlinked.
        kept = VectorFile.create(self.folder, self.model)
        for start in range(0, len(slots), _BLOCK):
            heads = self._heads[block := slots[start : start + _BLOCK]]
            kept._append(heads, self._codes[block], self._words_of(heads))
        kept.seal()
        return kept

    def decoded(self, slots: Rows) -> Vectors:
        scales: Vectors = self._heads["scale"][slots, None]
        return self._codes.take(slots, axis=0) * scales

    def signs(self, slots: Rows) -> Signs:
        """A row for each 64 dimensions, and a column for each slot."""
        return self._heads["signs"][slots].T

    def cosines(self, query: Vectors, slots: Rows) -> Vectors:
        # Not a matrix product: BLAS would wake its threads, which then spin on every core.
        products = np.einsum("ij,j->i", self._codes.take(slots, axis=0), query)
        return products * self._heads["scale"][slots]

    def word_matches(self, query: Signs, slots: Rows) -> Vectors:
        """For each query word and slot, the likeness of the slot's nearest word: 0 to 1."""
        matches = np.zeros((len(query), len(slots)), np.float32)
        heads = self._heads.take(slots)
        worded = heads["words"] > 0
        if len(query) and worded.any():
            words, counts = self._words_of(heads), heads["words"][worded]
            differing = np.zeros((len(query), len(words)), np.uint16)
            for mine, theirs in zip(query.T, np.ascontiguousarray(words.T), strict=True):
                differing += np.bitwise_count(mine[:, None] ^ theirs)
            nearest = np.minimum.reduceat(differing, np.cumsum(counts) - counts, axis=1)
            matches[:, worded] = (1 - nearest / (32 * self.model.word_width)).clip(0)
        return matches

    def _words_of(self, heads: NDArray[np.void]) -> Signs:
        size = 8 * self.model.word_width
        runs = zip(heads["first_word"].tolist(), heads["words"].tolist(), strict=True)
        read = b"".join(
            [os.pread(self._words, size * count, size * first) for first, count in runs]
        )
        return np.frombuffer(read, np.uint64).reshape(-1, self.model.word_width)

    def _append(self, heads: NDArray[np.void], codes: NDArray[np.int8], words: Signs) -> None:
        word_count = self._sizes["words"] // (8 * self.model.word_width)
        heads["first_word"] = word_count + np.cumsum(heads["words"]) - heads["words"]
        parts = dict(zip(_FILES, (heads.tobytes(), codes.tobytes(), words.tobytes()), strict=True))
        sizes = {name: self._sizes[name] + len(part) for name, part in parts.items()}
        outgrown = self.count + len(heads) > min(len(self._heads), len(self._codes))
        for name, part in parts.items():
            with (self.folder / name).open("r+b") as file:
                file.seek(self._sizes[name])  # Over whatever a failed append left.
                file.write(part)
                if outgrown:
                    file.truncate(sizes[name] + _SPARE_BYTES)
        if outgrown:
            self._map()
        self._sizes = sizes
        self._checksums = {name: zlib.crc32(parts[name], self._checksums[name]) for name in _FILES}
        first, self.count = self.count, self.count + len(heads)
        self._added.update(zip(heads["key"].tolist(), range(first, self.count), strict=True))

    def _map(self) -> None:
        self._heads: NDArray[np.void] = _mapped(self.folder / "heads", self._head)
        code = np.dtype((np.int8, (self._width,)))
        self._codes: NDArray[np.int8] = _mapped(self.folder / "codes", code)


def _mapped(path: Path, record: np.dtype[Any]) -> NDArray[Any]:
    if not (count := path.stat().st_size // record.itemsize):
        return np.empty(0, record)
    return np.asarray(np.memmap(path, record, "r", shape=count))


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 19):
            checksum = zlib.crc32(block, checksum)
    return checksum
