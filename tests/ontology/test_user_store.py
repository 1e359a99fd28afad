import pytest

from knowledge_kernel import connect
from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.user import user_store


@pytest.fixture(autouse=True)
def _own_data(tmp_path, monkeypatch):
    monkeypatch.setenv("KK_DATA_HOME", str(tmp_path / "data"))
    yield
    stop_daemon(user_store())


def test_what_the_user_keeps_holds_in_a_project_for_every_agent_but_no_remote_caller(client):
    with connect(global_=True) as own:
        own.ontology.claim.set("me", "git/push", "Never force-push.", kind="constraint")
        own.remember("I like tabs better than spaces for indentation.")
    kk = client(agent="docs")
    kk.remember("This project uses spaces for indentation.")
    recalled = kk.recall("tabs or spaces for indentation", prompt=True)
    assert [(rule.value, rule.origin) for rule in recalled.constraints] == [
        ("Never force-push.", "global")
    ]
    origins = {hit.text[:6]: hit.get("origin") for hit in recalled.results}
    assert origins["I like"] == "global" != origins["This p"]
    assert "global" in recalled.text
    assert "Never force-push. (global)" in kk.boot().text
    remote = client(agent="docs", cwd=None)
    assert "force-push" not in remote.boot().text + remote.recall("tabs", prompt=True).text


def test_a_broken_user_store_is_named_and_fails_nothing(kk):
    user_store().folder.mkdir(parents=True)
    user_store().config_file.write_text("engine = ")
    kk.remember("The walrus is asleep.")
    recalled = kk.recall("walrus")
    assert len(recalled.results) == 1
    assert any("global store was left out" in notice for notice in recalled.notices)


@pytest.mark.slow
def test_the_command_line_reaches_it_and_lists_the_projects(cli, root):
    cli.run("remember", "Held everywhere.", "--global")
    assert cli.json("knowledge", "stats", "--global")["memories"] == 1
    assert cli.json("knowledge", "stats")["memories"] == 0
    assert [each["path"] for each in cli.json("project", "list")["projects"]] == [str(root)]
    cli.run("recall", "x", "--global", "--project", root, code=2)


def test_what_it_learned_later_is_not_known_at_an_earlier_time(kk):
    with connect(global_=True) as own:
        own.ontology.claim.set("me", "git/push", "Never force-push.", kind="constraint")
        own.remember("The zebra pipeline runs at night.")
    today, then = kk.recall("zebra pipeline"), kk.recall("zebra pipeline", known_at="2020-01-01")
    assert today.results and today.constraints
    assert (then.results, then.constraints) == ([], [])
