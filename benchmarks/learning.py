"""What the kernel learns from a folder of agents' transcripts, with no model.

    python benchmarks/learning.py TRANSCRIPTS [--repository DIR] [--labels FILE] [--show]

The transcripts are imported into a throwaway project: a clone of the repository, if one is given,
since a recurring failure is learned only for files that exist. ``--labels`` names a JSON file that
says of each correction whether it is a standing one. New corrections are added to it as null, for
you or a model to label. Exits 1 if fewer than four in five of the labelled ones are standing.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from harness import fresh_project, print_table

TARGET = 0.8
KINDS = {"correction": "Corrections", "command": "Mistaken commands", "failure": "Linters' rules"}
LESSONS = (
    "MATCH (l:Lesson) WHERE l.kind = '{}' "
    "RETURN l.status, l.text, l.command, l.resolution, l.code, l.times ORDER BY l.at"
)


def learned(transcripts, repository):
    """The numbers of sessions and turns, each kind's lessons, and how to build, test and lint."""

    def prepare(root):
        if repository:
            subprocess.run(["git", "clone", "-q", "--shared", repository, root], check=True)

    with fresh_project(prepare=prepare) as (root, kk):
        with (root / ".kk/config.toml").open("a") as settings:
            settings.write('\n[recall]\nembedder = "none"\n')
        kk.import_(transcripts.resolve())
        [totals] = kk.cypher("MATCH (t:Turn) RETURN count(DISTINCT t.session_id), count(*)").rows
        lessons = {kind: kk.cypher(LESSONS.format(kind)).rows for kind in KINDS}
        return totals, lessons, kk.recall("How do I build, test and lint this?").answer


def share_standing(corrections, file):
    labels = dict.fromkeys(corrections) | (json.loads(file.read_text()) if file.exists() else {})
    file.write_text(json.dumps(labels, indent=1, ensure_ascii=False))
    given = [labels[text] for text in corrections if labels[text] is not None]
    print(f"\nStanding: {sum(given)} of {len(given)} labelled, of {len(corrections)} corrections.")
    return sum(given) / len(given) if given else None


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--repository", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--show", action="store_true", help="Print each lesson.")
    options = parser.parse_args()
    (sessions, turns), lessons, answer = learned(options.transcripts, options.repository)
    print(f"{sessions} sessions, {turns} turns.")
    statuses = {"Learned": ["active"], "Since ended": ["dropped", "replaced"]}
    print_table(
        ["", *statuses],
        [
            [title, *(sum(row[0] in some for row in lessons[kind]) for some in statuses.values())]
            for kind, title in KINDS.items()
        ],
    )
    print("", *answer, sep="\n")
    for kind in KINDS if options.show else ():
        for row in lessons[kind]:
            print(kind, *filter(None, row), sep=" | ")
    corrections = [text for _, text, *_ in lessons["correction"]]
    share = options.labels and share_standing(corrections, options.labels)
    sys.exit(share is not None and share < TARGET)


if __name__ == "__main__":
    main()
