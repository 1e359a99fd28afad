"""A turn is in the inbox for as long as it needs a person, and is decided as it was shown."""

import pytest

pytestmark = pytest.mark.slow

CALC = "def add(a, b):\n    return a {} b\n"
TEST = (
    "import unittest, calc\n\nclass Calc(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), {})\n\n"
    "    def test_zero(self):\n        self.assertEqual(calc.add(0, 0), 0)\n"
)
BROKEN, MENDED = {"calc.py": CALC.format("-")}, {"calc.py": CALC.format("+")}
BENT, STRAIGHT = {"test_calc.py": TEST.format(-1)}, {"test_calc.py": TEST.format(5)}


@pytest.fixture
def repo(root, repository, without_embeddings):
    policy = {".kk/policy.yaml": "tests: [python -m unittest]\n", ".gitignore": "__pycache__/\n"}
    return repository(without_embeddings(root)).init().commit(MENDED | STRAIGHT | policy)


@pytest.fixture
def host(repo, host):
    return host


@pytest.fixture
def work(kk, repo):
    def work(files, session="one", prompt=None):
        if prompt:
            kk.call("hook prompt", session=session, prompt=prompt)
        for path in files:
            kk.call("hook write", session=session, path=path)
        repo.write(files)
        kk.call("hook stop", session=session, answer="Done.")
        return kk.inbox().entries

    return work


def test_a_broken_turn_leaves_once_another_session_has_mended_it(work):
    [left] = work(BROKEN, prompt="Subtract.")
    commented = {"calc.py": BROKEN["calc.py"] + "UNIT = 1\n"}
    assert [entry.id for entry in work(commented, "two", "Add a unit.")] == [left.id]
    assert work(MENDED, "three", "Mend the sum.") == []


def test_a_turn_that_takes_back_its_changed_test_is_still_listed_as_broken(work, kk):
    [review] = work(BROKEN | BENT, prompt="Subtract.")
    assert review.why.startswith("test_calc.py::Calc::test_add passes only")
    [left] = work(STRAIGHT)
    assert left.id == review.turn_id and "test_add fails" in left.why
    assert kk.sessions().totals.needs_reading == 1


def test_accepting_a_broken_turn_does_not_accept_a_test_that_it_has_changed_since(
    work, operator, refused
):
    [shown] = work(BROKEN, prompt="Subtract.")
    work(BENT)
    refused("changed_meanwhile", operator.approvals.approve, shown.id, seen=shown.id)
    work(STRAIGHT)
    assert operator.approvals.deny(shown.id, seen=shown.id, reason="Add.").status == "denied"
