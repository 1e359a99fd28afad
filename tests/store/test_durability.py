"""An acknowledged write is in the journal that the next start opens."""

import fcntl
import random
import shutil
import threading
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

from knowledge_kernel.migrations import schema
from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.operations.retries import RecentRequests
from knowledge_kernel.protocol.files import write_atomically
from knowledge_kernel.store.records import now
from knowledge_kernel.store.store import disagreements
from knowledge_kernel.store.writer import BULK_ROWS


def texts(kk):
    return sorted(memory.text for memory in kk.knowledge.memories().memories)


@pytest.fixture
def power(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "faults")
    return import_module("power")


def test_a_commit_survives_a_power_cut(power, tmp_path, engine):
    steps = [power.commit, power.blob, power.group]
    cuts = power.cut_power(tmp_path, engine, random.Random(1), steps, [0])
    assert set(cuts) == {"commit", "blob", "group"}


def test_moving_into_gits_folder_survives_a_power_cut(power, tmp_path, engine):
    steps = [power.commit, power.move_into_git]
    assert power.cut_power(tmp_path, engine, random.Random(1), steps, [0])["move_into_git"]


@pytest.mark.slow
def test_everything_survives_a_power_cut(power, tmp_path, engine):
    cuts = power.cut_power(tmp_path, engine, random.Random(1), power.EVERYTHING, [0, 0.5])
    assert set(cuts) == {step.__name__ for step in power.EVERYTHING}


def test_a_last_line_with_a_page_missing_was_never_acknowledged(shelf):
    shelf.add("m1")
    shelf.close()
    whole = shelf.journal.read_bytes()
    shelf.journal.write_bytes(whole + whole[:200] + bytes(50) + whole[250:])
    shelf.open()
    assert (shelf.ids(), shelf.journal.read_bytes()) == (["m1"], whole)


def test_the_drives_own_cache_is_flushed_where_the_system_can(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: asked.append(command))
    write_atomically(tmp_path / "file", "text")
    assert asked == [51, 51]  # The file, and its folder.


@pytest.mark.parametrize("mishap", ["deleted", "replaced"])
def test_a_journal_that_goes_under_an_open_store_is_saved(kk, operator, host, refused, mishap):
    journal = host.store.journal.path
    older = journal.read_bytes()
    kk.remember("before")
    journal.unlink() if mishap == "deleted" else write_atomically(journal, older)

    error = refused("journal_replaced", kk.remember, "after")
    refused("journal_replaced", kk.remember, "before")
    refused("journal_replaced", kk.audit.verify)
    refused("journal_replaced", kk.store.backup, "backup.tar.gz")
    refused("operator_required", kk.store.rebuild)
    assert [f.code for f in kk.doctor().findings if f.status == "error"] == ["journal_replaced"]
    [saved] = host.store.folder.glob("backups/*")
    assert str(saved) in error.hint
    operator.store.restore(saved)
    assert texts(kk) == ["before"]


@pytest.mark.parametrize("mishap", ["cut", "overwritten"])
def test_a_journal_that_is_changed_in_place_takes_no_write(shelf, refused, mishap):
    shelf.add("m1", "m2")
    whole = shelf.journal.read_bytes()
    shelf.journal.write_bytes(whole[:300] if mishap == "cut" else whole.replace(b"m2", b"m9"))
    refused("journal_replaced", shelf.add, "m3")
    shelf.journal.write_bytes(whole)
    shelf.add("m4")
    shelf.open()
    assert shelf.ids() == ["m1", "m2", "m4"]


def test_a_journal_that_goes_during_a_commit_fails_it(shelf, refused, monkeypatch):
    shelf.add("m1")
    monkeypatch.setattr(
        "knowledge_kernel.store.journal.flush", lambda _: shelf.journal.unlink(missing_ok=True)
    )
    refused("journal_replaced", shelf.add, "m2")
    assert shelf.ids() == ["m1"]


def test_a_true_copy_in_the_journals_place_is_written_to(shelf):
    shelf.add("m1")
    write_atomically(shelf.journal, shelf.journal.read_bytes())
    shelf.add("m2")
    shelf.open().rebuild_graph()
    assert shelf.ids() == ["m1", "m2"]


def test_a_longer_journal_of_another_history_is_not_accepted_silently(shelf, refused):
    shelf.add("a1", "a2", "a3")
    shelf.close()
    other = shelf.journal.read_bytes()
    shutil.rmtree(shelf.folder)
    shelf.folder.mkdir()
    shelf.open()
    shelf.add("m1")
    shelf.close()
    shelf.journal.write_bytes(other)
    refused("journal_behind", shelf.open)


