"""The fault harness: ``python benchmarks/faults [--kills N] [--engine NAME] [SCENARIO...]``.

Every scenario runs a real daemon, and counts the acknowledged writes that are lost. It exits 1
unless that count is 0 and every other expectation holds.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from pathlib import Path

import kills
import mishaps
from ledger import Ledger, Unavailable

SCENARIOS = {"kills": kills.kills, **mishaps.SCENARIOS}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of: {', '.join(SCENARIOS)}")
    parser.add_argument("--engine", action="append", choices=["kuzu", "ladybug"])
    parser.add_argument("--kills", type=int, default=250, help="for each engine")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    failed = False
    for engine in options.engine or ["kuzu", "ladybug"]:
        for name in options.scenarios or SCENARIOS:
            with tempfile.TemporaryDirectory() as folder:
                for kind in ("CONFIG", "DATA", "STATE"):
                    os.environ[f"KK_{kind}_HOME"] = f"{folder}/{kind.lower()}"
                ledger = Ledger(Path(folder), engine, random.Random(options.seed), options.kills)
                try:
                    outcome = (SCENARIOS[name](ledger) or {}) | ledger.audit()
                except Unavailable as reason:
                    outcome = {"skipped": str(reason)}
                except BaseException:
                    print(*ledger.project.log_tail(40), sep="\n", file=sys.stderr)
                    raise
                finally:
                    ledger.close()
            print(json.dumps({"engine": engine, "scenario": name, **outcome}), flush=True)
            failed |= any(outcome.get(count) for count in ("lost", "doubled", "not_recalled"))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
