"""Following the documents of checkouts."""

import shutil
import threading
from datetime import UTC, datetime

import pytest

from knowledge_kernel.ontology.records import Claim, Memory
from knowledge_kernel.sources.documents import service as following
from knowledge_kernel.sources.documents.selection import format_of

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
    assert (said(kk), kk.knowledge.memories().memories) == ({}, [])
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
        (".github/pull_request_template.md", False),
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


def journal(host):
    return (host.store.folder / "journal.jsonl").read_text()


def test_switching_between_branches_writes_nothing_until_one_is_deleted(repo, kk, host):
    def pages(word):
        return {f"docs/{n}.md": f"# Page {n}\n\nIt says {word} {n}.\n" for n in range(40)}

    repo.commit(pages("one")).git("switch", "-qc", "other")
    kk.sync()
    repo.commit(pages("two") | {"new.md": "Only here."})
    kk.sync()
    before = journal(host)
    for branch, word in [("main", "one"), ("other", "two"), ("main", "one")]:
        repo.git("switch", "-q", branch)
        assert {text.split()[2] for text in said(kk, "it says page")} == {word}
        assert len(kk.knowledge.memories(limit=500).memories) == 42 + (word == "two")
    assert journal(host) == before
    repo.git("branch", "-qD", "other")
    kk.sync()
    assert len(active(host)) == 42


@pytest.mark.parametrize("how", ["ignored", "purged", "purged after its deletion"])
def test_a_note_that_is_ignored_or_purged_leaves_the_store(repo, kk, host, how):
    note = {"notes/pay.md": "# Salaries\n\nGrace earns ninety thousand.\n"}
    repo.write(note) if how == "ignored" else repo.commit(note)
    kk.sync()
    if how == "purged after its deletion":
        repo.commit({"notes/pay.md": None})
        assert said(kk, "grace earns") == {}
    assert "Grace earns" in journal(host)
    if how == "ignored":
        repo.write({".gitignore": "notes/"})
    else:
        repo.git("reset", "-q", "--hard", repo.git("rev-list", "--max-parents=0", "HEAD"))
    assert said(kk, "grace earns") == {}
    assert "Grace earns" not in journal(host) and "Salaries" not in journal(host)
    repo.write(note | {".gitignore": ""})
    assert list(said(kk, "grace earns")) == ["Grace earns ninety thousand."]
    assert kk.audit.verify().ok


def test_a_file_that_yields_nothing_says_why_each_time(repo, kk):
    repo.write({"empty.html": "<html><body><img src='a.png'></body></html>"})
    for problems in (kk.sync().problems, *(kk.import_("empty.html").problems for _ in range(2))):
        assert [(p.file, p.code) for p in problems] == [("empty.html", "nothing_found")]


@pytest.mark.parametrize("followed", [True, False])
def test_an_extracted_rule_names_its_note(repo, kk, followed):
    for lead in ("", "An introduction.\n\n"):
        repo.write({"style.md": f"# Style\n\n{lead}## Rules\n\n- Never commit generated files.\n"})
        kk.sync() if followed else kk.import_("style.md")
        kk.ontology.extract(apply=True)
        assert [rule.source for rule in kk.rules().rules] == ["style.md"]


def test_a_memory_that_replaces_another_is_anchored_to_what_that_cited(repo, kk):
    repo.commit({"tax.py": "def rate():\n    return 1\n"})
    old = kk.remember("It is one.", cite=["tax.py:rate"])
    new = kk.remember("It is one, by law.", replaces=old.id)
    repo.write({"tax.py": "def rate():\n    return 2\n"})
    assert [entry.id for entry in kk.stale().stale] == [new.id]


def test_looking_back_at_a_date_takes_in_the_whole_day(kk):
    kk.ontology.claim.set("Billing", "port", "80", valid_from="2024-03-01T09:00")
    kk.ontology.claim.set("Billing", "port", "81")
    asked = ["2024-03-01", "2024-03-01T00:00", "today", str(datetime.now(UTC).date())]
    found = [[claim.value for claim in kk.knowledge.claims(as_of=day).claims] for day in asked]
    assert found == [["80"], [], ["81"], ["81"]]


def test_looking_at_a_branch_without_its_note_withdraws_no_extracted_rule(repo, kk):
    repo.commit({"style.md": "# Style\n\n## Rules\n\n- Never commit generated files.\n"})
    kk.sync(), kk.ontology.extract(apply=True)
    repo.git("switch", "-qc", "side")
    repo.commit({"style.md": "# Style\n\nAnything goes.\n"}), kk.sync()
    repo.git("switch", "-q", "main"), kk.sync()
    assert kk.cypher("MATCH (c:Claim) RETURN c.version, c.status").rows == [[1, "current"]]
