"""Judging a change leaves the checkout as one run of its check would, with the real tools."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import psutil
import pytest

from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.project import Project

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("backend", ["local", "sandbox"])]

NODE_TEST = "require('node:test')('%s', () => require('assert').equal(require('left'), 5));\n"
UNIT_TEST = """
import unittest, calc

class Sums(unittest.TestCase):
    def test_%s(self):
        self.assertEqual(calc.add(2, 3), 5)
"""
PYPROJECT = """
project = { name = "calc", version = "1", requires-python = ">=3.11" }
build-system = { requires = ["uv_build"], build-backend = "uv_build" }
"""


def need(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


@pytest.fixture
def repo(root, tmp_path, repository, backend, monkeypatch):
    """A repository whose user has a home and a temporary folder of their own, and is offline."""
    if backend == "sandbox":
        need("bwrap")
    for name in ("HOME", "TMPDIR"):
        (tmp_path / name / ".config/uv").mkdir(parents=True)
        monkeypatch.setenv(name, str(tmp_path / name))
    (tmp_path / "HOME/.npmrc").write_text("offline=true\naudit=false\nupdate-notifier=false\n")
    (tmp_path / "HOME/.config/uv/uv.toml").write_text("offline = true\n")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(sys.executable).parent}")
    monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))
    yield repository(root).init()
    stop_daemon(Project(root))


@pytest.fixture
def begin(repo, backend, engine, cli_in):
    """Sets the project up with this check, and returns the arguments that judge the work."""

    def set_up(check, door):
        settings = f'engine = "{engine}"\nbackend = "{backend}"\n[recall]\nembedder = "none"\n'
        repo.write({".kk/config.toml": settings})
        if door == "staged":
            rule = f'rule = "The check passes."\ncheck = {json.dumps(check)}\n'
            repo.write({".kk/knowledge/check.toml": rule})
        cli_in(repo.root).run("init")
        repo.commit({"notes.txt": "first\n"})
        if door == "staged":
            return "check", "--staged"
        task = cli_in(repo.root).json("task", "create", "Add a test", "--check", check)["id"]
        cli_in(repo.root).run("task", "start", task)
        return "task", "complete", task, "--summary", "Added a test."

    return set_up


@pytest.fixture(params=["task", "staged"])
def door(request):
    return request.param


def stage(repo, files, door):
    """With something left unstaged, `kk check --staged` cannot run on the checkout itself."""
    repo.write(files)
    repo.git("add", "-A")
    if door == "staged":
        repo.write({"notes.txt": "not staged\n"})


def run(folder, line):
    return subprocess.run(line, shell=True, cwd=folder, check=True, capture_output=True).stdout


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_npm_ci_leaves_node_modules(repo, tmp_path, begin, cli_in, door):
    need("npm")
    (package := tmp_path / "package").mkdir()
    (package / "package.json").write_text('{"name": "left", "version": "1.0.0"}')
    (package / "index.js").write_text("module.exports = 5")
    with tarfile.open(archive := tmp_path / "left.tgz", "w:gz") as tar:
        tar.add(package, "package")
    run(tmp_path, "npm cache add ./left.tgz")
    digest = base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()
    left = {"version": "1.0.0", "resolved": "https://registry.invalid/left.tgz"}
    own = {"dependencies": {"left": "1.0.0"}}
    packages = {"": own, "node_modules/left": left | {"integrity": f"sha512-{digest}"}}
    repo.write(
        {
            ".gitignore": "node_modules/\n",
            "package.json": json.dumps(own | {"scripts": {"test": "node --test"}}),
            "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages}),
            "test/first.test.js": NODE_TEST % "first",
        }
    )
    run(repo.root, "npm ci")
    installed = contents(repo.root / "node_modules")
    judge = begin("npm ci && npm test", door)
    stage(repo, {"test/second.test.js": NODE_TEST % "second"}, door)
    assert cli_in(repo.root).json(*judge)["verification"] == "verified"
    assert installed and contents(repo.root / "node_modules") == installed


def test_uv_run_leaves_the_virtual_environment(repo, begin, cli_in, door):
    need("uv")
    repo.write(
        {
            ".gitignore": ".venv/\n",
            "pyproject.toml": PYPROJECT,
            "src/calc/__init__.py": "def add(a, b):\n    return a + b\n",
            "test_first.py": UNIT_TEST % "first",
        }
    )
    run(repo.root, "uv sync")
    installed = contents(repo.root / ".venv")
    judge = begin("uv run python -m unittest", door)
    stage(repo, {"test_second.py": UNIT_TEST % "second"}, door)
    assert cli_in(repo.root).json(*judge)["verification"] == "verified"
    assert contents(repo.root / ".venv") == installed


def test_git_add_leaves_what_is_staged(repo, begin, cli_in, door):
    repo.write({"tests/test_first.py": UNIT_TEST % "first"})
    judge = begin("git add -A && git diff --cached --check", door)
    stage(repo, {"tests/test_first.py": UNIT_TEST % "first" + UNIT_TEST % "second"}, door)
    status = repo.git("status", "--porcelain")
    cli_in(repo.root).run(*judge)
    assert repo.git("status", "--porcelain") == status


def test_a_kill_during_a_run_in_a_view_leaves_nothing(repo, tmp_path, begin, cli_in, door):
    seconds = f"300.{os.getpid()}"
    repo.write({"tests/test_first.py": "old\n"})
    # The check hangs on the old tests, or on what is staged, and so only in a view.
    hangs = "grep -q old tests/*" if door == "task" else "grep -q first notes.txt"
    judge = begin(f"if {hangs}; then setsid sleep {seconds} & wait; fi", door)
    stage(repo, {"tests/test_first.py": "new\n"}, door)

    def sleepers():
        every = psutil.process_iter(["cmdline"])
        return [process for process in every if process.info["cmdline"] == ["sleep", seconds]]

    def litter():
        return [path for path in (tmp_path / "TMPDIR").iterdir() if path.name != ".config"]

    daemon = cli_in(repo.root).json("daemon", "status")["pid"]
    with subprocess.Popen([Path(sys.executable).with_name("kk"), *judge], cwd=repo.root) as client:
        eventually(sleepers)
        assert litter()
        client.kill()
        if door == "task":
            psutil.Process(daemon).kill()
    eventually(lambda: not litter() and not sleepers())


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