def leave_free(monkeypatch, size):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=size))


def test_a_nearly_full_disk_refuses_writes_until_there_is_room(kk, host, refused, monkeypatch):
    kk.remember("before")
    with monkeypatch.context() as patch:
        leave_free(patch, 1 << 20)
        refused("disk_full", kk.remember, "refused")
        with host.offline():
            pass
        assert texts(kk) == ["before"]
    kk.remember("after")
    assert (texts(kk), kk.audit.verify().ok) == (["after", "before"], True)


def test_with_no_room_for_a_checkpoint_a_large_commit_stays_in_the_log(shelf, monkeypatch):
    shelf.add("m1")
    size = shelf.graph.stat().st_size
    leave_free(monkeypatch, 6 << 20)
    with shelf.write() as draft:
        for n in range(BULK_ROWS):
            draft.put(shelf.memory(f"pad{n}"))
    shelf.open()
    assert (len(shelf.ids()), shelf.graph.stat().st_size) == (BULK_ROWS + 1, size)


def test_order_does_not_follow_a_clock_that_steps_back(kk, host, monkeypatch):
    def yesterday():
        return now() - timedelta(days=1)

    kk.ontology.claim.set("db", "setup/engine", "first")
    monkeypatch.setattr("knowledge_kernel.store.store.now", yesterday)
    for value in ("second", "third"):
        kk.ontology.claim.set("db", "setup/engine", value)
        assert [hit.text.split()[-1] for hit in kk.recall("db engine").results] == [value]
        with host.offline():
            pass
    monkeypatch.setattr("knowledge_kernel.kernel.admin.doctor.store.now", yesterday)
    assert "clock_behind" in [finding.code for finding in kk.doctor().findings]
    commits = [commit.seq for commit in kk.audit.log().operations]
    assert commits == sorted(commits, reverse=True)


def test_a_table_costs_nothing_until_it_has_a_row(shelf):
    shelf.add("m1")
    with shelf.store.read() as graph:
        assert graph.query("MATCH (t:Task)-[:HAS_RUN]->(r:Run) RETURN r.id") == []
        assert [graph.count(table) for table in ("Task", "Memory")] == [0, 1]
        assert graph.tables == {"JournalPosition", "Operation", "Memory"}
        optional = "MATCH (m:Memory) OPTIONAL MATCH (m)-[:MENTIONS]->(e:Entity) RETURN m.id, e.id"
        assert graph.query(optional) == [["m1", None]]
        assert graph.query("MATCH (t:Task) RETURN count(*)") == [[0]]
    assert disagreements(shelf.open()) == []


def test_readers_may_create_tables_while_others_write(shelf):
    def read(tables):
        for table in tables:
            with shelf.store.read() as graph:
                counts.append(graph.query(f"MATCH (n:{table}) RETURN count(*)")[0][0])
                assert len(graph.find(Memory)) == graph.count("Operation")

    unused = [name for name, table in schema().items() if not table.ends][5:17]
    counts = []
    readers = [threading.Thread(target=read, args=(unused[n::3],)) for n in range(3)]
    for reader in readers:
        reader.start()
    shelf.add(*(f"m{n}" for n in range(30)))
    for reader in readers:
        reader.join()
    assert (counts, disagreements(shelf.store)) == ([0] * 12, [])


def test_a_request_id_is_for_one_request(client, host, refused):
    again = client(request_id="same")
    first = again.remember("one", session="s")
    refused("request_id_reused", again.task.create, "Another command")
    host._recent = RecentRequests()  # As after a restart.
    refused("request_id_reused", again.remember, "two", session="s")
    assert again.remember("one", session="s") == first
    assert texts(client()) == ["one"]


def test_a_job_too_refuses_a_used_id_and_a_refusal_frees_it(kk, client, refused):
    one, other = (kk.task.create(title).id for title in ("One", "Other"))
    again = client(request_id="same")
    refused("not_found", again.task.start, "task_none")
    again.task.start(one)
    refused("request_id_reused", again.task.start, other)


def test_the_engines_log_is_not_trusted_after_a_power_cut(shelf, tmp_path, monkeypatch):
    with shelf.write() as draft:
        draft.put(shelf.memory("a", "x" * 9000))
    shutil.copytree(shelf.folder, afterwards := tmp_path / "afterwards")
    log = afterwards / "graph" / f"{shelf.graph.name}.wal"
    log.write_bytes(log.read_bytes().replace(b"x" * 4096, bytes(4096), 1))
    monkeypatch.setattr("psutil.boot_time", lambda: 0.0)
    shelf.folder = afterwards
    assert (disagreements(shelf.open()), shelf.ids()) == ([], ["a"])
