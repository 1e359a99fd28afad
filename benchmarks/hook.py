"""What a harness waits for, as whole processes, against ``python -c "import typer"``.

    python benchmarks/hook.py [--memories N] [--rounds N]

The project is a clone of this repository, followed by a warm daemon. The processes take turns, so a
busy machine slows them all. Every round is a new session, in which each hook brings something:
that is its longest path. Exits 1 if a target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

from harness import KK, fresh_project, hardware, print_table, read_lines, write_lines

REPOSITORY = Path(__file__).parents[1]
QUESTIONS = REPOSITORY / "datasets/questions"
TARGETS = {"the prompt hook": 1, "the edit hook": 1, "`kk mcp` until it answers": 2}
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 0,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}},
}


def timed(command, root, request=None, expected=""):
    """Milliseconds until the process has ended, or for a server until it has answered."""
    start, is_server = time.perf_counter(), "mcp" in command
    with subprocess.Popen(command, cwd=root, stdin=-1, stdout=-1, text=True) as process:
        if is_server:
            print(json.dumps(request), file=process.stdin, flush=True)
            answer = process.stdout.readline()
        else:
            answer, _ = process.communicate(request and json.dumps(request))
        took = 1000 * (time.perf_counter() - start)
        process.kill()
    if expected not in answer:
        sys.exit(f"No {expected} came for {request}.")
    return took


def one_round(root, session, prompt):
    def hook(name, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(root), **fields}
        return timed([KK, "hook", "claude-code"], root, event, "additionalContext")

    return {
        "the prompt hook": hook("UserPromptSubmit", prompt=prompt),
        # In a real turn the model thinks here, while the daemon notes the files.
        "import typer": time.sleep(0.3) or timed([sys.executable, "-c", "import typer"], root),
        "the edit hook": hook("PreToolUse", tool_name="Edit", tool_input={"file_path": "llm/a.py"}),
        "`kk mcp` until it answers": timed([KK, "mcp"], root, INITIALIZE, "serverInfo"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    texts = cycle(line["text"] for line in read_lines(QUESTIONS / "harbour.memories.jsonl"))
    prompts = [line["question"] for line in read_lines(QUESTIONS / "harbour.questions.jsonl")]

    def clone(root):
        subprocess.run(["git", "clone", "--quiet", REPOSITORY, root], check=True)

    with fresh_project(prepare=clone) as (root, kk):
        rows = ({"text": f"{next(texts)} (note {n})"} for n in range(options.memories))
        kk.import_(write_lines(root / "memories.jsonl", rows))
        kk.rule.add("A provider never logs a key.", applies_to=["llm/**"])
        kk.sync()
        # Until somebody runs this, git reads every file of a new clone again at each look.
        subprocess.run(["git", "status"], cwd=root, capture_output=True, check=True)
        bearing = [p for p in prompts if kk.call("hook prompt", prompt=p).context]
        numbered = zip(range(options.rounds), cycle(bearing), strict=False)
        rounds = [one_round(root, f"s{number}", prompt) for number, prompt in numbered]
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    ratios = {name: median / medians["import typer"] for name, median in medians.items()}
    print(f"{hardware()}; {options.memories} memories, {options.rounds} rounds")
    print_table(
        ["Process", "Median, ms", "Ratio", "Target"],
        [[n, round(medians[n]), f"{ratios[n]:.2f}", TARGETS.get(n, "")] for n in medians],
    )
    sys.exit(any(ratios[name] > target for name, target in TARGETS.items()))


if __name__ == "__main__":
    main()
