"""Does `kk stale` flag the functions that changed, and only those? Python's `ast` is the judge.

    python benchmarks/staleness.py REPOSITORY [--commits 500] [--stops 10]

A clone is set back by so many commits, and a memory is anchored to each function and method. Then
its history is replayed, and at each stop the list is compared with the syntax trees. A function
is unchanged if its tree is the same, in its own file or, having left that, in any other.
"""

import argparse
import ast
import os
import random
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from pathlib import Path

from harness import hardware, print_table, run_kk
from replay import git

from knowledge_kernel import connect


def functions(root):
    """The syntax trees of each function, by its qualified name and then by its file."""
    found = defaultdict(lambda: defaultdict(list))

    def search(path, node, scope):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
                found[scope + child.name][path].append(ast.dump(child))
            elif isinstance(child, ast.ClassDef):
                search(path, child, f"{scope}{child.name}.")
            elif isinstance(child, ast.If | ast.Try | ast.ExceptHandler | ast.With):
                search(path, child, scope)

    for path in git(root, "ls-files", "*.py").splitlines():
        try:
            search(path, ast.parse((root / path).read_bytes()), "")
        except SyntaxError:
            continue
    return found


def has_changed(path, name, before, now):
    places = [now[name][path]] if path in now[name] else now[name].values()
    return before[name][path] not in places


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repository", type=Path)
    parser.add_argument("--last", default="HEAD")
    parser.add_argument("--commits", type=int, default=500)
    parser.add_argument("--stops", type=int, default=10)
    parser.add_argument("--functions", type=int, default=1500, help="a sample, if there are more")
    parser.add_argument("--show", action="store_true", help="list the last stop's mistakes")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    line = git(args.repository, "rev-list", "--first-parent", f"-n{args.commits + 1}", args.last)
    line = line.split()[::-1]
    stops = [line[(len(line) - 1) * n // args.stops] for n in range(1, args.stops + 1)]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KK_DATA_HOME"] = str(Path(folder, "data"))
        root = Path(folder, "project")
        git(folder, "clone", "-q", "--no-checkout", args.repository.resolve(), root)
        git(root, "checkout", "-q", line[0])
        run_kk(root, "init", "--backend", "local")
        try:
            with connect(root) as kk:
                replay(kk, root, stops, args)
        finally:
            run_kk(root, "daemon", "stop")
    print(f"\n{line[0][:10]}..{line[-1][:10]}. {hardware()}")


def replay(kk, root, stops, args):
    before = functions(root)
    targets = sorted((path, name) for name, files in before.items() for path in files)
    targets = random.Random(0).sample(targets, min(args.functions, len(targets)))
    anchored = {
        kk.remember(f"Note {number}", cite=[f"{path}:{name}"]).id: (path, name)
        for number, (path, name) in enumerate(targets)
    }
    counts, seconds = Counter(), []
    for commit in stops:
        git(root, "checkout", "-q", commit)
        now, started = functions(root), time.perf_counter()
        reasons = {entry.id: entry.reason for entry in kk.stale().stale}
        seconds.append(time.perf_counter() - started)
        for id, (path, name) in anchored.items():
            changed = has_changed(path, name, before, now)
            counts[changed, id in reasons] += 1
            counts["blamed"] += changed and " by commit " in reasons.get(id, "")
            if args.show and commit == stops[-1] and changed != (id in reasons):
                print(reasons.get(id, f"Missed: {path}:{name}"))
    changed, unchanged = (counts[kind, True] + counts[kind, False] for kind in (True, False))
    print_table(
        ["Functions", "Changed", "flagged", "with their commit", "Unchanged", "flagged", "Seconds"],
        [
            [
                len(anchored),
                changed,
                f"{counts[True, True] / max(changed, 1):.2%}",
                f"{counts['blamed'] / max(changed, 1):.2%}",
                unchanged,
                f"{counts[False, True] / max(unchanged, 1):.2%}",
                f"{sorted(seconds)[len(seconds) // 2]:.1f}",
            ]
        ],
    )


if __name__ == "__main__":
    main()
