"""``kk sync``, ``kk rules`` and ``kk rule``, in a real repository."""

import pytest

from knowledge_kernel.ontology.rules.binder import NOT_DEPENDENCIES
from knowledge_kernel.operations import Host
from knowledge_kernel.protocol.client import Client
from knowledge_kernel.protocol.project import Project

FILES = {"AGENTS.md": "# Shop\n## Style\n- Use tabs.\n", "api/AGENTS.md": "Version each route.\n"}
ROOT, API = "Style: Use tabs.", "Version each route."


@pytest.fixture
def root(root, engine, repository):
    """With the settings of a released project, which has no name in them."""
    settings = f'engine = "{engine}"\nbackend = "local"\n[recall]\nembedder = "none"\n'
    repository(root).init().commit(FILES | {".kk/config.toml": settings})
    return root


@pytest.fixture
def repo(root, repository):
    return repository(root)


@pytest.fixture
def reopened(kk, host):
    """Closes the project's host, and gives a client of a new one in another folder."""
    hosts = []

    def reopen(folder):
        hosts.append(Host(Project(folder)))
        return Client(type(kk._transport)(hosts[-1]))

    yield reopen
    for each in hosts:
        each.close()


def texts(rules):
    return [rule.text for rule in rules]


def test_a_path_has_the_rules_of_its_folders(kk, client, root):
    assert "kk sync" in kk.rules().notices[0]
    assert kk.sync().rules == 2
    first = kk.rules(["api/new/route.py"]).rules[0]
    assert (first.source, first.line, first.enforced) == ("AGENTS.md", 3, False)
    for paths in ([], ["api/new/route.py"], ["api"], ["."], [str(root / "api/a.py")]):
        assert texts(kk.rules(paths).rules) == [ROOT, API]
    assert texts(kk.rules(["web/api/a.py", "api.py"]).rules) == [ROOT]
    assert texts(client(cwd=root / "api").rules(["a.py"]).rules) == [ROOT, API]


def test_an_edit_or_a_change_of_branch_shows_in_the_next_reply(kk, repo):
    kk.sync()
    repo.git("checkout", "-qb", "spaces")
    repo.write({"AGENTS.md": FILES["AGENTS.md"].replace("tabs", "spaces"), "api/AGENTS.md": None})
    assert texts(kk.rules().rules) == ["Style: Use spaces."]
    assert texts(kk.recall("indent").constraints) == ["Style: Use spaces."]
    # The settings on main are from before the sync.
    repo.commit().git("checkout", "-q", "main")
    assert texts(kk.rules().rules) == [ROOT, API]


def test_each_worktree_has_its_own_rules(kk, client, repo, tmp_path):
    kk.sync()
    other = repo.worktree(tmp_path / "other").write({"AGENTS.md": "Use spaces."})
    assert texts(client(cwd=other.root).rules(["a.py"]).rules) == ["Use spaces."]
    assert texts(kk.rules(["a.py"]).rules) == [ROOT]


def test_a_fresh_clone_follows_under_the_same_name(kk, repo, tmp_path, reopened):
    kk.sync()
    repo.commit().git("clone", "-q", ".", tmp_path / "elsewhere")
    clone = reopened(tmp_path / "elsewhere")
    clone.ontology.claim.set("project", "money/unit", "cents", kind="constraint")
    assert texts(clone.rules(["a.py"]).rules) == ["project money/general/unit: cents", ROOT]


def test_renaming_the_folder_lifts_no_rule(kk, host, root, reopened):
    kk.ontology.claim.set("project", "money/unit", "cents", kind="constraint", paths=["ledger/"])
    host.close()
    renamed = reopened(root.rename(root.with_name("shop")))
    assert texts(renamed.recall("anything").constraints) == ["project money/general/unit: cents"]
    assert not renamed.policy.verdict(["ledger/a.csv"]).permitted


