"""An idle store gives memory back, and answers as before."""

import os
import shutil
import threading

from knowledge_kernel.store.store import Store, disagreements


def log_bytes(host):
    return sum(log.stat().st_size for log in host.store.graph.folder.glob("*.wal"))


def test_a_short_rest_makes_a_checkpoint_only_for_many_kinds_of_edge(kk, host):
    kk.remember("A memory has no edge.")
    host.rest(long=False)
    assert log_bytes(host)
    kk.ontology.claim.set("shop", "data/engine", "PostgreSQL")
    kk.task.create("Try", about=["shop"])
    host.rest(long=False)
    assert not log_bytes(host)


def test_the_rest_after_a_bulk_load_closes_the_graph_once(kk, host):
    kk.ontology.apply(edits=[{"op": "entity create", "name": f"e{n}"} for n in range(140)])
    for closes in (True, False):
        database = host.store.graph.database
        host.rest(long=False)
        assert database.raw.is_closed is closes


def test_a_long_rest_closes_the_graph_until_it_is_used(shelf, monkeypatch):
    monkeypatch.delattr(Store, "rebuild_graph")  # It would hide a fault.
    for id in ("m1", "m2"):
        shelf.add(id)
        database = shelf.store.graph.database
        shelf.store.rest(long=True)
        assert database.raw.is_closed
    assert (shelf.ids(), disagreements(shelf.store)) == (["m1", "m2"], [])
    shelf.store.rest(long=True)
    shelf.open()
    assert shelf.ids() == ["m1", "m2"]


def test_a_rest_leaves_the_graph_to_a_reader(shelf):
    shelf.add("m1")
    with shelf.store.read() as graph:
        resting = threading.Thread(target=shelf.store.rest, kwargs={"long": True})
        resting.start()
        resting.join()
        assert graph.count("Memory") == 1


def test_a_graph_that_is_removed_during_a_rest_is_rebuilt(kk, host):
    id = kk.remember("Worth keeping.").id
    host.rest(long=True)
    shutil.rmtree(host.store.graph.folder)
    assert [memory.id for memory in kk.knowledge.memories().memories] == [id]


def test_a_long_rest_replaces_a_file_that_has_grown_too_large(shelf, monkeypatch):
    shelf.add("m1")
    monkeypatch.setattr("knowledge_kernel.store.graph._BLOAT_SLACK_BYTES", 0)
    with shelf.graph.open("rb") as old:
        shelf.store.rest(long=True)
        assert not os.path.samestat(os.fstat(old.fileno()), shelf.graph.stat())
    assert shelf.ids() == ["m1"]
