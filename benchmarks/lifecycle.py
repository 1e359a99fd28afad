"""The kernel's own share of ``task start`` plus ``task complete`` in a large repository.

    python benchmarks/lifecycle.py [--files 10000] [--rounds 10]

Each task edits one file and has one check, whose own time is taken off. The yardstick, timed in
the same run, is reading and hashing every file once.
"""

import argparse
import hashlib
import random
import statistics
import subprocess
import time

from harness import fresh_project, hardware, print_table, run_kk

IGNORED = "*.log\n*.o\n*.tmp\nbuild/\ndist/\ntarget/\ncoverage/\n.env\n"


def make_repository(root, count):
    chance = random.Random(0)
    files = [root / f"src/part{n // 500}/unit{n // 20}/file{n}.py" for n in range(count)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(chance.randbytes(chance.randrange(200, 4000)).hex())
    (root / ".gitignore").write_text(IGNORED)
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    return files


def timed(function, *args):
    began = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - began, result


def one_task(kk, root, file, start, complete):
    """Seconds for the start and for the completion."""
    output = str(file.relative_to(root))
    terms = {"about": ["billing"], "outputs": [output], "checks": ["true"]}
    id = kk.task.create("Round the tax in billing", **terms).id
    opening, _ = timed(start, id)
    file.write_text(id)
    closing, done = timed(complete, id)
    assert done["verified"] and len(done["receipt"]["changes"]) == 1
    return opening, closing - sum(gate["seconds"] or 0 for gate in done["gates"])


def hash_all(files):
    return [hashlib.sha256(file.read_bytes()).digest() for file in files]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    with fresh_project() as (root, kk):
        files = make_repository(root, options.files)
        for n in range(20):
            kk.ontology.claim.set("billing", f"tax/rate{n}", str(n))
            kk.remember(f"Billing rounded the tax differently in region {n}.")
        kk.recall("billing")
        python = kk.task.start, lambda id: kk.task.complete(id, summary="Done.")
        shell = (
            lambda id: run_kk(root, "task", "start", id),
            lambda id: run_kk(root, "task", "complete", id, "--summary", "Done."),
        )
        cases = {
            "The daemon's first task": (python, 1),
            "Later tasks, from Python": (python, options.rounds),
            "Later tasks, as two commands": (shell, options.rounds),
        }
        times = {
            name: [one_task(kk, root, files[0], *calls) for _ in range(rounds)]
            for name, (calls, rounds) in cases.items()
        }
        yardstick = statistics.median(timed(hash_all, files)[0] for _ in range(3))
    rows = []
    for name, pairs in times.items():
        both = [sum(pair) for pair in pairs]
        medians = [*map(statistics.median, zip(*pairs, strict=True)), statistics.median(both)]
        rows.append([name, *medians, max(both), medians[-1] / yardstick])
    print(f"{options.files} files; hashing them takes {yardstick:.3f} s. {hardware()}")
    print_table(["Seconds, median", "Start", "Complete", "Both", "Worst", "Both / hashing"], rows)


if __name__ == "__main__":
    main()
