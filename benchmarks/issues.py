"""Whether recall finds the code of real issues, and `kk impact` the tests that a patch broke.

    python benchmarks/issues.py DATA OWNER/NAME=FOLDER ... [--keep FOLDER]

DATA holds ``issues.jsonl`` and ``breaking-patches.jsonl``, and each FOLDER is a git repository that
has their base commits. One clone of each is moved through its bases in date order, detached, so
that no later commit can be reached and the cache does most of the reading. The rankers run in this
process. Tests are struck from recall's reply, since no issue's answer is one.
"""

import argparse
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from harness import print_table, read_lines
from replay import git

from knowledge_kernel.codegraph.cache import Cache
from knowledge_kernel.codegraph.code import Code
from knowledge_kernel.codegraph.file_kinds import is_test
from knowledge_kernel.recall.code.files import ranked
from knowledge_kernel.recall.code.reach import Subject
from knowledge_kernel.workspace.checkout import Checkout

LIMIT = 30


def empty_clone(repository, root):
    """It borrows the repository's objects, and has no branch."""
    if not root.exists():
        root.mkdir(parents=True)
        git(root, "init", "-q")
        objects = git(repository, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (root / ".git/objects/info/alternates").write_text(objects)
    return root


def judge_issue(code, issue):
    """An issue counts if all of its answer is among the first few."""
    reply = ranked(code, issue["text"], limit=LIMIT)
    files = [file.path for file in reply.files if not is_test(file.path)]
    symbols = [f"{each.path}:{each.name}" for each in reply.symbols if not is_test(each.path)]
    for name, first in (("first", 1), ("in three", 3), ("in five", 5)):
        yield f"File {name}", set(issue["files"]) <= set(files[:first])
    if issue["functions"]:
        yield "Functions in ten", set(issue["functions"]) <= set(symbols[:10])


def judge_patch(code, patch):
    """A patch counts if any file in which it broke a test is among the first few."""
    apply = ["git", "-C", code.checkout.root, "apply", "--index"]
    subprocess.run(apply, input=patch["patch"].encode(), capture_output=True, check=True)
    subject = Subject.changed(code.at(code.checkout.tree()), code.tree)
    tests = [test.path for test in subject.tests()]
    for name, first in (("first", 1), ("in three", 3), ("in ten", 10)):
        yield f"Broken test file {name}", not set(patch["broken"]).isdisjoint(tests[:first])


def measure(repository, cases, folder):
    checkout, found = Checkout(empty_clone(repository, folder / "clone")), defaultdict(list)
    code = Code(checkout, cache=Cache(folder / "cache"))
    for case in sorted(cases, key=lambda case: (case["at"], case["base"])):
        git(checkout.root, "checkout", "-qf", "--detach", case["base"])
        code = code.at(checkout.tree())
        code.index()
        for name, counts in (judge_patch if "patch" in case else judge_issue)(code, case):
            found[name].append(counts)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("repositories", nargs="+", metavar="OWNER/NAME=FOLDER")
    parser.add_argument("--keep", type=Path, help="Keep clones and caches here, for the next run.")
    args = parser.parse_args()
    files = ("issues.jsonl", "breaking-patches.jsonl")
    cases = [case for file in files for case in read_lines(args.data / file)]
    columns = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, _, repository in (each.partition("=") for each in args.repositories):
            own = [case for case in cases if case["repo"] == name]
            columns[name] = measure(repository, own, Path(args.keep or scratch, name).resolve())
    rows = []
    for row in dict.fromkeys(name for column in columns.values() for name in column):
        each = [column[row] for column in columns.values()]
        every = [counts for some in each for counts in some]
        rows.append([row, *(f"{sum(some)} of {len(some)}" for some in each), fmean(every)])
    print_table(["", *columns, "All"], rows)


if __name__ == "__main__":
    main()
