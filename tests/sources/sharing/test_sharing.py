import shutil

import pytest

REGION = "claims/billing-deploy-general-region.toml"
KEY = "ghp_" + "a1" * 18


def region(member, kk=None):
    return [fact.split()[-1] for fact in member.facts(kk) if fact.startswith("Billing region")]


def notices(member):
    return " ".join(member.kk.rules().notices)


def test_a_fresh_clone_knows_it_all_under_the_same_ids_and_writes_the_same_bytes(ada, join):
    (ada.root / "tax.py").write_text("def rate():\n    return 1\n")
    ontology = ada.kk.ontology
    ontology.entity.create("Billing", type="system", aliases=["Invoicing"], description="Bills.")
    ontology.entity.pin("Billing")
    for name in ("Bob", "Ada"):
        ontology.claim.add("Billing", "team/member", name, confidence=0.5)
    ada.client(agent="shared").ontology.claim.set("Ledger", "money/unit", "c", kind="constraint")
    ontology.link.create("Billing", "depends_on", "Ledger", reason="Posts to it.")
    rule = ada.kk.rule.add("Leave gen/ alone.", protect=["gen/"], check="true", applies_to=["a/"])
    memory = ada.kk.remember("The rate is fixed.", cite=["tax.py:rate"], tags=["t"], share=True)
    ada.repo.write({"tax.py": "def rate():\n    return 2\n"})
    ada.push()
    bob = join("bob")
    assert bob.facts() == ada.facts()
    rules = {r.id: r for r in bob.kk.rules(["a/b.py"]).rules}
    assert len(rules) == 2
    assert (rules[rule.id].check, rules[rule.id].protects) == ("true", ["gen/"])
    assert rules[rule.id].source.startswith(".kk/knowledge/rules/leave-gen-alone_")
    assert [entry.id for entry in bob.kk.stale().stale] == [memory.id]
    assert bob.kk.share().written == []
    assert bob.git("status", "--porcelain") == ""
    shutil.rmtree(bob.folder)
    assert bob.kk.share().counts == {
        "facts": 3,
        "rules": 2,
        "links": 1,
        "entities": 3,
        "memories": 1,
    }
    assert bob.files() == ada.files()


def test_what_is_private_stays_out(ada, refused):
    before = ada.files()
    ada.client(agent="mine").ontology.claim.set("Diary", "mood", "fine")
    ada.kk.remember("Not for the team.")
    ada.kk.task.create("Do it", about=["Billing"])
    assert "secret" in ada.set("Billing", "token", KEY, keep_secrets=True).notices[0]
    ada.kk.recall("billing region")
    refused("scope_not_shared", ada.client(agent="mine").remember, "Mine.", share=True)
    assert (ada.kk.share().written, ada.files()) == ([], before)


def test_a_pull_makes_a_version_with_its_commit_and_stops_a_stale_completion(ada, join, refused):
    bob = join("bob")
    task = bob.kk.task.create("Note the region", type="docs", about=["Billing"], outputs=["a.md"])
    bob.kk.task.start(task.id)
    (bob.root / "a.md").write_text("It runs in eu-west-1.")
    ada.set("Billing", "deploy/region", "us-east-1")
    ada.git("commit", "-qam", "Move east", "--author", "Ada Byron <ada@example.com>")
    ada.push()
    bob.pull()
    [why] = bob.kk.knowledge.why("Billing", "deploy/region").claims
    assert (why.claim.version, why.claim.actor) == (2, "Ada Byron")
    commit = ada.git("rev-parse", "HEAD~")[:12]
    assert [each.text for each in why.evidence] == [f"Commit {commit} by Ada Byron: Move east"]
    assert "us-east-1" in str(
        refused("completion_refused", bob.kk.task.complete, task.id, summary="Done.").details
    )
    assert task.id in str(bob.kk.knowledge.impact(why.claim.id))


