"""What the kernel weighs: the daemon's memory, the first ``kk stale``, and the default install.

    python benchmarks/weight.py [--task] [--synced FOLDER] [--stale FOLDER] [--install]

The daemon's own memory is what is resident, less the files that it maps. It is read straight after
the work, after a short pause and after a long one. Each repository is cloned at its HEAD. The floor
of ``kk stale`` is ``git log --name-only -n 5000``, and each is the median of three fresh clones.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from harness import fresh_project, hardware, print_table, run_kk
from replay import git
from syncing import seconds

ROOT = Path(__file__).parents[1]
SHORT_PAUSE, LONG_PAUSE = 5, 35


def clone_of(repository):
    return fresh_project(prepare=lambda root: git(root, "clone", "-s", repository, "."))


def memory_rows(case, kk, target):
    def own():
        held = daemon.memory_info()
        return f"{(held.rss - held.shared) / 1e6:.0f} MB"

    daemon = psutil.Process(kk.call("daemon status").pid)
    yield [f"The daemon's own memory, {case}: at once", own(), "", ""]
    time.sleep(SHORT_PAUSE)
    yield [f"The same after {SHORT_PAUSE} s", own(), "", f"at most {target} MB"]
    time.sleep(LONG_PAUSE - SHORT_PAUSE)
    yield [f"The same after {LONG_PAUSE} s", own(), "", ""]


def with_a_task():
    with fresh_project() as (_, kk):
        kk.remember("Deploys go out on Tuesdays.")
        kk.recall("When do we ship?")
        time.sleep(6)  # The rest of the kernel is loaded, and the text index committed.
        kk.ontology.claim.set("shop", "data/engine", "PostgreSQL")
        task = kk.task.start(kk.task.create("Try", about=["shop"], checks=["true"]).id).id
        kk.task.complete(task, summary="Tried.")
        yield from memory_rows("with a task", kk, 200)
        first, second = (1000 * seconds(lambda: kk.task.show(task)) for _ in range(2))
        measured = f"{first:.0f} against {second:.0f} ms"
        yield ["The next request, to the one after it", measured, "", ""]


def synced(repository):
    with clone_of(repository) as (root, kk):
        kk.sync()
        for subject in git(root, "log", "--no-merges", "-5", "--format=%s").splitlines():
            kk.recall(subject)
        yield from memory_rows(f"{repository.name} synced", kk, 350)


def first_stale(repository):
    def pair():
        with clone_of(repository) as (root, _):
            floor = seconds(lambda: git(root, "log", "--name-only", "-n", 5000))
            return seconds(lambda: run_kk(root, "stale")), floor

    ours, floor = map(median, zip(*(pair() for _ in range(3)), strict=True))
    case = f"First `kk stale` on {repository.name}, to `git log --name-only`"
    yield [case, f"{ours:.2f} against {floor:.2f} s", f"{ours / floor:.1f}×", "at most 5×"]


def install():
    def megabytes(folder):
        return int(subprocess.check_output(["du", "-sm", folder]).split()[0])

    with tempfile.TemporaryDirectory() as folder:
        source, venv = Path(folder, "source"), Path(folder, "venv")
        git(folder, "clone", "-s", ROOT, source)  # A build leaves its files in the source.
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        empty = megabytes(venv)
        pip = [venv / "bin/pip", "install", "--quiet", "--constraint", source / "constraints.txt"]
        subprocess.run([*pip, source], check=True)
        measured = f"{megabytes(venv)} MB, of which pip and setuptools are {empty}"
        yield ["The default install, by `du -m`", measured, "", "at most 330 MB"]


def main():
    def folder(path):
        return Path(path).resolve()

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--task", action="store_true", help="memory in a project with a task")
    parser.add_argument("--synced", type=folder, action="append", default=[], metavar="FOLDER")
    parser.add_argument("--stale", type=folder, action="append", default=[], metavar="FOLDER")
    parser.add_argument("--install", action="store_true", help="of the last commit")
    options = parser.parse_args()
    cases = [*map(first_stale, options.stale), *map(synced, options.synced)]
    cases += [with_a_task()] * options.task + [install()] * options.install
    rows = [row for case in cases for row in case]
    print(hardware())
    print_table(["Case", "Measured", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main()
