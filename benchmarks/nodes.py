"""Three nodes on one PostgreSQL with a synchronous standby: their speed, and what faults cost.

    python benchmarks/nodes.py [--size N] [--seconds S] [--embedder none] [--only speed|faults]

Everything runs on this machine, so the nodes, the clients and both servers share its cores.
"""

import argparse
import itertools
import os
import random
import runpy
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import psutil
import psycopg
from harness import fresh_project, hardware, print_table, run_kk, write_lines

from knowledge_kernel import connect
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.protocol.operator import operator_token

ROOT = Path(__file__).parents[1]
postgres = SimpleNamespace(**runpy.run_path(str(ROOT / "tools/postgres.py")))

CLIENTS = 32
WORDS = sorted(
    {word for word in (ROOT / "docs/reference/tasks.md").read_text().split() if word.isalpha()}
)
numbers = itertools.count()


def sentence():
    return f"{' '.join(random.choices(WORDS, k=14))} n{next(numbers)}"


class Node:
    def __init__(self, stack, embedder):
        self.root, self.kk = stack.enter_context(fresh_project())
        with (self.root / ".kk/config.toml").open("a") as config:
            config.write(f'\n[recall]\nembedder = "{embedder}"\n')

    def join(self, *ports):
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
        with connect(self.root, operator_token=operator_token()) as operator:
            operator.store.join(f"postgresql://kk@{hosts}/postgres", name="benchmark")

    def settle(self):
        while (waiting := self.kk.status().embeddings).waiting and waiting.embedder != "none":
            time.sleep(0.2)

    def stop(self):
        run_kk(self.root, "daemon", "stop")

    @property
    def pid(self):
        return self.kk.call("daemon status").pid


def timed(call, *args):
    started = time.perf_counter()
    call(*args)
    return (time.perf_counter() - started) * 1000


def medians(rounds, *calls):
    """The calls take turns, so that a change in the machine's load falls on all alike."""
    times = []
    for _ in range(rounds):
        times.append([])
        for call in calls:
            times[-1].append(timed(call, sentence()))
            time.sleep(0.07)  # What a write leaves to the background is done before the next call.
    return [median(column) for column in zip(*times, strict=True)]


def rates(writers, everyone, seconds):
    """Each writing node's commits a second, its longest write, and all daemons' processor time."""
    for node in everyone:
        node.settle()
    daemons = [psutil.Process(node.pid) for node in everyone]
    before = [sum(daemon.cpu_times()[:2]) for daemon in daemons]
    started, done = time.monotonic(), {node: [] for node in writers}

    def write(node):
        while time.monotonic() < started + seconds:
            done[node].append(timed(node.kk.remember, sentence()))

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(write, itertools.islice(itertools.cycle(writers), CLIENTS)))
    took, commits = time.monotonic() - started, sum(map(len, done.values()))
    for node in everyone:
        node.settle()
    spent = (sum(d.cpu_times()[:2]) - old for d, old in zip(daemons, before, strict=True))
    return [
        commits / took,
        " + ".join(f"{len(times) / took:.0f}" for times in done.values()),
        round(max(itertools.chain(*done.values()))),
        " + ".join(f"{1000 * each / commits:.1f}" for each in spent),
    ]


def speed(embedded, nodes, primary, seconds):
    first = nodes[0]
    for node in (embedded, *nodes):
        node.settle()
        node.kk.recall(sentence())
    alone, joined = medians(100, embedded.kk.recall, first.kk.recall)
    rows = [["Warm recall", alone, "", joined, joined / alone, 1.25]]
    with psycopg.connect(primary.url, autocommit=True) as bare:
        bare.execute("CREATE TABLE bare (text text)")
        alone, insert, joined = medians(
            100,
            embedded.kk.remember,
            lambda text: bare.execute("INSERT INTO bare VALUES (%s)", [text]),
            first.kk.remember,
        )
    rows.append(["`remember`", alone, insert, joined, joined / (alone + insert), 2])
    print_table(["Median, ms", "Embedded", "Bare INSERT", "On a node", "Ratio", "Target"], rows)

    rows = [
        ["Embedded", *rates([embedded], [embedded], seconds)],
        ["Three nodes write", *rates(nodes, nodes, seconds)],
        ["One writes, two follow", *rates([first], nodes, seconds)],
    ]
    for node in nodes[1:]:
        node.stop()
    rows.append(["One writes, two are off", *rates([first], [first], seconds)])
    header = ["Commits a second", "By node", "Longest write, ms", "Processor ms a commit, by node"]
    three = rows[1][1]
    print_table(
        [f"{CLIENTS} clients", *header, "Three nodes' share of it"],
        [[*row, three / row[1]] for row in rows],
    )
    [(size, count)] = primary.sql(
        "SELECT sum(pg_column_size(e.*)), count(*) FROM kk.entries e WHERE seq > "
        "(SELECT seq - 200 FROM kk.journals)"
    )
    print(f"\nA `remember` takes {size // count} bytes in the database.")


