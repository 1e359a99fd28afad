"""What it costs to follow a repository's code: the first sync, and a recall after one edit.

    python benchmarks/syncing.py FOLDER ...

Each repository is cloned at its HEAD. The floor of a first sync is ``ctags -R`` plus
``git log --name-only -n 5000``, and that of a recall after an edit is the same recall without one.
"""

import argparse
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from harness import fresh_project, hardware, print_table, run_kk
from replay import git

ROUNDS = 20


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def floor(root):
    for command in ("ctags -R --exclude=.git -f /dev/stdout", "git log --name-only -n 5000"):
        subprocess.run(command.split(), cwd=root, capture_output=True, check=True)


def measure(repository):
    with fresh_project(prepare=lambda root: git(root, "clone", "-s", repository, ".")) as (
        root,
        kk,
    ):
        # The subjects of the latest commits are the queries.
        queries = git(root, "log", "--no-merges", f"-{ROUNDS}", "--format=%s").splitlines()
        least = seconds(lambda: floor(root))
        first = seconds(kk.sync)
        daemon = psutil.Process(run_kk(root, "daemon", "status")["pid"])
        memory = daemon.memory_info().rss
        # Documents are embedded in the background, which would slow both kinds of recall alike.
        with (root / ".kk/config.toml").open("a") as config:
            config.write('\n[recall]\nembedder = "none"\n')
        run_kk(root, "daemon", "stop")
        edited = root / next(file.path for query in queries for file in kk.recall(query).files)
        warm, after_edit = [], []
        for query in queries:
            warm.append(seconds(partial(kk.recall, query)))
            edited.write_bytes(edited.read_bytes() + b"\n")
            after_edit.append(seconds(partial(kk.recall, query)))
        totals = kk.sync()
        cache = Path(kk.status().store, "code")
        return {
            "Files": totals.files,
            "Commits": totals.commits,
            "First sync, s": f"{first:.1f}",
            "To the floor": f"{first / least:.1f}×",
            "Warm recall, ms": round(1000 * median(warm)),
            "After an edit, to that": f"{median(after_edit) / median(warm):.1f}×",
            "Daemon after the sync, MB": memory >> 20,
            "Cache, MB": sum(file.stat().st_size for file in cache.iterdir()) >> 20,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    folders = [folder.resolve() for folder in parser.parse_args().folders]
    rows = [measure(folder) for folder in folders]
    print(hardware())
    named = ([folder.name, *row.values()] for folder, row in zip(folders, rows, strict=True))
    print_table(["Repository", *rows[0]], named)


if __name__ == "__main__":
    main()
