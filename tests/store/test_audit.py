"""``kk audit``, and how the store's own faults reach a caller."""

import pytest

from knowledge_kernel.store.engine import EngineError, transaction
from knowledge_kernel.store.locks import lock_store

TAMPERING = {
    "1 rows of Memory differ": "MATCH (m:Memory) WHERE m.text = 'one' SET m.text = 'other'",
    "1 rows of Entity differ": "CREATE (:Entity {id: 'ent_stray'})",
    "1 rows of NEXT differ": "MATCH ()-[e:NEXT]->() DELETE e",
    "1 rows of NEXT are there twice": "MATCH (a)-[:NEXT]->(b) CREATE (a)-[:NEXT]->(b)",
}


@pytest.fixture
def root(root, without_embeddings):
    return without_embeddings(root)


def test_verify_names_each_way_in_which_the_graph_can_leave_the_journal(kk, host, refused):
    kk.remember("one", session="s"), kk.remember("two", session="s")
    kk.ontology.entity.create("shop")
    for problem, statement in TAMPERING.items():
        with host.store.graph.database.connection() as connection, transaction(connection):
            connection.run(statement)
        assert (
            refused("store_inconsistent", kk.audit.verify)
            .details["problems"][0]
            .startswith(problem)
        )
        host.store.rebuild_graph()
    seq, head = host.store.position
    assert kk.audit.verify() == {"ok": True, "commits": seq, "head": head}


def test_verify_names_a_damaged_blob_and_an_index_that_lags(kk, host, refused):
    blob = host.store.blobs.folder / host.store.blobs.put(b"whole")
    blob.write_bytes(b"rotten")
    assert blob.name in refused("store_inconsistent", kk.audit.verify).message
    blob.unlink()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(host.store, "followers", [])
        unindexed = kk.remember("Never indexed.")
    assert unindexed.id in refused("store_inconsistent", kk.audit.verify).message


def test_the_log_shows_a_scopes_own_commits_newest_first(kk, client):
    first, second = kk.remember("one").id, kk.remember("two").id
    client(agent="other").remember("private")
    latest = kk.audit.log(limit=2).operations
    assert [commit.touched[0] for commit in latest] == [second, first]
    assert [commit.reply for commit in latest] == [None, None]
    assert kk.audit.log(first).operations == latest[1:]


def test_saved_audits_are_listed_with_their_questions(kk, refused):
    audits = kk.audit.list().audits
    assert audits and all(a.question[0].isupper() and "RETURN" in a.query for a in audits)
    assert audits[0].name in refused("audit_not_found", kk.audit.run, "nothing").hint


def test_a_store_has_one_owner_and_one_engine(kk, host, engine, refused, monkeypatch):
    refused("store_locked", lock_store, host.project.store, timeout=0)
    assert "kk audit verify" in refused("unknown_operation", kk.call, "audit verfy").hint
    other = "kuzu" if engine == "ladybug" else "ladybug"
    monkeypatch.setattr("knowledge_kernel.store.engine.find_spec", lambda name: name)
    refused("already_initialised", kk.call, "init", engine=other)
    monkeypatch.setattr("knowledge_kernel.store.engine.find_spec", lambda name: None)
    assert "ladybug" in refused("missing_extra", kk.call, "init", engine="ladybug").hint


def test_a_store_in_use_is_not_taken_offline(kk, operator, host, refused, monkeypatch):
    def still_in_use(timeout):
        raise TimeoutError

    backup = kk.store.backup(host.project.root).file
    with monkeypatch.context() as patch:
        patch.setattr(host._users, "exclusive", still_in_use)
        refused("store_busy", operator.store.restore, backup)
    assert kk.remember("It goes on.").new


@pytest.mark.parametrize(
    ("fault", "code"), [(EngineError("no"), "graph_error"), (KeyError("no"), "internal_error")]
)
def test_an_unforeseen_fault_gets_a_code_and_loses_nothing(kk, refused, monkeypatch, fault, code):
    def fail(*_):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr("knowledge_kernel.store.draft.Draft.finish", fail)
        refused(code, kk.remember, "one")
    assert kk.remember("one").new
