"""How fast recall is, as ratios measured within one run.

    python benchmarks/speed.py TEXT --cache DIR [--size N] [--engine E] [--only CASE ...]

TEXT is a folder of prose in .txt, .rst or .md files, such as the sources in Debian's linux-doc and
python3-doc packages. The cache keeps the corpus, its vectors and the filled stores between runs.
The floor is embedding the query plus one exact NumPy scan of as many vectors as there are memories.
"""

import argparse
import itertools
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path

import numpy as np
import psutil
import speed_stores
from harness import KK, ask_mem0, fresh_project, hardware, print_table, run_kk, write_lines
from speed_corpus import Corpus

from knowledge_kernel import connect
from knowledge_kernel.recall.index.clusters import Clusters
from knowledge_kernel.recall.index.nearest import NearestIndex
from knowledge_kernel.recall.index.vectors import VectorFile
from knowledge_kernel.recall.models.embedders import DEFAULT_MODEL, load_embedder

_EMBED = """
import sys
from knowledge_kernel.recall.models.embedders import DEFAULT_MODEL, load_embedder
load_embedder("onnx", DEFAULT_MODEL).embed_query(sys.argv[1])
"""


def _own_memory(process):
    held = process.memory_info()
    return f"{(held.rss - held.shared) / 1e6:.0f} MB"


def timed(function, arguments):
    """The median and the 95th percentile of the calls, in milliseconds."""
    times = []
    for argument in arguments:
        started = time.perf_counter()
        function(argument)
        times.append(1000 * (time.perf_counter() - started))
    return np.percentile(times, [50, 95])


def seconds(function, *args, **kwargs):
    return timed(lambda _: function(*args, **kwargs), [None])[0] / 1000


def ratio(case, ours, reference, unit, target):
    return [case, f"{ours:.1f} against {reference:.1f} {unit}", f"{ours / reference:.2f}×", target]


def write_until(root, texts, started, stop):
    """Fifty durable writes a second, or as many as the store takes."""
    with connect(root) as kk:
        for text in itertools.cycle(texts):
            due = time.monotonic() + 0.02
            kk.remember(f"{text} ({time.time_ns()})")
            started.set()
            if stop.wait(max(due - time.monotonic(), 0)):
                return


