import subprocess
import sys

import pytest

from knowledge_kernel.kernel.verify.runners import repeat_command

PYTHON = sys.executable
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -p no:cacheprovider"
CALC = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/__init__.py": "",
    "tests/test_calc.py": """\
import unittest
from calc import add

class TestCalc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
    def test_zero(self):
        self.assertEqual(add(2, 0), 2)
    def test_each(self):
        for n in (0, 1):
            with self.subTest(n):
                self.assertEqual(add(0, n), n)
    @unittest.skip("later")
    def test_skipped(self): ...
    @unittest.expectedFailure
    def test_known(self):
        self.fail()
""",
}
EXPECTED = {
    "tests/test_calc.py::TestCalc::test_add": "failed",
    "tests/test_calc.py::TestCalc::test_zero": "passed",
    "tests/test_calc.py::TestCalc::test_each": "failed",
    "tests/test_calc.py::TestCalc::test_skipped": "skipped",
    "tests/test_calc.py::TestCalc::test_known": "skipped",
}
BOTH = pytest.mark.parametrize("line", [PYTEST, f"{PYTHON} -m unittest"], ids=["pytest", "unit"])


@BOTH
def test_each_test_is_read_even_when_asked_to_stop_at_the_first_failure(suite, line):
    assert suite.write(CALC).run(f"{line} {'-x' if 'pytest' in line else '-f'}") == EXPECTED
    failed = suite.tests["tests/test_calc.py::TestCalc::test_add"]
    assert (failed.name, failed.path) == ("test_add", "tests/test_calc.py")
    assert "-1 != 5" in failed.message
    assert "tests/test_calc.py" in failed.message and "case.py" not in failed.message
    assert suite.finished and suite.outcome.exit_code == 1
    assert len(list(suite.root.rglob("*"))) == 4
    again = subprocess.run(
        repeat_command(line, failed), shell=True, cwd=suite.root, capture_output=True, text=True
    )
    assert "-1 != 5" in again.stdout + again.stderr
    assert "-1 != 1" not in again.stdout + again.stderr


@BOTH
def test_a_file_that_cannot_be_loaded_fails_and_the_others_still_run(suite, line):
    suite.write(CALC | {"tests/test_a.py": "import absent\n"})
    assert suite.run(line) == EXPECTED | {"tests/test_a.py": "failed"}
    assert suite.tests["tests/test_a.py"].name == ""
    assert "absent" in suite.tests["tests/test_a.py"].message


@BOTH
@pytest.mark.parametrize("source", ["os._exit(0)", "def add(a, b): os._exit(0)"])
def test_a_run_that_ends_its_own_process_has_not_finished(suite, line, source):
    assert suite.write(CALC | {"calc.py": f"import os\n{source}\n"}).run(line) == {}
    assert suite.outcome.passed and not suite.finished


@BOTH
def test_a_runner_that_finds_no_test_is_not_just_any_command(suite, line):
    assert suite.run(line) == {} and suite.finished


def test_other_commands_leave_no_report(suite):
    assert suite.run(f"{PYTHON} -c 'import unittest'; {PYTEST} --version; exit 3") is None
    assert suite.outcome.exit_code == 3


@BOTH
def test_only_the_chosen_files_run(suite, line):
    suite.write(CALC | {"tests/test_b.py": CALC["tests/test_calc.py"]}).run(line)
    assert suite.run(line, only=["tests/test_calc.py::TestCalc::test_add"]) == EXPECTED


def test_the_tests_see_nothing_of_us_and_their_own_runners_are_not_counted(suite):
    outer = f"""\
import os, subprocess, unittest
def test_outer():
    assert not {{"KK_EXCHANGE", "NODE_OPTIONS", "PYTEST_ADDOPTS", "TOX_OVERRIDE"}} & set(os.environ)
    assert subprocess.run("{PYTHON} -m unittest", shell=True).returncode == 1
    assert not unittest.main("tests.test_calc", argv=["x"], exit=False).result.wasSuccessful()
"""
    suite.write(CALC | {"outer.py": outer})
    assert suite.run(f"{PYTEST} outer.py") == {"outer.py::test_outer": "passed"}


def test_the_projects_own_sitecustomize_is_still_loaded(suite):
    suite.write({"site/sitecustomize.py": "print('loaded')\n"})
    suite.run("PYTHONPATH=site python3 -c pass")
    assert suite.outcome.stdout == "loaded\n"


def test_parameters_and_a_broken_conftest(suite):
    source = "import pytest\n@pytest.mark.parametrize('n', ['a::b'])\ndef test_n(n): ...\n"
    assert suite.write({"test_n.py": source}).run(PYTEST) == {"test_n.py::test_n[a::b]": "passed"}
    assert suite.tests["test_n.py::test_n[a::b]"].name == "test_n"
    assert suite.write({"conftest.py": "import absent\n"}).run(PYTEST) == {"conftest.py": "failed"}
    assert suite.finished


def test_packages_with_equal_tests_are_told_apart_behind_a_script_and_a_pipe(suite):
    suite.write({f"{folder}/{path}": text for folder in "ab" for path, text in CALC.items()})
    loop = "#!/bin/sh\nfor d in a b; do (cd $d; PYTHONPATH=. python3 -m unittest); done | tail -1\n"
    expected = {f"{folder}/{test}": status for folder in "ab" for test, status in EXPECTED.items()}
    assert suite.write({"check": loop}).run("./check") == expected


def test_pytest_is_read_when_its_search_path_is_replaced(suite):
    suite.write({f"pkg/{path}": text for path, text in CALC.items()})
    statuses = suite.run(f"cd pkg && PYTHONPATH=. {PYTEST}")
    assert statuses == {f"pkg/{test}": status for test, status in EXPECTED.items()}


@pytest.mark.slow
def test_xdist_behind_make(suite, needs):
    needs("make")
    suite.write(CALC | {"Makefile": f"test:\n\t{PYTEST} -p xdist -n 1 -x\n"})
    assert suite.run("make test") == EXPECTED and suite.finished


@pytest.mark.slow
def test_unittest_behind_tox(suite):
    settings = "[tox]\nno_package = true\n[testenv]\npassenv = A\ncommands = python -m unittest"
    assert suite.write(CALC | {"tox.ini": settings}).run(f"{PYTHON} -m tox") == EXPECTED
