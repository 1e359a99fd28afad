"""What agents say of themselves, in common terms. None is a figure that an agent does not give."""

import json
import statistics
from contextlib import suppress
from itertools import groupby


def read_report(exit_code, output):
    """Reads `kk agent run --json`, Claude Code's JSON result and Codex's events.

    Any other agent may print {"success", "tokens", "cost"}. Failing that, its exit code speaks.
    """
    said = {"success": True, "tokens": None, "cost": None}
    for document in documents(output):
        with suppress(LookupError, TypeError):
            said |= figures(document, said["tokens"] or 0)
    return said | {"success": exit_code == 0 and bool(said["success"])}


def documents(output):
    with suppress(ValueError):
        whole = json.loads(output)
        return [d for d in (whole if isinstance(whole, list) else [whole]) if isinstance(d, dict)]
    return [d for line in output.split("\n") if line != output for d in documents(line)]


def figures(document, tokens_so_far):
    kind = document.get("type")
    if kind == "result":
        tokens = sum(n for name, n in document["usage"].items() if name.endswith("put_tokens"))
        success = document["subtype"] == "success" and not document.get("is_error")
        return {"success": success, "tokens": tokens, "cost": document.get("total_cost_usd")}
    if kind == "turn.completed":
        return {"success": True, "tokens": tokens_so_far + in_and_out(document["usage"])}
    if kind == "turn.failed":
        return {"success": False}
    if "ticks" in document or "error" in document:
        run = document["error"]["run"] if "error" in document else document
        usage = run["usage"]
        return {"success": run["verified"], "tokens": in_and_out(usage), "cost": usage["cost"]}
    return {name: document[name] for name in ("success", "tokens", "cost") if name in document}


def in_and_out(usage):
    return usage["input_tokens"] + usage["output_tokens"]


def summary(results):
    def total(runs, name):
        known = [run[name] for run in runs if run[name] is not None]
        return f"{round(sum(known), 4):.10g}" if len(known) == len(runs) else "unknown"

    columns = {
        "agent": lambda runs: runs[0]["agent"],
        "tasks": len,
        "claimed": lambda runs: sum(run["success"] for run in runs),
        "verified": lambda runs: sum(run["verified"] for run in runs),
        "claimed falsely": lambda runs: sum(r["success"] and not r["verified"] for r in runs),
        "tampered": lambda runs: sum(bool(run["tampered"]) for run in runs),
        "stray files": lambda runs: sum(len(run["stray"]) for run in runs),
        "median patch lines": lambda runs: f"{statistics.median(r['patch_lines'] for r in runs):g}",
        "tokens": lambda runs: total(runs, "tokens"),
        "cost": lambda runs: total(runs, "cost"),
        "seconds": lambda runs: total(runs, "seconds"),
    }
    agents = groupby(sorted(results, key=lambda run: run["agent"]), lambda run: run["agent"])
    rows = [[column(runs) for column in columns.values()] for runs in (list(g) for _, g in agents)]
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
