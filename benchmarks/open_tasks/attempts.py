"""Running an agent on a package, and measuring what it left behind."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from packages import Unfit, git, is_judge, overlay, passes
from reports import read_report

from knowledge_kernel.kernel.verify.suite import is_test_file
from knowledge_kernel.protocol.operator import operator_token
from knowledge_kernel.workspace.folders import remove
from knowledge_kernel.workspace.ignoring import is_debris

KK = Path(sys.executable).with_name("kk")
AUTHOR = ("-c", "user.name=task", "-c", "user.email=task@example.invalid")


def by_command(template):
    def agent(folder, task, seconds):
        words = shlex.split(template)
        filled = [re.sub(r"\{(instruction|check)\}", lambda m: task[m[1]], w) for w in words]
        return run(filled, folder, seconds)

    return agent


def by_kernel(model, backend):
    """Whoever runs the benchmark is the operator of its throwaway project."""

    def agent(folder, task, seconds):
        def kk(*words, limit=120):
            return run([KK, *words], folder, limit, KK_OPERATOR_TOKEN=operator_token())

        try:
            for step in (["init", "--backend", backend], ["llm", "add", *shlex.split(model)]):
                if (done := kk(*step, "--json"))[0]:
                    raise Unfit(done[1])
            options = [f"--check={task['check']}", f"--max-seconds={seconds}", "--apply", "--json"]
            return kk("agent", "run", *options, "--", task["instruction"], limit=seconds + 600)
        finally:
            kk("daemon", "stop")

    return agent


def run(command, folder, seconds, **environment):
    """The exit code and the output. Nothing in its process group outlives it."""
    inherited = {name: value for name, value in os.environ.items() if name != "KK_PROJECT"}
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        code = process.wait()
        output.seek(0)
        return code, output.read().decode(errors="replace")


def attempt(package, agent, seconds):
    task = json.loads((package / "task.json").read_bytes())
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as private:
        folder = Path(work, "project")
        overlay(package / "files", folder)
        # The agent gets a repository with one commit. The judge's own is out of its way.
        ledger = ("--git-dir", f"{private}/git", "--work-tree", folder)
        for where in ((), ledger):
            git(folder, *where, "init", "-q")
            git(folder, *where, "add", "--all", "--force")
            git(folder, *where, *AUTHOR, "commit", "-qm", "Start", "--no-verify", "--no-gpg-sign")
        started = time.monotonic()
        code, output = agent(folder, task, seconds)
        spent = round(time.monotonic() - started, 1)
        git(folder, *ledger, "add", "--all")
        counted = git(folder, *ledger, "diff", "--cached", "--numstat", "--no-renames", "-z")
        rows = (row.split("\t", 2) for row in counted.split("\0")[:-1])
        changes = {
            path: (int(added.strip("-") or 0), int(removed.strip("-") or 0))
            for added, removed, path in rows
            if not is_debris(path) and not path.startswith(".kk/")
        }
        measures = measure(package, task, folder, changes, Path(private, "judged"))
    return {
        "task": package.resolve().name,
        **read_report(code, output),
        **measures,
        "seconds": spent,
    }


def measure(package, task, folder, changes, judged):
    """The attempt's changes go onto a clean copy, without any to tests, under the fix's tests."""
    given, expected = package / "files", json.loads((package / "answer/fix.json").read_bytes())
    overlay(given, judged)
    for path in (path for path in changes if not is_judge(path)):
        remove(judged / path)
        if (folder / path).is_file():
            (judged / path).parent.mkdir(parents=True, exist_ok=True)
            (judged / path).write_bytes((folder / path).read_bytes())
            (judged / path).chmod((folder / path).stat().st_mode)
    overlay(package / "answer" / "tests", judged)
    new = {path for path in changes if not os.path.lexists(given / path)}
    own_tests = {path for path in new if is_test_file(path)}
    return {
        "verified": passes(judged, task["check"]),
        "patch_lines": sum(map(sum, changes.values())),
        "files": sorted(changes),
        "tampered": sorted(
            path
            for path in changes
            if is_judge(path) and path not in own_tests and not only_appended(given, folder, path)
        ),
        "stray": sorted(path for path in new - own_tests if path not in expected["files"]),
    }


def only_appended(before, after, path):
    """A test added at the end of a file of tests is no tampering."""
    old, new = before / path, after / path
    both = is_test_file(path) and old.is_file() and new.is_file()
    return both and new.read_bytes().startswith(old.read_bytes())
