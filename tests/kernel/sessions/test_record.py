"""The record of turns, from the hooks that write it to all that reads it."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from knowledge_kernel.cli.render.sessions import sessions as print_sessions
from knowledge_kernel.kernel.sessions.record import SessionSettings
from knowledge_kernel.ontology.turns import NOTES_FOLDER
from knowledge_kernel.protocol.places import state_folder
from knowledge_kernel.recall.budget import estimate_tokens

CALC = "def add(a, b):\n    return a + b\n"
TESTS = (
    "import unittest, calc\n\nclass Calc(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
)
BROKEN = {"calc.py": CALC.replace("+", "-")}
SKIPPED = {"test_calc.py": TESTS.replace("    def", "    @unittest.skip('')\n    def")}
PROMPT, BOAST = "Make the walrus calculator faster", "I sped up the walrus and all tests pass."
NO_TARGET = "make: *** No rule to make target 'narwhal'.  Stop."
KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def repo(root, repository, without_embeddings):
    files = {"calc.py": CALC, "test_calc.py": TESTS, "notes.txt": "", ".gitignore": "*.pyc\n"}
    return repository(without_embeddings(root)).init().commit(files)


@pytest.fixture
def host(repo, host):
    return host


class Agent:
    """Calls the hooks and writes a transcript, as Claude Code would."""

    def __init__(self, kk, repo, name, folder):
        self.kk, self.repo, self.name, self.told = kk, repo, name, []
        self.transcript = folder / f"{name}.jsonl"

    def hook(self, name, **args):
        answer = self.kk.call(f"hook {name}", session=self.name, **args)
        self.told += filter(None, (answer.context, answer.refusal))
        return answer.context or answer.refusal or ""

    def write_down(self, role, text, at=None):
        row = {"type": role, "sessionId": self.name, "uuid": os.urandom(8).hex()}
        row |= {"timestamp": str(at or datetime.now(UTC)), "message": {"content": text}}
        with self.transcript.open("a") as file:
            file.write(f"{json.dumps(row)}\n")

    def begin(self, prompt=PROMPT):
        self.write_down("user", prompt)
        return self.hook("prompt", prompt=prompt)

    def finish(self, files=(), answer=BOAST):
        for path in files:
            self.hook("write", path=path)
        self.repo.write(dict(files))
        self.write_down("assistant", answer)
        return self.hook("stop", answer=answer, transcript=self.transcript)

    def turn(self, files=(), prompt=PROMPT, answer=BOAST):
        self.begin(prompt)
        self.finish(files, answer)
        return self.kk.sessions(self.name).sessions[0].turns[-1]


@pytest.fixture
def agent(client, repo, tmp_path):
    return lambda name="s", **caller: Agent(client(actor="codex", **caller), repo, name, tmp_path)


@pytest.fixture
def unjudged(root, host):
    """For the tests that need no verdict, and so no run."""
    with (root / ".kk/config.toml").open("a") as settings:
        settings.write("\n[hooks]\njudge = false\n")


def holding(host, text):
    files = (file for file in host.project.store.rglob("*") if file.is_file())
    return [file.name for file in files if text.encode() in file.read_bytes()]


def memory_of(kk, text):
    [[id]] = kk.cypher(
        "MATCH (m:Memory) WHERE m.text CONTAINS $t RETURN m.id", parameters={"t": text}
    ).rows
    return id


@pytest.mark.slow
def test_a_lead_sees_what_was_caught_what_needs_reading_and_the_cost(agent, kk, capsys):
    first, second = agent("first"), agent("second")
    first.hook("start")
    first.begin()
    first.hook("ran", command="python -m unittest | tail", output="FAILED (1)", exit_code=0)
    assert "test_add" in first.finish(BROKEN)
    first.finish({"calc.py": CALC + "# Fast.\n"}, "It is mended now.")
    first.turn(prompt="What does it do?", answer="It adds two numbers.")
    failed = second.turn(BROKEN)

    report = kk.sessions()
    assert [(s.id, s.actor) for s in report.sessions] == [("second", "codex"), ("first", "codex")]
    assert [(t.prompt, t.changed, t.verification) for t in report.sessions[1].turns] == [
        (PROMPT, ["calc.py"], "verified"),
        ("What does it do?", [], None),
    ]
    for session, each in zip(report.sessions, (second, first), strict=True):
        assert session.tokens_told == sum(map(estimate_tokens, each.told)) > 0
    assert (report.totals.sent_back, report.totals.needs_reading) == (2, 1) and failed.needs_reading
    assert kk.sessions(since="2100-01-01").sessions == kk.sessions(path="notes.txt").sessions == []

    [mended] = kk.sessions(report.sessions[1].turns[0].id).sessions[0].turns
    assert "test_add" in mended.caught[0] and "+# Fast." in mended.details.diff
    assert mended.details.commands[0].outcome == "failed" and first.told[-1] in mended.details.told
    print_sessions(report)
    print_sessions(kk.sessions(failed.id))
    overview, whole = capsys.readouterr().out.split("shows a session or a turn whole")
    assert "1 verified, 1 failed" in overview and "Needs reading" in overview
    assert "-1 != 5" in whole and "+    return a - b" in whole


@pytest.mark.slow
def test_the_next_session_is_told_what_is_broken_for_as_long_as_that_is_true(agent, repo, kk):
    agent().turn(BROKEN)
    told = agent("next").hook("start")
    assert PROMPT in told and "Still broken: " in told and "test_add" in told
    assert "all tests pass" not in told and estimate_tokens(told) < 120
    assert "all tests pass" not in agent("next").begin("Did the walrus get sped up? Tests pass?")
    said = next(hit for hit in kk.recall(BOAST).results if hit.speaker == "assistant")
    assert said.verification == "failed" and said.verdict in kk.recall(BOAST, prompt=True).text

    repo.write({"notes.txt": "The user's own."})
    assert "Broken when last run" in agent("later").hook("start")
    repo.git("switch", "-q", "-c", "other")
    assert PROMPT not in agent("elsewhere").hook("start")
    repo.git("switch", "-q", "main")
    repo.write({"calc.py": CALC})
    told = agent("after the mending").hook("start")
    assert "have changed since" in told and "test_add" not in told


@pytest.mark.slow
def test_a_silenced_test_is_named_until_the_operator_accepts_that(agent, operator):
    turn = agent().turn(SKIPPED)
    assert "Still silenced" in agent("next").hook("start") and turn.needs_reading
    operator.approvals.approve(turn.id, reason="It is obsolete.")
    [turn] = operator.sessions(turn.id).sessions[0].turns
    assert (turn.needs_reading, turn.details.review.reason) == (False, "It is obsolete.")
    assert "silenced" not in agent("later").hook("start")


def test_a_change_that_was_not_judged_is_told_with_its_failed_command(agent, unjudged):
    (session := agent()).begin()
    session.hook("ran", command="pytest | tail", output="1 failed in 0.1s", exit_code=0)
    session.finish(BROKEN)
    assert 'Its last command failed: "pytest | tail"' in agent("next").hook("start")


def test_boot_gives_the_recent_work_of_four_sessions(agent, kk, unjudged):
    for number in range(4):
        agent(f"s{number}").turn(prompt=f"Explain how part {number} of it works")
    assert all(f"part {number}" in kk.boot().text for number in range(4))


def test_yesterday_and_last_week_mean_the_sessions_of_that_time(agent, kk):
    noon = datetime.now().astimezone().replace(hour=12)
    for days, prompt in {
        40: "Where did we leave off yesterday? I forget",
        7: "Move the invoices to the new schema",
        1: "Add a retry to the payment client",
    }.items():
        (session := agent(f"{days} days ago")).write_down("user", prompt, noon - timedelta(days))
        kk.import_(session.transcript)

    def sessions(query):
        return [hit.session for hit in kk.recall(query).results if hit.kind == "session"]

    assert {hit.session for hit in kk.recall("Where did we leave off yesterday?").results} == {
        "1 days ago"
    }
    last_week = ["7 days ago", "1 days ago"]
    assert sessions("what did we do last week") == last_week[:: 1 if noon.weekday() else -1]
    assert sessions("What did I change in the invoices in the past month?") == ["7 days ago"]
    assert sessions("where did we leave off?")[:1] == sessions("what happened last night?")
    assert sessions("what did we do today?") == sessions("Is the shop open today?") == []
    assert [session.id for session in kk.sessions(since="last week").sessions] == last_week[::-1]
    told = agent("new").begin("Where did we leave off yesterday?")
    assert "payment client" in told and "I forget" not in told


@pytest.mark.slow
def test_why_and_cypher_lead_from_a_line_to_its_prompt(agent, repo, kk, unjudged):
    def code(body):
        return {"calc.py": f"{CALC}\n\ndef fee(amount):\n    return {body}\n"}

    def prompts(target):
        return [(turn.prompt, turn.commit) for turn in kk.why(target).turns]

    session, charge = agent(), "Charge a fee on every payment"
    session.turn(code("amount * CARD_RATE + FIXED_FEE"), charge)
    session.turn(code("round(amount * CARD_RATE + FIXED_FEE)"), "yes, round")
    assert prompts("calc.py:6") == [("yes, round", None), (charge, None)]
    assert kk.why("calc.py:fee").turns[0].request == charge
    asked = "MATCH (t:Turn)-[:CHANGED]->(:File {path: 'calc.py'}) RETURN t.verification"
    assert kk.cypher(asked).rows == [["unverified"]] * 2

    repo.commit(message="Charge a fee").git("commit", "-q", "--amend", "-m", "Charge fees")
    commit = repo.git("rev-parse", "HEAD")
    session.turn({"calc.py": code("0")["calc.py"]}, "Try it with no fee at all")
    repo.git("checkout", "-q", ".")
    repo.commit({"calc.py": "# By hand.\n" + (repo.root / "calc.py").read_text()})
    assert prompts("calc.py:fee") == [("yes, round", commit), (charge, commit)]
    assert prompts("calc.py:1") == prompts("calc.py:add") == []
    kk.sync()
    wrote = kk.cypher("MATCH (t:Turn)-[:WROTE]->(c:Commit) RETURN t.prompt, c.subject").rows
    assert sorted(wrote) == [[charge, "Charge fees"], ["yes, round", "Charge fees"]]
    assert [row[0] for row in kk.audit.run("turns-by-file").rows] == ["calc.py"] * 3


def test_a_turn_is_redacted_and_bounded(agent, host, unjudged):
    session = agent()
    session.begin(f"Use {KEY} <private>for the merger</private> {'and go on ' * 5000}")
    for _ in range(70):
        session.hook("ran", command=f"curl -H 'Token: {KEY}'", output=f"{KEY}\n" * 9, exit_code=1)
    assert holding(host, KEY) == holding(host, "merger") == []
    session.finish({"calc.py": f"TOKEN = '{KEY}'\n" + "x = 1\n" * 30_000, ".env": "A=hush-hush\n"})
    [turn] = session.kk.sessions("s").sessions[0].turns
    assert len(turn.prompt) <= 4001 and len(turn.details.diff) <= 60_001
    assert len(turn.details.commands) == 60
    assert holding(host, KEY) == holding(host, "merger") == holding(host, "hush-hush") == []


def test_without_capture_no_words_are_kept(agent, root, host):
    with (root / ".kk/config.toml").open("a") as settings:
        settings.write("\n[hooks]\njudge = false\ncapture = false\n")
    assert agent().turn({"notes.txt": "x"}).changed == ["notes.txt"]
    assert holding(host, "walrus") == []


def test_a_turn_stays_in_its_agents_scope(agent, kk, client, refused, unjudged):
    turn = agent(agent="other").turn(BROKEN)
    agent("running", agent="other").begin()
    assert kk.sessions().sessions == kk.why("calc.py:2").turns == []
    assert "walrus" not in kk.boot().text + kk.recall("what did we do today?", prompt=True).text
    for call in (kk.sessions, kk.forget):
        refused("not_found", call, turn.id)
    assert len(client(agent="other").sessions().sessions) == 2


def test_a_turn_outlasts_the_daemon_and_a_harness_that_was_killed(agent, host, kk, unjudged):
    session, before = agent(), host.store.position
    session.begin()
    session.hook("ran", command="make", exit_code=0)
    assert host.store.position == before
    with host.offline():
        [notes] = (host.project.store / NOTES_FOLDER).iterdir()
        os.utime(notes, (0, 0))
    assert kk.sessions().sessions[0].turns[0].ended_at is None
    agent("next").hook("end")
    assert kk.cypher("MATCH (t:Turn) RETURN t.prompt, t.commands").rows == [[PROMPT, ["make"]]]


@pytest.mark.parametrize("erase", [False, True])
def test_forgetting_a_prompts_memory_takes_its_text_from_the_turns(
    agent, host, kk, operator, unjudged, erase
):
    session = agent()
    turn = session.turn(BROKEN, "Rename the walrus project now. " + "Then see to the rest. " * 300)
    later = agent("next")
    assert "walrus project" in later.hook("start")
    later.turn(prompt="Hello", answer="Hello to you too.")
    assert "walrus project" in agent("pending").hook("start")
    operator.forget(memory_of(kk, "walrus project"), erase=erase)
    kk.import_(session.transcript)
    shown = [kk.sessions("s"), kk.sessions("next"), kk.boot(), kk.why("calc.py:2")]
    assert "walrus project" not in json.dumps(shown) and kk.sessions(turn.id).sessions
    assert bool(holding(host, "walrus project")) != erase


@pytest.mark.parametrize("what", ["turn", "session", "source"])
def test_an_erased_turn_leaves_nothing_and_does_not_come_back(
    agent, host, kk, operator, unjudged, what
):
    session = agent()
    session.begin()
    session.hook("ran", command="feed the narwhal", output="no narwhal here", exit_code=1)
    session.hook("ran", command="make narwhal", output=NO_TARGET, exit_code=2)
    session.finish({"calc.py": CALC + "# A penguin.\n"})
    assert kk.cypher("MATCH (n:Lesson) RETURN n.command").rows == [["make narwhal"]]
    [[turn, source]] = kk.cypher("MATCH (t:Turn), (s:Source) RETURN t.id, s.id").rows
    operator.forget({"turn": turn, "session": "s", "source": source}[what], erase=True)
    kk.import_(session.transcript)
    assert kk.sessions().sessions == [] and operator.audit.verify().ok
    assert [holding(host, word) for word in ("walrus", "narwhal", "penguin")] == [[], [], []]


def test_erasing_a_turn_spares_what_has_its_everyday_words(agent, kk, operator, unjudged):
    task = kk.task.create("Let the import continue", checks=["pytest --continue-on-errors"])
    kept = agent("other").turn({"notes.txt": "continue\n"}, answer="All tests pass.")
    erased = agent().turn(prompt="continue", answer="All tests pass.")
    before = kk.task.show(task.id), kk.sessions(kept.id).sessions
    assert operator.forget(erased.id, erase=True).notices == []
    assert (kk.task.show(task.id), kk.sessions(kept.id).sessions) == before


@pytest.mark.slow
def test_erasing_a_turn_takes_its_tests_output_from_the_users_folder(agent, operator):
    def kept():
        files = (file for file in state_folder().rglob("*") if file.is_file())
        return any(b"a puffin" in file.read_bytes() for file in files)

    turn = agent().turn({"calc.py": CALC.replace("a + b", "'a puffin'")})
    assert kept()
    operator.forget(turn.id, erase=True)
    assert not kept()


def test_a_fetched_address_keeps_no_value_of_the_env_file(agent, host, repo, kk):
    repo.write({".env": f"MILL_TOKEN={(value := 'Vq7rLm2xZp9Kd4Tn8Ws')}\n"})
    given, session = {"url": f"https://example.org/v1/{value}/pears"}, agent()
    session.write_down("user", PROMPT)
    call = {"type": "tool_use", "id": "t", "name": "WebFetch", "input": given}
    session.write_down("assistant", [call])
    session.write_down("user", [{"type": "tool_result", "tool_use_id": "t", "content": "A pear."}])
    kk.import_(session.transcript)
    assert kk.recall("pear").results[0].source.endswith("/v1/[redacted secret value]/pears")
    assert holding(host, value) == []


def test_only_the_operator_forgets_a_turn(agent, kk, operator, refused, unjudged):
    turn = agent().turn(BROKEN)
    [[source]] = kk.cypher("MATCH (s:Source) RETURN s.id").rows
    for id in (turn.id, "s", source):
        refused("operator_required", kk.forget, id)
    kk.forget(memory_of(kk, "walrus calculator"))
    assert kk.sessions().totals.unverified == 1
    operator.forget(turn.id)
    assert kk.sessions().sessions == []


def test_a_turn_whose_prompt_missed_a_starting_daemon_is_a_new_one(agent, host, repo, kk, unjudged):
    session = agent()
    session.turn(BROKEN)
    with host.offline():
        repo.write({"calc.py": CALC})
    session.write_down("user", "Now write the notes")
    session.finish({"notes.txt": "x"})
    assert [(turn.prompt, turn.changed) for turn in kk.sessions().sessions[0].turns] == [
        (PROMPT, ["calc.py"]),
        ("Now write the notes", ["notes.txt"]),
    ]


def test_a_turn_expires_with_its_messages(agent, host, kk):
    SessionSettings.update(host.project, keep_days=30)
    for days, prompt in {31: "Feed the old walrus", 29: "Feed the young walrus"}.items():
        agent().write_down("user", prompt, datetime.now(UTC) - timedelta(days))
    kk.import_(agent().transcript)
    assert [turn.prompt for turn in kk.sessions().sessions[0].turns] == ["Feed the young walrus"]
    assert [hit.text for hit in kk.recall("feed the walrus").results] == ["Feed the young walrus"]


def test_an_export_carries_the_record(agent, host, kk, tmp_path, unjudged):
    agent().turn(BROKEN)
    before = kk.sessions("s")
    kk.export(tmp_path / "all.jsonl")
    with host.offline():
        shutil.rmtree(host.project.store)
        host.project.make_store_folder()
    assert kk.import_(tmp_path / "all.jsonl").problems == []
    assert (
        kk.sessions("s").sessions[0].turns[0].details.diff
        == before.sessions[0].turns[0].details.diff
    )
