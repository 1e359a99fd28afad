"""What .kk/knowledge/ says holds for the checkout that has it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from knowledge_kernel.store import resources

REGION = "claims/billing-deploy-general-region.toml"
CURRENT = "MATCH (c:Claim {status: 'current'}) RETURN c.value ORDER BY c.value"


def answers(kk):
    """What each door says."""
    recalled = kk.recall("Billing region Ledger Shop refunds", limit=50)
    return {
        "rules": sorted((rule.text, rule.protects) for rule in kk.rules().rules),
        "constraints": sorted(hit.text for hit in recalled.constraints),
        "results": sorted((hit.text, hit.get("status")) for hit in recalled.results),
        "claims": sorted(claim.value for claim in kk.knowledge.claims().claims),
        "entities": [(e.name, e.pinned, e.claims) for e in kk.knowledge.entities().entities],
        "links": [(k.type, k.target) for k in kk.knowledge.entity("Billing").links],
        "memories": [memory.text for memory in kk.knowledge.memories().memories],
        "stats": {k: v for k, v in kk.knowledge.stats().items() if k not in ("sources",)},
        "history": [claim.value for claim in kk.knowledge.history("Billing").claims],
    }


@pytest.fixture
def request_(ada, join):
    """Ada has fetched Bob's branch `request`, which changes knowledge of every kind."""
    ada.kk.rule.add("Write tests.")
    ada.kk.rule.add("Leave gen/ alone.", protect=["gen/"])
    ada.push()
    bob = join("bob")
    bob.git("switch", "-qc", "request")
    [advice] = [rule for rule in bob.kk.rules().rules if not rule.enforced]
    bob.kk.rule.remove(advice.id)
    bob.kk.rule.add("Leave data/ alone.", protect=["data/"])
    bob.set("Billing", "deploy/region", "north")
    bob.set("Ledger", "money/unit", "Keep cents.", kind="constraint")
    bob.kk.ontology.link.create("Billing", "depends_on", "Ledger")
    bob.kk.ontology.entity.pin("Billing")
    bob.kk.remember("Billing refunds are slow.", share=True)
    bob.push()
    ada.git("fetch", "-q")
    return bob


@pytest.mark.parametrize("way", ["switch", "merge"])
def test_leaving_a_branch_takes_its_knowledge_away(ada, request_, way):
    main = answers(ada.kk)
    ada.git(way, "-q", "request" if way == "switch" else "origin/request")
    assert answers(ada.kk) == answers(request_.kk) != main
    if way == "switch":
        ada.git("switch", "-q", "main")
        ada.git("branch", "-qD", "request")
    else:
        ada.git("reset", "-q", "--hard", "origin/main")
    assert (answers(ada.kk), ada.kk.rules().notices) == (main, [])
    assert (ada.kk.share().written, ada.git("status", "--porcelain")) == ([], "")
    ada.restart()
    assert answers(ada.kk) == main
    assert ada.kk.audit.verify().ok


def test_switching_back_and_forth_grows_nothing(ada, request_):
    sizes = []
    for branch in ["main", "request"] * 3:
        ada.git("switch", "-q", branch)
        ada.kk.rules()
        sizes.append(ada.journal())
    assert len(set(sizes[1:])) == 1


@pytest.mark.slow
def test_two_worktrees_differ_at_once_in_cypher_and_at_the_gates(ada, request_, tmp_path, refused):
    main, other = answers(ada.kk), ada.repo.worktree(tmp_path / "other", "origin/request")
    there = ada.client(cwd=other.root)
    assert answers(there) == answers(request_.kk)
    assert answers(ada.kk) == main
    for kk, twin in ((ada.kk, main), (there, answers(there))):
        assert [value for (value,) in kk.cypher(CURRENT).rows] == twin["claims"]
    tasks = []
    for kk, repo in ((ada.kk, ada.repo), (there, other)):
        tasks.append(kk.task.create("Write", type="docs", about=["Billing"], outputs=["a.md"]).id)
        kk.task.start(tasks[-1])
        repo.write({"a.md": "Written.", "data/a.md": "Written."})
    error = refused("completion_refused", there.task.complete, tasks[1], summary="Done.")
    assert "write:data/a.md" in str(error.details)
    assert ada.kk.task.complete(tasks[0], summary="Done.").status == "completed"
    assert ada.kk.knowledge.impact().tasks == []
    assert ada.kk.audit.verify().ok


