"""Writes that arrive together share one flush and one transaction."""

import errno
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from knowledge_kernel.ontology.records import Memory, Next
from knowledge_kernel.store import journal
from knowledge_kernel.store.journal import verify
from knowledge_kernel.store.records import Audit
from knowledge_kernel.store.store import disagreements


def together(store, *writes):
    """Start each write once the one before it waits for the writer's lock. Returns the futures."""
    with ThreadPoolExecutor(len(writes)) as threads, store.still():
        futures = []
        for write in writes:
            futures.append(threads.submit(write))
            while len(store._writer._waiting) < len(futures):
                time.sleep(0.001)
    return futures


@pytest.fixture
def flushes(monkeypatch, database):
    if database:
        pytest.skip("not applicable: a node stores each commit by itself")
    seen, flush = [], journal.flush
    monkeypatch.setattr(journal, "flush", lambda file: (seen.append(file), flush(file)))
    return seen


def adding(shelf, *ids):
    return [lambda id=id: shelf.add(id) for id in ids]


def test_waiting_writers_share_one_flush_and_keep_their_own_commits(shelf, flushes):
    shelf.add("m0")
    flushes.clear()
    for future in together(shelf.store, *adding(shelf, "m1", "m2", "m3")):
        future.result()
    assert (len(flushes), verify(shelf.journal).seq) == (1, 4)
    with shelf.store.read() as graph:
        audits = sorted(graph.find(Audit), key=lambda audit: audit.at)
    assert [audit.seq for audit in audits] == [1, 2, 3, 4]
    assert sorted(audit.touched for audit in audits) == [("m0",), ("m1",), ("m2",), ("m3",)]
    assert disagreements(shelf.store) == []


def test_memories_that_arrive_together_are_one_group_and_are_recalled(kk, host, flushes):
    kk.remember("The first memory makes the tables.")
    host.start_services()
    kk.sync()
    flushes.clear()
    words = ["alpaca", "bison", "camel", "dingo"]
    together(host.store, *(lambda word=word: kk.remember(word) for word in words))
    assert len(flushes) == 1
    assert [kk.recall(word).results[0].text for word in words] == words


def test_a_rule_sees_the_name_that_the_commit_before_it_gave(kk, host, flushes):
    kk.ontology.entity.create("Billing")
    kk.remember("Billing makes the tables.")
    together(
        host.store,
        lambda: kk.ontology.entity.create("Checkout"),
        lambda: kk.remember("Checkout is slow."),
    )
    with host.store.read() as graph:
        assert graph.count("MENTIONS") == 2


def test_nothing_is_acknowledged_or_read_before_the_flush(shelf, flushes, monkeypatch):
    shelf.add("m0")
    acknowledged, during = [], []

    def flush(_):
        with ThreadPoolExecutor(1) as reader:
            during.append((reader.submit(shelf.ids).result(), [*acknowledged]))

    def repeat():
        with shelf.write() as draft:
            draft.put(draft.need(Memory, "m1"))

    monkeypatch.setattr(journal, "flush", flush)
    writes = [*adding(shelf, "m1"), repeat, *adding(shelf, "m2")]
    together(shelf.store, *(lambda write=write: acknowledged.append(write()) for write in writes))
    assert (during, len(acknowledged)) == ([(["m0"], [])], 3)


@pytest.mark.parametrize("scans", [False, True], ids=["at its end", "during a draft"])
def test_a_group_that_fails_fails_every_writer_that_saw_it(shelf, flushes, monkeypatch, scans):
    shelf.add("m0")
    faults = iter([OSError(errno.EIO, "The disk failed.")])

    def flush(_):
        if fault := next(faults, None):
            raise fault

    def follow():
        with shelf.write() as draft:
            draft.put(shelf.memory("m2", draft.need(Memory, "m1").text))
            if scans:
                draft.find(Memory)

    monkeypatch.setattr(journal, "flush", flush)
    futures = together(shelf.store, *adding(shelf, "m1"), follow)
    assert [future.exception().errno for future in futures] == [errno.EIO] * 2
    shelf.add("m3")
    assert (shelf.ids(), disagreements(shelf.store)) == (["m0", "m3"], [])


def test_a_refused_rule_takes_nothing_from_the_group(shelf, flushes):
    def refuse():
        with shelf.write() as draft:
            draft.put(shelf.memory("refused"))
            raise LookupError

    shelf.add("m0")
    futures = together(shelf.store, *adding(shelf, "m1"), refuse, *adding(shelf, "m2"))
    assert [bool(future.exception()) for future in futures] == [False, True, False]
    assert shelf.ids() == ["m0", "m1", "m2"]


def test_racing_rules_see_all_that_came_before_them(shelf):
    """Each rule checks what it reads against a model, which the writer's lock protects."""
    texts, edges = {}, set()

    def write(seed):
        dice = random.Random(seed)
        for step in range(15):
            with shelf.write() as draft:
                one, other = dice.sample("abcde", 2)
                found = draft.get(Memory, one)
                assert (found and found.text) == texts.get(one)
                move = dice.random()
                if move < 0.6 or not {one, other} <= texts.keys():
                    texts[one] = draft.put(shelf.memory(one, f"{seed}.{step}")).text
                elif move < 0.8:
                    draft.put(Next.between(found, Memory.handle_of(other)))
                    edges.add((one, other))
                elif move < 0.9:
                    assert dict(draft.query("MATCH (m:Memory) RETURN m.id, m.text")) == texts
                    assert {(e.source.id, e.target.id) for e in draft.edges(Next)} == edges
                else:
                    draft.remove(found)
                    del texts[one]
                    edges.difference_update([ends for ends in edges if one in ends])

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write, range(8)))
    assert (shelf.ids(), disagreements(shelf.store)) == (sorted(texts), [])


@pytest.mark.parametrize("torn", [1, 2, 3])
def test_a_group_with_a_page_missing_is_cut_at_the_hole(shelf, flushes, torn):
    shelf.add("m0")
    together(shelf.store, *adding(shelf, "m1", "m2", "m3"))
    shelf.close()
    lines = shelf.journal.read_bytes().splitlines(keepends=True)
    lines[torn] = lines[torn][:200] + bytes(50) + lines[torn][250:]
    shelf.journal.write_bytes(b"".join(lines))
    shelf.drop_all_that_is_derived()
    shelf.open()
    assert shelf.ids() == ["m0", "m1", "m2"][:torn]
    [aside] = shelf.folder.glob("journal.torn-*")
    assert aside.read_bytes() == b"".join(lines[torn:])


def test_a_hole_before_the_last_group_is_damage(shelf, flushes, refused):
    shelf.add("m0")
    together(shelf.store, *adding(shelf, "m1", "m2"))
    shelf.close()
    damaged = bytes(20).join([shelf.journal.read_bytes()[:200], shelf.journal.read_bytes()[220:]])
    shelf.journal.write_bytes(damaged)
    shelf.drop_all_that_is_derived()
    refused("journal_damaged", shelf.open)
    assert shelf.journal.read_bytes() == damaged
