"""``kk store join`` and ``leave``, snapshots, and erasure on every node."""

import gzip
import json
import os
from pathlib import Path

import pytest

from knowledge_kernel.store.journal import verify
from knowledge_kernel.store.shared.transfer import take_snapshot

SECRET = "the vault code is walrus-7741"


def first_line(node):
    return json.loads(node.host.store.journal.path.read_text().partition("\n")[0])


def test_a_store_moves_with_all_it_holds(machine, node, url, name, refused):
    old = machine("old")
    old.kk.remember("From before the move.")
    id = old.kk.task.start(old.kk.task.create("Under way", checks=["true"]).id).id
    old.kk.state.set(id, "log", "x" * 100_000)
    head = old.kk.audit.verify().head
    refused("operator_required", old.kk.store.join, url, name=name)
    assert old.operator.store.join(url, name=name).moved
    new = node("new")
    assert new.kk.audit.verify().head == head and new.texts() == ["From before the move."]
    assert len(new.kk.state.get(id, "log").value) == 100_000
    assert old.kk.task.complete(id, summary="Done").verified
    assert new.kk.status().shared.name == name


def test_a_rule_for_the_whole_project_binds_a_node_in_another_folder(a, b):
    b.kk.rule.add("Use whole cents.")
    assert [rule.text for rule in a.kk.recall("anything").constraints] == ["Use whole cents."]


def test_knowledge_of_its_own_is_never_overwritten_or_merged(a, machine, url, name, refused):
    a.kk.remember("Theirs.")
    other = machine("other")
    other.kk.remember("Mine.")
    refused("store_not_empty", other.operator.store.join, url, name=name)
    assert (a.texts(), other.texts()) == (["Theirs."], ["Mine."])
    assert other.operator.store.join(url, name=f"{name}-2").moved
    other.kk.remember("Mine too.")
    assert a.texts() == ["Theirs."]
    refused("store_shared", other.operator.store.join, url, name=name)


def test_a_checkouts_documents_are_no_knowledge_of_its_own(a, machine, url, name):
    a.kk.remember("Theirs.")
    clone = machine("clone")
    (clone.root / "README.md").write_text("# Shop\n\nParcels leave from the north dock.\n")
    clone.kk.sync()
    assert not clone.operator.store.join(url, name=name).moved
    assert "north dock" in clone.kk.recall("which dock do parcels leave from?").results[0].text


def test_leaving_gives_a_whole_store_back(a, node, url, name, refused):
    a.kk.remember("Before the snapshot.")
    a.host.store.take_snapshot()
    b = node("b")
    a.kk.remember("After it.")
    assert b.operator.store.leave().commits == a.host.store.position.seq
    assert first_line(b)["seq"] == 1 and "salt" in first_line(b)["payload"]
    assert b.kk.audit.verify() == a.kk.audit.verify()
    refused("not_joined", b.operator.store.leave)

    a.kk.remember("While it was away.")
    assert not b.operator.store.join(url, name=name).moved
    assert len(b.texts()) == 3
    b.operator.store.leave()
    b.kk.remember("Its own.")
    assert len(a.texts()) == 3
    refused("store_not_empty", b.operator.store.join, url, name=name)


def test_a_new_node_starts_from_the_snapshot_and_the_tail(a, node, monkeypatch, tmp_path):
    monkeypatch.setattr("knowledge_kernel.store.shared.transfer._ROWS_A_PART", 3)
    for rate in ("19", "20", "21"):
        a.kk.ontology.claim.set("billing", "tax/rate", rate)
    a.host.store.take_snapshot()
    covered = a.host.store.position.seq
    a.kk.remember("The tail.")
    b = node("b")
    assert first_line(b)["seq"] == covered and first_line(b)["payload"]["snapshot"]
    assert b.kk.audit.verify() == a.kk.audit.verify()
    assert b.kk.recall("billing tax rate").results[0].text.endswith("21")
    assert b.kk.store.backup(str(tmp_path / "b.tar.gz")).commits == covered + 1


def test_a_copy_that_began_with_a_snapshot_can_found_a_new_journal(a, node, machine, url, name):
    a.kk.remember("One."), a.kk.remember("Two.")
    a.host.store.take_snapshot()
    b = node("b")
    b.kk.remember("Three.")
    b.operator.store.leave(force=True)
    assert b.operator.store.join(url, name=f"{name}-anew").moved
    c = machine("c")
    c.operator.store.join(url, name=f"{name}-anew")
    assert c.texts() == ["One.", "Three.", "Two."]
    assert c.kk.audit.verify() == b.kk.audit.verify()


