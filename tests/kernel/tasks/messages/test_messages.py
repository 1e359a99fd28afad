from concurrent.futures import ThreadPoolExecutor

RESULT = {"type": "object", "required": ["files"], "properties": {"files": {"type": "array"}}}


def test_a_violation_is_dropped_logged_and_explained(kk, client, refused):
    kk.message.contract.set("result:complete", RESULT)
    error = refused(
        "contract_violated", kk.message.send, "result:complete", {"files": 3}, to="lead"
    )
    assert "$.files: 3 is not of type 'array'" in error.message
    kk.message.send("result:complete", {"files": ["x" * 9000]}, to="lead")
    kk.message.send("status:request", to="lead")

    assert kk.message.receive().messages == []
    received = client(actor="lead").message.receive().messages
    assert [one.payload for one in received] == [{"files": ["x" * 9000]}, None]
    (dropped,) = kk.message.list(status="dropped").messages
    assert (dropped.id, dropped.violations) == (error.details["id"], error.details["violations"])


def test_a_recipients_own_contract_wins_and_loosening_is_the_operators(kk, operator, refused):
    kk.message.contract.set("result:complete", RESULT)
    kk.message.contract.set("result:complete", RESULT)
    refused("operator_required", kk.message.contract.set, "result:complete", {})
    refused("operator_required", kk.message.contract.set, "result:complete", {}, to="logger")
    refused("operator_required", kk.message.contract.remove, "result:complete")
    refused("unresolvable_ref", kk.message.contract.set, "other", {"$ref": "other.json"})

    operator.message.contract.set("result:complete", {"type": "string"}, to="logger")
    assert kk.message.send("result:complete", "done", to="logger").status == "pending"
    refused("contract_violated", kk.message.send, "result:complete", "done", to="lead")
    operator.message.contract.remove("result:complete")
    assert [one.to for one in kk.message.contract.list().contracts] == ["logger"]


def test_a_strict_project_drops_types_without_a_contract(kk, operator, host, refused):
    host.project.policy_file.write_text("messages: {strict: true}\n")
    operator.policy.apply()
    refused("contract_missing", kk.message.send, "chat", "hi", to="lead")
    refused("operator_required", kk.message.contract.set, "chat", {})
    operator.message.contract.set("chat", {"type": "string"})
    assert kk.message.send("chat", "hi", to="lead").status == "pending"


def test_each_message_is_received_once_and_in_order(kk, client):
    for number in range(12):
        kk.message.send("job", number, to="worker")

    def take(_):
        return [one.payload for one in client(actor="worker").message.receive(limit=3).messages]

    with ThreadPoolExecutor(6) as pool:
        batches = sorted(filter(None, pool.map(take, range(6))))
    assert batches == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9, 10, 11]]


def test_a_runs_messages_are_in_its_report_and_end_with_it(kk, client, host, refused):
    task = kk.task.start(kk.task.create("Talk").id).id
    kk.message.send("log", "x" * 9000, to="lead", run=task)
    kk.message.send("log", "short", to="lead")
    (logged,) = kk.run.show(task).messages
    (host.project.store / logged.payload.ref).unlink()
    damaged, sound = client(actor="lead").message.receive().messages
    assert "missing" in damaged.problem
    assert (sound.payload, sound.problem) == ("short", None)
    kk.run.stop(task, reason="Enough")
    refused("run_ended", kk.message.send, "log", to="lead", run=task)
