import pytest

from knowledge_kernel import KernelError
from knowledge_kernel.kernel.model.runs import Run
from knowledge_kernel.kernel.model.steps import STEPS


def test_dependencies_decide_what_is_ready(kk, refused, finish):
    a = kk.task.create("Schema", priority=3).id
    b = kk.task.create("Loader", after=[a], priority=0)
    c = kk.task.create("Report", after=[b.id]).id
    urgent = kk.task.create("Hotfix", priority=1).id
    assert (b.status, b.obstacles[0].code) == ("backlog", "dependency")
    assert [task.id for task in kk.task.ready().tasks] == [urgent, a]
    assert a in refused("task_not_ready", kk.task.start, b.id).message

    error = refused("dependency_cycle", kk.task.edit, a, after=[c])
    assert error.details["cycle"] == [a, c, b.id, a]
    assert refused("dependency_cycle", kk.task.edit, a, after=[a]).details["cycle"] == [a, a]

    assert [kk.task.next().id for _ in range(3)] == [urgent, a, None]
    assert finish(a).ready == [b.id]
    kk.task.reopen(a, reason="A column is missing.")
    assert not kk.task.why(b.id).ready

    kk.task.cancel(a, reason="Not needed.")
    assert "cancelled" in kk.task.why(b.id).obstacles[0].message
    assert kk.task.edit(b.id, not_after=[a]).status == "ready"


@pytest.mark.slow
def test_blocking_deferring_and_expiry(kk, begin, refused, finish):
    id = begin()
    assert "in progress" in refused("task_not_ready", kk.task.start, id).message
    kk.task.block(id, reason="No access.")
    assert "No access." in kk.task.why(id).obstacles[0].message
    refused("run_ended", finish, id)
    assert kk.task.reopen(id, reason="Access granted.").status == "ready"
    assert kk.task.defer(id).status == "backlog"
    assert kk.task.release(id).status == "ready"

    kk.task.edit(id, expires_at="2020-01-01")
    assert kk.task.next().id is None
    assert (kk.task.show(id).status, kk.task.show(id).reason) == ("cancelled", "It expired.")
    kk.task.reopen(id, reason="Still wanted.")
    assert kk.task.next().id == id


@pytest.mark.slow
def test_an_unknown_type_waits_for_a_person(kk, operator, refused, enact):
    one, other = (kk.task.create("Ship it", type="deploy") for _ in range(2))
    assert (one.status, one.obstacles[0].code) == ("backlog", "needs_triage")
    refused("operator_required", kk.task.edit, one.id, type="general")
    assert operator.task.edit(one.id, type="Code").status == "ready"
    enact("routes: {deploy: }")
    assert [task.id for task in kk.task.ready().tasks] == [other.id]


def test_every_step_has_its_command(kk, write, refused):
    id = kk.task.create("Write it", outputs=["out.txt"], checks=["true"]).id
    arguments = {"plan": {"text": "Write the file."}, "complete": {"summary": "Written."}}
    for step in STEPS:
        kk.call(f"task {step}", id=id, **arguments.get(step, {}))
        if step == "run":
            write("out.txt")
    assert [(s.name, s.status) for s in kk.task.show(id).steps] == [(s, "done") for s in STEPS]
    write("out.txt", "tampered")
    refused("artifact_changed", kk.task.postflight, id)


def test_a_task_without_a_check_ends_unverified(kk, client, begin, refused, finish):
    id = begin()
    done = client(actor="someone else").task.complete(id, summary="Trust me.")
    assert (done.status, done.verification, done.verified) == ("completed", "unverified", False)
    refused("run_ended", finish, id)
    refused("invalid_state", kk.task.edit, id, title="Rewritten history")


@pytest.mark.slow
def test_finished_work_fades_from_recall_and_stays_on_record(kk, host, begin, finish, enact):
    finish(begin("Tune the zeppelin"))
    enact("runs: {retention_days: 0}")
    id = begin("Paint the zeppelin")
    finish(id)
    assert kk.task.show(id).receipt.summary == "Done."
    assert ["Tune" in hit.heading for hit in kk.recall("zeppelin").results] == [True]
    assert host.store.blobs.hashes() == []


