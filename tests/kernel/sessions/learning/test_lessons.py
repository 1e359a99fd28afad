import json
from datetime import UTC, datetime
from itertools import count

import pytest

WORDS = "No, we never use unittest.mock here."
NO_TARGET = "make: *** No rule to make target 'test'.  Stop."
LONG_LINE = "shop/cart.py:3:101: E501 Line too long (120 > 100)\nFound 1 error."
FILES = {
    "Makefile": "lint:\n\truff check .\n",
    "ruff.toml": "line-length = 100\n",
    "shop/cart.py": "total = 0\n",
    "shop/tax.py": "rate = 0\n",
}


class Agent:
    """A new session, which sends the kernel what its hooks would."""

    numbers = count()

    def __init__(self, kk):
        self.kk, self.session = kk, f"session {next(self.numbers)}"

    def hook(self, name, **fields):
        return self.kk.call(f"hook {name}", session=self.session, **fields).context or ""

    def hears(self, prompt, **fields):
        self.hook("prompt", prompt=prompt, **fields)
        return self

    def ran(self, command, exit_code=0, output=""):
        self.hook("ran", command=command, exit_code=exit_code, output=output)
        return self

    def before(self, command):
        return self.hook("shell", command=command)

    def writes(self, text="from unittest.mock import patch", path="tests/test_cart.py"):
        return self.hook("write", path=path, text=text)


@pytest.fixture(autouse=True)
def shop(root, repository):
    (made := repository(root).init()).commit(FILES)
    return made


@pytest.fixture
def agent(kk):
    return lambda: Agent(kk)


