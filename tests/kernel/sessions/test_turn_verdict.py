"""The end of a turn that has no task gets the same verdict as ``kk check``."""

import pytest

CALC = "def add(a, b):\n    return a + b\n"
TESTS = (
    "import unittest, calc\n\nclass Calc(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n\n"
    "    def test_zero(self):\n        self.assertEqual(calc.add(0, 0), 0)\n\n"
    "    def test_old(self):\n        self.fail()\n"
)
BROKEN = {"calc.py": CALC.replace("+", "-")}


@pytest.fixture
def repo(root, repository, without_embeddings):
    files = {"calc.py": CALC, "test_calc.py": TESTS}
    return repository(without_embeddings(root)).init().commit(files)


@pytest.fixture
def host(repo, host):
    return host


@pytest.fixture
def turn(kk, repo):
    def turn(files):
        kk.call("hook prompt", session="s", prompt="Go on.")
        kk.call("hook shell", session="s", command="true")
        repo.write(files)
        refusal = kk.call("hook stop", session="s", answer="All tests pass.").refusal
        repo.git("checkout", "-q", ".")
        return refusal

    return turn


def test_a_broken_or_skipped_test_is_sent_back(turn):
    refusal = turn(BROKEN)
    assert "test_add" in refusal and "-1 != 5" in refusal and "test_old" not in refusal
    skipped = TESTS.replace("    def test_add", "    @unittest.skip('')\n    def test_add")
    assert "is now skipped" in turn({**BROKEN, "test_calc.py": skipped})


def test_an_older_failure_a_new_expectation_and_a_test_written_first_are_not(turn):
    assert turn({"calc.py": CALC + "# Adds.\n"}) is None
    assert turn({**BROKEN, "test_calc.py": TESTS.replace("3), 5", "3), -1")}) is None
    assert turn({"test_calc.py": TESTS.replace("3), 5", "3), 6")}) is None


def test_the_tests_of_a_turn_leave_the_checkout_alone(operator, repo, turn):
    repo.commit({".kk/policy.yaml": "tests: [touch litter && python -m unittest]\n"})
    operator.policy.apply()
    assert "test_add" in turn(BROKEN) and not (repo.root / "litter").exists()
