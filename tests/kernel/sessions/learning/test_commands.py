from pathlib import Path

import pytest

from knowledge_kernel.kernel.sessions.learning.diagnostics import diagnostics_in
from knowledge_kernel.kernel.sessions.learning.learner import Observed
from knowledge_kernel.kernel.sessions.learning.misuse import is_repeated, mends
from knowledge_kernel.workspace.invocations import invocations

ROOT = Path("/project")
NO_TARGET = "make: *** No rule to make target 'test'.  Stop."
NO_MODULE = "E   ModuleNotFoundError: No module named 'shop'\n1 error in 0.05s"


def step(line):
    return invocations(line, ROOT)[-1]


def misuse(line, output, status=2):
    return Observed.of(line, output, status, ROOT, ".").misuse


@pytest.mark.parametrize(
    ("failed", "output", "worked", "repeats", "differs"),
    [
        ("make test", NO_TARGET, "python -m pytest -q", "make -j4 test 2>&1 | tail", "make lint"),
        ("make test", NO_TARGET, "make check", "cd /project && make test", "make check"),
        ("make test", "bash: make: command not found", "./run_tests.sh", "make test", "cmake ."),
        (
            "make lint && make test",
            "pytest\nmake: pytest: No such file or directory\n"
            "make: *** [Makefile:2: test] Error 127",
            "uv run pytest",
            "make test",
            "make lint",
        ),
        ("make test", "Use ./ci instead.\nmake: *** Error 1", "./ci", "make test", "make"),
        ("./suite", "usage: suite NAME", "./suite unit", "./suite 2>&1", "./suite slow"),
        ("pytest -q", "sh: 1: pytest: not found", "uv run pytest -q", "pytest", "uv run pytest -x"),
        ("pytest tests", NO_MODULE, "python -m pytest tests", "pytest -x", "python -m pytest"),
        ("pytest", NO_MODULE, "PYTHONPATH=src pytest", "pytest -q", "PYTHONPATH=src pytest -x"),
        ("python a.py", "zsh: command not found: python", "python3 a.py", "python b.py", "python3"),
        (
            "npm test",
            'npm error Missing script: "test"',
            "npm run test:unit",
            "npm run test",
            "npm i",
        ),
        (
            "npm test",
            "npm error enoent Could not read package.json",
            "cd web && npm test",
            "npm test",
            "cd web && npm test",
        ),
        (
            "git show 83a2 --no-stat",
            "fatal: unrecognized argument: --no-stat",
            "git show 83a2",
            "git show --no-stat HEAD",
            "git show HEAD",
        ),
        (
            "go test ./e2e",
            "package shop/e2e: build constraints exclude all Go files in /project/e2e",
            "go test -tags=e2e ./e2e",
            "go test -v ./e2e",
            "go test -tags e2e ./e2e",
        ),
        (
            "make test",
            "DATABASE_URL is not set",
            "DATABASE_URL=sqlite:// make test",
            "make test",
            "DATABASE_URL=x make test",
        ),
        (
            "pip install rich",
            "error: externally-managed-environment",
            "uv pip install rich",
            "pip install httpx",
            "pip list",
        ),
    ],
)
def test_a_mistaken_command_is_paired_with_the_one_that_worked(
    failed, output, worked, repeats, differs
):
    wrong, error = misuse(failed, output)
    assert mends(step(worked), wrong, error)
    assert not any(mends(step(line), wrong, error) for line in ("ls", "git status", failed))
    assert is_repeated(step(repeats), wrong, error, step(worked))
    assert not is_repeated(step(differs), wrong, error, step(worked))


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("make test", "FAILED tests/test_a.py::test_x - assert 1 == 2\n1 failed in 0.1s"),
        ("pytest", "E  FileNotFoundError: No such file or directory: 'a'\n1 failed, 2 passed"),
        ("pytest", "E  AssertionError: unknown option --x"),
        ("go test ./...", "--- FAIL: TestFlags\n    unknown flag: --x\nFAIL"),
        ("npm test", "Cannot find module './cart'\nTests: 1 failed, 3 total"),
        ("python -m unittest", "ERROR: test_a\nNo module named 'x'\nFAILED (errors=1)"),
        ("cargo build", "error[E0425]: cannot find value `x` in this scope"),
        ("make build", "cart.c:1:10: fatal error: cart.h: No such file or directory"),
        ("cat notes.txt", "cat: notes.txt: No such file or directory"),
        ("python gone.py", "python: can't open file 'gone.py': No such file or directory"),
        ("cd web && npm test", "bash: cd: web: No such file or directory"),
        ("cd /elsewhere && make test", NO_TARGET),
        ("make test", "The user doesn't want to proceed with this tool use."),
    ],
)
def test_other_failures_are_no_misuse(line, output):
    assert misuse(line, output, 1) is None


def test_leaving_out_what_cannot_be_imported_mends_nothing():
    wrong, error = misuse("pytest", NO_MODULE)
    for line in ("pytest tests/test_b.py", "pytest --ignore=tests/a", "python -m pytest tests/b"):
        assert not mends(step(line), wrong, error)


def test_asking_for_help_mends_nothing():
    wrong, error = misuse("gh pr diff --stat", "unknown flag: --stat")
    assert not mends(step("gh pr diff --help"), wrong, error)
    wrong, error = misuse("make test", NO_TARGET)
    assert not mends(step("make help"), wrong, error)
    assert not mends(step("make clean"), wrong, error)


@pytest.mark.parametrize(
    ("output", "code"),
    [
        ("src/a.py:3:101: E501 Line too long (120 > 100)\nFound 1 error.", "E501"),
        ("\x1b[1msrc/a.py\x1b[0m:1:8: F401 [*] `os` imported but unused\r\n", "F401"),
        ("F401 [*] `os` imported but unused\n --> src/a.py:1:8\n  |", "F401"),
        ("src/a.py:1:0: C0114: Missing module docstring (missing-module-docstring)", "C0114"),
        ("src/a.py:4: error: Function is missing a type  [no-untyped-def]", "no-untyped-def"),
        ('  src/a.py:4:9 - error: "x" is private (reportPrivateUsage)', "reportPrivateUsage"),
        ("src/a.go:9:2: Error return value is not checked (errcheck)", "errcheck"),
        ("\nsrc/a.ts\n  3:7  error  Unexpected any  @ts/no-explicit-any\n", "@ts/no-explicit-any"),
        ("src/a.ts(3,7): error TS7006: Parameter 'x' has an 'any' type.", "TS7006"),
        ("src/a.rb:1:1: C: [Correctable] Style/Documentation: Missing.", "Style/Documentation"),
        ("src/a.sh:2:6: warning: Quote this. [SC2046]", "SC2046"),
        (
            "error: unneeded\n --> src/a.rs:2:5\n  |\n  = see index.html#needless_return",
            "needless_return",
        ),
    ],
)
def test_a_linters_report_gives_its_rule_and_file(output, code):
    [found] = diagnostics_in(output)
    assert found.code == code and found.path.startswith("src/a.")


def test_unfinished_code_and_old_reports_give_nothing():
    assert diagnostics_in("a.go:1:2: undefined: x (typecheck)\na.py:1:1: F821 Undefined") == []
    assert not Observed.of("cat log | tail", "a.py:1:1: E501 Too long", 0, ROOT, ".").diagnostics
