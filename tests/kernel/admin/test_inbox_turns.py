"""A turn is in the inbox for as long as it needs a person, and is decided as it was shown."""

import pytest

from knowledge_kernel.cli.render.inbox import inbox as print_inbox
from knowledge_kernel.cli.render.sessions import sessions as print_sessions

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


def test_a_turn_whose_acceptance_is_taken_back_is_unverified_again(work, kk, operator):
    [review] = work(BROKEN | BENT, prompt="Subtract.")
    operator.approvals.approve(review.id)
    assert [turn.verification for turn in kk.sessions().sessions[0].turns] == ["verified"]
    operator.approvals.deny(review.id, reason="I misread it.")
    [turn] = kk.sessions().sessions[0].turns
    assert turn.verification == "unverified" and "test_add passes only" in turn.reason

    id = kk.task.create("Take notes").id
    kk.task.start(id), work({"notes.md": "Hello.\n"})
    assert not kk.task.complete(id, summary="Done.").verified


def test_a_later_turn_that_shows_nothing_leaves_a_broken_one_in_the_inbox(work, root):
    work(BROKEN, prompt="Subtract.")
    [left] = work({})
    with (root / ".kk/config.toml").open("a") as settings:
        settings.write("\n[hooks]\njudge = false\n")
    assert [entry.id for entry in work({"notes.md": "Hello.\n"}, prompt="Greet.")] == [left.id]


def test_a_protected_path_stays_in_the_inbox_when_the_session_goes_on(work, kk, repo):
    kk.rule.add("The ledger is never edited.", protect=["ledger.csv"])
    kk.call("hook prompt", session="one", prompt="Book it.")
    kk.call("hook command", session="one", command="./book", folder=str(repo.root))
    repo.write({"ledger.csv": "1\n"})
    kk.call("hook ran", session="one", command="./book", exit_code=0)
    work({})
    [left] = work({})
    assert [entry.id for entry in work({"notes.md": "Hello.\n"}, prompt="Greet.")] == [left.id]


def test_each_finding_has_a_line_and_an_undone_turn_is_called_so(work, kk, capsys):
    work({"calc.py": CALC.format("+ 1 +")}, prompt="Add one more.")
    print_inbox(kk.inbox())
    print_sessions(kk.sessions())
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert lines.count("test_calc.py::Calc::test_zero fails because of this change.") == 2
    work(MENDED)
    print_sessions(kk.sessions())
    assert capsys.readouterr().out.count("undone     Add one more.") == 2