def test_a_replica_can_be_thrown_away_or_mended(a, b, refused):
    a.kk.remember("Kept."), a.kk.remember("Also kept.")
    b.kk.status()
    journal = b.host.store.journal.path
    b.stop()
    journal.unlink()
    assert b.start().texts() == ["Also kept.", "Kept."]
    b.stop()
    journal.write_bytes(journal.read_bytes().replace(b"Kept.", b"Gone."))
    refused("journal_damaged", b.start().kk.audit.verify)
    b.operator.store.rebuild()
    assert verify(journal) == a.host.store.position


def test_a_node_cannot_restore_or_empty_what_it_shares(a, tmp_path, refused):
    a.kk.remember("Shared.")
    backup = a.kk.store.backup(str(tmp_path)).file
    refused("store_shared", a.operator.store.restore, backup)
    refused("store_shared", a.operator.project.reset, hard=True)
    refused("store_shared", a.operator.project.reset, hard=True, apply=True)
    assert a.kk.project.reset().status == "nothing_to_do"
    assert a.texts() == ["Shared."]


def test_erasure_reaches_every_node_and_the_database(a, b, node, sql):
    id = a.kk.remember(SECRET).id
    task = a.kk.task.start(a.kk.task.create("Build").id).id
    a.kk.state.set(task, "log", f"{SECRET} " * 5000)
    a.host.store.take_snapshot()
    off, eraser = node("off"), node("eraser")
    off.kk.store.backup(str(off.host.store.folder / "backups/own.tar.gz"))
    off.stop()
    off.root.joinpath(".kk/store/daemon.log").write_text(SECRET)
    assert off.files_with(SECRET) and b.kk.recall("vault code").results

    eraser.operator.forget(id, erase=True)
    for one in (a, b, off.start(), eraser, node("new")):
        assert one.kk.recall("vault code").results == []
        assert one.files_with(SECRET) == []
        assert one.kk.audit.verify().head == eraser.host.store.position.hash
    assert SECRET.encode() not in gzip.decompress(
        (off.host.store.folder / "backups/own.tar.gz").read_bytes()
    )
    for table, column in (("entries", "line"), ("snapshots", "line"), ("blobs", "content")):
        holding = f"FROM kk.{table} WHERE journal = %(id)s AND position(%(text)s IN {column}) > 0"
        assert sql(f"SELECT count(*) {holding}", text=SECRET.encode()) == [(0,)]


def test_a_snapshot_from_before_an_erasure_is_not_stored(a, b, sql, tmp_path):
    id = a.kk.remember(SECRET).id
    position, old = a.host.store.position, tmp_path / "old.jsonl"
    old.write_bytes(a.host.store.journal.path.read_bytes())
    b.operator.forget(id, erase=True)
    take_snapshot(a.host.store.shared.reading, old, position)
    assert sql("SELECT count(*) FROM kk.snapshots WHERE journal = %(id)s") == [(0,)]


def test_a_node_of_an_older_format_is_refused_untouched(a, machine, sql, url, name, refused):
    a.kk.remember("Before the upgrade.")
    sql("UPDATE kk.journals SET format = format + 1 WHERE id = %(id)s")
    before = a.host.store.journal.path.read_bytes()
    refused("store_too_new", a.kk.recall, "upgrade")
    refused("store_too_new", a.kk.remember, "After it.")
    assert a.host.store.journal.path.read_bytes() == before
    late = machine("late")
    refused("store_too_new", late.operator.store.join, url, name=name)
    assert late.kk.status().shared is None


def test_the_password_stays_out_of_the_project(machine, tools, name, refused, caplog):
    with tools.Server() as server:
        server.sql("ALTER ROLE kk PASSWORD 'p@ss-w0rd'")
        (server.folder / "d/pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        server.sql("SELECT pg_reload_conf(), pg_sleep(0.2)")
        a = machine("a")
        wrong = server.url.replace("kk@", "kk:wr0ng@")
        error = refused("database_away", a.operator.store.join, wrong, name=name)
        assert "password authentication failed" in error.message and "wr0ng" not in str(error)
        a.operator.store.join(server.url.replace("kk@", "kk:p%40ss-w0rd@"), name=name)
        a.stop()
        a.start().kk.remember("It still gets in.")
        assert a.files_with("ss-w0rd") == [] and "ss-w0rd" not in f"{a.kk.status()}{caplog.text}"
        file = a.host.node.membership.passwords_file
        assert file.is_relative_to(Path(os.environ["KK_CONFIG_HOME"]))
        assert file.stat().st_mode & 0o077 == 0
        a.operator.store.leave()
        assert not file.exists()


@pytest.mark.parametrize("bad", ["postgresql://kk:s3cret%zz@127.0.0.1/db", "s3cret", "a\0=s3cret"])
def test_a_url_that_cannot_be_read_is_not_quoted(machine, name, refused, bad):
    a = machine("a")
    assert "s3cret" not in str(refused("invalid_arguments", a.operator.store.join, bad, name=name))
    assert a.kk.status().shared is None