def test_neighbours_merge_and_one_fact_changed_twice_conflicts(ada, join):
    bob = join("bob")
    for member, key in ((ada, "a"), (bob, "b")):
        member.set("Billing", f"deploy/{key}", "1")
        member.set("New", f"deploy/{key}", "1")
    ada.push()
    bob.repo.commit()
    bob.pull()
    assert len(bob.facts()) == 5
    ada.set("Billing", "deploy/region", "north")
    ada.push()
    bob.set("billing", "Deploy/Region", "south")
    bob.repo.commit()
    with pytest.raises(AssertionError):
        bob.pull()
    conflicted = bob.files()
    assert f"{REGION}:1: It has git's conflict markers" in notices(bob)
    assert region(bob) == ["south"]
    assert "not overwritten" in bob.set("Billing", "deploy/region", "west").notices[0]
    assert bob.files() == conflicted
    bob.git("checkout", "--theirs", bob.folder / REGION)
    assert (region(bob), notices(bob)) == (["north"], "")


def test_files_can_be_edited_added_moved_and_deleted_by_hand(ada):
    ada.edit(REGION, '"eu-west-1"]', '"north"]  # For now.')
    assert region(ada) == ["north"]
    assert ada.kk.share().written == []
    ada.git("checkout", ".")
    assert region(ada) == ["eu-west-1"]
    (ada.folder / REGION).rename(ada.folder / "mine.toml")
    ada.set("Billing", "deploy/region", "south")
    assert set(ada.files()) == {"format.toml", "mine.toml"}
    ada.repo.commit().write({".kk/knowledge/twin.toml": 'fact = ["billing", "deploy/region", "x"]'})
    assert "mine.toml states the same thing" in notices(ada)
    (ada.folder / "mine.toml").unlink()
    assert region(ada) == ["x"]
    ada.repo.commit().write({".kk/knowledge/twin.toml": None})
    assert ada.facts() == []


def test_cleaning_the_tree_loses_nothing_and_share_writes_it_again(ada):
    ada.set("Billing", "deploy/region", "north")
    ada.set("Billing", "port", "80")
    known, files = ada.facts(), ada.files()
    ada.git("stash", "--all")
    assert (ada.facts(), ada.git("status", "--porcelain")) == (known, "")
    ada.kk.share()
    assert ada.files() == files


def test_a_new_command_and_a_looser_rule_wait_for_the_operator(ada, join, refused):
    ada.kk.rule.add("Leave it.", protect=["gen/", "data/"])
    ada.push()
    bob = join("bob")

    def terms():
        return sorted((rule.protects, rule.check) for rule in bob.kk.rules().rules)

    assert terms() == [(["gen/", "data/"], None)]
    ada.operator.rule.add("Leave it.", protect=["gen/"])
    ada.kk.rule.add("Lint it.", check="make lint")
    ada.set("Billing", "deploy/region", "north")
    ada.push()
    bob.pull()
    bob.restart()
    assert "`make lint` waits for the operator" in " ".join(bob.operator.rules().notices)
    bob.restart()
    assert (terms(), region(bob)) == ([(["gen/", "data/"], None)], ["north"])
    assert bob.kk.status().shared_knowledge == {"waiting": 2, "broken": 0}
    assert (len(bob.kk.share().waiting), bob.git("status", "--porcelain")) == (2, "")
    assert "make lint" in refused("operator_required", bob.kk.share, accept=True).message
    assert len(bob.operator.share(accept=True).accepted) == 2
    assert (terms(), notices(bob)) == ([([], "make lint"), (["gen/"], None)], "")


@pytest.mark.parametrize("gone", ["claims/ledger-*", "links/*", "*.toml", "*/*.toml"])
def test_a_run_cannot_free_itself_by_deleting_files(ada, refused, gone):
    ada.set("Ledger", "rules/data", "Leave it.", kind="constraint", paths=["data/"])
    ada.kk.ontology.link.create("Billing", "depends_on", "Ledger")
    ada.repo.commit()
    task = ada.kk.task.create("Write", type="docs", about=["Billing"], outputs=["a.md"])
    ada.kk.task.start(task.id)
    for file in ada.folder.glob(gone):
        file.unlink()
    ada.repo.commit({"a.md": "Written.", "data/b.md": "Changed."})
    error = refused("completion_refused", ada.kk.task.complete, task.id, summary="Done.")
    assert "write:data/b.md" in str(error.details)


