"""Groups of similar vectors, found by k-means, so that a search can pass over the distant ones."""

import math
import zipfile
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...protocol.files import replacing
from ..models.embedders import Vectors
from .columns import Rows
from .vectors import VectorFile

_FILE = "clusters.npz"
_ROUNDS, _SAMPLE_EACH = 6, 32
_AT_ONCE = 2048


@dataclass(frozen=True)
class Clusters:
    """They are kept in the vectors' folder, which an erasure or another model starts afresh."""

    centres: Vectors
    #: The cluster of each vector that there was when the centres were found.
    assigned: Rows

    @classmethod
    def of(cls, vectors: VectorFile, count: int) -> Self:
        """Cluster the first ``count`` vectors."""
        chance, wanted = np.random.default_rng(0), math.isqrt(count // 2)
        drawn = chance.choice(count, min(count, _SAMPLE_EACH * wanted), replace=False)
        centres = vectors.decoded(drawn[:wanted])
        for _ in range(_ROUNDS):
            nearest = _nearest(centres, vectors, drawn)
            for cluster in np.flatnonzero(np.bincount(nearest)).tolist():
                total = vectors.decoded(drawn[nearest == cluster]).sum(axis=0)
                centres[cluster] = total / np.linalg.norm(total)
        return cls(centres, _nearest(centres, vectors, np.arange(count)))

    @classmethod
    def single(cls, vectors: VectorFile) -> Self:
        """One cluster that holds everything."""
        return cls(np.zeros((1, len(vectors.model.probe)), np.float32), np.empty(0, np.int16))

    @classmethod
    def load(cls, vectors: VectorFile) -> Self:
        """The saved clusters. If there are none or they are damaged, a single one."""
        try:
            with (vectors.folder / _FILE).open("rb") as file, np.load(file) as saved:
                return cls(saved["centres"], saved["assigned"])
        except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
            return cls.single(vectors)

    def save(self, vectors: VectorFile) -> None:
        """The vectors are sealed first, so that a kill cannot give their slots to others."""
        vectors.seal()
        with replacing(vectors.folder / _FILE) as file:
            np.savez(file, centres=self.centres, assigned=self.assigned)

    def holding(self, vectors: VectorFile, slots: Rows) -> Rows:
        """The cluster of each slot."""
        clusters = np.zeros(len(slots), np.int16)
        if len(self.centres) > 1:
            known = slots < len(self.assigned)
            clusters[known] = self.assigned[slots[known]]
            clusters[~known] = _nearest(self.centres, vectors, slots[~known])
        return clusters


def _nearest(centres: Vectors, vectors: VectorFile, slots: Rows) -> Rows:
    nearest = np.empty(len(slots), np.int16)
    for start in range(0, len(slots), _AT_ONCE):
        piece = slice(start, start + _AT_ONCE)
        nearest[piece] = (vectors.decoded(slots[piece]) @ centres.T).argmax(axis=1)
    return nearest
