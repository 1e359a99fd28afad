"""The time of `kk impact` to that of `git grep -w` for the same name, both as processes.

    python benchmarks/impact.py FOLDER[@COMMIT] [--symbols N]

Functions are drawn at random from the clone's source. Each is asked for once, and again just after
a line was added to its file.
"""

import argparse
import random
import subprocess
import time
from pathlib import Path
from statistics import median

from files import synced
from harness import KK, hardware, print_table

from knowledge_kernel.codegraph.code import Code, last_part
from knowledge_kernel.codegraph.file_kinds import is_test, own_paths
from knowledge_kernel.workspace.checkout import Checkout


def functions(root, count):
    code, chance = Code(Checkout(root)), random.Random(0)
    paths = [path for path in own_paths(None, sorted(code.sources)) if not is_test(path)]
    chance.shuffle(paths)
    for path in paths:
        names = [s.name for s in code.symbols(path) if s.kind in ("function", "method")]
        if names and (count := count - 1) >= 0:
            yield path, chance.choice(names)
        if count <= 0:
            return


def seconds(root, *command):
    start = time.perf_counter()
    subprocess.run(command, cwd=root, capture_output=True, check=True)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repository", metavar="FOLDER[@COMMIT]")
    parser.add_argument("--symbols", type=int, default=20)
    args = parser.parse_args()
    folder, _, commit = args.repository.partition("@")
    times = {"`git grep -w`": [], "`kk impact`": [], "`kk impact`, just after an edit": []}
    with synced(Path(folder).resolve(), commit or "HEAD") as (root, _):
        for path, name in functions(root, args.symbols):
            grep, first, edited = times.values()
            impact = (KK, "impact", f"{path}:{name}", "--json")
            grep.append(seconds(root, "git", "grep", "-w", "-F", "-e", last_part(name)))
            first.append(seconds(root, *impact))
            with (root / path).open("a") as file:
                file.write("\n")
            edited.append(seconds(root, *impact))
    floor = median(times["`git grep -w`"])
    rows = [[name, median(each), max(each), median(each) / floor] for name, each in times.items()]
    print(hardware())
    print_table(["Seconds", "Median", "Slowest", "Median to grep's"], rows)


if __name__ == "__main__":
    main()
