import sys
from pathlib import Path

import pytest


def test_a_soft_reset_drops_work_in_flight_and_can_be_undone(kk, client, operator, refused):
    assert kk.project.reset().status == "nothing_to_do"
    done = kk.task.start(kk.task.create("Finished").id).id
    kk.task.complete(done, summary="Done")
    task = kk.task.start(kk.task.create("Under way").id).id
    kk.job.plan(task, ["One"])
    kk.job.reach(task)
    kk.job.checkpoint(task, "Half")
    kk.message.send("ping", to="peer", run=task)
    kk.handoff.create("Loose end", next_steps=["Tie it"])
    before = kk.boot().text

    assert kk.project.reset(dry_run=True).plan.effects.Checkpoint == 1
    refused("operator_required", kk.project.reset, apply=True)
    assert kk.project.plans().plans == []
    plan = kk.project.reset().id
    refused("operator_required", kk.project.apply, plan)
    assert kk.boot().text == before

    operator.project.apply(plan)
    assert (kk.task.show(task).status, kk.task.show(done).status) == ("ready", "completed")
    assert (kk.job.show(task).checkpoint, kk.job.show(task).milestones[0].status) == (None, "open")
    assert (kk.handoff.list().handoffs, kk.message.list().messages) == ([], [])
    refused("invalid_state", operator.project.apply, plan)

    operator.project.undo(plan)
    assert kk.boot().text == before
    assert len(client(actor="peer").message.receive(run=task).messages) == 1
    assert kk.task.complete(task, summary="Done after all").status == "completed"
    kk.audit.verify()


@pytest.mark.slow
def test_a_reset_is_neither_applied_nor_undone_over_newer_work(kk, operator, refused):
    first = kk.task.start(kk.task.create("First").id).id
    plan = kk.project.reset().id
    kk.task.start(kk.task.create("Second").id)
    refused("plan_stale", operator.project.apply, plan)
    assert kk.task.show(first).status == "in_progress"

    plan = operator.project.reset(apply=True).id
    kk.task.start(first)
    assert first in refused("undo_conflict", operator.project.undo, plan).message


def test_a_hard_reset_keeps_a_backup_and_the_policy_in_force(kk, operator, host, refused):
    host.project.policy_file.write_text("project: {goal: Applied}")
    operator.policy.apply()
    host.project.policy_file.write_text("project: {goal: Never applied}")
    kk.note.add("Before the reset")
    stale = kk.project.reset(hard=True).id
    kk.note.add("One more")
    refused("plan_stale", operator.project.apply, stale)

    reset = operator.project.reset(hard=True, apply=True)
    assert reset.plan.effects.Memory == 2
    assert kk.boot().text == "## Rules\n- The project's goal: Applied"
    assert kk.recall("reset").results == []
    kk.note.add("After the reset")

    undone = operator.project.undo(reset.id)
    assert [hit.text for hit in kk.recall("reset", limit=1).results] == ["Before the reset"]
    assert Path(undone.backup).exists()
    refused("operator_required", kk.project.discard, reset.id)
    operator.project.discard(reset.id)
    assert not Path(reset.backup).exists()


@pytest.mark.slow
def test_a_purge_leaves_no_trace_even_of_a_store_that_will_not_open(kk, operator, host, refused):
    host.project.policy_file.write_text("project: {goal: Applied}")
    operator.policy.apply()
    host.project.policy_file.write_text("project: {goal: Never applied}")
    kk.note.add("zanzibar")
    with host.offline(), (host.project.store / "journal.jsonl").open("a") as journal:
        journal.write("damage\n")
    refused("journal_damaged", kk.note.list)

    reset = operator.project.reset(hard=True, purge=True, apply=True)
    assert (reset.backup, kk.note.list().notes) == (None, [])
    assert kk.boot().text == "## Rules\n- The project's goal: Applied"
    with host.offline():
        files = [file for file in host.project.store.rglob("*") if file.is_file()]
        assert [file for file in files if b"zanzibar" in file.read_bytes()] == []
    assert not list(host.project.store.rglob("*.tar.gz"))
    refused("purged", operator.project.undo, reset.id)


@pytest.mark.parametrize("quoted_in", ["summary", "data"])
def test_erasing_reaches_what_a_soft_reset_dropped(kk, operator, refused, root, quoted_in):
    private = 'The "zanzibar" café opens with a knock.'
    memory = kk.remember(private)
    task = kk.task.start(kk.task.create("Under way").id).id
    if quoted_in == "data":
        kk.job.checkpoint(task, "Half", data={"note": private})
    else:
        kk.job.checkpoint(task, private)
    plan = operator.project.reset(apply=True).id
    operator.forget(memory.id, erase=True)
    assert [f for f in root.rglob("*") if f.is_file() and b"zanzibar" in f.read_bytes()] == []
    refused("undo_conflict", operator.project.undo, plan)
    assert kk.audit.verify().ok


def test_a_hard_reset_that_was_cut_off_can_be_finished(kk, operator, host, monkeypatch):
    host.project.policy_file.write_text("project: {goal: Applied}")
    operator.policy.apply()
    host.project.policy_file.write_text("project: {goal: Never applied}")
    kk.note.add("Before the reset")
    plan = kk.project.reset(hard=True).id
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(host, "start_services", sys.exit)
        operator.project.apply(plan)

    assert operator.project.apply(plan).status == "applied"
    assert kk.boot().text == "## Rules\n- The project's goal: Applied"
    operator.project.undo(plan)
    assert [note.text for note in kk.note.list().notes] == ["Before the reset"]
