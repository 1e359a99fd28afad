import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def check(root):
    command = [sys.executable, root / "tools" / "generate.py", "--check"]
    return subprocess.run(command, capture_output=True, text=True)


def test_generated_files_are_current_and_nothing_promised_has_gone():
    done = check(ROOT)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_removal_fails_the_check(tmp_path):
    for folder in ("tools", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    snapshot = tmp_path / "tests" / "release" / "surface.txt"
    snapshot.parent.mkdir(parents=True)
    snapshot.write_text("cli recall: --limit --telepathy\nmcp divine: query=string\n")
    done = check(tmp_path)
    assert done.returncode == 1
    assert "cli recall: ['--telepathy']" in done.stderr and "gone: mcp divine" in done.stderr