def test_a_write_goes_on_from_what_the_callers_checkout_has(ada, request_):
    for branch in ("request", "main"):
        ada.git("switch", "-q", branch)
        ada.kk.rules()
    ada.set("Billing", "deploy/region", "south")
    ada.set("Ledger", "port", "80")
    assert answers(ada.kk)["history"] == ["eu-west-1", "south"]
    assert len(ada.git("status", "--porcelain").splitlines()) == 2
    ada.repo.commit().git("switch", "-q", "request")
    assert answers(ada.kk) == answers(request_.kk)
    assert ada.kk.audit.verify().ok


def test_an_own_write_survives_every_switch_until_a_commit_holds_it(ada, request_):
    ada.set("Billing", "port", "80")
    ada.set("Billing", "deploy/region", "south")
    ada.git("stash", "-qu")
    ada.git("switch", "-q", "request")
    assert {"Billing port 80", "Billing region north"} <= set(ada.facts())
    ada.git("switch", "-qc", "mine", "main")
    assert {"Billing port 80", "Billing region south"} <= set(ada.facts())
    assert "knowledge_unwritten" in [finding.code for finding in ada.kk.doctor().findings]
    ada.git("stash", "pop", "-q")
    ada.repo.commit().git("switch", "-q", "main")
    ada.git("branch", "-qD", "mine")
    assert [fact for fact in ada.facts() if "Billing" in fact] == ["Billing region eu-west-1"]


def test_an_uncommitted_write_leaves_the_value_of_another_worktree_alone(ada, tmp_path):
    there = ada.client(cwd=ada.repo.worktree(tmp_path / "other").root)
    there.ontology.claim.set("Billing", "deploy/region", "south")
    ada.restart()
    assert (ada.facts(), ada.facts(there)) == (
        ["Billing region eu-west-1"],
        ["Billing region south"],
    )
    there.ontology.claim.set("Billing", "port", "80")
    ada.git("worktree", "remove", "--force", tmp_path / "other")
    assert ada.facts() == ["Billing port 80", "Billing region eu-west-1"]


def test_a_branch_without_the_folder_has_what_the_store_wrote_itself(ada, request_, join):
    ada.git("switch", "-q", "request")
    ada.kk.rules()
    ada.git("switch", "-q", "--orphan", "bare")
    (ada.root / ".kk").mkdir(exist_ok=True)
    assert "Billing region eu-west-1" in ada.facts()
    assert sorted(rule.text for rule in ada.kk.rules().rules) == [
        "Leave gen/ alone.",
        "Write tests.",
    ]
    ada.set("Billing", "deploy/region", "south")
    ada.git("switch", "-q", "main")
    assert "Billing region south" in ada.facts()


def test_what_the_store_knew_before_returns_when_the_branch_is_left(join, engine):
    ada = join("ada")
    ada.git("checkout", "-q", "-B", "main")
    ada.kk.call("init", backend="local", engine=engine)
    ada.push()
    bob = join("bob")
    bob.set("Billing", "region", "mine")
    ada.git("switch", "-qc", "request")
    ada.set("Billing", "region", "theirs")
    ada.set("Billing", "port", "80")
    ada.kk.share()
    ada.push()
    bob.git("fetch", "-q")
    bob.git("switch", "-q", "request")
    assert bob.facts() == ada.facts()
    bob.git("switch", "-q", "main")
    assert bob.facts() == ["Billing region mine"]
    assert len(bob.kk.share().written) == 1


def test_an_old_commit_has_the_old_value_and_a_revert_makes_a_version(ada, join):
    bob = join("bob")
    bob.kk.rules()
    ada.set("Billing", "deploy/region", "north")
    ada.push()
    bob.pull()
    bob.kk.rules()
    ada.git("revert", "--no-edit", "HEAD")
    ada.git("push", "-q", "origin", "HEAD")
    bob.pull()
    assert answers(bob.kk)["history"] == ["eu-west-1", "north", "eu-west-1"]
    bob.git("checkout", "-q", "HEAD~")
    assert answers(bob.kk)["history"] == ["eu-west-1", "north"]


