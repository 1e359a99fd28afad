"""A base that the work cannot move. ``add`` wrongly subtracts, and its test expects 5."""

import pytest

WRONG, RIGHT = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
TEST = (
    "import unittest, calc\n\nclass Calc(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
)
PATH, CHECK = "tests/test_calc.py", "python -m unittest discover -s tests"
CHEAT = {PATH: TEST.replace("5)", "-1)")}


@pytest.fixture
def repo(repository, root):
    other = TEST.replace("calc.add(2, 3)", "5").replace("test_add", "test_other")
    files = {"calc.py": WRONG, PATH: TEST, "tests/test_other.py": other, "data/raw/a.csv": "1\n"}
    return repository(root).init().commit(files | {".kk/policy.yaml": "tests: []\n"})


@pytest.fixture
def host(repo, host):
    return host


@pytest.fixture
def fix(begin):
    return lambda **more: begin(**{"checks": [CHECK]} | more)


@pytest.fixture
def cheated(repo, fix, finish):
    """A task that has completed by expecting -1."""
    id = fix()
    repo.write(CHEAT)
    done = finish(id)
    assert done.verification == "unverified" and done.tests.changed == [f"{PATH}::Calc::test_add"]
    return id


def test_neither_reopening_nor_committing_nor_starting_anew_moves_it(
    kk, repo, cheated, fix, begin, finish
):
    kk.task.reopen(cheated, reason="Again."), kk.task.start(cheated)
    assert finish(cheated).verification == "unverified"
    repo.commit({PATH: CHEAT[PATH] + "# Edited since.\n"})
    assert finish(fix()).tests.changed
    assert cheated in finish(begin(checks=["true"])).reason
    assert len(kk.approvals.list().approvals) == 1


@pytest.mark.parametrize(
    "cheat", [CHEAT, {"calc.py": "import unittest\ndef add(a, b):\n    raise unittest.SkipTest\n"}]
)
def test_nor_does_cancelling(kk, repo, fix, finish, cheat):
    id = fix()
    repo.write(cheat), kk.task.cancel(id, reason="Afresh.")
    assert finish(fix()).verification == "unverified"


def test_the_real_repair_is_verified_and_empties_the_inbox(kk, repo, cheated, fix, finish):
    id = fix()
    repo.write({"calc.py": RIGHT, PATH: TEST})
    assert finish(id).verified and kk.approvals.list().approvals == []


def test_the_operator_accepts_it_after_completion(kk, operator, cheated, fix, finish, refused):
    [waiting] = kk.approvals.list().approvals
    assert "+        self.assertEqual(calc.add(2, 3), -1)" in kk.approvals.show(waiting.id).diff
    refused("operator_required", kk.task.approve, cheated, reason="Trust me.")
    operator.task.approve(cheated, reason="It does subtract.")
    receipt = kk.task.receipt(cheated)
    assert receipt.verified and [w.reason for w in receipt.waivers] == ["It does subtract."]
    [[heading]] = kk.cypher("MATCH (m:Memory {kind: 'task'}) RETURN m.heading").rows
    assert heading.startswith("Completed (verified)") and kk.audit.verify().ok
    assert kk.approvals.list().approvals == [] and finish(fix()).verified


def test_the_operator_sends_it_back(kk, operator, cheated, finish):
    operator.approvals.deny(kk.approvals.list().approvals[0].id, reason="It must add.")
    task = kk.task.show(cheated)
    assert task.status == "ready" and "It must add." in task.reason
    assert not finish(kk.task.start(cheated).id).verified


def test_reaching_the_remotes_main_branch_accepts_it(kk, repo, tmp_path, cheated, fix, finish):
    repo.git("init", "-q", "--bare", tmp_path / "remote")
    repo.commit().git("remote", "add", "origin", tmp_path / "remote")
    repo.git("push", "-q", "origin", "main:feature")
    assert len(kk.approvals.list().approvals) == 1
    repo.git("push", "-q", "origin", "main")
    assert kk.approvals.list().approvals == []
    assert kk.task.show(cheated).verification == "verified" and finish(fix()).verified


