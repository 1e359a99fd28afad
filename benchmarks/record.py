"""What the record costs on real sessions, and how many of their turns it ties to commits.

    python benchmarks/record.py REPOSITORY TRANSCRIPTS

TRANSCRIPTS is a folder of Claude Code's transcripts of work in that repository. All but the
longest few are imported. Those are given to the hook turn by turn, and the daemon's processor time
for a late turn is set against its time for reading the whole file once more.
"""

import argparse
import json
from pathlib import Path
from statistics import median

import psutil
from harness import fresh_project, hardware, print_table, run_kk
from replay import git

from knowledge_kernel.protocol.project import Project

LONGEST, LAST_TURNS = 5, 3


def prompt_lines(lines):
    rows = (json.loads(line) if b'"type":"user"' in line else {} for line in lines)
    return [
        n for n, row in enumerate(rows) if isinstance(row.get("message", {}).get("content"), str)
    ]


def measure(repository, folder):
    def prepare(root):
        git(root, "clone", "-s", repository, ".")
        (root / ".kk").mkdir()
        (root / ".kk/config.toml").write_text('backend = "local"\n[recall]\nembedder = "none"\n')

    files = sorted(folder.glob("*.jsonl"), key=lambda file: -file.stat().st_size)
    with fresh_project(prepare=prepare) as (root, kk):
        kk.sessions()
        daemon = psutil.Process(run_kk(root, "daemon", "status")["pid"])

        def cost(action, *args, **named):
            before = sum(daemon.cpu_times()[:2])
            action(*args, **named)
            return sum(daemon.cpu_times()[:2]) - before

        importing = sum(cost(kk.import_, file) for file in files[LONGEST:])
        totals, new, whole = kk.sessions().totals, [], []
        journal = (Project(root).store / "journal.jsonl").stat().st_size
        for file in files[:LONGEST]:
            lines, live = file.read_bytes().splitlines(keepends=True), root.with_name(file.name)
            costs = []
            for end in [*prompt_lines(lines)[-LAST_TURNS - 1 :], len(lines)]:
                live.write_bytes(b"".join(lines[:end]))
                costs.append(cost(kk.call, "hook end", session=file.stem, transcript=live))
            new += costs[1:]
            whole.append(cost(kk.import_, live))
        kk.sync()
        tied = "MATCH (t:Turn)-[:WROTE]->(c:Commit) RETURN count(DISTINCT t), count(DISTINCT c)"
        [[turns, commits]] = kk.cypher(tied).rows
        return {
            "sessions and turns imported": f"{totals.sessions} and {totals.turns}",
            "import, seconds for each 100 turns": 100 * importing / totals.turns,
            "journal, kB for each turn": journal / totals.turns / 1000,
            "a hook on a long session's new turn, median seconds": median(new),
            "reading that session whole, median seconds": median(whole),
            "turns that changed files": kk.sessions().totals.unverified,
            "turns tied to commits, and those commits": f"{turns} and {commits}",
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("transcripts", type=Path)
    given = parser.parse_args()
    print(hardware())
    print_table(["", ""], measure(given.repository.resolve(), given.transcripts.resolve()).items())
