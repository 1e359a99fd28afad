from concurrent.futures import ThreadPoolExecutor


def test_a_handoff_passes_the_run_on_with_the_work_done_so_far(kk, client, root, refused):
    task = kk.task.create("Write it", outputs=["out.txt"], checks=["test -s out.txt"]).id
    kk.task.start(task)
    (root / "out.txt").write_text("half")
    kk.state.set(task, "plan", 1)
    left = kk.handoff.create("Half done", task=task, next_steps=["Proofread"], files=["out.txt"])
    refused("run_paused", kk.job.checkpoint, task, "More")
    refused("handoff_exists", kk.handoff.create, "Again", task=task, next_steps=["x"])
    second = client(actor="second")
    assert second.task.next().id is None

    taken = second.handoff.take()
    assert (taken.id, taken.handoff.next_steps) == (left.id, ["Proofread"])
    assert refused("handoff_taken", kk.handoff.take, left.id).details["taken_by"] == "second"
    assert "Proofread" in second.task.context(task).text
    assert second.state.set(task, "plan", 2, expect=1).version == 2
    assert second.task.complete(task, summary="Proofread").status == "completed"


def test_of_many_who_reach_for_a_handoff_one_gets_it(kk, client):
    id = kk.handoff.create("Stuck", next_steps=["Ask"]).id
    with ThreadPoolExecutor(8) as pool:
        got = list(pool.map(lambda n: client(actor=f"agent-{n}").handoff.take().id, range(8)))
    assert (got.count(id), got.count(None)) == (1, 7)


def test_recipients_withdrawal_and_bad_input(kk, client, refused):
    refused("next_step_required", kk.handoff.create, "Vague", next_steps=[])
    task = kk.task.start(kk.task.create("Deploy").id).id
    secret = "ghp_" + "a1" * 18
    left = kk.handoff.create("Mid-way", task=task, next_steps=[f"Use {secret}"], to="codex")
    assert secret not in left.text
    assert client(actor="other").handoff.take().id is None
    refused("not_recipient", client(actor="other").handoff.take, left.id)

    kk.handoff.cancel(left.id)
    refused("invalid_state", client(actor="codex").handoff.take, left.id)
    assert kk.job.checkpoint(task, "Back at it").position == 1

    kk.handoff.create("Once more", task=task, next_steps=["Go"])
    kk.task.cancel(task, reason="Not needed")
    assert kk.handoff.list().handoffs == []
    assert len(kk.handoff.list(all=True).handoffs) == 2


def test_a_run_that_waited_for_the_operator_still_waits_once_it_is_taken(
    kk, operator, client, root, refused
):
    (root / ".kk/policy.yaml").write_text("capabilities: {execute: ask}\n")
    operator.policy.apply()
    task = kk.task.start(kk.task.create("Deploy").id).id
    refused("waiting_for_approval", kk.mirror.exec, kk.mirror.init(task=task).id, ["true"])
    kk.handoff.create("It waits", task=task, next_steps=["Go on"])
    client(actor="second").handoff.take()
    assert kk.run.show(task).status == "waiting_approval"
