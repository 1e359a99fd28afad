"""The fault harness: ``python benchmarks/faults [--engine NAME] [SCENARIO...]``.

Every scenario runs a real store, and counts the acknowledged writes that are lost. It exits 1
unless that count is 0 and every other expectation holds.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import kills
import mishaps
from ledger import Ledger, Unavailable

SCENARIOS = {"kills": kills.kills, **mishaps.SCENARIOS}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of: power, {', '.join(SCENARIOS)}")
    parser.add_argument("--engine", choices=["kuzu", "ladybug"], default="kuzu")
    parser.add_argument("--kills", type=int, default=250)
    parser.add_argument("--clients", type=int, default=8, help="that write during the kills")
    parser.add_argument("--cuts", type=int, default=1000, help="of power, at least")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    failed = False
    for name in options.scenarios or ["power", *SCENARIOS]:
        with tempfile.TemporaryDirectory() as folder:
            for kind in ("CONFIG", "DATA", "STATE"):
                os.environ[f"KK_{kind}_HOME"] = f"{folder}/{kind.lower()}"
            outcome = _run(name, Path(folder), options)
        print(json.dumps({"engine": options.engine, "scenario": name, **outcome}), flush=True)
        failed |= any(outcome.get(count) for count in ("lost", "doubled", "not_recalled"))
    return int(failed)


def _run(name: str, folder: Path, options: argparse.Namespace) -> dict[str, Any]:
    if name == "power":
        import power  # It loads the whole kernel, which the writers' processes have no use for.

        return power.many_cuts(folder, options.engine, options.seed, options.cuts)
    ledger = Ledger(folder, options.engine, options.seed, options.kills, options.clients)
    try:
        return (SCENARIOS[name](ledger) or {}) | ledger.audit()
    except Unavailable as reason:
        return {"skipped": str(reason)}
    except BaseException:
        print(*ledger.project.log_tail(40), sep="\n", file=sys.stderr)
        raise
    finally:
        ledger.close()


if __name__ == "__main__":
    sys.exit(main())
