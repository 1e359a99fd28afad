"""The kernel's commands and refusals that no longer story reaches."""

import pytest
from scripted_model import Raw, ScriptedServer

from knowledge_kernel.kernel.admin.recovery.plans import one_at_a_time


@pytest.fixture
def root(root, without_embeddings):
    return without_embeddings(root)


def test_the_policy_in_force_is_shown_and_not_the_files(kk, operator, root):
    before = kk.policy.show()
    (root / ".kk/policy.yaml").write_text(text := "capabilities: {execute: ask}\n")
    assert kk.policy.show() == before
    operator.policy.apply()
    shown = kk.policy.show()
    assert (shown.text, shown.applied_by, shown.version) == (text, "operator", before.version + 1)
    assert kk.capability.show().layers["execute"] == "ask"


def test_a_handoff_is_shown_without_being_taken(kk, client):
    id = kk.handoff.create("Half done.", next_steps=["Do the rest."]).id
    shown = client(actor="other").handoff.show(id)
    assert (shown.status, "Do the rest." in shown.text) == ("open", True)


def test_a_goal_is_dropped_and_taken_up_again(kk, refused):
    id = kk.goal.create("Ship it").id
    refused("invalid_state", kk.goal.reopen, id)
    assert kk.goal.drop(id, reason="Not now.").status == "dropped"
    assert kk.goal.reopen(id).status == "active"


def test_discovered_work_is_listed_and_idling_is_off_at_first(kk):
    unsupported = kk.ontology.claim.set("shop", "data/engine", "PostgreSQL").id
    assert kk.goal.discoveries().discoveries == []
    kk.goal.discover()
    [found] = kk.goal.discoveries().discoveries
    assert found.evidence == [unsupported] and kk.task.show(found.task_id).title == found.title
    idling = kk.agent.idle.list()
    assert (idling.enabled, idling.pressures) == (False, [])


def test_a_model_that_fails_is_named_and_can_be_removed(kk, refused):
    with ScriptedServer(lambda _: Raw(400, '{"error": {"message": "No such thing."}}')) as server:
        kk.llm.add("compatible", "scripted", url=server.url)
        assert [model.name for model in kk.llm.list().models] == ["scripted"]
        kk.remember("The shop keeps its data in PostgreSQL.")
        error = refused("model_failed", kk.ontology.extract, model="scripted")
        assert "No such thing" in error.message
    kk.llm.remove("scripted")
    assert kk.llm.list().models == []


def test_a_run_that_an_agent_holds_has_no_report_and_as_yet_no_receipt(kk, refused):
    id = kk.task.start(kk.task.create("Do it").id).id
    refused("not_an_agent_run", kk.agent.show, id)
    refused("no_receipt", kk.task.receipt, id)


def test_a_plan_is_reviewed_and_waits_for_another(kk, host, root, refused):
    (root / "old/inner/.git").mkdir(parents=True)
    (root / "notes.bak").write_text("old")
    refused("nested_repository", kk.project.archive, [root / "old"])
    refused("invalid_pattern", kk.call, "project archive", excepted=["a\\"])
    planned = kk.project.archive([root / "notes.bak"])
    assert kk.project.review(planned.id).plan == planned.plan
    with one_at_a_time(host.project):
        refused("recovery_busy", kk.project.apply, planned.id)
    assert (root / "notes.bak").exists()
