"""Lost replies, lost turns, a database that is away, and failovers."""

import time

import pytest

from knowledge_kernel.ontology.memories import add_memory
from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.operations import Reply
from knowledge_kernel.protocol.errors import KernelError


class Count(Reply):
    memories: int


def eventually(call):
    """Its answer, once the node has found the database again."""
    deadline = time.monotonic() + 60
    while True:
        try:
            return call()
        except KernelError as error:
            assert error.code == "database_away" and time.monotonic() < deadline
        time.sleep(0.1)


def note(ctx, draft, text):
    memory = Memory(id=f"mem_{len(text)}", scope="default", text=text, recorded_at=draft.now)
    add_memory(ctx, draft, memory)


def test_a_write_whose_reply_was_lost_is_applied_once(node, wire):
    a = node("a", wire.url)
    wire.lose_reply_to = b"Said once."
    a.kk.remember("Said once.")
    assert wire.lose_reply_to is None
    assert [commit.name for commit in a.kk.audit.log().operations].count("remember") == 1
    assert node("b").texts() == ["Said once."]


def test_a_request_that_is_repeated_on_another_node_is_applied_once(a, b, client_of):
    replies = [client_of(n.host, request_id="r1").task.create("Once").id for n in (a, b)]
    assert replies[0] == replies[1] and len(b.kk.task.list().tasks) == 1


def test_a_rule_whose_node_lost_its_turn_runs_again_on_the_new_state(node, wire):
    a, b = node("a", wire.url), node("b")
    ctx, seen = a.host.context("count"), []

    def rule(draft):
        seen.append(len(draft.find(Memory)))
        if len(seen) == 1:
            wire.cut()
            b.kk.remember("In between.")
        note(ctx, draft, f"There were {seen[-1]}.")
        return Count(memories=seen[-1])

    assert ctx.write_once("count", Count, rule).memories == 1
    assert seen == [0, 1] and b.texts() == ["In between.", "There were 1."]


def test_a_step_of_a_job_is_never_run_again_unasked(node, wire):
    a, b = node("a", wire.url), node("b")
    ctx = a.host.context("job")
    with pytest.raises(KernelError, match="write_conflict"), ctx.write() as draft:
        wire.cut()
        b.kk.remember("In between.")
        note(ctx, draft, "Stale.")
    with ctx.write() as draft:
        wire.cut()
        note(ctx, draft, "Nobody came between.")
    assert b.texts() == ["In between.", "Nobody came between."]


def test_a_node_that_freezes_in_its_turn_loses_it(a, b, monkeypatch):
    monkeypatch.setattr("knowledge_kernel.store.shared.write_lock.SILENCE_SECONDS", 1)
    with a.host.context("job").write():
        monkeypatch.undo()
        b.kk.remember("Not held up for good.")
    assert a.texts() == ["Not held up for good."]


@pytest.mark.parametrize("failure", ["refusing", "silent"])
def test_with_the_database_away_reads_go_on_and_writes_are_refused(node, wire, refused, failure):
    a, b = node("a", wire.url), node("b")
    id = a.kk.task.start(a.kk.task.create("Brief work").id, lease=1).id
    a.kk.remember("Parcels leave at noon.")
    assert "behind" not in a.kk.recall("parcels")
    setattr(wire, failure, True)
    if failure == "refusing":
        wire.cut()
        a.stop(), a.start()
    b.kk.remember("Parcels now leave at one.")

    recalled = a.kk.recall("parcels")
    assert [hit.text for hit in recalled.results] == ["Parcels leave at noon."]
    assert "may be behind" in recalled.behind and recalled.behind in recalled.notices
    time.sleep(1)
    assert a.kk.task.show(id).behind
    refused("database_away", a.kk.remember, "Not stored.")
    refused("database_away", a.operator.store.leave)

    setattr(wire, failure, False)
    eventually(lambda: a.kk.remember("Back again."))
    assert len(a.texts()) == 3 and a.texts() == b.texts()


