"""The time from the end of a turn to its first broken test, against the whole suite.

    python benchmarks/turns.py CLONE [--faults 8] [--patience 120] [--suite-seconds 600]

CLONE is a throwaway clone with its dependencies installed, as for ``verdicts.py``, whose faults
these are: one operator is swapped. Each is made in a turn of a new session, through the real
hook process, on the default back end. A fault that the whole suite lets pass is left out. One
that breaks no test within the budget and the patience after it counts as never found, though the
suite may not catch it at all.

Run a Python suite once beforehand, as its user would have, so that it has its bytecode.
A suite that passes its limit is stopped, and its time is then a lower bound.

The aim is a tenth of the whole suite at the median, or 3 s where that is more. Results are kept as
those of ``verdicts.py`` are. Exits 1 if the aim is missed.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from harness import KK, hardware, print_table, run_kk
from verdicts import Clone, mutations

from knowledge_kernel.kernel.execution.backends.interface import Command, Limits


def timed(work, *others):
    """The result, and the seconds on the clock and of CPU, in this process and the others."""

    def used():
        return sum(sum(process.cpu_times()[:4]) for process in (psutil.Process(), *others))

    cpu, started = used(), time.monotonic()
    result = work()
    times = {"on the clock": time.monotonic() - started, "of CPU": used() - cpu}
    return result, times | {"load": os.getloadavg()[0]}


def play(clone, place, patience):
    """One turn that makes the fault. It is timed from its end until the model is told."""
    caller = {"session_id": os.urandom(6).hex(), "cwd": str(clone.root)}
    edit = {"tool_name": "Edit", "tool_input": {"file_path": place[0]}}

    def hook(name, *options, **fields):
        event = json.dumps({"hook_event_name": name, **caller, **fields})
        command = [KK, "hook", "claude-code", "--timeout", "600", *options]
        limit = patience if "--wait" in options else None
        return subprocess.run(command, input=event, capture_output=True, text=True, timeout=limit)

    def end():
        said = json.loads(hook("Stop", last_assistant_message="All tests pass.").stdout)
        with suppress(subprocess.TimeoutExpired):
            return said.get("reason") or hook("Stop", "--wait").stderr or None
        return ""

    clone.restore()
    hook("UserPromptSubmit", prompt="Go on.")
    hook("PreToolUse", **edit)
    clone.swap(*place)
    told, times = timed(end, psutil.Process(run_kk(clone.root, "daemon", "status")["pid"]))
    # The next edit ends what goes on behind.
    hook("PreToolUse", **edit)
    return {**times, "told": told and told.split("\n")[2]}


def whole_suite(clone, limit):
    clone.restore()
    commands = [Command.shell(line, Limits(seconds=limit)) for line in clone.tests]
    outcomes, times = timed(lambda: list(map(clone.run, commands)))
    return {**times, "is_stopped": any(outcome.stopped for outcome in outcomes)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("clone", type=Path)
    for option, default in (("--faults", 8), ("--patience", 120), ("--suite-seconds", 600)):
        parser.add_argument(option, type=int, default=default)
    options = parser.parse_args()
    clone, rows = Clone(options.clone), []
    (clone.root / ".kk/config.toml").write_text('[recall]\nembedder = "none"\n')
    try:
        run_kk(clone.root, "sync")
        for place in mutations(clone):
            if len(rows) == options.faults:
                break
            name = f"turn {place[0]}:{place[1] + 1}"
            row = clone.case(name, lambda place=place: play(clone, place, options.patience))
            rows += [] if row["told"] is None else [row]
    finally:
        run_kk(clone.root, "daemon", "stop")
        clone.restore()
    suite = clone.case("whole suite", lambda: whole_suite(clone, options.suite_seconds))

    print(f"{clone.root.name} at {clone.tip[:10]}: {'; '.join(clone.tests)}\n{hardware()}")
    figures = ("on the clock", "of CPU", "load")
    table = [[r["case"], *(f"{r[name]:.1f}" for name in figures), r["told"][2:110]] for r in rows]
    print_table(["Fault", *figures, "The first finding"], table)
    is_missed, bound = False, "more than " * suite["is_stopped"]
    for kind in figures[:2]:
        median = statistics.median(row[kind] if row["told"] else math.inf for row in rows)
        aim = max(suite[kind] / 10, 3)
        print(f"Seconds {kind}: median {median:.1f}, suite {bound}{suite[kind]:.1f}, aim {aim:.1f}")
        is_missed |= kind == "on the clock" and median > aim
    return is_missed


if __name__ == "__main__":
    sys.exit(main())
