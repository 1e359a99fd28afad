import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def task(kk):
    return kk.task.start(kk.task.create("Build it").id).id


def test_a_slice_changes_only_by_its_owner_from_the_version_read(kk, client, task, refused):
    assert kk.state.set(task, "plan", {"step": 1}).version == 1
    assert refused("version_conflict", kk.state.set, task, "plan", "blind").details["version"] == 1
    refused("not_owner", client(actor="other").state.set, task, "plan", "mine", expect=1)
    refused("not_owner", client(actor="other").state.declare, task, "plan", owner="other")
    kk.state.set(task, "plan", None, expect=1)

    assert client(actor="other").state.get(task, "plan").version == 2
    assert kk.state.get(task, "plan", version=1).value == {"step": 1}
    assert [one.value for one in kk.state.history(task, "plan").history] == [{"step": 1}, None]
    assert "plan" in refused("not_found", kk.state.get, task, "plna").hint
    refused("not_found", kk.state.get, task, "plan", version=3)

    kk.state.declare(task, "plan", owner="other")
    assert client(actor="other").state.set(task, "plan", 3, expect=2).version == 3


def test_a_retried_request_is_applied_once(kk, client, task):
    kk.state.declare(task, "count", checks=["true"])
    first = client(request_id="same").state.set(task, "count", 1)
    assert client(request_id="same", retry=True).state.set(task, "count", 1) == first
    assert len(kk.state.history(task, "count").history) == 1


def test_the_helper_reads_again_when_another_writer_came_between(kk, client, task, refused):
    seen = []

    def add_one(value):
        seen.append(value)
        if len(seen) == 1:
            client().state.set(task, "count", 10)
        return (value or 0) + 1

    assert kk.update_slice(task, "count", add_one).version == 2
    assert (seen, kk.state.get(task, "count").value) == ([None, 10], 11)

    def always_overtaken(value):
        client().update_slice(task, "count", lambda count: count + 1)
        return value

    refused("version_conflict", kk.update_slice, task, "count", always_overtaken, attempts=2)


def test_a_spilled_part_is_checked_when_it_is_read(kk, host, task, refused):
    value = {"title": "report", "body": "x" * 20_000}
    kk.state.set(task, "report", value)
    assert kk.state.get(task, "report").value == value
    reference = kk.state.get(task, "report", refs=True).value.body
    (host.project.store / reference.ref).write_text('"tampered"')
    refused("blob_damaged", kk.state.get, task, "report")
    assert kk.state.list(task).slices[0].value.title == "report"


def test_a_refused_proposal_fails_the_build_but_not_its_siblings(kk, task, refused):
    schema = {"type": "object", "required": ["sql"]}
    checks = ["if grep -q DROP; then echo destructive; exit 3; fi"]
    kk.state.declare(
        task, "migration", contract=schema, checks=checks, advisories=["grep -q WHERE"]
    )
    assert kk.state.list(task).build == "UNKNOWN"
    written = kk.state.set(task, "migration", {"sql": "UPDATE a SET b = 1"})
    assert (written.verdict, written.build) == ("WARN", "PASSING")

    error = refused("slice_rejected", kk.state.set, task, "migration", {}, expect=1)
    assert error.details["error_logs"][0]["tier"] == "schema"
    long = {"sql": " " * 200_000 + "DROP TABLE 'a'; -- $(exit 1)"}
    error = refused("slice_rejected", kk.state.set, task, "migration", long, expect=1)
    assert error.details["error_logs"] == [
        {"tier": "check", "name": checks[0], "detail": "It exited with 3.\ndestructive"}
    ]
    failed = kk.state.get(task, "migration")
    assert (failed.status, failed.version, failed.value.sql) == ("failed", 1, "UPDATE a SET b = 1")
    assert [one.version for one in kk.state.history(task, "migration").history] == [1, None, None]
    assert kk.state.set(task, "docs", "going on").build == "FAILING"

    report = kk.run.show(task)
    assert (report.build, [one.name for one in report.slices]) == ("FAILING", ["docs", "migration"])
    error = refused("completion_refused", kk.task.complete, task, summary="Done")
    assert "FAILING" in error.message

    written = kk.state.set(task, "migration", {"sql": "DELETE FROM a WHERE b"}, expect=1)
    assert (written.verdict, written.build) == ("PASS", "PASSING")
    assert kk.task.complete(task, summary="Done").status == "completed"
    refused("run_ended", kk.state.set, task, "docs", "late", expect=1)


def test_only_the_operator_takes_from_a_gate(kk, operator, task, refused):
    kk.state.declare(task, "api", contract={"type": "string"}, checks=["false"])
    assert kk.state.declare(task, "api", checks=["true"]).checks == ["false", "true"]
    refused("operator_required", kk.state.declare, task, "api", replace=True)
    refused("operator_required", kk.state.declare, task, "api", contract={})
    refused("slice_rejected", kk.state.set, task, "api", "v1")
    operator.state.declare(task, "api", replace=True)
    assert kk.state.set(task, "api", 1).build == "UNKNOWN"


def test_whoever_lost_the_task_cannot_write_to_its_next_run(kk, client, task, refused):
    kk.run.stop(task, reason="Gone quiet")
    client(actor="successor").task.start(task)
    refused("run_ended", kk.state.set, task, "plan", 1)


WORKER = """
import sys
from concurrent.futures import ThreadPoolExecutor
from knowledge_kernel import connect

project, task, name = sys.argv[1:]
with connect(project, actor="swarm") as kk:
    print("ready", flush=True)
    sys.stdin.read()
    for number in range(25):
        kk.update_slice(task, "log", lambda log: [*(log or []), f"{name}.{number}"])
"""


@pytest.mark.slow
def test_eight_processes_lose_no_update_of_one_slice(cli, root):
    task = cli.json("task", "create", "Count")["id"]
    cli.run("task", "start", task)
    command = [sys.executable, "-c", WORKER, root, task]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    workers = [subprocess.Popen([*command, str(n)], **pipes) for n in range(8)]
    assert [worker.stdout.readline() for worker in workers] == [b"ready\n"] * 8
    for worker in workers:
        worker.stdin.close()
    assert [worker.wait(600) for worker in workers] == [0] * 8

    final = cli.json("state", "get", task, "log")
    assert sorted(final["value"]) == sorted(f"{n}.{k}" for n in range(8) for k in range(25))
    assert final["version"] == 200
    cli.run("audit", "verify")


@pytest.mark.parametrize("judged", ["state.commands", "messages.delivery"])
def test_other_writers_go_on_while_a_value_is_judged(kk, task, monkeypatch, judged):
    def violations(schema, value):
        with ThreadPoolExecutor() as other:
            written.append(other.submit(kk.remember, "Meanwhile.").result(timeout=30))
        return []

    written = []
    monkeypatch.setattr(f"knowledge_kernel.kernel.tasks.{judged}.violations", violations)
    kk.state.declare(task, "rows", contract={"type": "array"})
    kk.message.contract.set("rows", {"type": "array"})
    kk.state.set(task, "rows", [])
    kk.message.send("rows", [], to="you")
    assert len(written) == 1
