"""Following the documents of checkouts."""

import shutil
import threading

import pytest

from knowledge_kernel.ontology.documents import following
from knowledge_kernel.ontology.documents.choice import format_of
from knowledge_kernel.ontology.records import Claim, Memory

DEPLOYS = "# Deploys\n\n## When\n\nDeploys go out on {}.\n\n## Who\n\nThe pilot on call deploys.\n"


@pytest.fixture
def repo(root, repository):
    return repository(root).init().commit({"docs/deploys.md": DEPLOYS.format("Tuesdays")})


def said(kk, query="deploys"):
    return {hit.text: hit.ref for hit in kk.recall(query, limit=10).results}


def days(kk):
    return [text.split()[-1] for text in said(kk) if "go out" in text]


def active(host):
    with host.store.read() as graph:
        return sorted(memory.text for memory in graph.find(Memory, status="active"))


def test_an_edit_a_deletion_and_a_change_of_branch_show_in_the_next_reply(repo, kk, client, host):
    assert days(kk) == []
    assert kk.sync().documents == 1
    assert days(kk) == days(client(agent="reviewer")) == ["Tuesdays."]

    repo.git("switch", "-qc", "later")
    repo.write({"docs/deploys.md": "\n\n" + DEPLOYS.format("Fridays")})
    assert said(kk) == {
        "Deploys go out on Fridays.": "docs/deploys.md:7",
        "The pilot on call deploys.": "docs/deploys.md:11",
    }
    repo.git("commit", "-qam", "Later")
    repo.git("switch", "-q", "main")
    assert days(kk) == ["Tuesdays."]
    repo.write({"docs/deploys.md": None})
    assert (said(kk), active(host)) == ({}, [])
    assert kk.audit.verify().ok


def test_worktrees_see_their_own_text_and_taking_turns_writes_nothing(
    repo, kk, host, client, tmp_path
):
    kk.sync()
    other = repo.worktree(tmp_path / "other")
    other.commit({"docs/deploys.md": DEPLOYS.format("Fridays")})
    there = client(cwd=other.root, checkout=other.root)
    assert days(there) == ["Fridays."]
    position = host.store.position
    assert [days(kk), days(there), days(kk)] == [["Tuesdays."], ["Fridays."], ["Tuesdays."]]
    assert host.store.position == position

    shutil.rmtree(other.root)
    repo.write({"notes.md": "More."})
    kk.sync()
    host.service(following.Documents).close()
    assert "Deploys go out on Fridays." not in active(host)


def test_what_was_imported_is_not_told_twice_and_what_was_forgotten_stays_so(repo, kk):
    kk.import_("docs")
    kk.forget(kk.recall("pilot on call").results[0].id)
    kk.sync()
    repo.write({"docs/deploys.md": DEPLOYS.format("Fridays").replace("Who", "By whom")})
    assert list(said(kk)) == ["Deploys go out on Fridays."]


def test_properties_are_recalled_and_change_no_claim(repo, kk, host):
    repo.write({"docs/billing.md": "---\nowner: Payments Team\n---\n# Billing\nIt bills."})
    kk.sync()
    assert kk.recall("owner of billing").results[0].text == "owner: Payments Team"
    with host.store.read() as graph:
        assert graph.find(Claim) == []


def test_rules_ignored_files_and_cold_storage_are_no_documents(repo, kk, host):
    files = ["CLAUDE.local.md", "style.md", "archive/old.md", "drafts/a.md", "secret.md"]
    repo.write(dict.fromkeys(files, "Left out.") | {"AGENTS.md": "@style.md\n"})
    repo.write({".kkignore": "drafts/", ".gitignore": "secret.md"})
    (repo.root / "broken.md").write_bytes(bytes(range(256)) * 4)
    assert [(p.file, p.code) for p in kk.sync().problems] == [("broken.md", "binary_file")]
    assert "Left out." not in active(host)
    repo.write({".kkignore": "docs/"})
    assert said(kk, "deploys left out") == {"Left out.": "drafts/a.md:1"}


@pytest.mark.parametrize(
    ("path", "is_document"),
    [
        *[(p, True) for p in ("README", "src/app/README.md", "docs/a.html", ".github/SECURITY.md")],
        *[(p, False) for p in ("src/index.html", "tests/fixtures/a.md", "vendor/x/README.md")],
    ],
)
def test_pages_of_the_program_and_other_peoples_files_are_passed_over(path, is_document):
    assert bool(format_of(path)) == is_document


def test_a_reply_says_when_reading_goes_on_and_never_gives_the_old_text(repo, kk, monkeypatch):
    kk.sync()
    go, read = threading.Event(), following.read_version
    monkeypatch.setattr(following, "read_version", lambda *args: go.wait(60) and read(*args))
    monkeypatch.setattr(following, "_WAIT_FOR_FEW", 0)
    repo.write({"docs/deploys.md": DEPLOYS.format("Fridays")})
    reply = kk.recall("deploys")
    go.set()
    assert (reply.results, "1 document still to be read" in reply.notices[0]) == ([], True)
    kk.sync()
    assert (days(kk), kk.recall("deploys").notices) == (["Fridays."], [])


def test_a_superseded_record_is_marked_and_ranks_below_its_successor(repo, kk):
    def record(title, status, decision):
        return (
            f"# {title}\n\nDate: 2023-02-01\n\n## Status\n\n{status}\n\n## Decision\n\n{decision}\n"
        )

    old = "We store the orders in a MySQL database."
    repo.write({"adr/1.md": record("1. Database for orders", "Superseded by [2](2.md)", old)})
    repo.write(
        {"adr/2.md": record("2. Move to PostgreSQL", "Accepted", "Orders go in PostgreSQL.")}
    )
    kk.sync()
    hits = kk.recall("which database do we store the orders in?", limit=10).results
    [replaced] = [hit for hit in hits if hit.text == old]
    assert (hits[0].source, hits[0].get("outdated"), replaced.outdated) == ("adr/2.md", None, True)
    assert replaced.heading == "1. Database for orders (superseded by 2) > Decision"


def test_a_long_memory_gives_the_part_that_matches_when_the_budget_is_small(kk):
    filler = "The meeting went on about nothing in particular. " * 430
    kk.remember(f"{filler}The vault key rotates every ninety days. {filler}")
    [hit] = kk.recall("how often does the vault key rotate?", budget=2000).results
    assert hit.excerpt and "The vault key rotates every ninety days." in hit.text
    assert kk.recall("vault key", budget=40).tokens in range(10, 41)
    assert len(kk.recall("vault key").results[0].text) > 42_000


def test_far_worse_results_are_listed_only_when_a_number_is_asked_for(kk):
    kk.remember("Refunds failed in March because two jobs locked the same wallet.")
    kk.remember("The plants in the office failed to flower.")
    query = "why did the refunds fail?"
    assert (len(kk.recall(query).results), len(kk.recall(query, limit=5).results)) == (1, 2)
