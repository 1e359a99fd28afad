"""Several nodes on one journal: order, races, and what belongs to one of them."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from scripted_model import ScriptedServer

from knowledge_kernel.kernel.execution.vm.machine import VirtualMachine, degrade_runs
from knowledge_kernel.kernel.execution.vm.records import Machine
from knowledge_kernel.kernel.model.runs import Run
from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.server.http.grants import Keyring
from knowledge_kernel.store import records


def race(*calls):
    """What each call returns, or the code of its refusal."""

    def outcome(call):
        try:
            return call()
        except KernelError as error:
            return error.code

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(outcome, calls))


def test_a_read_sees_what_another_node_has_just_acknowledged(a, b):
    for number, (writer, reader) in enumerate([(a, b), (b, a)] * 3):
        id = writer.kk.remember(f"The parcel p{number}x left on time.").id
        assert reader.kk.recall(f"p{number}x").results[0].id == id
    assert a.kk.audit.verify() == b.kk.audit.verify()


def test_a_node_follows_without_being_asked(a, b):
    a.kk.remember("Nobody asks.")
    deadline = time.monotonic() + 30
    while b.host.store.position != a.host.store.position:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_node_that_was_off_takes_puts_and_removals_in_their_order(a, b):
    b.stop()
    for _ in range(2):
        a.kk.ontology.claim.set("billing", "tax/rate", "19")
        with a.host.context("test").write() as draft:
            for memory in draft.find(Memory):
                draft.remove(memory)
        a.kk.remember("Here again.")
        a.kk.ontology.claim.set("billing", "tax/rate", "21")
    assert b.start().kk.audit.verify() == a.kk.audit.verify()
    assert b.texts() == ["Here again."]


def test_each_task_has_one_taker(a, b):
    tasks = {a.kk.task.create(f"Task {number}").id for number in range(4)}
    taken = race(*[a.kk.task.next, b.kk.task.next] * 3)
    assert sorted(filter(None, (reply.id for reply in taken))) == sorted(tasks)


def test_no_update_of_a_slice_is_lost(a, b, client_of):
    id = a.kk.task.start(a.kk.task.create("Count").id).id
    a.kk.state.set(id, "count", 0)
    clients = [client_of(node.host, actor="a") for node in (a, b)] * 3
    race(*(lambda kk=kk: kk.update_slice(id, "count", lambda n: n + 1) for kk in clients))
    assert b.kk.state.get(id, "count").value == 6


def test_a_large_value_reaches_other_nodes_but_a_checkouts_files_do_not(a, b, sql):
    (a.root / "input.txt").write_text("private")
    id = a.kk.task.start(a.kk.task.create("Build", inputs=["input.txt"]).id).id
    a.kk.state.set(id, "log", {"text": "x" * 100_000})
    assert b.kk.state.get(id, "log").value == {"text": "x" * 100_000}
    assert len(a.host.store.blobs.hashes()) == 2
    assert sql("SELECT count(*) FROM kk.blobs WHERE journal = %(id)s") == [(1,)]


def test_a_fact_changed_on_one_node_stops_a_stale_completion_on_another(a, b, refused):
    a.kk.ontology.claim.set("billing", "tax/rate", "19")
    id = b.kk.task.start(a.kk.task.create("Print the tax", about=["billing"]).id).id
    a.kk.ontology.claim.set("billing", "tax/rate", "21")
    assert "21" in refused("completion_refused", b.kk.task.complete, id, summary="Done").message
    b.kk.task.context(id, refresh=True)
    assert b.kk.task.complete(id, summary="Done").status == "completed"


def test_a_run_is_judged_only_where_its_files_are(a, b, refused):
    for here, there in ((a, b), (b, a)):
        id = here.kk.task.start(here.kk.task.create("Tidy up").id).id
        refused("checkout_elsewhere", there.kk.task.complete, id, summary="Done")
        assert there.kk.task.show(id).status == "in_progress"
        assert there.kk.task.context(id).id == id
        assert here.kk.task.complete(id, summary="Done").status == "completed"


def test_a_gate_waits_for_the_operator_of_its_own_node(a, b):
    for here, there in ((a, b), (b, a)):
        id = here.kk.task.start(here.kk.task.create("Loosen the policy").id).id
        with (here.root / ".kk/policy.yaml").open("a") as policy:
            policy.write("# Loosened.\n")
        assert race(lambda id=id, kk=here.kk: kk.task.complete(id, summary="Done")) == [
            "completion_refused"
        ]
        assert id in [gate.task_id for gate in here.kk.approvals.list().gates]
        assert id not in [gate.task_id for gate in there.kk.approvals.list().gates]


def test_a_handoff_has_one_taker_who_may_be_on_another_node(a, b, client_of):
    id = a.kk.task.start(a.kk.task.create("Long work").id).id
    handoff = a.kk.handoff.create("Half done", next_steps=["Do the rest"], task=id).id
    takers = [client_of(b.host, actor=name) for name in ("bea", "bob")]
    outcomes = race(*(lambda kk=kk: kk.handoff.take(handoff).id for kk in takers))
    assert sorted(outcomes) == sorted([handoff, "handoff_taken"])
    taker = takers[outcomes.index(handoff)]
    assert "Do the rest" in taker.task.start(id).text
    assert taker.task.complete(id, summary="Done").status == "completed"


def test_what_a_stopped_run_left_is_noted_by_its_own_node(a, b):
    (a.root / "ledger.csv").write_text("1")
    id = a.kk.task.start(a.kk.task.create("Edit the ledger").id).id
    (a.root / "ledger.csv").write_text("2")
    b.kk.run.stop(id, reason="It hangs.")
    b.kk.task.list()
    a.kk.task.start(id)
    assert "ledger.csv" in str(a.kk.task.complete(id, summary="Done").receipt.changes)


def test_leases_go_by_the_databases_clock(a, b, monkeypatch):
    id = a.kk.task.start(a.kk.task.create("Slow work").id, lease=600).id

    class FastClock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(hours=1)

    monkeypatch.setattr(records, "datetime", FastClock)
    assert b.kk.task.show(id).status == "in_progress"
    b.kk.remember("Noted now.")
    at = datetime.fromisoformat(b.kk.audit.log().operations[0].at)
    assert abs(at - datetime.now(UTC)) < timedelta(minutes=5)


def test_a_check_from_another_node_runs_only_once_it_is_allowed(a, b, refused):
    def start(node, check):
        return node.kk.task.start(a.kk.task.create("Check it", checks=[check]).id).id

    assert a.kk.task.complete(start(a, "touch ran"), summary="Done").verified
    id = start(b, "touch ran")
    error = refused("command_not_allowed", b.kk.task.complete, id, summary="Done")
    assert "kk store allow 'touch ran'" in error.hint and not (b.root / "ran").exists()
    refused("operator_required", b.kk.store.allow, ["touch ran"])
    b.operator.store.allow(["touch ran"])
    assert b.kk.task.complete(id, summary="Done").verified

    b.operator.store.allow(all=True)
    assert b.kk.task.complete(start(b, "true"), summary="Done").verified
    b.operator.store.allow(only=True)
    refused("command_not_allowed", b.kk.task.complete, start(b, "touch ran"), summary="Done")


def test_the_agent_may_run_the_check_that_it_chose_itself(a, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (a.root / "test_note.py").write_text("def test_note():\n    assert open('note.txt').read()\n")
    actions = [
        {"type": "read", "path": "note.txt"},
        {"type": "edit", "path": "note.txt", "old": "", "new": "Hello"},
        {"type": "finish", "summary": "Wrote the note."},
    ]
    with ScriptedServer(lambda request: {"action": actions.pop(0)}) as model:
        a.kk.llm.add("compatible", "scripted", url=model.url)
        assert a.kk.agent.run("Write a note").plan.verified


def test_mirrors_and_secrets_belong_to_their_node(a, b, refused):
    mirror = a.kk.mirror.init().id
    a.operator.call("secret lease", name="API_KEY", value="hunter2hunter2")
    assert b.kk.mirror.list().mirrors == b.kk.secret.list().leases == []
    refused("checkout_elsewhere", b.kk.mirror.exec, mirror, ["true"])
    refused("checkout_elsewhere", b.kk.mirror.discard, mirror)
    assert a.kk.mirror.exec(mirror, ["true"]).exit_code == 0
    with b.host.store.read() as graph:
        assert [row["status"] for row in graph.rows("SecretLease")] == ["active"]


def test_a_model_from_another_node_is_not_sent_this_nodes_key(a, b, tools, tmp_path):
    (key := tmp_path / "key").write_text("hunter2")
    terms = {"url": f"http://127.0.0.1:{tools.free_port()}/v1", "key_file": str(key)}
    a.operator.llm.add("compatible", "small", **terms)
    assert "another node" in b.kk.llm.status().models[0].detail
    b.operator.llm.add("compatible", "small", **terms)
    assert "another node" not in b.kk.llm.status().models[0].detail


def test_a_node_that_starts_leaves_anothers_machine_alone(a, b):
    with a.host.context("vm start").write() as draft:
        id = a.host.service(VirtualMachine).id
        draft.put(Machine(id=id, status="ready", changed_at=draft.now))
    b.stop()
    b.start().kk.status()
    assert b.host.service(VirtualMachine).record() is None
    a.kk.status()
    assert a.host.service(VirtualMachine).record().status == "ready"


def test_upkeep_runs_on_one_node_at_a_time(a, b):
    with a.host.store.alone("idle") as first, b.host.store.alone("idle") as second:
        assert (first, second) == (True, False)


def test_a_token_and_its_revocation_hold_on_every_node(machine, node, url, name, refused):
    first = machine("first")
    old = first.operator.token.create("old").token
    first.operator.store.join(url, name=name)
    second = node("second")
    new = second.operator.token.create("new").token
    keyrings = [Keyring(one.host.project) for one in (first, second)]
    for keyring in keyrings:
        assert [keyring.grant_for(f"Bearer {token}").name for token in (old, new)] == ["old", "new"]
    second.operator.token.revoke("old")
    for keyring in keyrings:
        refused("token_revoked", keyring.grant_for, f"Bearer {old}")
    first.operator.store.leave()
    refused("token_revoked", keyrings[0].grant_for, f"Bearer {old}")
    assert keyrings[0].grant_for(f"Bearer {new}").name == "new"


def test_a_failing_vm_degrades_only_the_runs_of_its_own_node(a, b):
    ours, theirs = (n.kk.task.start(n.kk.task.create("Work").id).run for n in (a, b))
    with a.host.context("test").write() as draft:
        for run in draft.find(Run):
            draft.put(run.but(backend="vm"))
        degrade_runs(draft, a.host.node, "The VM is unhealthy.")
        statuses = {run.id: run.status for run in draft.find(Run)}
    assert statuses == {ours: "degraded", theirs: "running"}


def test_a_turn_reaches_other_nodes_in_its_scope_and_is_erased_there(a, b, client_of):
    agent, reader = (client_of(node.host, agent="night", operator=True) for node in (a, b))
    agent.call("hook prompt", session="s", prompt="Feed the walrus")
    agent.call("hook stop", session="s", answer="It is fed.")
    [turn] = reader.sessions().sessions[0].turns
    assert turn.prompt == "Feed the walrus" and b.kk.sessions().sessions == []
    reader.forget(turn.id, erase=True)
    assert (
        agent.sessions().sessions == [] and a.files_with("walrus") == b.files_with("walrus") == []
    )