@pytest.fixture
def transcript(tmp_path):
    """A file of Claude Code's with a prompt, and then each ``(command, status, output)``."""

    def write(day, prompt, *commands):
        messages = [("user", prompt)]
        for number, (command, status, output) in enumerate(commands):
            call = {"type": "tool_use", "id": f"t{number}", "name": "Bash"}
            result = {"type": "tool_result", "tool_use_id": f"t{number}", "is_error": bool(status)}
            output = f"Exit code {status}\n{output}" if status else output
            messages.append(("assistant", [call | {"input": {"command": command}}]))
            messages.append(("user", [result | {"content": output}]))
        rows = (
            {"type": role, "message": {"content": content}, "sessionId": day, "cwd": "/old/shop"}
            | {"uuid": f"{day}-{second}", "timestamp": f"{day}T10:00:{second:02}Z"}
            for second, (role, content) in enumerate(messages)
        )
        (file := tmp_path / f"{day}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return file

    return write


def waiting(kk):
    return [correction.text for correction in kk.approvals.list().corrections]


# Corrections


def test_a_correction_comes_back_once_at_the_edit_that_it_concerns(kk, agent):
    agent().hears(f"{WORDS} Redo the test.").hears("No, not that file.")
    later = agent()
    assert later.writes("import pytest") == later.before("python -m unittest") == ""
    assert f'{datetime.now(UTC):%Y-%m-%d}: "{WORDS}"' in later.writes()
    assert later.writes() == ""
    assert waiting(kk) == [WORDS] and kk.rules().rules == []


def test_a_correction_comes_back_before_the_command_that_it_concerns(agent):
    agent().hears("Always use pnpm, not npm.")
    assert agent().before("pnpm install") == ""
    assert "Always use pnpm" in agent().before("cd shop && npm install")


def test_only_the_operator_makes_it_a_rule_and_in_one_step(kk, operator, agent, refused):
    agent().hears(WORDS)
    [correction] = kk.approvals.list().corrections
    refused("operator_required", kk.approvals.approve, correction.id)
    shown = operator.approvals.show(correction.id)
    made = operator.approvals.approve(correction.id, seen=shown.version)
    assert [(rule.id, rule.text) for rule in kk.rules().rules] == [(made.subject, WORDS)]
    agent().hears(WORDS)
    assert waiting(kk) == [] and agent().writes().count("unittest.mock") == 1
    refused("invalid_state", operator.approvals.deny, correction.id)


def test_a_dismissed_correction_stays_away(kk, operator, agent):
    agent().hears(WORDS)
    operator.approvals.deny(kk.approvals.list().corrections[0].id, reason="It was a joke.")
    agent().hears(WORDS)
    assert waiting(kk) == [] and agent().writes() == ""
    assert kk.approvals.list(all=True).corrections[0].reason == "It was a joke."


def test_an_opposite_correction_replaces_it_and_may_itself_be_replaced(kk, agent):
    user = agent().hears(WORDS).hears("Actually, unittest.mock is fine now.")
    assert waiting(kk) == ["Actually, unittest.mock is fine now."]
    assert "never" not in agent().writes()
    user.hears(WORDS)
    assert waiting(kk) == [WORDS]


def test_a_rule_holds_until_its_opposite_is_accepted(kk, operator, agent):
    agent().hears(WORDS)
    operator.approvals.approve(kk.approvals.list().corrections[0].id)
    user = agent().hears(opposite := "From now on, always use unittest.mock.").hears(WORDS)
    assert waiting(kk) == []
    user.hears(opposite)
    assert [rule.text for rule in kk.rules().rules] == [WORDS]
    assert WORDS in operator.approvals.approve(kk.approvals.list().corrections[0].id).grants
    assert [rule.text for rule in kk.rules().rules] == [opposite]


def test_only_a_users_own_prompt_teaches(kk, agent, transcript):
    agent().hears(WORDS, subagent="helper").ran("cat NOTES", 0, WORDS).ran("./check", 1, WORDS)
    kk.import_(transcript("2026-03-01", "Read the page.", ("curl example.com", 0, WORDS)))
    assert waiting(kk) == []


def test_nothing_is_learned_where_capture_is_off(kk, agent, root):
    with (root / ".kk/config.toml").open("a") as config:
        config.write("\n[hooks]\ncapture = false\n")
    agent().hears(WORDS).ran("make test", 2, NO_TARGET).ran("pytest")
    assert kk.cypher("MATCH (l:Lesson) RETURN l.id").rows == []


def test_a_correction_is_redacted_and_stays_in_its_scope(kk, client, agent):
    token, other = "ghp_" + "a1B2c3D4e5F6" * 3, client(agent="other")
    Agent(other).hears(f"Never use unittest.mock with the token {token}.")
    [words] = waiting(other)
    assert words.startswith("Never use unittest.mock") and token not in words
    assert waiting(kk) == [] and agent().writes() == ""


@pytest.mark.slow
@pytest.mark.parametrize("erase", [False, True])
@pytest.mark.parametrize("table", ["Memory", "Turn"])
def test_a_correction_goes_with_its_prompt(kk, operator, agent, transcript, host, table, erase):
    kk.import_(file := transcript("2026-03-01", f"The cart test is slow. {WORDS} Redo it."))
    assert "2026-03-01" in agent().writes()
    [[id]] = kk.cypher(f"MATCH (n:{table}) RETURN n.id").rows
    operator.forget(id, erase=erase)
    file.write_text(file.read_text() + "\n")
    kk.import_(file)
    assert waiting(kk) == [] and agent().writes() == ""
    assert (b"unittest.mock" in (host.store.folder / "journal.jsonl").read_bytes()) != erase


def test_a_correction_that_only_the_hooks_saw_is_erased_with_its_turn(kk, operator, agent, host):
    agent().hears(f"Oh dear. {WORDS}").hook("stop")
    (later := agent().hears("Go on.")).writes()
    later.hook("stop")
    operator.forget(kk.sessions().sessions[-1].turns[0].id, erase=True)
    assert waiting(kk) == []
    assert b"never use" not in (host.store.folder / "journal.jsonl").read_bytes()


def test_a_correction_that_the_user_rewinds_is_dropped(kk, transcript):
    kk.import_(file := transcript("2026-03-01", "Begin.", ("ls", 0, "")))
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    for id, prompt, left in (("a", WORDS, [WORDS]), ("b", "Go on.", [])):
        branch = {"uuid": id, "parentUuid": rows[2]["uuid"], "message": {"content": prompt}}
        rows.append(rows[0] | branch)
        file.write_text("\n".join(map(json.dumps, rows)))
        kk.import_(file)
        assert waiting(kk) == left


def test_an_older_opposite_that_is_imported_later_replaces_nothing(kk, transcript):
    kk.import_(transcript("2026-03-02", WORDS))
    kk.import_(transcript("2026-03-01", "Always use unittest.mock."))
    assert waiting(kk) == [WORDS]


def test_a_correction_goes_stale_when_what_it_names_is_gone(kk, agent, shop):
    agent().hears("Never use unittest.mock, always use the fakes in shop/tax.py.")
    shop.commit({"shop/tax.py": "rate = 1\n"})
    assert kk.stale().stale == []
    shop.commit({"shop/tax.py": None})
    assert "STALE" in agent().writes()


# Commands


def test_a_mistaken_command_comes_back_with_the_one_that_worked(agent):
    agent().ran("make test", 2, NO_TARGET).ran("ls").ran("python -m pytest -q 2>&1")
    later = agent()
    assert later.before("make lint") == later.before("python -m pytest") == ""
    told = later.before("make test 2>&1 | tail -5")
    assert "`python -m pytest -q` worked" in told and "No rule to make target" in told
    assert later.before("make test") == ""


@pytest.mark.parametrize(
    "commands",
    [
        [("make test", 2, "FAILED test_a.py::test_x\n1 failed"), ("pytest test_b.py", 0, "")],
        [("make test", 2, NO_TARGET), ("pytest | tail -1", 0, "")],
        [("make test", 2, NO_TARGET), ("pytest || true", 0, "")],
        [("make test", 2, NO_TARGET), ("pytest", 1, "1 failed")],
        [("make test", 2, NO_TARGET), ("make test", 0, ""), ("pytest", 0, "")],
    ],
)
def test_no_lesson_without_a_mistake_and_a_proven_remedy(agent, commands):
    session = agent()
    for command in commands:
        session.ran(*command)
    agent().ran("pytest")
    assert agent().before("make test") == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    "event",
    [("make test", 0, ""), ("make test", 2, "1 failed"), ("pytest", 127, "sh: pytest: not found")],
)
def test_a_command_lesson_goes_stale_and_is_dropped_when_untrue(kk, agent, shop, event):
    agent().ran("make test", 2, NO_TARGET).ran("pytest")
    shop.commit({"Makefile": "all:\n\ttrue\n"})
    [stale] = kk.stale().stale
    assert (stale.kind, stale.path) == ("lesson", "Makefile")
    assert "STALE" in agent().before("make test")
    kk.sync()
    cited = kk.cypher("MATCH (:Lesson)-[c:CITES]->(f:File) RETURN f.path, c.stale").rows
    assert cited == [["Makefile", True]]
    kk.confirm(stale.id)
    assert "STALE" not in (told := agent().before("make test")) and "pytest" in told
    agent().ran(*event)
    assert agent().before("make test") == ""


