from pathlib import Path

import pytest

from knowledge_kernel.recall.code.passing_commands import purposes_asked
from knowledge_kernel.workspace.invocations import invocations

QUESTION = "how do I build, test and lint this?"


@pytest.fixture
def ran(kk):
    def turn(*commands):
        kk.call("hook prompt", session="s", prompt="Mend it.")
        for command, exit_code, output in commands:
            kk.call("hook ran", session="s", command=command, exit_code=exit_code, output=output)
        kk.call("hook stop", session="s")

    return turn


def test_the_answer_has_only_what_ran_and_passed(kk, client, ran, root):
    assert kk.recall(QUESTION).answer == []
    (root / "web").mkdir()
    ran(
        ("make test", 2, "make: *** No rule to make target 'test'."),
        ("pytest tests/test_a.py::test_x", 0, ""),
        ("pytest tests/test_a.py::test_x", 0, ""),
        ("uv run pytest -q 2>&1 | tail -3", 0, "12 passed in 1.0s"),
        ("go test ./... | head -1", 0, "ok  shop/a 0.1s"),
        ("make lint | tail", 0, ""),
        ("flake8 || true", 0, ""),
        ("pylint shop; echo done", 0, ""),
        ("eslint --version", 0, ""),
        ("./gone/lint.sh", 0, ""),
        ("cd /tmp && make", 0, ""),
        ("cd web && npm ci && npm run build > build.log", 0, ""),
    )
    build, test, lint = kk.recall(QUESTION).answer
    assert build.startswith("To build: `cd web && npm run build` (passed here 1 time, last on 2")
    assert test.startswith("To test: `uv run pytest -q`")
    assert lint == "To lint: no command has been seen to pass here."
    assert test in kk.recall("How do I run the tests?", prompt=True, budget=2000).text
    assert client(agent="other").recall(QUESTION).answer == []


def test_a_command_that_has_since_been_replaced_is_left_out(kk, ran):
    ran(("make test", 0, ""), ("make lint && mypy .", 0, ""))
    ran(("make test", 2, "make: *** No rule to make target 'test'."), ("just test", 0, ""))
    answer = [line.split("`")[1] for line in kk.recall(QUESTION).answer[1:]]
    assert answer == ["just test", "make lint", "mypy ."]


def test_a_tasks_check_counts(kk, root):
    (root / "run_tests.sh").write_text("exit 0\n")
    task = kk.task.create("Tidy up", type="general", checks=["sh run_tests.sh"]).id
    kk.task.start(task)
    kk.task.complete(task, summary="Tidied.")
    assert "`sh run_tests.sh`" in kk.recall("test command").answer[0]


@pytest.mark.parametrize(
    ("query", "asked"),
    [
        (QUESTION, "build test lint"),
        ("How do I run the tests?", "test"),
        ("how to build", "build"),
        ("What's the command to lint this repo?", "lint"),
        ("which commands build and test the project", "build test"),
        ("build, test, lint", "build test lint"),
        ("How are the unit tests run here?", "test"),
        ("how is this project built and tested", "build test"),
        ("run the linter", "lint"),
        ("How can I type-check and format the code?", "types format"),
        ("How do I test the parser?", ""),
        ("which tests cover total", ""),
        ("Why does the build fail?", ""),
        ("tests", ""),
        ("how does this work", ""),
    ],
)
def test_the_ways_to_ask(query, asked):
    assert purposes_asked(query) == asked.split()


@pytest.mark.parametrize(
    ("purpose", "lines"),
    {
        "test": "python3 -m unittest discover|npm run test:unit|cargo test|./gradlew test|tox"
        "|CI=1 npx vitest run|bash scripts/run-tests.sh|node --test|python manage.py test",
        "build": "make|make -j4 all|go build ./...|python -m build|mvn package|pnpm build",
        "lint": "ruff check .|mise run lint|cargo clippy|go vet ./...|pre-commit run -a",
        "format": "ruff format .|make fmt|npm run format:check",
        "types": "npx tsc --noEmit|make typecheck",
        "check": "make check|npm run ci",
        None: "test -f a|echo test|npm ci|pip install pytest|make -n test|make clean|git log"
        "|pytest --collect-only|go run ./cmd/test|npm run test:watch|uv add ruff|cat test.py",
    }.items(),
)
def test_what_a_command_is_for(purpose, lines):
    found = {line: invocations(line, Path("/shop"))[0].purpose for line in lines.split("|")}
    assert found == dict.fromkeys(found, purpose)
