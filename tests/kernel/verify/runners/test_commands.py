import json

import pytest

from knowledge_kernel.kernel.verify.runners import commands_for, find_test_commands

PYTEST = {"tests/test_a.py": "def test_a(): ..."}
UNITTEST = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): ..."
GO = {"go.mod": "module a", "a_test.go": ""}
CRATE = {"Cargo.toml": '[package]\nname = "a"', "src/lib.rs": "#[test] fn a() {}", "Cargo.lock": ""}


def node(fields=(), **scripts):
    scripts = {name.replace("_", ":"): script for name, script in scripts.items()}
    return {"package.json": json.dumps({"scripts": scripts, **dict(fields)}), "a.test.js": ""}


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def workflow(*steps):
    return {".github/workflows/ci.yml": "steps:\n" + "".join(f"  - run: {s}\n" for s in steps)}


CASES = {
    "no tests": ({"pyproject.toml": "", "go.mod": "", "Makefile": "test:\n\tpytest"}, []),
    "npm's placeholder": (node(test='echo "Error: no test specified" && exit 1'), []),
    "jest with no test": ({"package.json": node(test="jest")["package.json"]}, []),
    "malformed manifest": ({"package.json": '{"scripts": [', "Cargo.toml": "["}, []),
    "odd manifest": ({"package.json": '{"scripts": [1], "devDependencies": null}'}, []),
    "pytest": (PYTEST, ["python -m pytest"]),
    "src layout": (PYTEST | {"src/a/__init__.py": ""}, ["PYTHONPATH=src python -m pytest"]),
    "unittest": ({"tests/test_a.py": UNITTEST}, ["python -m unittest discover -s tests"]),
    "unittest that only mentions pytest": (
        {"tests/test_a.py": f"# These need no pytest.\n{UNITTEST}"},
        ["python -m unittest discover -s tests"],
    ),
    "a plain class of tests": (
        {"tests/test_a.py": "class TestA:\n    def test_a(self): ...\n"},
        ["python -m pytest"],
    ),
    "unittest in a package": (
        {"tests/test_a.py": UNITTEST, "tests/__init__.py": ""},
        ["python -m unittest discover"],
    ),
    "a helper that is named like tests": (
        {"pytest.ini": "[pytest]\ntestpaths = tests", "lib/setup.py": "", **PYTEST}
        | {"lib/a/tests.py": 'def serve():\n    """For pytest:\n\n        def test_a(): ..."""'},
        ["python -m pytest"],
    ),
    "one file of tests": ({"tests.py": "def test_a(): ..."}, ["python -m pytest tests.py"]),
    "django": ({"manage.py": "", "shop/tests.py": UNITTEST}, ["python manage.py test"]),
    "make": (PYTEST | {"Makefile": "PY := python\ntest:\n\t@$(PY) -m pytest"}, ["make test"]),
    "make that installs": (
        PYTEST | {"Makefile": "test: deps\n\tpytest\ndeps:\n\tpip install ."},
        ["python -m pytest"],
    ),
    "make that installs after a condition": (
        PYTEST | {"Makefile": "test:\n\t$(if $(PY),ENV=$(subst .,,$(PY))) uv run pytest"},
        ["python -m pytest"],
    ),
    "make that formats": (
        GO | {"Makefile": "test: format\n\tgo test .\nformat:\n\tgo fmt ./..."},
        ["go test ./..."],
    ),
    "a workspace that needs a browser": (
        node(test="npm test --workspaces")
        | inside("a", node(test="jest"))
        | inside("b", node(test="playwright test")),
        ["cd a && npm test"],
    ),
    "make with tox": (PYTEST | {"Makefile": "test:\n\ttox"}, ["python -m pytest"]),
    "make of C": ({"Makefile": "check: t\n\t./t", "tests/t.c": ""}, ["make check"]),
    "instructions": (
        PYTEST | {"AGENTS.md": "Never run `./test.sh`. Run `uv run pytest -m 'not slow'`."},
        ["python -m pytest -m 'not slow'"],
    ),
    "instructions for one test": (
        PYTEST | {"CLAUDE.md": "```sh\npytest tests/test_a.py\npytest -k name\n```"},
        ["python -m pytest"],
    ),
    "instructions for a part, or to rewrite snapshots": (
        PYTEST
        | {"tests/unit/test_b.py": ""}
        | {"AGENTS.md": "`pytest -v tests/unit`, `pytest -m slow`, `pytest --snapshot-update`"},
        ["python -m pytest"],
    ),
    "CI with a pattern": (
        {"qa/check_a.py": UNITTEST} | workflow("python -m unittest discover -s qa -p 'check_*.py'"),
        ["python -m unittest discover -s qa -p 'check_*.py'"],
    ),
    "script": (
        PYTEST | {"AGENTS.md": "Run `./run-tests.sh`.", "run-tests.sh": "python -m pytest"},
        ["./run-tests.sh"],
    ),
    "CI": (
        PYTEST | workflow("pip install pytest", "TZ=UTC pytest --cov=a --cov-report xml tests"),
        ["TZ=UTC python -m pytest tests"],
    ),
    "CI alone": ({"test/run.c": "", "test.sh": "cc"} | workflow("./test.sh"), ["./test.sh"]),
    "npm": (node(test="tsc && vitest run"), ["npm test"]),
    "watch mode": (node(test="jest --watch", test_ci="jest"), ["npm run test:ci"]),
    "only watch mode": (node(test="jest --watchAll"), ["npx --no jest"]),
    "workspaces, covered": (
        node({"workspaces": ["a"]}, test="npm test --workspaces") | inside("a", node(test="jest")),
        ["npm test"],
    ),
    "workspaces, not covered": (
        {"package.json": '{"workspaces": ["a"]}'} | inside("a", node(test="jest")),
        ["cd a && npm test"],
    ),
    "monorepo": (
        inside("api", PYTEST | {"pyproject.toml": ""})
        | inside("my web", node(test="vitest"))
        | inside("svc", GO)
        | inside("svc/tool", GO)
        | inside("examples/x", GO),
        [
            "cd api && python -m pytest",
            "cd 'my web' && npm test",
            "cd svc && go test ./...",
            "cd svc/tool && go test ./...",
        ],
    ),
    "make covers a part": (
        inside("a", GO) | inside("b", GO) | {"Makefile": "test:\n\tcd a && go test ./..."},
        ["make test", "cd b && go test ./..."],
    ),
    "pytest at the root covers": (
        {"pytest.ini": "[pytest]\ntestpaths = a"}
        | inside("a", PYTEST | {"setup.py": ""})
        | inside("b", PYTEST | {"setup.py": ""}),
        ["python -m pytest", "cd b && python -m pytest"],
    ),
    "cargo workspace": (
        {"Cargo.toml": '[workspace]\nmembers = ["a"]', "Cargo.lock": ""} | inside("a", CRATE),
        ["cargo test --workspace"],
    ),
    "maven modules": ({"pom.xml": "", "a/pom.xml": "", "a/src/test/A.java": ""}, ["mvn test"]),
    "gradle": ({"build.gradle": "", "gradlew": "", "src/test/A.kt": ""}, ["./gradlew test"]),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_the_projects_commands_are_found(suite, monkeypatch, files, expected):
    monkeypatch.setattr("shutil.which", lambda name: name in ("make", "python") or None)

    def read(paths):
        return {
            path: b"\xef\xbb\xbf" + files[path].replace("\n", "\r\n").encode() for path in paths
        }

    assert find_test_commands(files, read, suite.write(files).root) == expected


def test_commands_are_narrowed_to_files():
    lines = ["uv run pytest -q", "cd web && npm test", "go test ./...", "cargo test", "make test"]
    paths = ["t/test_a.py", "t/test b.py", "web/a.test.ts", "x/a_test.go", "src/lib.rs", "t/a.c"]
    assert commands_for(lines, paths) == [
        "uv run pytest t/test_a.py 't/test b.py'",
        "cd web && npm test -- a.test.ts",
        "go test ./x",
        "cargo test",
        "make test",
    ]
    assert commands_for(["cd web && npm test"], ["a.test.ts"]) == []
