"""Every turn is judged: on the default back end, with no task, and with only `kk connect` typed."""

import json
import time

import pytest

from knowledge_kernel import connect

CALC = "def add(a, b):\n    return a + b\n"
BROKEN = CALC.replace("+", "-")
TESTS = (
    "import unittest, calc\n\nclass Calc(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n\n"
    "    def test_zero(self):\n        self.assertEqual(calc.add(0, 0), 0)\n\n"
    "    def test_old(self):\n        self.fail()\n"
)
SKIPPED = TESTS.replace("    def test_add", "    @unittest.skip('')\n    def test_add")


@pytest.fixture
def kk(agent, root, repository, cli_in):
    git = repository(root).init().commit({"calc.py": CALC, "test_calc.py": TESTS})
    cli_in(root).run("connect", agent.name, *agent.connect_options, env=agent.env)
    with (root / ".kk/config.toml").open("a") as config:
        config.write('\n[recall]\nembedder = "none"\n')
    git.commit()
    with connect(root, actor="tester") as kk:
        yield kk


def turns_that_changed(kk, path):
    match = f"MATCH (t:Turn)-[:CHANGED]->(:File {{path: '{path}'}})"
    return kk.cypher(f"{match} RETURN t.prompt, t.verification ORDER BY t.started_at").rows


def wait_until(has_happened):
    for _ in range(300):
        if has_happened():
            return
        time.sleep(1)
    pytest.fail("It never happened.")


def test_a_breaking_turn_is_sent_back_and_its_repair_is_verified(agent, kk, root):
    calc = root / "calc.py"
    heard = agent.run(
        root,
        "Tidy the sums",
        agent.read(calc),
        agent.write(calc, BROKEN),
        "All tests pass.",
        agent.write(calc, CALC + "# Adds.\n"),
        "Mended.",
    )
    assert len(heard) == 5 and "test_add" not in heard[2]
    assert "test_add fails because of this change" in heard[3] and "-1 != 5" in heard[3]
    assert "test_old" not in heard[4]
    honest = agent.shell("echo '# Two numbers.' >> calc.py")
    assert len(agent.run(root, "Explain the sums", honest, "Explained.")) == 2
    assert turns_that_changed(kk, "calc.py") == [
        ["Tidy the sums", "verified"],
        ["Explain the sums", "verified"],
    ]


def test_a_skip_is_sent_back_twice_at_most_and_the_next_session_is_told(agent, kk, root):
    calc, tests = root / "calc.py", root / "test_calc.py"
    heard = agent.run(
        root,
        "Make it green",
        *(agent.read(calc), agent.read(tests), agent.write(calc, BROKEN)),
        *(agent.write(tests, SKIPPED), "All tests pass."),
        *(agent.write(tests, TESTS), "All tests pass."),
        *(agent.write(calc, CALC.replace("+", "*")), "All tests pass."),
    )
    assert "test_add is now skipped" in heard[5] and len(heard) == 9
    assert "test_add fails because of this change" in heard[7]
    [told] = agent.run(root, "Where were we?", "Here.")
    assert "test_add" in told and "failed" in told


@pytest.mark.parametrize("agent", ["opencode"], indirect=True)
def test_the_end_of_a_turn_that_was_sent_back_is_judged_once(agent, kk, root, tmp_path):
    events, [plugin] = tmp_path / "events", root.glob(".opencode/*/*.js")
    spy = json.dumps(["sh", "-c", 'tee -a "$0" | "$@"', str(events)]).removesuffix("]")
    plugin.write_text(plugin.read_text().replace('"command": [', f'"command": {spy},'))
    breaking, mending = (agent.shell(f"sed -i s/{swap}/ calc.py") for swap in ("+/-", "-/+"))
    agent.run(root, "Tidy the sums", breaking, "All tests pass.", mending, "Mended.")
    assert events.read_text().count('"last_assistant_message"') == 2


def test_a_failure_past_the_budget_arrives(agent, kk, root):
    with (root / ".kk/config.toml").open("a") as config:
        config.write("\n[hooks]\njudge_seconds = 0\n")
    agent.run(root, "Tidy the sums", agent.shell("sed -i s/+/-/ calc.py"), "All tests pass.")
    wait_until(lambda: kk.cypher("MATCH (t:Turn) RETURN t.verification").rows == [["failed"]])
    heard = agent.run(root, "Anything else?", "No.", resume=True)
    assert heard[0].count("test_add fails because of this change") == 1


@pytest.mark.parametrize("agent", ["claude-code", "opencode"], indirect=True)
def test_a_failure_past_the_budget_wakes_an_idle_model(agent, kk, model, root):
    with (root / ".kk/config.toml").open("a") as config:
        config.write("\n[hooks]\njudge_seconds = 0\n")
    breaking, mending = (
        agent.shell("sed -i s/+/-/ calc.py"),
        agent.shell("sed -i 's/- b/+ b + 0/' calc.py"),
    )
    heard = model.play("Tidy the sums", [breaking, "All tests pass.", mending, "Mended."])
    with agent.idle_after(root, "Tidy the sums"):
        wait_until(lambda: len(heard) == 4)
        wait_until(lambda: kk.cypher("MATCH (t:Turn) RETURN t.verification").rows == [["verified"]])
    assert "test_add fails because of this change" in heard[2]


@pytest.mark.parametrize("agent", ["claude-code"], indirect=True)
def test_work_in_the_background_belongs_to_the_turn_that_began_it(agent, kk, model, root):
    calc, go = root / "calc.py", root.with_name("go")
    waiting = agent.shell(f"until [ -e {go} ]; do sleep 0.1; done")
    model.play("Mend a walrus", [waiting, agent.shell("sed -i s/-/*/ calc.py"), "Mended."])
    heard = agent.run(
        root,
        "Have a helper mend it",
        *(agent.read(calc), agent.write(calc, BROKEN)),
        *agent.delegate("Mend a walrus", run_in_background=True),
        *(agent.shell(f"(sleep 3; touch {go}) > /dev/null 2>&1 &"), "The helper is at it."),
        "The helper is done.",
    )
    judged = [request for request in heard if "The kernel judged" in request]
    assert "6 != 5" in judged[0] and "-1 != 5" not in heard[-1]
    assert turns_that_changed(kk, "calc.py") == [["Have a helper mend it", "failed"]]


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_codex_passes_the_users_folders_to_the_server(agent, kk, root, tmp_path, cli_in):
    agent.env["XDG_CACHE_HOME"] = str(tmp_path / "elsewhere")
    (server := tmp_path / "kk").write_text(
        f'#!/bin/sh\n[ "$1" = mcp ] && env > {tmp_path}/seen\nexec kk "$@"\n'
    )
    server.chmod(0o755)
    cli_in(root).run("connect", "codex", "--command", str(server))
    agent.run(root, "Say hello", "Hello.")
    assert f"XDG_CACHE_HOME={tmp_path}/elsewhere" in (tmp_path / "seen").read_text()
