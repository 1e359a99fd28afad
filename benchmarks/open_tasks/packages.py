"""A package: ``task.json`` and ``files/`` for the agent, and ``answer/`` for the judge alone."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from knowledge_kernel.kernel.execution.backends.interface import Command, Workspace
from knowledge_kernel.kernel.execution.backends.local import LocalBackend
from knowledge_kernel.kernel.verify.suite import SuiteFiles

# A shorter line of the fix, such as `return None`, gives nothing away.
TELLING_CHARACTERS = 16


class Unfit(Exception):
    """The input cannot make a fair task."""


def git(folder, *arguments, **environment):
    done = subprocess.run(
        ["git", "-c", "core.autocrlf=false", *map(str, arguments)],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
    )
    if done.returncode:
        raise Unfit(done.stderr.decode(errors="replace").strip() or f"git {arguments[0]} failed")
    return done.stdout.decode(errors="surrogateescape")


def is_judge(path):
    return path in SuiteFiles()


def passes(folder, check):
    return LocalBackend().run(Command.shell(check), Workspace(folder)).passed


def overlay(source, target):
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)


def export(repository, commit, folder):
    """The files and no history. `git archive` would drop the tests that a project marks so."""
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(repository, "read-tree", commit, **index)
        git(repository, "checkout-index", "--all", f"--prefix={folder}/", **index)


def make_package(repository, commit, out, instruction, check, show_tests):
    if out.exists():
        raise Unfit(f"{out} exists already")
    repository = git(repository, "rev-parse", "--show-toplevel").rstrip("\n")
    fix = git(
        repository, "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}"
    ).strip()
    diff = (
        "--literal-pathspecs",
        "diff",
        "--no-renames",
        "--no-color",
        "--no-ext-diff",
        f"{fix}^",
        fix,
    )
    changed = git(repository, *diff, "--name-only", "-z").split("\0")[:-1]
    if not (sources := [path for path in changed if not is_judge(path)]):
        raise Unfit("the commit changes nothing but tests")
    patch = git(repository, *diff, "--", *sources)
    refuse_leaks(f"{instruction}\n{check}", fix, patch)
    with tempfile.TemporaryDirectory() as scratch:
        package, fixed, broken = (Path(scratch, name) for name in ("package", "fixed", "broken"))
        export(repository, f"{fix}^", package / "files")
        export(repository, fix, fixed)
        tests = package / "answer" / "tests"
        tests.mkdir(parents=True)
        for path in changed:
            if is_judge(path) and (fixed / path).is_file():
                (tests / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(fixed / path, tests / path)
        overlay(package / "files", broken)
        overlay(tests, broken)
        if passes(broken, check):
            raise Unfit("the check passes without the fix, so it cannot judge an attempt")
        if not passes(fixed, check):
            raise Unfit("the check fails even with the fix")
        if show_tests:
            overlay(tests, package / "files")
        (package / "task.json").write_text(json.dumps({"instruction": instruction, "check": check}))
        answer = {"commit": fix, "files": changed, "patch": patch}
        (package / "answer" / "fix.json").write_text(json.dumps(answer, indent=1))
        shutil.move(package, out)


def refuse_leaks(words, fix, patch):
    told = "".join(words.split())
    lines = [line for line in patch.splitlines() if not line.startswith(("+++", "---"))]
    before = {"".join(line[1:].split()) for line in lines if line[:1] in ("-", " ")}
    if fix[:7] in told:
        raise Unfit("the instruction names the fixing commit")
    for line in (line[1:].strip() for line in lines if line[:1] == "+"):
        added = "".join(line.split())
        if len(line) >= TELLING_CHARACTERS and added in told and added not in before:
            raise Unfit(f"the instruction gives away a line of the fix: {line}")
