"""Recall's vector index beside FAISS's and USearch's, on one core.

    python benchmarks/vector_indexes.py CORPUS VECTORS [--count N] [--only NAME ...]

CORPUS is a corpus folder in the cache of speed.py, and VECTORS is a store's recall/vectors folder.
The libraries are no dependencies of the project: `pip install faiss-cpu usearch` first. Each search
asks for 100 rows, as a recall does. A library's effort is doubled until it keeps 97% of the exact
top ten, or has none left to give. Times are the processor's.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import numpy as np
from harness import hardware, print_table, read_lines
from speed_stores import exact_top_ten, scopes, share_kept

from knowledge_kernel.recall.index.clusters import Clusters
from knowledge_kernel.recall.index.nearest import NearestIndex
from knowledge_kernel.recall.index.vectors import VectorFile
from knowledge_kernel.recall.models.embedders import DEFAULT_MODEL, load_embedder

DEPTH, GOAL = 100, 0.97


def pieces(vectors, count):
    for start in range(0, count, 20_000):
        slots = np.arange(start, min(start + 20_000, count))
        yield slots, vectors.decoded(slots)


class AllSigns:
    """Recall's index without its clusters, which is the scan of release 0.2.0."""

    efforts = (None,)

    def __init__(self, vectors, count):
        self.slots = np.arange(count)
        self.index = NearestIndex(vectors, self.clusters(vectors, count), self.slots)

    def clusters(self, vectors, count):
        return Clusters.single(vectors)

    def search(self, query, wanted, effort):
        return self.index.search(query, self.slots, wanted, DEPTH)


class ClusteredSigns(AllSigns):
    def clusters(self, vectors, count):
        return Clusters.of(vectors, count)


class FaissClusters:
    """An inverted file of vectors with a byte for each dimension."""

    efforts = (16, 32, 64, 128, 256, 512)

    def __init__(self, vectors, count):
        import faiss

        self.faiss, sample = faiss, vectors.decoded(np.arange(0, count, max(count // 40_000, 1)))
        kind = self.kind(count)
        self.index = faiss.index_factory(sample.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
        self.index.train(sample)
        for _, piece in pieces(vectors, count):
            self.index.add(piece)

    def kind(self, count):
        return f"IVF{int((count / 2) ** 0.5)},SQ8"

    def options(self, effort, **scope):
        return self.faiss.SearchParametersIVF(nprobe=effort, **scope)

    def search(self, query, wanted, effort):
        bits = np.packbits(wanted, bitorder="little")
        scope = {} if wanted.all() else {"sel": self.faiss.IDSelectorBitmap(bits)}
        return self.index.search(query[None], DEPTH, params=self.options(effort, **scope))[1][0]

    def save(self, path):
        self.faiss.write_index(self.index, str(path))

    def remove(self, row):
        self.index.remove_ids(np.array([row]))


class FaissGraph(FaissClusters):
    """HNSW, on vectors with a byte for each dimension."""

    efforts = (100, 200, 400, 800, 1600, 3200)

    def kind(self, count):
        return "HNSW16,SQ8"

    def options(self, effort, **scope):
        return self.faiss.SearchParametersHNSW(efSearch=effort, **scope)


class USearch:
    """HNSW likewise. From Python it takes no filter, so a scope asks for more rows."""

    efforts = FaissGraph.efforts

    def __init__(self, vectors, count):
        from usearch.index import Index

        self.index = Index(ndim=len(vectors.model.probe), metric="cos", dtype="i8")
        for slots, piece in pieces(vectors, count):
            self.index.add(slots, piece, threads=1)

    def search(self, query, wanted, effort):
        self.index.expansion_search = effort
        asked = DEPTH * len(wanted) // np.count_nonzero(wanted)
        found = self.index.search(query, int(asked), threads=1).keys
        return found[wanted[found]]

    def save(self, path):
        self.index.save(str(path))

    def remove(self, row):
        self.index.remove(row)


def spent(function, *args):
    started = time.process_time()
    return function(*args), time.process_time() - started


def searches(index, queries, wanted, best):
    """The share of the top ten that is kept, and the time, at the least effort that will do."""
    for effort in index.efforts:
        found, times = zip(*(spent(index.search, q, wanted, effort) for q in queries), strict=True)
        # Each index only has to put the best among its 100, since a recall scores them again.
        found = [rows[:DEPTH] for rows in found]
        if (kept := share_kept(best, found)) >= GOAL:
            break
    return f"{kept:.1%} in {1000 * np.median(times):.1f} ms"


def upkeep(index):
    """What saving costs, and what a removal leaves in the saved file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "index")
        _, seconds = spent(index.save, path)
        size = path.stat().st_size
        try:
            index.remove(0)
        except RuntimeError:
            removal = "not possible"
        else:
            index.save(path)
            removal = "shrinks the file" if path.stat().st_size < size else "only marks it"
    return [f"{size / 1e6:.0f} MB in {seconds:.2f} s", removal]


def main():
    kinds = (AllSigns, ClusteredSigns, FaissClusters, FaissGraph, USearch)
    kinds = {kind.__name__: kind for kind in kinds}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("--count", type=int, help="use only the first so many vectors")
    parser.add_argument("--only", nargs="+", choices=kinds, default=list(kinds))
    parser.add_argument("--queries", type=int, default=50)
    args = parser.parse_args()
    vectors, embedder = VectorFile.open(args.vectors), load_embedder("onnx", DEFAULT_MODEL)
    texts = read_lines(args.corpus / "queries.jsonl")[: args.queries]
    queries = np.stack([embedder.embed_query(text).vector for text in texts])
    count = args.count or vectors.count
    among = {s: rows for s, rows in scopes(vectors, count).items() if s in ("all", "10%", "1%")}
    best, rows = exact_top_ten(vectors, queries, among), []
    for name in args.only:
        index, seconds = spent(kinds[name], vectors, count)
        found = [searches(index, queries, among[s], best[s]) for s in among]
        rows.append([name, f"{seconds:.1f} s", *found])
        rows[-1] += upkeep(index) if hasattr(index, "save") else ["", ""]
    print(f"{hardware()}; {count} vectors")
    print_table(["Index", "Built in", *among, "Saved whole", "Removing a vector"], rows)


if __name__ == "__main__":
    main()