def test_what_the_kernel_writes_is_not_a_runs_change(ada):
    task = ada.kk.task.create("Write", type="docs", outputs=["a.md"])
    ada.kk.task.start(task.id)
    ada.kk.remember("Worth sharing.", share=True)
    (ada.root / "a.md").write_text("Written.")
    assert ada.kk.task.complete(task.id, summary="Done.").status == "completed"


def test_renaming_merging_and_archiving_entities_travel(ada, join):
    bob, entity = join("bob"), ada.kk.ontology.entity
    ada.set("Invoices", "port", "80")
    ada.kk.ontology.link.create("Shop", "uses", "Billing")
    steps = [
        lambda: None,
        lambda: entity.rename("Billing", "Payments"),
        lambda: entity.alias("Payments", "Billing", remove=True),
        lambda: entity.merge("Invoices", "Payments"),
        lambda: entity.unmerge("Invoices"),
        lambda: entity.archive("Payments"),
        lambda: entity.restore("Payments"),
    ]
    for step in steps:
        step()
        ada.push()
        bob.pull()
        assert (bob.facts(), notices(bob)) == (ada.facts(), "")
        assert ada.kk.share().written == bob.kk.share().written == []


def test_erasure_names_the_files_and_gits_history(ada):
    said = "The vault's phrase is green otter."
    memory = ada.kk.remember(said, share=True)
    ada.set("Vault", "note", f"Ada said: {said}")
    ada.repo.commit()
    told = " ".join(ada.operator.forget(memory.id, erase=True).notices)
    assert f"was shared in .kk/knowledge/memories/{memory.id}.toml" in told
    assert "still stands in .kk/knowledge/claims/vault-general-general-note.toml" in told
    assert "git's history" in told
    assert f"memories/{memory.id}.toml" not in ada.files()
    ada.git("checkout", ".")
    ada.repo.commit()
    assert memory.id not in [hit.id for hit in ada.kk.recall(said).results]


def test_what_a_teammate_knew_before_is_not_written_unasked(join, engine):
    ada = join("ada")
    ada.git("checkout", "-q", "-B", "main")
    ada.kk.call("init", backend="local", engine=engine)
    ada.push()
    bob = join("bob")
    bob.set("Mine", "key", "1")
    ada.kk.rule.add("Lint it.", check="make lint")
    ada.kk.share()
    ada.push()
    bob.pull()
    assert (bob.kk.rules().rules, bob.git("status", "--porcelain")) == ([], "")
    assert bob.kk.share().written == [".kk/knowledge/claims/mine-general-general-key.toml"]


@pytest.mark.parametrize("in_git", [False, True])
def test_a_file_deleted_before_any_commit_counts_and_an_ignored_folder_is_refused(
    kk, root, repository, refused, in_git
):
    if in_git:
        repository(root).init().commit()
    kk.ontology.claim.set("Billing", "deploy/region", "north")
    [path] = kk.share().written
    (root / path).unlink()
    assert [claim.status for claim in kk.knowledge.history("Billing").claims] == ["archived"]
    shutil.rmtree(root / ".kk/knowledge")
    repository(root).init().write({".gitignore": ".kk/\n"})
    refused("knowledge_ignored", kk.share)


def test_an_import_gives_no_claim_the_evidence_of_another(ada, join, tmp_path):
    bob = join("bob")
    ids = []
    for member, port in ((ada, "80"), (bob, "81")):
        evidence = member.kk.remember(f"It listens on {port}.").id
        ids.append(member.set("Api", "port", port, evidence=[evidence]).id)
    assert ids[0] != ids[1]
    ada.kk.export(tmp_path / "ada.jsonl")
    assert "export_conflict" in [
        p.code for p in bob.operator.import_(tmp_path / "ada.jsonl").problems
    ]
    [why] = bob.kk.knowledge.why("Api", "port").claims
    assert [each.text for each in why.evidence] == ["It listens on 81."]
