"""An idle store gives memory back, and answers as before."""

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
