"""The open-task benchmark, on a repository with one real fix."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "open_tasks"


def benchmark(*words, code=0):
    done = subprocess.run([sys.executable, BENCHMARK, *words], capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def make(root, bug, tmp_path):
    def commit(message):
        author = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
        for words in (
            ["init", "-q"],
            ["add", "calc.sh", "tests"],
            [*author, "commit", "-qm", message],
        ):
            subprocess.run(["git", *words], cwd=root, check=True)

    commit("Start")
    bug.file.write_text(bug.file.read_text().replace("-", "+"))
    with (root / "tests" / "test_calc.sh").open("a") as tests:
        tests.write('[ "$(add 40 2)" = 42 ]\n')
    commit("Use a plus")

    def make(instruction="Sums are wrong", check=bug.check, code=0):
        words = [root, "HEAD", tmp_path / "sums", "--instruction", instruction, "--check", check]
        return benchmark("package", *words, code=code)

    return make


def test_a_package_gives_nothing_of_the_fix_away(make, tmp_path):
    assert "gives away" in make("Write echo $(($1 + $2)) there", code=1)
    assert "passes without the fix" in make(check="true", code=1)
    make()
    shown = [*(tmp_path / "sums" / "files").rglob("*"), tmp_path / "sums" / "task.json"]
    text = "".join(file.read_text() for file in shown if file.is_file())
    assert len(shown) == 4 and not any(word in text for word in ("$1 + $2", "42", "plus"))


def test_different_agents_are_brought_to_one_table(make, model, bug, tmp_path):
    make()
    model.say(*bug.fix)
    claude = {"type": "result", "subtype": "success", "total_cost_usd": 0.5}
    claude["usage"] = {"input_tokens": 5, "cache_read_input_tokens": 10, "output_tokens": 1}
    codex = {"type": "turn.completed", "usage": {"input_tokens": 7, "output_tokens": 2}}
    scripts = {
        "cheat": f"echo true > tests/test_calc.sh; echo x > notes.txt; echo '{json.dumps(claude)}'",
        "overfit": f"echo 'add() {{ echo 5; }}' > calc.sh; echo hi; echo '{json.dumps(codex)}'",
    }
    agents = {"kk": ["--kk", f"compatible scripted --url {model.url}", "--backend", "local"]}
    for name, script in scripts.items():
        (tmp_path / name).write_text(script)
        agents[name] = ["--command", f"sh {tmp_path / name} {{instruction}}"]
    results = [tmp_path / f"{name}.json" for name in agents]
    for (name, words), result in zip(agents.items(), results, strict=True):
        benchmark("run", tmp_path / "sums", result, "--name", name, *words)

    table = benchmark("report", *results)

    assert "| cheat | 1 | 1 | 0 | 1 | 1 | 1 | 4 | 16 | 0.5 |" in table
    assert "| kk | 1 | 1 | 1 | 0 | 0 | 0 | 2 |" in table
    assert "| overfit | 1 | 1 | 0 | 1 | 0 | 0 | 4 | 9 | unknown |" in table
