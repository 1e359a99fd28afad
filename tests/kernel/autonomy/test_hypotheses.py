import pytest


@pytest.fixture
def guess(kk):
    return kk.hypothesis.create(
        "The cache is cold", about="api", slot="speed/cause", value="cache"
    ).id


def test_status_follows_independent_evidence_and_proposes_a_claim(kk, guess):
    assert (
        kk.hypothesis.support(guess, "First requests are slow.", strength=1).status == "supported"
    )
    confirmed = kk.hypothesis.support(guess, "Warming it removes the delay.")
    assert confirmed.status == "confirmed"
    kk.ontology.proposal.apply([confirmed.hypothesis.proposal_id])
    claims = kk.cypher("MATCH (c:Claim)-[:SUPPORTED_BY]->(m) RETURN c.slot, c.value, count(m)")
    assert claims.rows == [["speed/general/cause", "cache", 2]]


def test_the_same_evidence_counts_once(kk, guess):
    memory = kk.remember("It is slow.", speaker="Ana").id
    once = kk.hypothesis.support(guess, memory).belief
    kk.hypothesis.support(guess, memory)
    kk.hypothesis.support(guess, "it is  SLOW")
    again = kk.hypothesis.support(guess, "Really slow.", speaker="Ana")
    assert (again.belief, again.status) == (once, "supported")
    assert sum(piece.counted for piece in again.evidence) == 1 and len(again.evidence) == 3


def test_contradiction_withdraws_the_proposal_and_then_rejects(kk, guess):
    kk.hypothesis.support(guess, "One.")
    kk.hypothesis.support(guess, "Two.")
    statuses = [kk.hypothesis.contradict(guess, f"No {n}.").status for n in range(4)]
    assert statuses == ["supported", "open", "weakened", "rejected"]
    assert kk.ontology.proposal.list().proposals == []


def test_forgotten_evidence_stops_counting(kk, guess, refused):
    memory = kk.hypothesis.support(guess, "One.").evidence[0].id
    kk.forget(memory)
    assert kk.hypothesis.show(guess).belief == 0.5
    refused("evidence_inactive", kk.hypothesis.support, guess, memory)
    refused("not_found", kk.hypothesis.support, guess, "mem_0123456789abcdef")


def test_rivals_share_a_question_and_scopes_share_nothing(kk, client, guess, refused):
    rival = kk.hypothesis.create("The disk is slow", about="api", slot="speed/cause", value="disk")
    assert [other.id for other in rival.rivals] == [guess] and guess in rival.advice
    assert kk.hypothesis.create("the cache is COLD.").id == guess
    assert client(agent="b").hypothesis.list().hypotheses == []
    refused("not_found", client(agent="b").hypothesis.support, guess, "One.")