class Ledger:
    """What the clients were told."""

    def __init__(self):
        self.memories, self.titles, self.taken, self.raised = [], [], [], []
        self.refusals = Counter()

    def work(self, node, counter, ending):
        def remember():
            self.memories.append(node.kk.remember(sentence()).id)

        def create():
            node.kk.task.create(title := f"Task {next(numbers)}")
            self.titles.append(title)

        def take():
            if id := node.kk.task.next(lease=3600).id:
                self.taken.append(id)

        def count():
            seen = node.kk.state.get(counter, "count")
            node.kk.state.set(counter, "count", seen.value + 1, expect=seen.version)
            self.raised.append(seen.value + 1)

        while not ending.is_set():
            try:
                random.choices([remember, create, take, count], [6, 2, 1, 1])[0]()
            except KernelError as error:
                self.refusals[error.code] += 1
                time.sleep(0.2)

    def wrongs(self, kk):
        def column(query):
            return Counter(row[0] for row in kk.cypher(query, limit=100_000).rows)

        def twice(counts):
            return sum(count > 1 for count in counts.values())

        titles = column("MATCH (t:Task) RETURN t.title")
        memories = column("MATCH (m:Memory) RETURN m.id")
        # A request's record has one id, so a request that was committed twice leaves one too few.
        repeated = kk.status().commits - len(column("MATCH (o:Operation) RETURN o.id"))
        runs = column("MATCH (r:Run) RETURN r.task_id")
        return {
            "Acknowledged writes lost": len({*self.memories} - {*memories})
            + len({*self.titles} - {*titles})
            + len({*self.taken} - {*runs}),
            "Writes doubled": twice(titles) + repeated,
            "Tasks taken twice": twice(runs) + twice(Counter(self.taken)),
            "Versions of a slice won twice": twice(Counter(self.raised)),
        }


def faults(stack, nodes, primary, standby, seconds):
    wires = [
        [stack.enter_context(postgres.Wire(s.port)) for s in (primary, standby)] for _ in nodes
    ]
    for node, pair in zip(nodes, wires, strict=True):
        node.join(*(wire.port for wire in pair))
    kk, ledger, ending, done = nodes[0].kk, Ledger(), threading.Event(), Counter()
    counter = kk.task.start(kk.task.create("Count").id, lease=3600).id
    kk.state.set(counter, "count", 0)

    def kill(number):
        with suppress(KernelError, ProcessLookupError):
            os.kill(nodes[number].pid, signal.SIGKILL)

    def cut(number):
        for wire in wires[number]:
            wire.cut()

    def lose_reply(number):
        for wire in wires[number]:
            wire.lose_reply_to = b'"payload":{"salt"'

    small = [("Cuts of a node's connections", cut), ("Replies to a commit lost", lose_reply)]
    mishaps = itertools.cycle([*small, *small, ("Kills of a node", kill)])
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [
            pool.submit(ledger.work, nodes[n % len(nodes)], counter, ending) for n in range(CLIENTS)
        ]
        try:
            for half in ("before", "after"):
                until = time.monotonic() + seconds / 2
                while time.monotonic() < until:
                    time.sleep(1)
                    name, mishap = next(mishaps)
                    mishap(random.randrange(len(nodes)))
                    done[name] += 1
                if half == "before":
                    primary.stop()
                    standby.promote()
                    before_failover = len(ledger.memories)
        finally:
            ending.set()
        for client in clients:
            client.result()
    # It compares every row of a node's graph with the journal, so equal heads mean equal graphs.
    heads = {node.kk.audit.verify().head for node in nodes}
    wrongs = ledger.wrongs(kk) | {"Graphs that differ": len(heads) - 1}
    print_table(
        ["Through faults", "Count"],
        [
            *done.items(),
            ["Memories acknowledged", len(ledger.memories)],
            ["of them after the promotion", len(ledger.memories) - before_failover],
            ["Tasks created, and taken", f"{len(ledger.titles)}, {len(ledger.taken)}"],
            ["Slice updates", len(ledger.raised)],
            ["Refusals", ", ".join(f"{code} {n}" for code, n in ledger.refusals.most_common())],
            *wrongs.items(),
        ],
    )
    return any(wrongs.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000, help="memories to start with")
    parser.add_argument("--seconds", type=float, default=60, help="how long the faults go on")
    parser.add_argument("--embedder", default="onnx")
    parser.add_argument("--only", choices=["speed", "faults"])
    args = parser.parse_args()
    print(hardware())
    with ExitStack() as stack:
        primary = stack.enter_context(postgres.Server())
        standby = stack.enter_context(postgres.Server(primary))
        embedded, *nodes = (Node(stack, args.embedder) for _ in range(4))
        corpus = [{"text": sentence()} for _ in range(args.size)]
        for node in (embedded, nodes[0]):
            node.kk.import_(str(write_lines(node.root / "corpus.jsonl", corpus)))
        joins = [timed(node.join, primary.port) / 1000 for node in nodes]
        print(f"Moving {args.size} memories took {joins[0]:.1f} s, and joining {joins[1]:.1f} s.")
        if args.only != "faults":
            speed(embedded, nodes, primary, args.seconds / 6)
        embedded.stop()
        return args.only != "speed" and faults(stack, nodes, primary, standby, args.seconds)


if __name__ == "__main__":
    sys.exit(int(main()))
