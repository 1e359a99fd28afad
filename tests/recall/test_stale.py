import pytest

from knowledge_kernel.server.mcp.replies import rules_as_text


@pytest.fixture
def repo(root, repository):
    return repository(root).init().commit({"tox.ini": "[tox]\n", "ci.py": "def run_tests(): 1\n"})


@pytest.fixture
def host(repo, host):
    return host


def test_what_is_stale_is_marked_and_gives_way_to_what_is_fresh(kk, repo):
    query = "How do the tests run?"
    old = kk.remember("The tests run with tox.", cite=["tox.ini"]).id
    new = kk.remember("We moved to nox, which runs each session of tests.").id
    assert [hit.id for hit in kk.recall(query, limit=5).results] == [old, new]
    repo.commit({"tox.ini": None}, "Move to nox")
    recalled = kk.recall(query, limit=5, prompt=True)
    first, second = recalled.results
    assert (first.id, second.id) == (new, old)
    assert first.score >= second.score
    assert "stale" not in first
    assert second.stale.path == "tox.ini"
    assert "Move to nox" in second.stale.reason
    assert f"STALE, check it before you rely on it: {second.stale.reason}" in recalled.text
    past = kk.recall(query, as_of=second.at).results
    assert past and not any("stale" in hit for hit in past)


def test_a_stale_rule_is_marked_and_still_binds(kk, repo):
    rule = kk.rule.add("Call run_tests before each push.").id
    repo.write({"ci.py": ""})
    [shown] = kk.recall("push a fix").constraints
    assert (shown.id, shown.stale.symbol) == (rule, "run_tests")


def test_every_reply_that_gives_it_marks_it(kk, repo):
    rule = kk.rule.add("Test before each push.", cite=["tox.ini"]).id
    fact = kk.ontology.claim.set("CI", "tests/runner", "tox", cite=["tox.ini"]).id
    kk.ontology.claim.set("CI", "tests/host", "ours")
    memory = kk.remember("CI is slow.", cite=["tox.ini"]).id
    assert "STALE" not in kk.boot().text
    repo.write({"tox.ini": None})
    marked = [line for line in kk.boot().text.splitlines() if "STALE" in line]
    assert ["Test before" in marked[0], "runner" in marked[1], len(marked)] == [True, True, 2]
    assert set(kk.rules().stale) == {rule}
    assert "STALE" in rules_as_text(kk.rules())
    assert set(kk.knowledge.entity("CI").stale) == {rule, fact, memory}
    assert set(kk.knowledge.claims("CI").stale) == set(kk.knowledge.tree("CI").stale) == {fact}
    assert set(kk.knowledge.why(fact).stale) == {fact}
    assert set(kk.knowledge.memories().stale) == {memory}
