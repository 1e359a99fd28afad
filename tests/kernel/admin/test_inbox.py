"""One list holds all that waits, and every decision can be found afterwards with its reason."""

import pytest


@pytest.fixture
def root(root, without_embeddings):
    return without_embeddings(root)


def decided(kk, **which):
    return {(e.title, e.status, e.reason) for e in kk.inbox(decided=True, **which).entries}


def test_decisions_on_stale_knowledge_are_found_whichever_door_they_came_through(kk, client, root):
    def settle(id, verdict, **more):
        seen = kk.call("workbench note", id=id).version
        kk.call(
            "workbench settle", id=id, seen=seen, verdict=verdict, reason="In the page.", **more
        )

    (root / "tox.ini").write_text("one")
    ids = [kk.remember(f"Note {n}.", cite=["tox.ini"]).id for n in range(6)]
    claim = kk.ontology.claim.set("Shop", "tests/runner", "tox", cite=["tox.ini"]).id
    (root / "tox.ini").write_text("two words")
    assert kk.inbox().kinds == {"stale": 7} and kk.call("workbench pulse").waiting == 7
    assert {entry.why for entry in kk.inbox().entries} == {kk.stale().stale[0].reason}
    assert kk.inbox(search="tox.ini").total == 7
    proposal = kk.ontology.entity.create("A", propose=True).id
    assert kk.inbox(limit=1).entries[0].id == proposal
    kk.ontology.proposal.reject([proposal])

    kk.confirm(ids[0], reason="At the terminal."), kk.forget(ids[1], reason="At the terminal.")
    kk.remember("A new note.", replaces=ids[2])
    settle(ids[3], "confirm"), settle(ids[4], "retire"), settle(ids[5], "replace", text="Newer.")
    settle(claim, "replace", text="nox")

    assert kk.inbox().entries == []
    assert decided(kk, kind="stale") == {
        ("Note 0.", "confirmed", "At the terminal."),
        ("Note 1.", "retired", "At the terminal."),
        ("Note 2.", "replaced", None),
        ("Note 3.", "confirmed", "In the page."),
        ("Note 4.", "retired", "In the page."),
        ("Note 5.", "replaced", "In the page."),
        ("Shop tests/general/runner: tox", "replaced", "In the page."),
    }
    assert len(decided(kk, search="TERMINAL")) == 2
    assert [entry.status for entry in kk.inbox(ids[4]).entries] == ["retired"]
    assert decided(client(agent="other")) == set()


def test_proposals_wait_in_their_scope_and_keep_the_reason_of_either_decision(kk, client):
    first, second = (kk.ontology.entity.create(name, propose=True).id for name in ("A", "B"))
    page = kk.inbox(limit=1)
    assert ([entry.id for entry in page.entries], page.total) == ([first], 2)
    assert client(agent="other").inbox().total == 0

    kk.ontology.proposal.apply([first], reason="We need it.")
    kk.ontology.proposal.reject([second], reason="We have one.")

    assert decided(kk) == {
        ("entity create A", "applied", "We need it."),
        ("entity create B", "rejected", "We have one."),
    }
