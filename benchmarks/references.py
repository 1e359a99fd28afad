"""What references cost: the first index, one symbol's callers, and a second query in Cypher.

    python benchmarks/references.py FOLDER [--peer 'codegraph init --yes' 'codegraph callers']

The repository is cloned at its HEAD, once for us and once for the peer. Processor time is that of
every process involved. Callers are asked in this process, from the cache of the daemon, each time
of another function. Their time includes `git status`, and after an edit the reading of that file.
"""

import argparse
import random
import resource
import shlex
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from harness import fresh_project, hardware, print_table, run_kk
from replay import git

from knowledge_kernel.codegraph.cache import Cache
from knowledge_kernel.codegraph.code import Code, last_part
from knowledge_kernel.codegraph.file_kinds import is_test
from knowledge_kernel.workspace.checkout import Checkout

ROUNDS = 15
ON_CLAIMS = "MATCH (c:Claim) RETURN count(c)"
ON_CODE = "MATCH (a)-[:CALLS]->(:Symbol {name: $name}) RETURN count(a)"


def spent(daemon):
    own = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    others = [daemon, *daemon.children()] if daemon else []
    return sum(sum(usage[:2]) for usage in own) + sum(sum(p.cpu_times()[:4]) for p in others)


def cost(action, daemon=None):
    """Seconds on the clock, and of the processor."""
    start, used = time.perf_counter(), spent(daemon)
    action()
    return time.perf_counter() - start, spent(daemon) - used


def middle(costs):
    return tuple(map(median, zip(*costs, strict=True)))


def finish_reading(daemon):
    while any(child.status() != psutil.STATUS_ZOMBIE for child in daemon.children()):
        time.sleep(0.5)


def draw_functions(code):
    outlines = code.outlines(path for path in code.own_sources if not is_test(path))
    functions = [
        (path, symbol.name)
        for path, outline in outlines.items()
        for symbol in outline.symbols
        if symbol.kind in ("function", "method") and "__" not in symbol.name
    ]
    return random.Random(0).sample(functions, 2 * ROUNDS + 1)


def callers(root, code, functions):
    """The median costs of `git grep -w`, of callers, and of callers just after an edit."""
    first, *drawn = functions
    code.references.to(*first)

    def ask(path, name):
        nonlocal code
        code = code.at(code.checkout.tree())
        code.references.to(path, name)

    grep = [cost(partial(git, root, "grep", "-w", last_part(name))) for _, name in drawn]
    plain, edited = [cost(partial(ask, *each)) for each in drawn[:ROUNDS]], []
    for path, name in drawn[ROUNDS:]:
        (root / path).write_bytes((root / path).read_bytes() + b"\n")
        edited.append(cost(partial(ask, path, name)))
    return middle(grep), middle(plain), middle(edited)


def measure(repository, peer):
    def clone(root):
        git(root, "clone", "-s", repository, ".")

    rows = {}
    with fresh_project(prepare=clone) as (root, kk):
        # Documents are embedded in the background, which is no part of indexing code.
        with (root / ".kk/config.toml").open("a") as config:
            config.write('\n[recall]\nembedder = "none"\n')
        run_kk(root, "daemon", "stop")
        cache = Path(kk.status().store, "code")
        daemon = psutil.Process(run_kk(root, "daemon", "status")["pid"])
        rows["`kk sync`"] = cost(kk.sync, daemon)
        rows["Reading ahead, after it"] = cost(partial(finish_reading, daemon), daemon)

        def ask(query):
            return cost(partial(kk.cypher, query, parameters={"name": "main"}), daemon)

        rows["Cypher on claims"] = middle([ask(ON_CLAIMS) for _ in range(4)][1:])
        rows["The first query on files"] = ask("MATCH (f:File) RETURN count(f)")
        rows["The first query on calls"] = ask(ON_CODE)
        rows["A later query on calls"] = middle([ask(ON_CODE) for _ in range(3)])
        memory = daemon.memory_info().rss >> 20
        names = ("`git grep -w`", "Callers", "Callers after an edit")
        code = Code(Checkout(root), cache=Cache(cache))
        functions = draw_functions(code)
        impacts = (partial(run_kk, root, "impact", ":".join(f)) for f in functions[-5:])
        rows["`kk impact` of a function, as a process"] = middle([cost(i, daemon) for i in impacts])
        rows |= dict(zip(names, callers(root, code, functions), strict=True))
    if peer:
        with tempfile.TemporaryDirectory() as folder:
            clone(Path(folder))
            index, query = map(shlex.split, peer)
            run = partial(subprocess.run, cwd=folder, capture_output=True, check=True)
            rows["The peer's first index"] = cost(partial(run, index))
            queries = (partial(run, [*query, last_part(name)]) for _, name in functions[-5:])
            rows["The peer's callers of a function, as a process"] = middle(map(cost, queries))
    return rows, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--peer",
        nargs=2,
        metavar=("INDEX", "QUERY"),
        help="Commands that index the folder in which they run, and list the callers of a name.",
    )
    asked = parser.parse_args()
    rows, memory = measure(asked.folder.resolve(), asked.peer)
    print(hardware(), f"The daemon then held {memory} MB.")
    print_table(["", "Clock, s", "Processor, s"], [[name, *each] for name, each in rows.items()])


if __name__ == "__main__":
    main()
