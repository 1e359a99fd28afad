import pytest

from knowledge_kernel.kernel.verify.suite import SuiteFiles, configures_tests_alike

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
def test_the_scripts_that_a_check_runs_are_suite(check, scripts):
    suite = SuiteFiles.of((), [check], lambda paths: {p: FILES[p] for p in paths if p in FILES})
    assert list(suite.scripts) == scripts


def test_the_policy_adds_files_and_takes_them_away():
    suite = SuiteFiles(("/golden/", "!/django/test/"))
    assert "golden/a.txt" in suite and "django/test/client.py" not in suite


def test_a_new_dependency_changes_no_test():
    old = b'[package]\nversion = "1"\n[dependencies]\n'
    new = b'[package]\nversion = "2"\n[dependencies]\nserde = "1"\n'
    assert configures_tests_alike("Cargo.toml", old, new)
    assert not configures_tests_alike("Cargo.toml", old, new + b"[lib]\ntest = false\n")


def test_a_script_that_a_test_runs_is_the_work_and_no_part_of_the_tests():
    files = {
        "check.sh": b"sh all.sh",
        "all.sh": b"sh tests/test_calc.sh",
        "tests/test_calc.sh": b". ./calc.sh\n./scripts/deploy\n. ./checking.sh",
    }
    suite = SuiteFiles.of(
        (), ["sh check.sh"], lambda paths: {p: files[p] for p in paths if p in files}
    )
    paths = [*files, "checking.sh", "calc.sh", "scripts/deploy"]
    assert [path for path in paths if path not in suite] == ["calc.sh", "scripts/deploy"]


@pytest.mark.parametrize(
    "path",
    [
        *("fixtures/expected.json", "Shop.UnitTests/TaxTests.cs", "app/src/androidTest/A.kt"),
        *("login.cy.ts", "pay.feature", "tax_unittest.cc", "src/shop/tests/cases.py"),
        *("src/test-utils.tsx", "src/testUtils.ts", "testutil/x.go", "snapshots/a.txt"),
        *("core/TaxTest.java", "tsconfig.build.json", ".npmrc", ".cargo/config.toml"),
    ],
)
def test_tests_go_by_many_names(path):
    assert path in SuiteFiles()


@pytest.mark.parametrize(
    "path",
    [
        "Contest.java",
        "latest/a.py",
        "src/flask/testing.py",
        "EDIT.cs",
        "src/main/JobSpec.java",
        "src/spec/parser.py",
        "expected_value.py",
    ],
)
def test_source_with_a_similar_name_is_no_test(path):
    assert path not in SuiteFiles()