class Cases:
    """Each public method measures one case, and yields rows of the table."""

    def __init__(self, args):
        self.args = args
        self.corpus = Corpus(args.text, args.cache / str(args.size), args.size)
        self.queries = self.corpus.queries[: args.queries]
        self.texts = [memory["text"] for memory in self.corpus.memories()[:10_000]]
        self.embedder = load_embedder("onnx", DEFAULT_MODEL)
        self.real = self.corpus.embed(args.real_vectors)

    @cached_property
    def root(self):
        return self._store(self.args.engine, copies=1)

    def _store(self, name, copies):
        root = self.corpus.folder / name
        if not (root / "filled").exists():
            speed_stores.fill(root, self.corpus, self.args.engine, copies)
            (root / "filled").touch()
        run_kk(root, "status")  # The first daemon of a new store, or a new release, builds it.
        run_kk(root, "daemon", "stop")
        return root

    def _recalls(self, root):
        with connect(root) as kk:
            timed(kk.recall, self.corpus.queries[-50:])
            time.sleep(3)  # A new daemon loads the rest of the kernel in the background.
            return timed(kk.recall, self.queries)

    def _floor(self):
        run_kk(self.root, "daemon", "stop")
        matrix = VectorFile.open(self.root / ".kk/store/recall/vectors")
        matrix = matrix.decoded(np.arange(self.args.size))
        return timed(lambda q: matrix @ self.embedder.embed_query(q).vector, self.queries)[0]

    def warm(self):
        floor = self._floor()
        p50, p95 = self._recalls(self.root)
        yield ratio("Warm recall p50, to the floor", p50, floor, "ms", "≤ 0.7×")
        yield ratio("Warm recall p95, to the floor", p95, floor, "ms", "≤ 4×")

    def process(self):
        def run(*command):
            subprocess.run(command, cwd=self.root, check=True, capture_output=True)

        self._recalls(self.root)
        pairs = [
            (seconds(run, KK, "recall", query), seconds(run, sys.executable, "-c", "import typer"))
            for query in self.queries[:30]
        ]
        ours, typer = 1000 * np.median(pairs, axis=0)
        yield ratio("`kk recall`, to `import typer`", ours, typer, "ms", "≤ 1×")

    def cold(self):
        def first_recall(root, size, target):
            pairs = []
            for query in self.queries[:5]:
                run_kk(root, "daemon", "stop")
                model = seconds(subprocess.run, [sys.executable, "-c", _EMBED, query], check=True)
                pairs.append((seconds(run_kk, root, "recall", query), model))
            case = f"First recall at {size} memories, to loading the model and embedding"
            return ratio(case, *1000 * np.median(pairs, axis=0), "ms", target)

        with fresh_project(self.args.engine) as (root, kk):
            kk.remember(self.texts[0])
            yield first_recall(root, 1, "≤ 2×")
        yield first_recall(self.root, self.args.size, "≤ 3×")

    def tiny(self):
        with fresh_project(self.args.engine) as (_, kk):
            kk.remember(self.texts[0])
            kk.recall(self.queries[0])
            time.sleep(6)  # The rest of the kernel is loaded, and the text index committed.
            daemon = psutil.Process(kk.status().pid)
            yield ["Daemon's own memory, with one memory", _own_memory(daemon), "", "≤ 200 MB"]
            kk.ontology.claim.set("shop", "data/engine", "PostgreSQL")
            task = kk.task.start(kk.task.create("Try", about=["shop"], checks=["true"]).id).id
            kk.task.complete(task, summary="Tried.")
            yield ["The same after a claim and a task", _own_memory(daemon), "", ""]

    def writer(self):
        _, alone = self._recalls(self.root)
        spawn = multiprocessing.get_context("spawn")
        started, stop = spawn.Event(), spawn.Event()
        writer = spawn.Process(target=write_until, args=(self.root, self.texts, started, stop))
        writer.start()
        try:
            if not started.wait(120):
                sys.exit("The writer did not start.")
            _, p95 = self._recalls(self.root)
        finally:
            stop.set()
            writer.join()
        yield ratio("p95 with a writer, to p95 without", p95, alone, "ms", "≤ 1.3×")

    def remember(self):
        def p50(kk):
            kk.recall("warm")
            time.sleep(3)
            return timed(lambda text: kk.remember(f"{time.time_ns()} {text}"), self.texts[:300])[0]

        with fresh_project(self.args.engine) as (_, kk):
            empty = p50(kk)
        with connect(self.root) as kk:
            full = p50(kk)
        yield ratio("`remember` p50, to an empty store's", full, empty, "ms", "≤ 10 ms, flat")

    def bulk(self):
        texts = self.texts[: self.args.imported]
        own = len(texts) / seconds(self.embedder.embed, texts)
        rate, _ = self._imported(texts, [])
        yield ratio("Bulk import, to the embedder alone", rate, own, "texts/s", "≥ 0.8×")

    def _imported(self, texts, queries):
        with fresh_project(self.args.engine) as (root, kk):
            file = write_lines(root / "memories.jsonl", ({"text": text} for text in texts))
            rate = len(texts) / seconds(kk.call, "import", path=str(file))
            return rate, queries and timed(kk.recall, queries)[0]

    def mem0(self):
        if not self.args.mem0:
            return
        texts = self.texts[: self.args.imported]
        rate, p50 = self._imported(texts, self.queries[:100])
        theirs = ask_mem0(self.args.mem0, texts, self.queries[:100])
        their_p50 = 1000 * np.median(theirs["seconds"])
        their_rate, at = len(texts) / theirs["import_seconds"], f"at {len(texts)}"
        yield ratio(f"mem0's recall p50, to ours, {at}", their_p50, p50, "ms", "≥ 10×")
        yield ratio(f"Import, to mem0's, {at}", rate, their_rate, "texts/s", "≥ 3×")

    def rebuild(self):
        run_kk(self.root, "daemon", "stop")
        shutil.rmtree(self.root / ".kk/store/graph")
        for case, command, target in (
            ("The graph from the journal", ["status"], "≤ 30 s, none"),
            ("`kk store rebuild`: the graph and the indexes", ["store", "rebuild"], ""),
        ):
            took = seconds(run_kk, self.root, *command)
            waiting = run_kk(self.root, "status")["embeddings"]["waiting"]
            yield [case, f"{took:.1f} s, {waiting} to embed", "", target]

    def memory(self):
        run_kk(self.root, "daemon", "stop")
        self._recalls(self.root)
        daemon = psutil.Process(run_kk(self.root, "daemon", "status")["pid"])
        queries, sizes = itertools.cycle(self.corpus.queries), []
        with connect(self.root) as kk:
            for _ in range(4):
                timed(kk.recall, itertools.islice(queries, self.args.soak // 4))
                sizes.append(f"{daemon.memory_info().rss / 1e6:.0f}")
        case = f"Daemon memory after each quarter of {self.args.soak} queries"
        yield [case, f"{', '.join(sizes)} MB", "", "≤ 450 MB, flat"]
        yield ["Of that, mapped files", f"{daemon.memory_info().shared / 1e6:.0f} MB", "", ""]

    def tenfold(self):
        larger = self._store(f"{self.args.engine}-x10", copies=10)
        folder = larger / ".kk/store/recall/vectors"
        try:
            run_kk(larger, "status")
            while self.args.size >= 15_000 and not (folder / "clusters.npz").exists():
                time.sleep(1)  # An idle daemon clusters the vectors, if there are many.
            p50, _ = self._recalls(larger)
        finally:
            run_kk(larger, "daemon", "stop")
        floor = self._floor()
        yield ratio("p50 at ten times the size, to the floor at one", p50, floor, "ms", "≤ 1.3×")
        for name, each in (("real", self.corpus.vectors), ("mostly synthetic", folder)):
            yield self._kept(VectorFile.open(each), name)

    def _kept(self, vectors, name):
        asked = np.stack([self.embedder.embed_query(q).vector for q in self.queries[:100]])
        slots, scopes = np.arange(vectors.count), speed_stores.scopes(vectors, vectors.count)
        index, kept = NearestIndex(vectors, Clusters.load(vectors), slots), []
        for scope, best in speed_stores.exact_top_ten(vectors, asked, scopes).items():
            found = [index.search(query, slots, scopes[scope], 100)[:10] for query in asked]
            kept.append(f"{scope}: {speed_stores.share_kept(best, found):.1%}")
        case = f"Exact top 10 kept of {vectors.count} {name} vectors, by scope"
        return [case, ", ".join(kept), "", "≥ 97%"]


def main():
    cases = [name for name in vars(Cases) if not name.startswith("_") and name != "root"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("text", type=Path)
    parser.add_argument("--cache", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--size", type=int, default=100_000, help="memories, and as many claims")
    parser.add_argument("--engine", choices=("kuzu", "ladybug"), default="kuzu")
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    parser.add_argument("--real-vectors", type=int, help="embed only so many; synthesise the rest")
    parser.add_argument("--queries", type=int, default=400, help="for each percentile")
    parser.add_argument("--soak", type=int, default=50_000, help="queries in the memory case")
    parser.add_argument("--imported", type=int, default=5000, help="texts in bulk and for mem0")
    parser.add_argument("--mem0", metavar="PYTHON", help="the Python of an environment with mem0")
    args = parser.parse_args()
    os.environ["KK_DATA_HOME"] = str(args.cache / "data")  # No global store joins in.
    measured, rows = Cases(args), []
    try:
        for name in args.only:
            for row in getattr(measured, name)():
                print(*row, f"(load {os.getloadavg()[0]:.1f})", file=sys.stderr)
                rows.append(row)
    finally:
        if "root" in vars(measured):
            run_kk(measured.root, "daemon", "stop")
    print(f"{hardware()}; {args.engine}; {args.size} memories, as many claims, ", end="")
    print(f"{args.size // 5} entities; {measured.real} real vectors, the rest synthetic")
    print_table(["Case", "Measured", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main()