def test_a_write_cut_off_for_good_says_that_its_outcome_is_unknown(node, wire, monkeypatch):
    monkeypatch.setattr("knowledge_kernel.store.shared.journal._RECOVERY_SECONDS", 0.3)
    a = node("a", wire.url)
    ctx = a.host.context("job")
    with pytest.raises(KernelError, match="outcome_unknown"), ctx.write() as draft:
        wire.refusing, wire.lose_reply_to = True, b"It got there."
        note(ctx, draft, "It got there.")
    wire.refusing = False
    eventually(lambda: a.kk.remember("Later."))
    assert a.texts() == ["It got there.", "Later."]


def test_a_write_that_the_node_could_not_keep_is_not_reported_lost(a, b, monkeypatch, refused):
    def full(_):
        monkeypatch.undo()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(a.host.store.journal, "extend", full)
    refused("node_behind", a.kk.remember, "Stored all the same.")
    assert a.texts() == b.texts() == ["Stored all the same."]


def test_a_failover_to_a_synchronous_standby_loses_nothing(node, tools):
    with tools.Server() as primary, tools.Server(primary) as standby:
        # The standby comes first, so a node has to tell which of the two takes writes.
        url = f"postgresql://kk@127.0.0.1:{standby.port},127.0.0.1:{primary.port}/postgres"
        a, b = node("a", url), node("b", url)
        a.kk.remember("Before.")
        primary.stop()
        standby.promote()
        eventually(lambda: b.kk.remember("After."))
        assert a.texts() == ["After.", "Before."]


def test_a_node_that_has_seen_more_than_the_database_stops(a, b, node, sql, refused):
    a.kk.remember("Kept.")
    c = node("c")
    c.stop()
    seq, hash = a.host.store.position
    a.kk.remember("Lost in the failover.")
    b.kk.status()
    sql(
        "WITH cut AS (DELETE FROM kk.entries WHERE journal = %(id)s AND seq > %(seq)s) "
        "UPDATE kk.journals SET seq = %(seq)s, hash = %(hash)s WHERE id = %(id)s",
        seq=seq,
        hash=hash,
    )
    refused("journal_behind", a.kk.recall, "failover")
    c.start().kk.remember("Written since, so the journal is as long again.")
    refused("journal_behind", a.kk.remember, "More.")
    refused("journal_behind", a.operator.store.leave)

    refused("operator_required", a.kk.store.rebuild)
    assert a.operator.store.rebuild().kept.endswith(".tar.gz")
    assert a.texts() == c.texts()
    b.operator.store.leave(force=True)
    assert b.texts() == ["Kept.", "Lost in the failover."]


def test_the_doctor_names_a_database_that_is_away_or_may_lose_writes(node, wire):
    def findings(one):
        return {finding.code: finding.status for finding in one.kk.doctor().findings}

    a, lax = node("a", wire.url), node("lax", f"{wire.url} options=-csynchronous_commit=off")
    assert findings(a)["journal_shared"] == "ok"
    assert findings(lax)["database_may_lose_writes"] == "warning"
    wire.refusing = True
    wire.cut()
    assert findings(a)["database_away"] == "error"


def test_a_journal_that_was_dropped_is_not_taken_for_a_new_one(a, node, sql, refused):
    a.kk.remember("Kept here.")
    sql("DELETE FROM kk.journals WHERE id = %(id)s")
    node("b")
    refused("journal_gone", a.kk.remember, "More.")
    a.operator.store.leave(force=True)
    assert a.texts() == ["Kept here."]


@pytest.mark.parametrize("point", ["journal.shared", "join.stored"])
def test_a_daemon_that_is_killed_finishes_the_work(cli, url, name, point):
    cli.run("daemon", "stop")
    dying = {"KK_FAULT": point}
    cli.run("status", env=dying)
    cli.run("store", "join", url, "--name", name, operator=True)
    cli.run("task", "create", "Once")
    assert f"Killed at the fault point {point}" in cli.run("logs").stdout
    assert len(cli.json("task", "list")["tasks"]) == 1
    assert cli.json("status")["shared"]["name"] == name
    cli.run("audit", "verify")
