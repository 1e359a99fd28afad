"""What a write costs, and how many more commits a second come of many clients than of one.

    python benchmarks/writes.py [--engine NAME] [--embedder none] [--rounds N] [--seconds S]

The floor of ``remember`` is appending a line with fsync, plus one transaction of the bare engine
that creates one node. Each case takes turns with its baseline, so a busy machine slows both. The
texts are runs of words from this project's manual.
"""

import argparse
import os
import random
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from statistics import median

import psutil
from harness import fresh_project, hardware, print_table

from knowledge_kernel import connect

CLIENTS, CALLS_A_TURN = 32, 40
MANUAL = Path(__file__).parents[1] / "docs"
WORDS = " ".join(page.read_text("utf-8") for page in sorted(MANUAL.glob("*.md"))).split()


def sentence():
    start = random.randrange(len(WORDS) - 16)
    return f"{' '.join(WORDS[start : start + 16])} {random.randrange(10**5)}"


def bare_write(folder, engine):
    module = import_module(engine)
    database = module.Database(str(folder / "bare"), buffer_pool_size=64 << 20, max_num_threads=2)
    connection = module.Connection(database)
    connection.execute("CREATE NODE TABLE Note(id STRING, text STRING, PRIMARY KEY (id))")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        create = connection.prepare("CREATE (:Note {id: $id, text: $text})")
    journal = os.open(folder / "bare.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def write(text):
        os.write(journal, f"{text}\n".encode())
        os.fsync(journal)
        connection.execute("BEGIN TRANSACTION")
        connection.execute(create, {"id": os.urandom(8).hex(), "text": text})
        connection.execute("COMMIT")

    return write


def milliseconds(write):
    text, started = sentence(), time.perf_counter()
    write(text)
    return 1000 * (time.perf_counter() - started)


def await_embeddings(kk):
    while (state := kk.status().embeddings).waiting and state.embedder != "none":
        if state.trouble:
            raise SystemExit(state.trouble)
        time.sleep(0.2)


def rate(root, clients, seconds, daemon):
    """Commits a second, and the daemon's processor time for each in milliseconds."""

    def write(_):
        with connect(root) as kk:
            count = 0
            while time.monotonic() < started + seconds:
                count += kk.remember(sentence()).new
            return count

    started, spent = time.monotonic(), sum(daemon.cpu_times()[:2])
    with ThreadPoolExecutor(clients) as threads:
        commits = sum(threads.map(write, range(clients)))
    spent = sum(daemon.cpu_times()[:2]) - spent
    return commits / (time.monotonic() - started), 1000 * spent / commits


def measure(root, kk, options):
    floor, daemon = bare_write(root.parent, options.engine), psutil.Process(kk.status().pid)
    for _ in range(CALLS_A_TURN):
        kk.remember(sentence())
    time.sleep(3)  # A new daemon loads the rest of the kernel in the background.
    ours, bare, rates = [], [], {1: [], CLIENTS: []}
    for _ in range(2 * options.rounds):
        await_embeddings(kk)
        bare += (milliseconds(floor) for _ in range(CALLS_A_TURN))
        ours += (milliseconds(kk.remember) for _ in range(CALLS_A_TURN))
    ours, bare = median(ours), median(bare)
    case = "`remember`, to an append with fsync plus one bare transaction"
    yield [case, f"{ours:.2f} against {bare:.2f} ms", f"{ours / bare:.2f}×", "at most 2×"]
    for _ in range(options.rounds):
        for clients, found in rates.items():
            await_embeddings(kk)
            found.append(rate(root, clients, options.seconds, daemon))
    (one, alone), (many, together) = (map(median, zip(*r, strict=True)) for r in rates.values())
    case = f"Commits a second from {CLIENTS} clients, to one client"
    yield [case, f"{many:.0f} against {one:.0f}", f"{many / one:.2f}×", "at least 3×"]
    yield ["The daemon's processor time for each", f"{together:.1f} against {alone:.1f} ms", "", ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--engine", choices=("kuzu", "ladybug"), default="kuzu")
    parser.add_argument("--embedder", choices=("onnx", "none"), default="onnx")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="for each rate in each round")
    options = parser.parse_args()
    random.seed(1)
    with fresh_project(options.engine) as (root, kk):
        with (root / ".kk/config.toml").open("a") as config:
            config.write(f'\n[recall]\nembedder = "{options.embedder}"\n')
        rows = list(measure(root, kk, options))
    print(f"{hardware()}; {options.engine}; embedder {options.embedder}")
    print_table(["Case", "Measured", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main()