@pytest.mark.slow
def test_a_retried_request_takes_one_task(kk, client):
    kk.task.create("One"), kk.task.create("Two")
    first = client(request_id="r1").task.next()
    assert client(request_id="r1", retry=True).task.next().run == first.run
    kk.task.complete(first.id, summary="Done.")
    assert client(retry=True).task.complete(first.id, summary="Done.").status == "completed"


def test_bad_input_creates_nothing(kk, root, client, refused):
    (root / "out").symlink_to(root.parent)
    for code, terms in [
        ("not_found", {"after": ["task_nope"]}),
        ("path_outside", {"outputs": ["../elsewhere"]}),
        ("path_outside", {"outputs": ["out/file"]}),
        ("invalid_path", {"outputs": ["a\0b"]}),
        ("invalid_expectation", {"expects": ["out.txt is lovely"]}),
        ("invalid_arguments", {"checks": [" "]}),
        ("invalid_arguments", {"priority": -1}),
    ]:
        refused(code, kk.task.create, "Title", **terms)
    refused("invalid_arguments", kk.task.create, " ")
    assert kk.task.list().tasks == []

    made = client(cwd=root / "src").task.create("x'}) DELETE n //", outputs=["../a b.txt", "c.py"])
    assert kk.task.show(made.id).outputs == ["a b.txt", "src/c.py"]
    forbidden = kk.task.create("Clean the data", outputs=["data/raw"])
    assert forbidden.obstacles[0].code == "output_forbidden"


@pytest.mark.slow
def test_pause_holds_the_lease_and_bars_writes(kk, host, begin, refused, finish):
    id = begin()
    run = kk.run.pause(id, reason="Lunch.").id
    with host.context("test").write() as draft:
        paused = draft.need(Run, run)
        draft.put(paused.but(lease_until=paused.started_at))
    assert "Lunch." in refused("run_paused", finish, id).message
    assert kk.run.resume(id).status == "running"
    assert finish(id).status == "completed"
    for move in (kk.run.pause, kk.run.resume, kk.run.stop):
        refused("invalid_state", move, run)


@pytest.mark.slow
def test_failures_back_off_until_the_retries_are_spent(kk, begin, enact):
    enact("runs: {retries: 1}")
    id = begin()
    assert kk.run.fail(id, reason="Out of memory.").task_status == "ready"
    assert kk.task.next().id is None and kk.task.why(id).retry_at

    assert "Out of memory." in kk.run.retry(id).text
    assert kk.run.fail(id, reason="Again.").task_status == "blocked"
    assert kk.run.retry(id).attempt == 3
    assert [run.status for run in kk.run.list(task=id).runs] == ["running", "failed", "failed"]


@pytest.mark.slow
def test_the_daily_path_at_the_command_line(cli, write):
    id = cli.json("task", "create", "Greet", "--output", "hi.txt", "--check", "grep hi hi.txt")[
        "id"
    ]
    assert "`grep hi hi.txt` passes" in cli.run("task", "start", id, "--actor", "a").stdout
    refusal = cli.json("task", "complete", id, "--summary", "Done.", code=1)["error"]
    assert refusal["code"] == "completion_refused"
    assert "Post-mortem" in cli.run("run", "show", id).stdout

    cli.run("daemon", "stop"), write("hi.txt", "hi")
    done = cli.run("task", "complete", id, "--summary", "Done.", "--actor", "b")
    assert "completed, verified" in done.stdout
    assert cli.json("task", "show", id)["status"] == "completed"
    assert cli.json("task", "next")["id"] is None
    assert "Post-mortem" not in cli.run("run", "show", id).stdout
    for command in (("task", "show", id), ("task", "receipt", id), ("artifact", "show", "hi.txt")):
        assert id in cli.run(*command).stdout


def test_a_retry_does_not_lift_a_block_that_somebody_meant(kk, operator, begin):
    id = begin()
    kk.run.fail(id, reason="Out of memory.")
    operator.task.block(id, reason="The contract is not signed.")
    with pytest.raises(KernelError):
        kk.run.retry(id)
    assert kk.task.show(id).status == "blocked"


def test_a_lease_that_ran_out_does_not_stand_in_the_way_of_a_move(kk, begin):
    id = begin()
    kk.run.heartbeat(id, lease=1e-6)
    assert kk.task.defer(id).status == "backlog"
