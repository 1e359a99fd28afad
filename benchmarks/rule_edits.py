"""Whether an edit is told the written rule that it breaks, and a harmless edit nothing.

    python benchmarks/rule_edits.py OWNER/NAME=CLONE ... [--harmless 20] [--skip 0] [--show PART]

The breaking edits are in rule_edits.toml, with the commit that each clone must have. The harmless
ones are hunks of the commits before it: one from each commit, of 3 to 40 added lines. They passed
review, though a few do break a rule. Each edit goes to the write hook in a session of its own.
"""

import argparse
import random
import re
import tomllib
from collections import defaultdict
from itertools import islice
from pathlib import Path

from harness import fresh_project, print_table
from replay import git

_EDITED = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|md)$")
_BOOKKEEPING = re.compile(r"(?i)changelog|\.changeset/|agents\.md|claude\.md|gemini\.md")


def harmless_edits(clone, commit):
    for id in git(clone, "rev-list", "--no-merges", "-2000", commit).split():
        changed = git(clone, "diff-tree", "-r", "--name-only", "--diff-filter=M", f"{id}^", id)
        paths = [p for p in changed.split() if _EDITED.search(p) and not _BOOKKEEPING.search(p)]
        if paths:
            path = (chance := random.Random(id)).choice(paths)
            hunks = git(clone, "diff", "-U0", f"{id}^", id, "--", path).split("\n@@")[1:]
            added = (re.findall(r"^\+(.*)", hunk, re.MULTILINE) for hunk in hunks)
            if fitting := [lines for lines in added if 3 <= len(lines) <= 40]:
                yield {"path": path, "text": "\n".join(chance.choice(fitting)), "commit": id}


def told(clone, repository, edits):
    """The places of the rules that each edit is told."""

    def prepare(root):
        git(root, "clone", "-q", "--shared", "--no-checkout", clone, ".")
        # Only the instructions are needed, and reading a large repository's code takes minutes.
        git(root, "sparse-checkout", "set", "--no-cone", "*.md", "*.mdc", "!CHANGELOG.md")
        git(root, "checkout", "-q", repository["commit"])

    with fresh_project(prepare=prepare) as (root, kk):
        (root / ".kkignore").write_text("*\n")
        with (root / ".kk/config.toml").open("a") as settings:
            settings.write("\n[repository]\nfollow = true\n")
        for number, edit in enumerate(edits):
            given = {"path": root / edit["path"], "text": edit["text"], "session": str(number)}
            context = kk.call("hook write", harness=repository["harness"], **given).context
            yield re.findall(r"^- .*\[(\S+:\d+)\]", context or "", re.MULTILINE), context


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=lambda given: given.split("=", 1))
    parser.add_argument("--harmless", type=int, default=20, help="For each repository.")
    parser.add_argument("--skip", type=int, default=0, help="Pass over so many harmless edits.")
    parser.add_argument("--show", action="append", default=[], help="Print this part's mistakes.")
    options = parser.parse_args()
    data = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    clones, rows = dict(options.clones), []
    for repository in (each for each in data["repository"] if each["name"] in clones):
        clone, right = Path(clones[repository["name"]]).resolve(), defaultdict(list)
        real = harmless_edits(clone, repository["commit"])
        edits = [*repository["edit"], *islice(real, options.skip, options.skip + options.harmless)]
        for edit, (places, context) in zip(edits, told(clone, repository, edits), strict=True):
            part = edit.get("part", "harmless")
            is_right = set(places) & set(edit["breaks"]) if "breaks" in edit else not context
            right[part].append(bool(is_right))
            if part in options.show and not is_right:
                print(f"\n{edit['path']} {edit.get('breaks', '')}\n{edit['text']}\n{context}")
        rows += ([repository["name"], part, sum(each), len(each)] for part, each in right.items())
    for part in dict.fromkeys(row[1] for row in rows):
        rows.append(["all", part, *(sum(r[n] for r in rows if r[1] == part) for n in (2, 3))])
    print_table(["Repository", "Edits", "Told its rule, or if harmless nothing", "Of"], rows)


if __name__ == "__main__":
    main()
