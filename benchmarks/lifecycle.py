"""What ``kk task start`` plus ``kk task complete`` cost in a large repository.

    python benchmarks/lifecycle.py [--files 10000 | --repository PATH] [--rounds 10]

Each task edits one file and has the check ``true``. The yardsticks, timed in the same run, are
``git status`` and a command that reaches the daemon and does nothing there.
"""

import argparse
import random
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

from harness import fresh_project, hardware, print_table, run_kk

IGNORED = "*.log\n*.o\n*.tmp\nbuild/\ndist/\ntarget/\ncoverage/\n.env\n"
OUTPUT = "src/part0/unit0/file0.py"


def git(root, *args):
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    return subprocess.check_output(["git", *identity, *args], cwd=root, stderr=subprocess.DEVNULL)


def make_repository(root, count):
    chance = random.Random(0)
    for n in range(count):
        file = root / f"src/part{n // 500}/unit{n // 20}/file{n}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(chance.randbytes(chance.randrange(200, 4000)).hex())
    (root / ".gitignore").write_text(IGNORED)
    # Git reads a file again and again if it was added in the second in which it was written.
    time.sleep(1)
    for command in (["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "-m", "Begin"]):
        git(root, *command)


def clone_repository(root, source):
    git(root, "clone", source.resolve(), ".")
    (root / OUTPUT).parent.mkdir(parents=True, exist_ok=True)
    time.sleep(1)
    git(root, "status")


def timed(function, *args):
    began = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - began, result


def one_round(kk, root):
    """Seconds for the start, the completion, `git status` and a bare command."""
    terms = {"about": ["billing"], "outputs": [OUTPUT], "checks": ["true"]}
    id = kk.task.create("Round the tax in billing", **terms).id
    opening, _ = timed(run_kk, root, "task", "start", id)
    (root / OUTPUT).write_text(id)
    closing, done = timed(run_kk, root, "task", "complete", id, "--summary", "Done.")
    assert done["verified"] and len(done["receipt"]["changes"]) == 1
    status, bare = timed(git, root, "status")[0], timed(run_kk, root, "daemon", "status")[0]
    return opening, closing, status, bare


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--repository", type=Path, help="Clone this one instead of making one up.")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    prepare = partial(make_repository, count=options.files)
    if options.repository:
        prepare = partial(clone_repository, source=options.repository)
    with fresh_project(prepare=prepare) as (root, kk):
        files = git(root, "ls-files").count(b"\n")
        for n in range(20):
            kk.ontology.claim.set("billing", f"tax/rate{n}", str(n))
            kk.remember(f"Billing rounded the tax differently in region {n}.")
        kk.recall("billing")
        first, *later = [one_round(kk, root) for _ in range(options.rounds + 1)]
    *usual, status, bare = map(statistics.median, zip(*later, strict=True))
    rows = [
        [name, start, complete, (start + complete - 2 * bare) / status]
        for name, (start, complete) in {"The first task": first[:2], "Later tasks": usual}.items()
    ]
    print(f"{files} files; git status {status:.3f} s; a bare command {bare:.3f} s.")
    print(hardware())
    print_table(["Seconds", "Start", "Complete", "Both, less start-up, to git status"], rows)


if __name__ == "__main__":
    main()
