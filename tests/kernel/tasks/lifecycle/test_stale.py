import pytest

TAX = "def compute_tax(amount):\n    return amount * {}\n"
OTHER = "def round_up(amount):\n    return int(amount) + {}\n"


@pytest.fixture
def repo(root, repository):
    files = {"tax.py": TAX.format(0.2) + OTHER.format(1), "AGENTS.md": "- Use `round_up`.\n"}
    return repository(root).init().commit(files)


@pytest.fixture
def host(repo, host):
    return host


@pytest.fixture
def pull(repo, tmp_path):
    """Brings in a commit that was made elsewhere."""
    other = repo.worktree(tmp_path / "other")

    def pull(files):
        other.commit(files, "Their change")
        repo.git("fetch", "-q", ".", "other:refs/remotes/origin/main")
        repo.git("merge", "-q", "--autostash", "origin/main")

    return pull


@pytest.fixture(params=["memory", "claim"])
def known(request, kk):
    text, cite = "The sales tax is a fifth.", ["tax.py:compute_tax"]
    if request.param == "memory":
        return kk.remember(text, cite=cite).id
    return kk.ontology.claim.set("Shop", "sales/tax", text, cite=cite).id


def test_anothers_change_stops_the_run_until_it_has_been_told(
    kk, known, begin, pull, stopped, finish
):
    task = begin("Print the sales tax")
    pull({"tax.py": TAX.format(0.25) + OTHER.format(1)})
    error = stopped(task, "context")
    assert [(d["kind"], d["claim_id"]) for d in error.details["differences"]] == [("stale", known)]
    assert "Their change" in error.message
    pack = kk.task.context(task, refresh=True)
    assert [told.id for told in (*pack.facts, *pack.memories) if told.stale] == [known]
    assert "STALE" in pack.text
    assert finish(task).made_stale == []


def test_its_own_change_is_listed_on_the_receipt(kk, known, begin, repo, pull, finish):
    task = begin("Raise the sales tax")
    pull({"tax.py": TAX.format(0.2) + OTHER.format(2)})
    repo.commit({"tax.py": TAX.format(0.25)}, "Raise it")
    stale, line = finish(task).made_stale
    assert (stale.id, line.id) == (known, "AGENTS.md:1")
    assert "a fifth" in stale.text and "Raise it" in stale.reason
    assert line.reason == "round_up in tax.py was removed by this change."
    assert kk.task.receipt(task).made_stale == [stale, line]


def test_what_was_stale_from_the_start_is_nobodys_news(known, begin, repo, pull, finish):
    pull({"tax.py": TAX.format(0.25) + OTHER.format(1)})
    task = begin("Print the sales tax")
    pull({"tax.py": TAX.format(0.3) + OTHER.format(1)})
    repo.write({"tax.py": TAX.format(0.4) + OTHER.format(1)})
    assert finish(task).made_stale == []


def test_an_edit_after_a_confirmation_is_still_its_own(kk, known, begin, repo, pull, finish):
    repo.write({"tax.py": TAX.format(0.2) + OTHER.format(2)})
    task = begin("Raise the sales tax")
    pull({"new.py": ""})
    repo.write({"tax.py": TAX.format(0.25) + OTHER.format(2)})
    kk.confirm(known)
    repo.write({"tax.py": TAX.format(0.3) + OTHER.format(2)})
    assert [entry.id for entry in finish(task).made_stale] == [known]
