"""``kk check`` as a whole process, less its checks, against ``python -c "import typer"``.

    python benchmarks/check.py [--files N] [--rounds N]

A made-up repository has instruction files, shared rules and facts that cite its code. The change
edits ten source files, which makes facts stale and runs one check. The two commands take turns, so
a busy machine slows both. Exits 1 above 2.5 times.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from following import git
from harness import KK, hardware, print_table, run_kk

from knowledge_kernel import connect

TARGET = 2.5
FOLDERS, CHANGED, FACTS = 10, 10, 100


def source(number, factor=1):
    return "".join(f"def step_{n}(x):\n    return x * {factor} + {number}\n\n" for n in range(30))


def fill(root, files):
    rules = [f"- Give part {n} a test, and keep its amounts in cents.\n" for n in range(100)]
    texts = {"AGENTS.md": "".join(rules)}
    texts |= {f"part{n}/AGENTS.md": "".join(rules[:10]) + f"\nPart {n}.\n" for n in range(FOLDERS)}
    texts |= {f"part{n % FOLDERS}/file{n}.py": source(n) for n in range(files)}
    for path, text in texts.items():
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).write_text(text)
    git(root, "init", "--initial-branch=main")
    git(root, "add", "-A")
    git(root, "commit", "-m", "Add the files")
    run_kk(root, "init", "--backend", "local")
    try:
        run_kk(root, "share")
        run_kk(root, "rule", "add", "Leave part 9 alone.", "--protect", "part9/file9.py")
        run_kk(root, "rule", "add", "The tests pass.", "--for", "*.py", "--check", "true")
        with connect(root) as kk:
            for n in range(FACTS):
                cited = f"part{n % FOLDERS}/file{n}.py:step_1"
                kk.remember(f"This step adds {n}.", cite=[cited], share=True)
    finally:
        run_kk(root, "daemon", "stop")
    git(root, "add", "-A")
    git(root, "commit", "-m", "Share the knowledge")
    git(root, "checkout", "-b", "work")
    for n in range(10, 10 + CHANGED):
        (root / f"part{n % FOLDERS}/file{n}.py").write_text(source(n, factor=2))
    git(root, "commit", "-am", "Double the steps")


def timed(command, root):
    """Milliseconds, and what the command printed."""
    started = time.perf_counter()
    printed = subprocess.check_output(command, cwd=root, text=True)
    return 1000 * (time.perf_counter() - started), printed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    times = {"kk check, less its checks": [], "import typer": []}
    own, baseline = times.values()
    with tempfile.TemporaryDirectory() as folder:
        fill(root := Path(folder), options.files)
        for _ in range(options.rounds):
            took, printed = timed([KK, "check", "--base", "main", "--json"], root)
            report = json.loads(printed)
            stale = sum(remark["kind"] == "stale" for remark in report["remarks"])
            if (len(report["checks"]), stale) != (1, CHANGED):
                sys.exit(f"The report is not the one that is to be timed: {printed}")
            own.append(took - 1000 * report["checks"][0]["seconds"])
            baseline.append(timed([sys.executable, "-c", "import typer"], root)[0])
    ratio = statistics.median(own) / statistics.median(baseline)
    print(f"{hardware()}; {options.files} files, {options.rounds} rounds")
    rows = [[name, round(statistics.median(ms)), round(min(ms))] for name, ms in times.items()]
    print_table(["Process", "Median, ms", "Fastest, ms"], rows)
    print(f"\nRatio of the medians: {ratio:.2f} (target: at most {TARGET})")
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