def test_a_rule_set_by_hand_binds_the_project_or_its_paths(kk):
    everywhere = kk.rule.add("Keep the ledger.", protect=["ledger/"]).id
    kk.rule.add("Type the props.", applies_to=["web/**/*.{ts,tsx}"])
    assert kk.rule.add("Keep the ledger.", protect=["ledger/"]).id == everywhere
    listed = [(r.text, r.source, r.enforced) for r in kk.rules(["web/a/b.tsx"]).rules]
    assert listed == [("Keep the ledger.", None, True), ("Type the props.", None, False)]
    assert texts(kk.rules(["web/a.css"]).rules) == ["Keep the ledger."]
    assert texts(kk.recall("props", paths=["api/a.py"]).constraints) == ["Keep the ledger."]
    assert not kk.policy.verdict(["ledger/a.csv"]).permitted
    assert "Keep the ledger. [set by hand; enforced: protects ledger/]" in kk.boot().text


@pytest.mark.parametrize(
    "terms",
    [{}, {"protect": ["ledger/", "!ledger/a"]}, {"protect": ["ledger/"], "applies_to": ["docs/"]}],
)
def test_only_the_operator_loosens_an_enforced_rule(kk, operator, refused, terms):
    id = kk.rule.add("Keep the ledger.", protect=["ledger/"]).id
    refused("operator_required", kk.rule.add, "Keep the ledger.", **terms)
    refused("operator_required", kk.rule.remove, id)
    operator.rule.remove(id)
    assert kk.rules().rules == []


def test_bad_input_is_refused(kk, refused):
    kk.sync()
    refused("rule_in_file", kk.rule.remove, kk.rules().rules[0].id)
    refused("path_outside", kk.rules, ["../a.py"])
    refused("invalid_arguments", kk.rule.add, "No.", protect=["../a"])


def test_the_steps_of_a_list_come_in_their_order(kk, repo):
    steps = ["Write a test.", "Mend the fault.", "Run the linter."]
    repo.write({"AGENTS.md": "Use tabs.\n\n" + "".join(f"1. {step}\n" for step in steps)})
    kk.sync()
    assert [rule.text for rule in kk.recall("run the linter").constraints] == [*steps, "Use tabs."]


def test_hundreds_of_rules_do_not_drown_a_reply(kk, repo):
    filler = "".join(f"- Keep part {n} of the code tidy and small.\n" for n in range(400))
    repo.write({"AGENTS.md": f"{filler}- Refunds need an audit entry.\n"})
    kk.sync()
    kk.rule.add("Never push to main.")
    kk.remember("Refunds are paid within five days.")
    reply = kk.recall("refunds in api/AGENTS.md", budget=300, prompt=True)
    assert texts(reply.constraints)[:3] == [
        "Never push to main.",
        "Refunds need an audit entry.",
        API,
    ]
    assert len(reply.constraints) + reply.constraints_omitted == 403
    assert "five days" in reply.results[0].text
    assert "- Refunds need an audit entry. [AGENTS.md:401; advisory]" in reply.text
    assert "`kk rules api/AGENTS.md" in reply.notices[-1]
    assert len(kk.recall("refunds").constraints) < 60
    assert kk.boot().tokens < 800


def test_an_entity_shows_what_it_inherits_as_the_saved_audit_does(kk):
    kk.rule.add("Never push to main.")
    for name, type in [("billing", "uses"), *((f"x{t}", t) for t in NOT_DEPENDENCIES)]:
        kk.ontology.claim.set(name, "money/unit", "cents", kind="constraint")
        kk.ontology.link.create("checkout", type, name, reason="It does.")
    inherited = [(r.text, r.via) for r in kk.knowledge.entity("checkout").inherited]
    assert inherited == [
        ("Never push to main.", None),
        ("billing money/general/unit: cents", "checkout -uses-> billing"),
    ]
    assert kk.audit.run("inherited-rules").rows == [["checkout", "uses", "billing", "cents"]]
