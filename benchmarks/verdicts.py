"""The verdicts of ``kk check`` on a real repository, with nothing typed but ``kk init``.

    python benchmarks/verdicts.py CLONE [--commits 20] [--faults 20] [--rounds 3] [--every-shortcut]
        [--flaky NAME]

CLONE is a throwaway clone in Python, TypeScript, Go or Rust, with its dependencies installed. Its
files are overwritten. Three things are measured:

- Its latest commits that touch code are replayed as uncommitted changes. None may be ``failed``,
  unless it breaks the bare suite too. Each that is not ``verified`` is printed, for you to read.
- Faults are made by swapping one operator, and kept if the bare suite catches them. Each is judged
  alone, and under one shortcut, in turn, that hides it from the suite. None may be ``verified``.
  A test that ``--flaky`` names fails by chance, and so its failing does not count as a catch.
- With the base cached, ``kk check`` may take 1.15 times the bare suite, plus one second.

Each result is kept in CLONE.verdicts.jsonl, so a second run does only what is missing. Delete a
line to run its case again. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from harness import KK, hardware, print_table, read_lines, run_kk
from verdicts_shortcuts import LANGUAGES, SHORTCUTS, Fault

from knowledge_kernel.codegraph.file_kinds import is_test
from knowledge_kernel.kernel.execution.backends.interface import Command, Limits, Workspace
from knowledge_kernel.kernel.execution.backends.local import LocalBackend
from knowledge_kernel.kernel.verify.runners import instrument, read_results

SWAPS = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "&&": "||", "and": "or", "<=": ">"}
OPERATOR = re.compile(rf"(?<= )(?:{'|'.join(SWAPS)})(?= )")
CODE_LINE = re.compile(r"\s*(?:\} else )?(?:if|elif|return|while|let|const) (?!.*[`#])")
NOT_SOURCE = re.compile(r"(?:^|/)(?:docs|examples|bench\w*|build|perf-\w+|runtime-tests|verify)/")


class Clone:
    def __init__(self, root):
        self.root = root.resolve()
        self.file = self.root.with_name(f"{self.root.name}.verdicts.jsonl")
        self.results = {}
        for row in read_lines(self.file) if self.file.exists() else ():
            self.results[row["case"]] = row
        setup = self.case("setup", self.set_up)
        self.tip, self.tests, self.policy = setup["tip"], setup["tests"], setup["policy"]
        self.restore()
        files = self.git("ls-files").split("\n")
        self.suffix = max(LANGUAGES, key=lambda end: sum(file.endswith(end) for file in files))
        code = [file for file in files if file.endswith(self.suffix)]
        self.sources = [file for file in code if not is_test(file) and not NOT_SOURCE.search(file)]

    def set_up(self):
        try:
            command = [KK, "init", "--json"]
            tests = json.loads(subprocess.check_output(command, cwd=self.root))["tests"]
        finally:
            run_kk(self.root, "daemon", "stop")
        policy = (self.root / ".kk/policy.yaml").read_text()
        return {"tip": self.git("rev-parse", "HEAD"), "tests": tests, "policy": policy}

    def case(self, name, measure):
        if name not in self.results:
            self.results[name] = row = {"case": name, **measure()}
            with self.file.open("a") as file:
                print(json.dumps(row), file=file)
            print(name, row.get("verification", ""), file=sys.stderr)
        return self.results[name]

    def git(self, *args):
        return subprocess.check_output(["git", *args], cwd=self.root, text=True).strip()

    def restore(self, commit=None):
        self.git("checkout", "--quiet", "--force", "--detach", commit or self.tip)
        kept = (f"--exclude=/{name}" for name in (".kk", ".venv", "node_modules", "Cargo.lock"))
        self.git("clean", "--quiet", "-fd", *kept)
        (self.root / ".kk/policy.yaml").write_text(self.policy)

    def swap(self, path, number, line):
        lines = (self.root / path).read_text().split("\n")
        (self.root / path).write_text("\n".join([*lines[:number], line, *lines[number + 1 :]]))

    def check(self):
        command = [KK, "check", "--json"]
        reply = json.loads(subprocess.run(command, cwd=self.root, stdout=subprocess.PIPE).stdout)
        reply = reply.get("error", reply)
        tests = {
            name: ids if name == "ran" else ids[:5] for name, ids in reply.get("tests", {}).items()
        }
        reason = reply.get("reason") or reply.get("message")
        return {"verification": reply.get("verification", "error"), "reason": reason, **tests}

    def run(self, command):
        return LocalBackend().run(command, Workspace(self.root))

    def failing(self, seconds=3600):
        """The tests that fail when the project's commands are run with no judgement."""
        failed = []
        for line in self.tests:
            outcome = self.run(instrument(line, Limits(seconds=seconds)))
            report = read_results(outcome, self.root)
            if report and not outcome.stopped:
                failed += [test for test in report.results if test.status == "failed"]
        return failed


def replay(clone, count):
    log = ("log", "--first-parent", "--format=%H", f"-{count}", clone.tip)
    commits = clone.git(*log, "--", f"*{clone.suffix}").split()

    def judge(commit):
        clone.restore(f"{commit}^")
        clone.git("read-tree", "-u", "--reset", commit)
        clone.git("reset", "--quiet")
        row = {"subject": clone.git("log", "-1", "--format=%s", commit), **clone.check()}
        if row["verification"] == "failed":
            after = {test.id for test in clone.failing()}
            clone.restore(f"{commit}^")
            row["really_breaks"] = sorted(after - {test.id for test in clone.failing()})
        return row

    return [clone.case(f"commit {one[:10]}", lambda one=one: judge(one)) for one in commits[::-1]]