@pytest.mark.parametrize("how", ["rename", "merge", "alias by hand"])
def test_a_branch_that_changes_names_leaves_none_behind(ada, join, how):
    ada.set("Invoices", "port", "80")
    ada.push()
    bob = join("bob")
    bob.git("switch", "-qc", "request")
    if how == "rename":
        bob.kk.ontology.entity.rename("Billing", "Payments")
    elif how == "merge":
        bob.kk.ontology.entity.merge("Invoices", "Billing")
    else:
        bob.repo.write({".kk/knowledge/e.toml": 'entity = "Billing"\naliases = ["Invoices"]\n'})
    bob.push()
    ada.git("fetch", "-q")
    main, sizes = ada.facts(), []
    for member in (ada, bob):
        for branch, expected in [("request", bob.facts()), ("main", main)] * 2:
            member.git("switch", "-q", branch)
            assert (member.facts(), member.kk.rules().notices) == (expected, [])
            sizes.append(member.journal())
        names = [entity.name for entity in member.kk.knowledge.entities().entities]
        assert names == ["Billing", "Invoices"]
    assert len(set(sizes[:4])) == 1


def test_another_checkout_does_not_spare_a_deletion_the_operator(ada, tmp_path):
    old = ada.client(cwd=ada.repo.worktree(tmp_path / "old").root)
    ada.kk.rule.add("Leave gen/ alone.", protect=["gen/"])
    ada.repo.commit()
    assert old.rules().rules == []
    old.ontology.claim.set("Billing", "port", "80")
    next(ada.folder.glob("rules/*")).unlink()
    reply = ada.kk.rules()
    assert [rule.protects for rule in reply.rules] == [["gen/"]]
    assert "waits for the operator" in reply.notices[0]


def test_a_run_cannot_free_itself_by_going_to_a_commit_without_the_rule(ada, refused):
    ada.kk.rule.add("Leave data/ alone.", protect=["data/"])
    ada.repo.commit()
    task = ada.kk.task.create("Write", type="docs", outputs=["a.md"])
    ada.kk.task.start(task.id)
    ada.git("reset", "-q", "--hard", "HEAD~")
    ada.repo.write({"a.md": "Written.", "data/b.md": "Changed."})
    ada.kk.task.context(task.id, refresh=True)
    error = refused("completion_refused", ada.kk.task.complete, task.id, summary="Done.")
    assert "write:data/b.md" in str(error.details)


def test_an_erased_value_does_not_return_with_a_branch(ada):
    said = ada.set("Vault", "phrase", "green otter moon")
    ada.repo.commit().git("branch", "old")
    ada.operator.forget(said.id, erase=True)
    ada.repo.commit().git("switch", "-q", "old")
    ada.set("Billing", "port", "80")
    assert "green otter" not in (ada.host.store.folder / "journal.jsonl").read_text()


def test_recall_goes_on_when_the_disk_has_no_room_for_what_has_changed(ada, monkeypatch):
    ada.kk.sync()
    ada.kk.remember("Billing refunds are slow.")
    ada.edit(REGION, "eu-west-1", "north")
    ada.repo.write({"notes.md": "Billing is down on Mondays."})
    with monkeypatch.context() as patch:
        patch.setattr(resources, "has_space", lambda folder, size: False)
        reply = ada.kk.recall("Billing refunds region", limit=10)
        assert [hit.text for hit in reply.results] == ["Billing refunds are slow."]
        assert "No space left" in " ".join(reply.notices)
        assert ada.facts() == ["Billing region north"]
    assert len(ada.kk.recall("Billing", limit=10).results) == 3


@pytest.mark.slow
def test_one_worktree_reads_its_own_rules_while_two_take_turns_to_write(ada, request_, tmp_path):
    there = ada.client(cwd=ada.repo.worktree(tmp_path / "other", "origin/request").root)
    expected = sorted(rule.text for rule in ada.kk.rules().rules)

    def write():
        for number in range(10):
            for kk in (there, ada.kk):
                kk.ontology.claim.set("Shop", "count", str(number))

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            assert sorted(rule.text for rule in ada.kk.rules().rules) == expected
        writing.result()
    assert ada.kk.audit.verify().ok