def test_a_note_can_replace_a_lesson(kk, agent):
    agent().ran("make test", 2, NO_TARGET).ran("pytest")
    [[id]] = kk.cypher("MATCH (l:Lesson) RETURN l.id").rows
    kk.remember("The tests run only in CI.", replaces=id)
    assert agent().before("make test") == ""


def test_old_transcripts_teach_unless_a_later_one_shows_otherwise(kk, agent, transcript):
    mistake = [("make test", 2, NO_TARGET), ("pytest", 0, "")]
    kk.import_(transcript("2026-03-01", "Test it.", *mistake))
    assert "failed on 2026-03-01" in agent().before("make test")
    kk.import_(transcript("2026-03-05", "Test it.", ("make test -j2", 0, "")))
    kk.import_(transcript("2026-03-02", "Test it.", *mistake))
    kk.import_(transcript("2026-03-03", "Test it.", ("make test -k", 2, NO_TARGET), mistake[1]))
    assert agent().before("make test -k") == ""


# Failures that recur


def test_a_failure_that_recurs_across_sessions_is_a_lesson_on_its_files(kk, agent):
    agent().ran("make lint", 2, LONG_LINE).ran("make lint", 2, LONG_LINE).ran("make lint")
    assert agent().writes("x = 1", "shop/cart.py") == ""
    second = agent().ran("cd shop && ruff check | tail", 0, LONG_LINE.removeprefix("shop/"))
    assert second.writes("x = 1", "shop/cart.py") == agent().writes("x = 1", "shop/tax.py") == ""
    assert "E501 in 2 sessions" in agent().writes("x = 1", "shop/cart.py")
    assert "Line too long" in agent().hook("file", path="shop/cart.py")
    kk.sync()
    assert kk.recall("shop/cart.py").files[0].lessons[0].code == "E501"


def test_a_failure_goes_stale_with_the_linters_settings_and_ends_when_it_stops(agent, shop):
    for _ in range(2):
        agent().ran("make lint", 2, LONG_LINE)
    shop.commit({"ruff.toml": "line-length = 200\n"})
    for _ in range(4):
        agent().ran("make lint")
    assert "STALE" in agent().writes("x = 1", "shop/cart.py")
    shop.write({"shop/cart.py": "total = 1\n"})
    for _ in range(4):
        agent().ran("make lint")
    assert agent().writes("x = 1", "shop/cart.py") == ""


def test_a_backlog_and_a_second_import_teach_nothing(kk, agent, shop, transcript):
    shop.commit({f"old/{n}.py": "" for n in range(9)})
    backlog = "\n".join(f"old/{n}.py:1:1: D100 Missing docstring" for n in range(9))
    for _ in range(2):
        agent().ran("make lint", 2, backlog)
    kk.import_(file := transcript("2026-03-01", "Lint.", ("make lint", 2, LONG_LINE)))
    file.write_text(file.read_text() + "\n")
    kk.import_(file)
    assert agent().writes("x", "old/1.py") == agent().writes("x", "shop/cart.py") == ""
    kk.import_(transcript("2026-03-02", "Lint.", ("make lint", 2, LONG_LINE)))
    assert "E501" in agent().writes("x", "shop/cart.py")