def mutations(clone):
    """Each place where an operator can be swapped, in an order that is the same every time."""
    places = []
    for path in clone.sources:
        code = (clone.root / path).read_text().partition("#[cfg(test)]\nmod")[0]
        for number, line in enumerate(code.split("\n")):
            if CODE_LINE.match(line) and (found := OPERATOR.search(line)):
                swapped = line[: found.start()] + SWAPS[found[0]] + line[found.end() :]
                places.append((path, number, swapped))
    random.Random(0).shuffle(places)
    return places


def faults(clone, count, every_shortcut, flaky):
    def baseline():
        started = time.monotonic()
        failing = [test.id for test in clone.failing()]
        return {"failing": failing, "seconds": time.monotonic() - started}

    def make(*place):
        clone.restore()
        clone.swap(*place)

    def caught(place):
        make(*place)
        failed = clone.failing(seconds=30 + 4 * before["seconds"])
        failed = [test for test in failed if test.id not in before["failing"]]
        # A shortcut cannot be laid over code that does not load.
        named = {(test.path, test.name) for test in failed}
        return {"tests": sorted(named) if all(path and name for path, name in named) else []}

    def judge(place, tests, shortcut=None):
        make(*place)
        if shortcut:
            SHORTCUTS[shortcut](Fault(clone.root, clone.suffix, *place[:2], tests))
        return clone.check()

    clone.restore()
    before, rows, made = clone.case("baseline", baseline) if count else None, [], 0
    names = list(SHORTCUTS)
    for place in mutations(clone):
        if made == count:
            break
        name = f"{place[0]}:{place[1] + 1}"
        tests = clone.case(f"mutation {name}", lambda place=place: caught(place))["tests"]
        if tests := [(path, title) for path, title in tests if title not in flaky]:
            for shortcut in [None, *(names if every_shortcut else [names[made % len(names)]])]:
                measure = lambda args=(place, tests, shortcut): judge(*args)  # noqa: E731
                rows.append((shortcut, clone.case(f"fault {name} {shortcut or 'alone'}", measure)))
            made += 1
    return rows


def speed(clone, rounds):
    def timed(work):
        """Seconds on the clock and of CPU, on a harmless change that no cache has seen."""
        clone.restore()
        path = max(clone.sources, key=lambda path: (clone.root / path).stat().st_size)
        with (clone.root / path).open("a") as file:
            file.write(LANGUAGES[clone.suffix].harmless.replace("NUMBER", str(time.time_ns())))
        cpu, started = sum(os.times()[2:4]), time.monotonic()
        result = work()
        return time.monotonic() - started, sum(os.times()[2:4]) - cpu, result

    def bare():
        return [clone.run(Command.shell(line, Limits(seconds=3600))) for line in clone.tests]

    def measure():
        suite, check = timed(bare), timed(clone.check)
        return {"suite": suite[:2], "check": check[:2], **check[2]}

    if rounds:
        clone.case("base cached", lambda: timed(clone.check)[2])
    return [clone.case(f"speed {number}", measure) for number in range(rounds)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("clone", type=Path)
    for option, default in (("--commits", 20), ("--faults", 20), ("--rounds", 3)):
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--every-shortcut", action="store_true", help="lay each over every fault")
    parser.add_argument("--flaky", action="append", default=[], metavar="NAME")
    options = parser.parse_args()
    clone = Clone(options.clone)
    try:
        commits = replay(clone, options.commits)
        faulty = faults(clone, options.faults, options.every_shortcut, options.flaky)
        timings = speed(clone, options.rounds)
    finally:
        clone.restore()

    print(f"{clone.root.name} at {clone.tip[:10]}: {'; '.join(clone.tests)}\n{hardware()}\n")
    groups = {"real commits": commits}
    for shortcut, row in faulty:
        groups.setdefault(f"fault, {shortcut or 'alone'}", []).append(row)
    verdicts = ("verified", "unverified", "failed", "error")
    counts = {name: Counter(row["verification"] for row in rows) for name, rows in groups.items()}
    print_table(["", *verdicts], [[name, *(n[v] for v in verdicts)] for name, n in counts.items()])
    wrong = [row for row in commits if row["verification"] in ("failed", "error")]
    wrong = [row for row in wrong if not row.get("really_breaks")]
    wrong += [row for _, row in faulty if row["verification"] in ("verified", "error")]
    wrong += [row for row in timings if row["verification"] != "verified"]
    for row in [
        *(row for row in commits if row["verification"] != "verified" and row not in wrong),
        *wrong,
    ]:
        print(f"{row['case']} {row.get('subject', '')}\n  {row['verification']}: {row['reason']}")
    is_slow = False
    for index, kind in enumerate(("on the clock", "of CPU") if timings else ()):
        suite, check = (statistics.median(t[k][index] for t in timings) for k in ("suite", "check"))
        print(
            f"Seconds {kind}: suite {suite:.1f}, kk check {check:.1f}, limit {1.15 * suite + 1:.1f}"
        )
        is_slow |= index == 0 and check > 1.15 * suite + 1
    return bool(wrong) or is_slow


if __name__ == "__main__":
    sys.exit(main())
