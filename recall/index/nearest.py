"""Finds the rows whose vectors are nearest to a query's, in three steps.

1. The clusters near the query are chosen. A small store is one cluster.
2. The sign bits of their vectors give a shortlist: few bits differ where the angle is small.
3. The shortlist is scored exactly.

The index is in memory only, and is made from the vectors and their clusters at each start.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from ..models.embedders import Signs, Vectors, sign_bits
from .clusters import Clusters
from .columns import Mask, Rows, distinct
from .vectors import VectorFile

# Up to this many candidates are all scored exactly.
_EXACT_UP_TO = 3000
# Up to this many have all their signs read. Past it, the number read grows as the square root.
_WHOLE_UP_TO = 250_000
# Fetching one row's signs costs as much as scanning those of so many.
_FETCH_COST = 8
# Clusters are found anew when the vectors have grown by this share.
_GROWTH = 1 / 16
# A cosine of 1 between the query and a row's cluster counts as this share of the bits agreeing.
_CLUSTER_WEIGHT = 0.08
_BLOCK, _SAMPLED_EVERY = 256, 64
# So many blocks stay in the processor's cache. A long scan is shared between the cores.
_SCANNED_AT_ONCE, _SHARED_FROM = 64, 1600
_NO_ROW = np.iinfo(np.int32).max

_cores = ThreadPoolExecutor(min(os.cpu_count() or 1, 4), "scan")


class NearestIndex:
    """Rows and their signs in blocks, each of one cluster. One thread may add while others search.

    Nothing is taken out. A search is told which rows it may return, and where their vectors are
    now, so an entry that is out of date only takes a place on the shortlist.
    """

    def __init__(self, vectors: VectorFile, clusters: Clusters, slots: Rows) -> None:
        """``slots`` has the slot of each row, or -1."""
        self._vectors, self._clusters = vectors, clusters
        self._count = self._blocks = 0
        self._rows: Rows = np.empty((0, _BLOCK), np.int32)
        self._cluster: Rows = np.empty(0, np.intp)
        # A plane for each 64 dimensions, so that a scan runs along whole planes.
        self._signs: Signs = np.empty((vectors.sign_width, 0, _BLOCK), np.uint64)
        # The free places in each cluster's last block, counted through all blocks.
        self._free = [range(0)] * len(clusters.centres)
        rows = np.flatnonzero(slots >= 0)
        self._reserve(len(rows) // _BLOCK + len(clusters.centres))
        self.add(rows, slots[rows])

    @property
    def wants_clusters(self) -> bool:
        return self._vectors.count > max(_WHOLE_UP_TO, (1 + _GROWTH) * len(self._clusters.assigned))

    def add(self, rows: Rows, slots: Rows) -> None:
        clusters = self._clusters.holding(self._vectors, slots)
        order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
        places = np.empty(len(rows), np.intp)
        ends = np.cumsum(sizes)
        for cluster in np.flatnonzero(sizes).tolist():
            members = order[ends[cluster] - sizes[cluster] : ends[cluster]]
            places[members] = self._allot(cluster, len(members))
        # The signs come first, since a search takes a place for filled once it has a row.
        self._signs.reshape(len(self._signs), -1)[:, places] = self._vectors.signs(slots)
        self._rows.reshape(-1)[places] = rows
        self._count += len(rows)

    def search(self, query: Vectors, slots: Rows, wanted: Mask, limit: int) -> Rows:
        """The nearest of the ``wanted`` rows, best first. ``slots`` is as long as ``wanted``."""
        candidates = min(int(np.count_nonzero(wanted)), self._count)
        size = max(int(100 * candidates**0.25), 4 * math.isqrt(candidates), 2 * limit)
        if candidates <= max(_EXACT_UP_TO, limit) or candidates * _FETCH_COST < self._count:
            rows = np.flatnonzero(wanted)
            rows = rows[slots[rows] >= 0]
            if len(rows) > max(_EXACT_UP_TO, size):
                differing = self._vectors.signs(slots[rows]) ^ sign_bits(query[None]).T
                rows = rows[_least(np.bitwise_count(differing).sum(0, np.uint16), size)]
        else:
            rows = self._shortlist(query, wanted, candidates, size)
            rows = rows[slots[rows] >= 0]
        remoteness = -self._vectors.cosines(query, slots[rows])
        best = _least(remoteness, limit)
        return rows[best[np.argsort(remoteness[best], kind="stable")]]

    def _shortlist(self, query: Vectors, wanted: Mask, candidates: int, size: int) -> Rows:
        def are_wanted(rows: Rows) -> Mask:
            return wanted.take(rows, mode="clip") & (rows < len(wanted))

        count = self._blocks
        rows, blocks = self._rows, np.arange(count)
        # Not a matrix product: BLAS would wake its threads, which then spin on every core.
        closeness = np.einsum("ij,j->i", self._clusters.centres, query)[self._cluster[:count]]
        sampled = are_wanted(rows[:count, ::_SAMPLED_EVERY])
        if candidates > _WHOLE_UP_TO and len(self._clusters.centres) > 1:
            # Only wanted rows count, so a scope that lies far from the query is reached too.
            blocks = np.argsort(-closeness)
            met = _SAMPLED_EVERY * np.cumsum(sampled.sum(axis=1)[blocks])
            blocks = np.sort(blocks[: np.searchsorted(met, math.sqrt(_WHOLE_UP_TO * candidates))])
        handicaps = _CLUSTER_WEIGHT * len(query) * (closeness.max() - closeness[blocks])
        distances = self._scan(query, blocks, handicaps.astype(np.uint16))
        # The sample sets a cut that leaves half as many again as are needed, to spare a full sort.
        sample = np.sort(distances[:, ::_SAMPLED_EVERY][sampled[blocks]])
        cut = int(sample[: 3 * size // _SAMPLED_EVERY // 2].max(initial=0))
        step = 2
        while True:
            places = np.flatnonzero(distances <= cut)
            near = rows.take(_BLOCK * blocks[places // _BLOCK] + places % _BLOCK)
            kept = np.flatnonzero(are_wanted(near))
            if len(kept) >= size or len(places) == distances.size:
                return distinct(near[kept[_least(distances.take(places[kept]), size)]])
            cut, step = cut + step, 2 * step

    def _scan(self, query: Vectors, blocks: Rows, handicaps: Rows) -> NDArray[np.uint16]:
        """For each place of the blocks, how many signs differ, plus its block's handicap."""
        signs, wanted = self._signs, sign_bits(query[None]).T
        distances = np.empty((len(blocks), _BLOCK), np.uint16)

        def scan(start: int) -> None:
            piece = slice(start, start + _SCANNED_AT_ONCE)
            differing = signs.take(blocks[piece], axis=1).reshape(len(signs), -1)
            differing ^= wanted
            np.bitwise_count(differing).sum(0, np.uint16, distances[piece].reshape(-1))

        starts = range(0, len(blocks), _SCANNED_AT_ONCE)
        list(_cores.map(scan, starts) if len(blocks) >= _SHARED_FROM else map(scan, starts))
        distances += handicaps[:, None]
        return distances

    def _allot(self, cluster: int, count: int) -> Rows:
        """Places for so many more rows of a cluster: the rest of its last block, then new ones."""
        rest = self._free[cluster]
        end = self._blocks + -(-max(count - len(rest), 0) // _BLOCK)
        if end > len(self._rows):
            self._reserve(end + end // 4)
        new = range(self._blocks * _BLOCK, end * _BLOCK)
        self._cluster[self._blocks : end] = cluster
        self._blocks = end
        self._free[cluster] = new[count - len(rest) :] if new else rest[count:]
        return np.r_[rest.start : rest.stop, new.start : new.stop][:count]

    def _reserve(self, blocks: int) -> None:
        """The arrays are replaced by larger copies, so a search of the old ones is undisturbed."""
        more = blocks - len(self._rows)
        self._signs = np.pad(self._signs, ((0, 0), (0, more), (0, 0)))
        self._cluster = np.pad(self._cluster, (0, more))
        self._rows = np.pad(self._rows, ((0, more), (0, 0)), constant_values=_NO_ROW)


def _least(values: NDArray[np.uint16] | Vectors, count: int) -> Rows:
    """The places of the ``count`` least values, in order. Of equal ones, the earlier count."""
    if len(values) <= count:
        return np.arange(len(values))
    cut = np.partition(values, count)[count]
    taken = values < cut
    taken[np.flatnonzero(values == cut)[: count - np.count_nonzero(taken)]] = True
    return np.flatnonzero(taken)
