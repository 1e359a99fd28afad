"""The prompt hook as a whole process, against ``python -c "import typer"``.

    python benchmarks/hook.py [--memories N] [--rounds N]

The two take turns on a warm daemon, so a busy machine slows both. Every round is a new session
with a prompt that brings something, which is the hook's longest path. Exits 1 above 1.5 times.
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

TARGET = 1.5
QUESTIONS = Path(__file__).parents[1] / "datasets/questions"


def timed(command, root, text=""):
    start = time.perf_counter()
    done = subprocess.run(command, cwd=root, input=text, capture_output=True, text=True, check=True)
    return 1000 * (time.perf_counter() - start), done


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=60)
    options = parser.parse_args()
    texts = cycle(line["text"] for line in read_lines(QUESTIONS / "harbour.memories.jsonl"))
    prompts = [line["question"] for line in read_lines(QUESTIONS / "harbour.questions.jsonl")]
    with fresh_project() as (root, kk):
        rows = ({"text": f"{next(texts)} (note {n})"} for n in range(options.memories))
        kk.import_(write_lines(root / "memories.jsonl", rows))
        bearing = [p for p in prompts if kk.call("hook prompt", prompt=p).context]
        hook, baseline = [], []
        for number, prompt in zip(range(options.rounds), cycle(bearing), strict=False):
            event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number}"}
            text = json.dumps({**event, "cwd": str(root), "prompt": prompt})
            took, done = timed([KK, "hook", "claude-code"], root, text)
            if "additionalContext" not in done.stdout:
                sys.exit(f"The hook brought nothing for {prompt!r}. {done.stderr}")
            hook.append(took)
            baseline.append(timed([sys.executable, "-c", "import typer"], root)[0])
    ratio = statistics.median(hook) / statistics.median(baseline)
    print(f"{hardware()}; {options.memories} memories, {options.rounds} rounds")
    print_table(
        ["Process", "Median, ms", "Fastest, ms"],
        [
            [name, round(statistics.median(times)), round(min(times))]
            for name, times in (("the prompt hook", hook), ("import typer", baseline))
        ],
    )
    print(f"\nRatio of the medians: {ratio:.2f} (target: at most {TARGET})")
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
