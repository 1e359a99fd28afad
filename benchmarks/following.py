"""What it costs a warm recall to notice that nothing has changed, against ``git status``.

    python benchmarks/following.py [--files N] [--rounds N]

One repository of made-up files and rules is asked in turns with following on and off, so a busy
machine slows both. Exits 1 if the difference is above 1.5 times ``git status``.
"""

import argparse
import statistics
import subprocess
import sys
import time

from harness import fresh_project, hardware, print_table, run_kk

TARGET = 1.5
FILES_IN_A_FOLDER, RULES_AT_THE_ROOT, RULES_IN_A_FOLDER = 100, 200, 10


def git(root, *args):
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    subprocess.run(["git", *identity, *args], cwd=root, check=True, capture_output=True)


def fill(root, files):
    def rules(count):
        return "".join(
            f"- Give part {n} a test, and keep its amounts in cents.\n" for n in range(count)
        )

    (root / "AGENTS.md").write_text(rules(RULES_AT_THE_ROOT))
    for number in range(files):
        folder = root / f"part{number // FILES_IN_A_FOLDER}"
        if not folder.exists():
            folder.mkdir()
            (folder / "AGENTS.md").write_text(rules(RULES_IN_A_FOLDER))
        (folder / f"file{number}.csv").write_text(f"{number}\n")
    git(root, "init")
    git(root, "add", "-A")
    git(root, "commit", "-m", "Add the files")


def milliseconds(action):
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    times = {"following": [], "not following": [], "git status": []}
    with fresh_project(prepare=lambda root: fill(root, options.files)) as (root, kk):
        kk.remember("Refunds are paid within five days.")
        rules = run_kk(root, "sync")["rules"]
        settings = root / ".kk/config.toml"
        on = settings.read_text()
        off = on.replace("follow = true", "follow = false")
        for _ in range(options.rounds):
            for name, text in (("following", on), ("not following", off)):
                settings.write_text(text)
                kk.recall("a recall that sees the new settings")
                times[name].append(milliseconds(lambda: kk.recall("when are refunds paid?")))
            times["git status"].append(milliseconds(lambda: git(root, "status", "--porcelain")))
    medians = {name: statistics.median(each) for name, each in times.items()}
    ratio = (medians["following"] - medians["not following"]) / medians["git status"]
    print(f"{hardware()}; {options.files} files, {rules} rules, {options.rounds} rounds")
    print_table(["What", "Median, ms"], [[name, round(ms, 1)] for name, ms in medians.items()])
    print(f"\nThe difference over git status: {ratio:.2f} (target: at most {TARGET})")
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
