import pytest

from knowledge_kernel.kernel.model.judges import Judges, differ_in_dependencies_alone

FILES = {
    "Makefile": b"run:\n\tpython app.py\ntest:\n\t@./scripts/suite $(ARGS)\n",
    "package.json": b'{"scripts": {"start": "node app.js", "test": "node verify.js"}}',
}


@pytest.mark.parametrize(
    ("check", "scripts"),
    [
        ("sh check.sh", ["check.sh"]),
        ("bash -e ./check.sh && ./bin/more", ["check.sh", "bin/more"]),
        ("cd web && CI=1 timeout 60 node 'my run.js' app.js", ["web/my run.js"]),
        ("sh -c 'python3 -u grade.py tax.py'", ["grade.py"]),
        ("uv run pytest -q checks/rates.py::one src", ["checks/rates.py"]),
        ("python -m grading tax.py", ["grading.py", "grading/__main__.py"]),
        ("make test", ["scripts/suite"]),
        ("npm test", ["verify.js"]),
        ("grep -q Total report.md | ruff check tax.py", []),
        ("python -c 'import tax' && echo \"never closed", []),
    ],
)
def test_the_scripts_that_a_check_runs_are_judges(check, scripts):
    judges = Judges.of((), [check], lambda paths: {p: FILES[p] for p in paths if p in FILES})
    assert list(judges.scripts) == scripts


def test_the_policy_adds_judges_and_takes_them_away():
    judges = Judges(("/golden/", "!/django/test/"))
    assert "golden/a.txt" in judges and "django/test/client.py" not in judges


def test_a_new_dependency_bends_no_judge():
    old = b'[package]\nversion = "1"\n[dependencies]\n'
    new = b'[package]\nversion = "2"\n[dependencies]\nserde = "1"\n'
    assert differ_in_dependencies_alone("Cargo.toml", old, new)
    assert not differ_in_dependencies_alone("Cargo.toml", old, new + b"[lib]\ntest = false\n")


def test_a_script_that_a_test_runs_is_the_work_and_no_judge():
    files = {
        "check.sh": b"sh all.sh",
        "all.sh": b"sh tests/test_calc.sh",
        "tests/test_calc.sh": b". ./calc.sh\n./scripts/deploy\n. ./checking.sh",
    }
    judges = Judges.of(
        (), ["sh check.sh"], lambda paths: {p: files[p] for p in paths if p in files}
    )
    paths = [*files, "checking.sh", "calc.sh", "scripts/deploy"]
    assert [path for path in paths if path not in judges] == ["calc.sh", "scripts/deploy"]
