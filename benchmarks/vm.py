"""What the boundary costs: `python benchmarks/vm.py [--accelerator tcg] [--rounds 20]`.

Everything goes through the client of a real daemon, so each figure includes the ruling, the audit
and their commits. The image is built first if the user's cache has none.
"""

import argparse
import shutil
import statistics
import time

from harness import fresh_project, hardware, print_table

EXECS = 50


def configure(root, backend, accelerator):
    config = f'backend = "{backend}"\n[vm]\naccelerator = "{accelerator}"\n'
    (root / ".kk" / "config.toml").write_text(config)


def exec_seconds(kk):
    mirror = kk.mirror.init().id
    seconds = []
    for _ in range(EXECS + 3):
        started = time.perf_counter()
        assert kk.mirror.exec(mirror, ["true"]).exit_code == 0
        seconds.append(time.perf_counter() - started)
    kk.mirror.discard(mirror)
    # Under emulation, a restored guest's first commands also pay for translating its code.
    return seconds[3:]


def row(case, seconds, target=None):
    within = f"{sum(s <= target for s in seconds)} of {len(seconds)}" if target else ""
    return [case, min(seconds), statistics.median(seconds), max(seconds), target or "", within]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accelerator", default="tcg", choices=["tcg", "kvm", "hvf", "auto"])
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    rows = []
    with fresh_project() as (root, kk):
        for backend in ["local", *(["sandbox"] if shutil.which("bwrap") else [])]:
            configure(root, backend, options.accelerator)
            rows.append(row(f"exec true, {backend}", exec_seconds(kk)))
        configure(root, "vm", options.accelerator)
        accelerator = kk.vm.setup(execute=True, allow_download=True).accelerator
        rows.append(row("exec true, vm", exec_seconds(kk), 0.1))
        rounds = kk.vm.drill(rounds=options.rounds).rounds
        rows.append(row("kill until restored", [r.restore_seconds for r in rounds], 0.5))
        rows.append(row("kill until verified", [r.seconds for r in rounds], 2.0))
    print(f"{hardware()}; accelerator {accelerator}")
    print_table(["seconds", "min", "median", "max", "target", "within it"], rows)


if __name__ == "__main__":
    main()
