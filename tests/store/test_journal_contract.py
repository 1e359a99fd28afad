"""What a store may rely on from its journal. ``--journal postgres`` runs it on the shared one."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.store.backup import write_backup
from knowledge_kernel.store.journal import START, Position, verify
from knowledge_kernel.store.records import Audit, new_id
from knowledge_kernel.store.store import disagreements

SECRET = "the vault code is 7741"


def memories(commit):
    return [memory.id for memory in commit.changes.put(Memory)]


def erase_secret(shelf):
    def edit(changes):
        rows = [row for row in changes.nodes.values() if row.get("text") == SECRET]
        for row in rows:
            row["text"] = "[erased]"
        return bool(rows)

    def record(draft):
        return Audit(id=new_id("op"), name="erase", actor="tester", scope="default", at=draft.now)

    shelf.store.erase(edit, record, lambda content: SECRET.encode() in content)


def test_commits_come_back_in_order_from_any_position(shelf):
    assert shelf.store.position == START
    shelf.add("m1")
    first = shelf.store.position
    shelf.add("m2", "m3")
    journal = shelf.open().journal
    assert [memories(commit) for commit in journal.commits()] == [["m1"], ["m2"], ["m3"]]
    assert [commit.position.seq for commit in journal.commits(first)] == [2, 3]
    assert verify(journal.path) == journal.position


def test_it_holds_its_own_positions_and_no_others(shelf):
    shelf.add("m1")
    first = shelf.store.position
    shelf.add("m2")
    holds = shelf.store.journal.holds
    assert holds(first) and holds(shelf.store.position)
    assert not holds(Position(1, "f" * 64)) and not holds(first._replace(seq=3))


def test_a_rule_that_fails_or_changes_nothing_leaves_no_entry(shelf):
    with pytest.raises(ZeroDivisionError), shelf.write() as draft:
        draft.put(shelf.memory("m1"))
        raise ZeroDivisionError
    with shelf.write():
        pass
    assert shelf.open().position == START
    shelf.add("m2")
    assert shelf.ids() == ["m2"]


def test_each_rule_sees_every_earlier_commit(shelf):
    def count(_):
        with shelf.write() as draft:
            old = draft.get(Memory, "n")
            draft.put(shelf.memory("n", str(int(old.text) + 1 if old else 1)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(12)))
    with shelf.store.read() as graph:
        times = [audit.at for audit in sorted(graph.find(Audit), key=lambda audit: audit.seq)]
        assert graph.need(Memory, "n").text == "12"
    assert times == sorted(set(times))


def test_any_text_comes_back_as_it_went_in(shelf):
    text = "nul \0, quotes '\"\\, %(id)s, \r\n, 日本語 🙂 " + "x" * 200_000
    with shelf.write() as draft:
        draft.put(shelf.memory("m1", text))
    shelf.close()
    shelf.drop_all_that_is_derived()
    with shelf.open().read() as graph:
        assert graph.need(Memory, "m1").text == text


def test_an_erasure_rewrites_the_past_and_the_chain_holds(shelf):
    hash = shelf.store.blobs.put(SECRET.encode())
    with shelf.write() as draft:
        draft.put(shelf.memory("m1", SECRET, ref=f"blobs/{hash}"))
    before = shelf.store.position
    assert shelf.store.journal.mentions(SECRET)
    erase_secret(shelf)
    shelf.add("m2")
    shelf.close()
    shelf.drop_all_that_is_derived()
    store = shelf.open()
    assert not store.journal.mentions(SECRET) and store.blobs.hashes() == []
    assert [commit.erases for commit in store.journal.commits(before)] == [True, False]
    assert disagreements(store) == []


def test_a_backup_is_a_whole_embedded_store(shelf, tmp_path):
    shelf.add("m1", "m2")
    write_backup(shelf.folder, tmp_path / "backup.tar.gz")
    shutil.unpack_archive(tmp_path / "backup.tar.gz", tmp_path / "copy")
    assert verify(tmp_path / "copy/journal.jsonl") == shelf.store.position
