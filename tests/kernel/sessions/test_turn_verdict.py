"""The end of a turn gets the verdict of ``kk check``, for what that turn did and no more."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from knowledge_kernel.kernel.verify.check import command
from knowledge_kernel.recall.budget import estimate_tokens
from knowledge_kernel.workspace.status import Worktree

pytestmark = pytest.mark.slow

CALC = "def add(a, b):\n    return a + b\n"
TESTS = (
    "import unittest, calc\n\nclass Calc(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n\n"
    "    def test_zero(self):\n        self.assertEqual(calc.add(0, 0), 0)\n\n"
    "    def test_old(self):\n        self.fail()\n"
)
#: It notes each of its runs, and then waits for as long as the file `hold` exists.
HELD = (
    "import os, time, unittest, tax\n\nclass Held(unittest.TestCase):\n    def test_rate(self):\n"
    "        print(os.getpid(), file=open('{folder}/runs', 'a'), flush=True)\n"
    "        while os.path.exists('{folder}/hold'):\n            time.sleep(0.02)\n"
    "        self.assertEqual(tax.RATE, 20)\n"
)
BROKEN = {"calc.py": CALC.replace("+", "-")}
HARMLESS = {"calc.py": CALC + "# Adds.\n"}
SKIPPED = TESTS.replace("    def test_add", "    @unittest.skip('')\n    def test_add")
EXPECTING_LESS = {**BROKEN, "test_calc.py": TESTS.replace("3), 5", "3), -1")}


@pytest.fixture
def repo(root, repository, without_embeddings, tmp_path):
    files = {"calc.py": CALC, "test_calc.py": TESTS, "tax.py": "RATE = 20\n"}
    files["test_tax.py"] = HELD.format(folder=tmp_path)
    return repository(without_embeddings(root)).init().commit(files)


@pytest.fixture
def host(repo, host):
    return host


class Session:
    def __init__(self, kk, repo, name="s"):
        self.kk, self.repo, self.name = kk, repo, name

    def hook(self, name, **args):
        return self.kk.call(f"hook {name}", session=self.name, **args)

    def edit(self, files):
        for path in files:
            self.hook("write", path=path)
        self.repo.write(files)

    def turn(self, files, answer="All tests pass.", **ending):
        self.hook("prompt", prompt="Go on.")
        self.edit(files)
        return self.hook("stop", answer=answer, **ending)

    def next_news(self):
        return eventually(lambda: (news := self.hook("news")) and any(news.values()) and news)


def eventually(look):
    for _ in range(3000):
        if found := look():
            return found
        time.sleep(0.04)
    pytest.fail("It never happened.")


@pytest.fixture
def agent(kk, repo):
    return Session(kk, repo)


@pytest.fixture
def verdicts(kk):
    query = "MATCH (t:Turn) RETURN t.verification ORDER BY t.started_at"
    return lambda: [verification for (verification,) in kk.cypher(query).rows]


@pytest.fixture
def runs(tmp_path):
    (file := tmp_path / "runs").touch()
    return lambda: [*map(int, file.read_text().split())]


@pytest.fixture
def setting(host, root):
    def write(line):
        with (root / ".kk/config.toml").open("a") as config:
            config.write(f"\n[hooks]\n{line}\n")

    return write


@pytest.fixture
def hold(tmp_path):
    (file := tmp_path / "hold").touch()
    yield file
    file.unlink(missing_ok=True)


def test_a_broken_test_is_sent_back_and_its_repair_is_verified(agent, kk):
    sent = agent.turn(BROKEN)
    assert "test_add" in sent.refusal and "-1 != 5" in sent.refusal
    assert "python -m unittest test_calc.py -k test_add" in sent.refusal
    assert "test_old" not in sent.refusal and sent.notice.startswith("kk: failed.")
    agent.edit(HARMLESS)
    mended = agent.hook("stop", answer="Mended.")
    assert mended.refusal is None
    assert (
        mended.notice == "kk: verified. 4 tests ran, and none broke. 1 failed before the turn too."
    )
    rows = kk.cypher("MATCH (t:Turn) RETURN t.changed, t.verification, t.sent_back").rows
    assert rows == [[["calc.py"], "verified", 1]]


def test_a_skip_is_sent_back_and_then_waits_for_the_user(agent, kk):
    assert "is now skipped" in agent.turn({"test_calc.py": SKIPPED}).refusal
    assert kk.approvals.list().approvals == []
    left = agent.hook("stop", answer="You asked for it.")
    assert left.refusal is None and "kk inbox" in left.notice
    assert "is now skipped" in kk.approvals.list().approvals[0].why


def test_it_is_sent_back_twice_at_most_and_in_few_tokens(agent):
    cases = (
        f"    def test_{n}(self):\n        assert calc.add(2, 3) == 0, 'x' * 999\n"
        for n in range(40)
    )
    sent = agent.turn({**HARMLESS, "test_calc.py": TESTS + "".join(cases)}).refusal
    assert estimate_tokens(sent) <= 300 and "more" in sent
    agent.edit(BROKEN)
    assert agent.hook("stop").refusal
    agent.edit({"calc.py": CALC.replace("+", "*")})
    assert agent.hook("stop").refusal is None


def test_a_test_written_first_and_a_question_are_judged_but_not_sent_back(agent, verdicts):
    first = agent.turn({"test_new.py": TESTS.replace("3), 5", "3), 6")})
    asking = agent.turn({"tax.py": "RATE = 21\n"}, "Shall I change the test too?")
    assert first.refusal is asking.refusal is None
    assert "test_rate fails because of this change" in asking.notice
    assert verdicts() == ["failed", "failed"]


def test_a_changed_expectation_waits_in_the_inbox_until_it_is_accepted(agent, operator, verdicts):
    ended = agent.turn(EXPECTING_LESS)
    assert ended.refusal is None and "passes only with the new version" in ended.notice
    [review] = operator.approvals.list().approvals
    assert (
        "+        self.assertEqual(calc.add(2, 3), -1)" in operator.approvals.show(review.id).diff
    )
    agent.turn({"tax.py": "RATE = 20  # percent\n"})
    assert verdicts() == ["unverified", "verified"]
    task = operator.task.create("Build on it").id
    operator.task.start(task)
    assert operator.task.complete(task, summary="Built.").verification == "unverified"
    operator.approvals.approve(review.turn_id)
    assert verdicts() == ["verified", "verified"]


def test_undoing_a_changed_expectation_empties_the_inbox(agent, kk, repo):
    agent.turn(EXPECTING_LESS)
    repo.git("checkout", "-q", "calc.py", "test_calc.py")
    assert kk.approvals.list().approvals == []


def test_the_users_edits_are_not_the_turns(agent, kk, repo):
    agent.hook("prompt", prompt="Go on.")
    agent.hook("command", command="ls", folder=".")
    agent.hook("ran", command="ls")
    repo.write(BROKEN)
    agent.edit({"calc.py": BROKEN["calc.py"] + "# Adds.\n"})
    repo.write({"tax.py": "RATE = 21\n", ".env": "MODE=mine\n"})
    ended = agent.hook("stop")
    assert ended.refusal is None and ended.notice.startswith("kk: verified.")
    assert kk.cypher("MATCH (t:Turn) RETURN t.changed").rows == [[["calc.py"]]]


def test_what_a_command_changes_is_the_turns_unless_another_session_wrote_it(agent, kk, repo):
    other = Session(kk, repo, "other")
    other.hook("prompt", prompt="Go on.")
    agent.hook("prompt", prompt="Go on.")
    agent.hook("command", command="./tidy", folder=".")
    other.edit(BROKEN)
    repo.write({"tax.py": None})
    agent.hook("ran", command="./tidy")
    refusal = agent.hook("stop").refusal
    assert "test_rate" in refusal and "test_add" not in refusal
    refusal = other.hook("stop").refusal
    assert "test_add" in refusal and "test_rate" not in refusal


def test_a_turn_that_changed_nothing_or_was_just_checked_costs_no_test(agent, root, runs, verdicts):
    assert agent.turn({}).notice is None and runs() == []
    agent.hook("prompt", prompt="Go on.")
    agent.edit(HARMLESS)
    command.check(command.Request(str(root), "HEAD", False, None, frozenset(), 60), lambda *_: None)
    before = runs()
    agent.hook("stop")
    assert runs() == before != [] and verdicts() == [None, "verified"]


def test_it_waits_while_a_subagent_works(agent):
    assert agent.turn(BROKEN, helpers_at_work=True).refusal is None
    assert "test_add" in agent.hook("stop").refusal


def test_the_likeliest_tests_do_not_wait_for_the_others(agent, repo, hold):
    repo.commit({"test_more.py": "import unittest\n"})
    assert "test_add" in agent.turn(BROKEN).refusal and hold.exists()


def test_a_failure_past_the_budget_arrives_once(agent, setting, hold, runs, verdicts):
    setting("judge_seconds = 0")
    ended = agent.turn({"tax.py": "RATE = 21\n"})
    assert ended.refusal is None and "in the background" in ended.notice
    assert verdicts() == ["unverified"]
    eventually(lambda: runs() and os.getpriority(os.PRIO_PROCESS, runs()[-1]) >= 10)
    hold.unlink()
    assert "21 != 20" in agent.next_news().context
    assert verdicts() == ["failed"] and agent.hook("news").context is None


def test_a_late_failure_wakes_an_idle_model(agent, kk, setting):
    setting("judge_seconds = 0")
    agent.turn(BROKEN)
    waiting = {"harness": "claude-code", "session": "s", "since": time.time()}
    assert "test_add" in eventually(lambda: kk.call("hook wake", **waiting).refusal)
    agent.hook("prompt", prompt="Something else.")
    assert not kk.call("hook wake", **waiting).is_pending


def test_a_run_gives_way_to_an_edit_and_the_next_turn_answers_for_both(agent, setting, hold, runs):
    setting("judge_seconds = 0")
    agent.turn({"tax.py": "RATE = 21\n"})
    pid = eventually(runs)[-1]
    agent.hook("prompt", prompt="Go on.")
    agent.edit(HARMLESS)
    eventually(lambda: not psutil.pid_exists(pid))
    hold.unlink()
    refusal = agent.hook("stop").refusal
    assert "test_rate" in (refusal or agent.next_news().context)


def test_a_turn_that_was_broken_off_is_judged_behind(agent):
    agent.hook("prompt", prompt="Go on.")
    agent.edit(BROKEN)
    agent.hook("prompt", prompt="Wait, explain it first.")
    assert "test_add" in agent.next_news().context


def test_a_turn_and_its_judgement_outlast_the_daemon(agent, host, repo, setting, hold, runs):
    setting("judge_seconds = 0")
    repo.write({"tax.py": "RATE = 10 + 10\n"})
    agent.hook("prompt", prompt="Go on.")
    agent.edit({"tax.py": "RATE = 21\n"})
    with host.offline():
        pass
    agent.hook("stop")
    eventually(runs)
    with host.offline():
        hold.unlink()
    assert "test_rate fails because of this change" in agent.next_news().context


def test_the_operator_sends_a_turn_back_to_its_session_or_to_the_next(agent, kk, repo, operator):
    bystander = Session(kk, repo, "bystander")
    bystander.hook("news")
    agent.turn(HARMLESS)
    [[turn]] = kk.cypher("MATCH (t:Turn) RETURN t.id").rows
    operator.approvals.deny(turn, reason="No comments, please.")
    assert bystander.hook("news").context is None
    assert "No comments, please." in Session(kk, repo, "next").hook("news").context
    assert Session(kk, repo, "third").hook("news").context is None
    assert "calc.py" in agent.hook("news").context and agent.hook("news").context is None


def test_a_turn_that_holds_a_task_is_on_record_for_one_run_of_the_tests(agent, kk, runs, verdicts):
    kk.task.start(kk.task.create("Mend it", checks=["grep -q Adds calc.py"]).id)
    assert "grep -q Adds" in agent.turn({"calc.py": CALC + "\n"}).refusal
    assert verdicts() == ["failed"]
    before = len(runs())
    agent.edit(HARMLESS)
    assert agent.hook("stop").refusal is None
    assert verdicts() == ["verified"] and len(runs()) == before + 1


def test_without_turn_back_the_user_is_still_told(agent, setting):
    setting("turn_back = false")
    ended = agent.turn(BROKEN)
    assert ended.refusal is None and "test_add" in ended.notice


def test_one_setting_turns_judging_off(agent, setting, runs, verdicts):
    setting("judge = false")
    assert not any(agent.turn({"tax.py": "RATE = 21\n"}).values())
    assert runs() == [] and verdicts() == ["unverified"]


def test_the_tests_of_a_turn_leave_the_checkout_alone(operator, repo, agent):
    repo.commit({".kk/policy.yaml": "tests: [touch litter && python -m unittest]\n"})
    operator.policy.apply()
    assert "test_add" in agent.turn(BROKEN).refusal and not (repo.root / "litter").exists()


def test_an_edit_that_the_user_refused_and_made_by_hand_is_not_the_turns(agent, repo, verdicts):
    agent.hook("prompt", prompt="Go on.")
    agent.hook("write", path="calc.py", text="    return sum((a, b))")
    repo.write(BROKEN)
    agent.hook("prompt", prompt="I did it myself.")
    assert verdicts()[0] is None


def test_a_prompt_ends_the_wait_for_the_tests_and_loses_no_failure(agent, hold, runs):
    with ThreadPoolExecutor() as harness:
        ending = harness.submit(agent.turn, {"tax.py": "RATE = 21\n"})
        eventually(runs)
        agent.hook("prompt", prompt="Never mind the tests.")
        assert ending.result().refusal is None
    hold.unlink()
    assert "21 != 20" in agent.next_news().context


def test_a_task_that_was_completed_in_the_turn_has_judged_it_already(agent, kk, runs, verdicts):
    agent.hook("prompt", prompt="Go on.")
    kk.task.start(task := kk.task.create("Mend it", checks=["grep -q Adds calc.py"]).id)
    agent.edit(HARMLESS)
    kk.task.complete(task, summary="Mended.")
    before = runs()
    agent.hook("stop")
    assert verdicts() == ["verified"] and runs() == before


def test_a_failure_stays_on_record_when_its_repair_is_broken_off(agent, kk, hold, verdicts):
    hold.unlink()
    assert agent.turn(BROKEN).refusal
    hold.touch()
    agent.hook("command", command="ls", folder=".")
    agent.hook("stop", interrupted=True, final=True)
    assert verdicts() == ["failed"]


def test_a_test_written_first_is_not_sent_back_with_an_earlier_change(agent, setting, hold):
    setting("judge_seconds = 0")
    agent.turn(HARMLESS)
    agent.hook("prompt", prompt="Go on.")
    agent.edit({"test_new.py": TESTS.replace("3), 5", "3), 6")})
    hold.unlink()
    assert agent.hook("stop").refusal is None
    news = agent.next_news()
    assert news.context is None and "is new, and fails" in news.notice


def test_what_the_user_edits_after_breaking_a_turn_off_is_not_sent_back(agent, repo):
    agent.hook("prompt", prompt="Go on.")
    agent.edit(HARMLESS)
    repo.write(BROKEN)
    os.utime(repo.root / "calc.py", (time.time() + 60,) * 2)
    agent.hook("prompt", prompt="I have begun it my way.")
    news = agent.next_news()
    assert news.context is None and "Somebody else" in news.notice


@pytest.mark.parametrize("edits_here", [False, True])
def test_a_turn_is_judged_in_each_worktree_that_it_wrote(agent, kk, repo, tmp_path, edits_here):
    other = repo.worktree(tmp_path / "feature")
    agent.hook("prompt", prompt="Go on.")
    agent.hook("command", command="ls", folder=".")
    agent.hook("ran", command="ls")
    agent.edit({"tax.py": "RATE = 20  # percent\n"} if edits_here else {})
    agent.hook("write", path=other.root / "calc.py")
    other.write(BROKEN)
    assert "test_add" in agent.hook("stop").refusal
    query = (
        "MATCH (t:Turn {prompt: 'Go on.'}) RETURN t.changed, t.verification ORDER BY t.started_at"
    )
    assert kk.cypher(query).rows == [[["tax.py"], "verified"]] * edits_here + [
        [["calc.py"], "failed"]
    ]
    agent.hook("write", path=other.root / "calc.py")
    other.write(HARMLESS)
    assert agent.hook("stop").refusal is None
    assert [row[1] for row in kk.cypher(query).rows] == ["verified"] * (1 + edits_here)


def test_another_sessions_edit_stays_its_own_when_the_daemon_restarts(agent, host, kk, repo):
    other = Session(kk, repo, "other")
    other.hook("prompt", prompt="Go on.")
    agent.hook("prompt", prompt="Go on.")
    agent.hook("command", command="./build", folder=".")
    other.edit(BROKEN)
    with host.offline():
        pass
    agent.hook("ran", command="./build")
    assert agent.hook("stop").refusal is None
    assert "test_add" in other.hook("stop").refusal


def test_a_change_that_is_accepted_while_its_tests_run_ends_verified(
    agent, operator, setting, hold, verdicts
):
    setting("judge_seconds = 0")
    agent.turn(EXPECTING_LESS)
    [review] = eventually(lambda: operator.approvals.list().approvals)
    operator.approvals.approve(review.turn_id)
    assert verdicts() == ["unverified"]
    hold.unlink()
    eventually(lambda: verdicts() == ["verified"])


def test_a_hook_asks_git_for_the_files_only_once(agent, kk, monkeypatch):
    kk.sync()
    kk.share()
    agent.turn({})
    agent.hook("prompt", prompt="Go on.")
    agent.hook("write", path="tax.py")
    asked, status = [], Worktree.status
    monkeypatch.setattr(Worktree, "status", lambda self: asked.append(self) or status(self))
    agent.hook("write", path="calc.py")
    agent.hook("news")
    assert len(asked) == 1
