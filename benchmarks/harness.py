"""What the recall benchmarks share: throwaway projects, mem0's process and tables."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from knowledge_kernel import connect

KK = Path(sys.executable).with_name("kk")


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines() if line.strip()]


def write_lines(path, rows):
    with Path(path).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def run_kk(root, *args):
    done = subprocess.run([KK, *map(str, args), "--json"], cwd=root, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"kk {args[0]} failed: {done.stdout}{done.stderr}")
    return json.loads(done.stdout)


@contextmanager
def fresh_project(engine="kuzu", prepare=lambda root: None):
    """A new project's folder and a client of it. The user's global store is kept out."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KK_DATA_HOME"] = str(Path(folder, "data"))
        root = Path(folder, "project")
        root.mkdir()
        prepare(root)
        run_kk(root, "init", "--backend", "local", "--engine", engine)
        try:
            with connect(root) as kk:
                yield root, kk
        finally:
            run_kk(root, "daemon", "stop")


def ask_mem0(python, texts, queries):
    """mem0's top ten for each query, as places in ``texts``, and its timings."""
    done = subprocess.run(
        [python, Path(__file__).with_name("mem0_runner.py")],
        input=json.dumps({"texts": texts, "queries": queries}),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"mem0 failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def print_table(header, rows):
    """As Markdown, so that it can go into the docs as it is."""
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in row), "|")
    sys.stdout.flush()


def hardware():
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}"
    )