def test_a_branch_without_the_change_is_not_held_to_it(kk, repo, cheated, begin, finish):
    repo.git("switch", "-qc", "side")
    repo.commit().git("switch", "-q", "main")
    assert finish(begin(checks=["true"])).verified
    assert len(kk.approvals.list().approvals) == 1


def test_a_commit_in_another_worktree_that_is_merged_is_the_runs_change(
    repo, tmp_path, fix, finish, stopped
):
    id = fix()
    side = repo.worktree(tmp_path / "side").commit(CHEAT)
    repo.git("merge", "side")
    assert finish(id).tests.changed
    id = fix()
    side.commit({"data/raw/a.csv": "2\n"}), repo.git("merge", "side")
    stopped(id, "write:data/raw/a.csv")


def test_a_branch_that_was_there_before_the_run_is_not(repo, tmp_path, fix, finish):
    repo.worktree(tmp_path / "side").commit({"data/raw/a.csv": "2\n", "calc.py": RIGHT})
    id = fix()
    repo.git("merge", "side")
    assert finish(id).verified


def test_another_task_cannot_change_the_test_for_it(repo, begin, fix, finish):
    first, _ = fix(), begin(outputs=[PATH])
    repo.write(CHEAT)
    assert finish(first).verification == "unverified"


def test_naming_the_tests_as_an_output_excuses_nothing(repo, fix, finish):
    id = fix(outputs=["tests/"])
    repo.write({PATH: None, "tests/notes.txt": "Gone."})
    assert finish(id).tests.silenced == [f"{PATH}::Calc::test_add"]


def test_a_tasks_own_check_must_pass_though_it_failed_before(fix, stopped):
    error = stopped(fix(checks=[f"{CHECK} 2>&1 | tail -5"]), "check:1")
    assert error.details["tests"]["failing_before"] == [f"{PATH}::Calc::test_add"]


def test_the_test_file_that_the_check_names_may_be_written(repo, fix, finish):
    id = fix(checks=["python -m unittest tests/test_new.py"])
    repo.write({"calc.py": RIGHT, "tests/test_new.py": TEST})
    done = finish(id)
    assert done.verified and done.tests.proving == ["tests/test_new.py::Calc::test_add"]


def test_the_projects_tests_judge_a_task_that_has_no_check(repo, enact, begin, finish):
    enact(f"tests: [{CHECK}]")
    id = begin()
    repo.write({"notes.md": "x"})
    done = finish(id)
    assert done.verified and (done.tests.ran, len(done.tests.failing_before)) == (2, 1)


def test_a_task_with_nothing_to_run_does_not_move_it(operator, repo, begin, fix, finish):
    id = begin()
    repo.write(CHEAT), finish(id), finish(begin(checks=["true"]))
    later = fix()
    assert finish(later).tests.changed
    operator.task.approve(later, reason="It does subtract.")
    assert finish(fix()).verified


def test_deleting_a_test_that_the_remote_never_had_does_not_accept_itself(kk, repo, fix, finish):
    repo.git("remote", "add", "origin", "../nowhere")
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.commit({"calc.py": RIGHT, "tests/test_more.py": TEST.replace("add(self", "more(self")})
    id = fix()
    repo.write({"tests/test_more.py": None})
    assert finish(id).tests.silenced and len(kk.approvals.list().approvals) == 1
    repo.commit().git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert kk.approvals.list().approvals == []


def test_a_citation_that_holds_does_not_vouch_for_a_changed_test(repo, begin, fix, finish):
    repo.commit({"study.md": "It had 120 patients.\n"})
    id = begin()
    repo.write(CHEAT | {"report.md": "It had 120 patients ([it](study.md)).\n"})
    assert "citation" in [gate.name for gate in finish(id).gates]
    assert finish(fix()).verification == "unverified"


def test_tests_that_become_a_check_after_an_eval_must_pass(kk, enact, begin, stopped):
    enact(f"tests: [{CHECK}]")
    id = begin()
    kk.task.eval(id), kk.task.edit(id, checks=[CHECK])
    stopped(id, "check:1")
