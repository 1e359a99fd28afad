"""Each condition under which a rule binds, with a rule that just misses it."""

from datetime import timedelta

import pytest

from knowledge_kernel.ontology.records import Entity
from knowledge_kernel.ontology.rules.binding import binding_rules, every_rule
from knowledge_kernel.store.records import now


@pytest.fixture
def root(root, engine):
    (root / ".kk").mkdir()
    settings = f'name = "My Shop"\nengine = "{engine}"\nbackend = "local"\n'
    (root / ".kk/config.toml").write_text(f'{settings}[recall]\nembedder = "none"\n')
    return root


@pytest.fixture
def bound(host):
    """The values of the rules that bind work on the entities of these names."""

    def bound(*names, **options):
        ctx = host.context("test")
        with ctx.read() as graph:
            entities = [entity for name in names for entity in graph.find(Entity, name=name)]
        rules = binding_rules(ctx, entities, **options)
        return sorted(rule.claim.value if rule.claim else rule.text for rule in rules)

    return bound


def rule(kk, entity, value, **terms):
    kk.ontology.claim.set(entity, f"rules/{value}", value, kind="constraint", **terms)


def test_the_project_pinned_entities_and_the_callers_scopes_decide(kk, client, host, bound):
    other = client(agent="other")
    for entity in ("my-shop", "shop", "legal", "till"):
        rule(kk, entity, entity), rule(other, entity, f"private {entity}")
    kk.ontology.entity.pin("legal"), other.ontology.entity.pin("till")
    assert bound() == ["legal", "my-shop"]
    assert bound("till") == ["legal", "my-shop", "till"]
    assert bound(scopes=["other"]) == ["private my-shop", "private till"]
    assert len(every_rule(host.context("test"))) == 4


def test_a_firm_dependency_passes_rules_on_for_as_long_as_it_lasts(kk, client, bound):
    shared, before = client(agent="shared"), now()
    links = {
        "firm": {"confidence": 0.5, "strength": 0.6},
        "unsure": {"confidence": 0.49, "strength": 1},
        "weak": {"confidence": 1, "strength": 0.29},
    }
    for name in (*links, "related", "private"):
        rule(shared, name, name)
    shared.ontology.entity.create("app")
    learnt = now()
    for name, terms in links.items():
        shared.ontology.link.create("app", "uses", name, **terms)
    shared.ontology.link.create("app", "related_to", "related", reason="Akin.", strength=1)
    client(agent="other").ontology.link.create("app", "uses", "private", strength=1)
    assert bound("app") == bound("app", known_at=(lasting := now())) == ["firm"]
    assert bound("app", known_at=learnt) == bound("app", as_of=before) == []

    shared.ontology.link.archive("app", "uses", "firm")
    assert bound("app") == bound("app", as_of=now()) == bound("app", known_at=now()) == []
    assert bound("app", as_of=lasting) == bound("app", known_at=lasting) == ["firm"]


def test_enforced_rules_and_the_past_leave_instruction_files_out(kk, root, bound):
    (root / "AGENTS.md").write_text("## Rules\n\n- Always be brief.\n")
    kk.sync()
    rule(kk, "app", "advice")
    rule(kk, "app", "checked", check="true")
    rule(kk, "app", "guarded", paths=["data/**"])
    by_hand, soon = ["advice", "checked", "guarded"], now() + timedelta(seconds=1)
    assert bound("app") == ["Always be brief.", *by_hand]
    assert bound("app", enforced_only=True) == ["checked", "guarded"]
    assert bound("app", as_of=soon) == bound("app", known_at=soon) == by_hand


def test_a_rule_for_some_paths_binds_their_files_and_folders(kk, root, bound):
    (root / "api.v2").mkdir()
    (root / "api.v2/views.py").touch()
    kk.rule.add("python", applies_to=["*.py"])
    kk.rule.add("docs", applies_to=["docs/**"])
    assert bound() == bound(paths=["notes.txt"]) == []
    assert bound(paths=["new.py"]) == bound(paths=["api.v2"]) == bound(paths=["."]) == ["python"]
    assert bound(paths=["docs"]) == ["docs"]
    assert bound(paths=None) == ["docs", "python"]


def test_a_proposed_rule_can_be_applied(kk, operator):
    kk.rule.add("Never push to main.", propose=True)
    assert kk.recall("push").constraints == []
    operator.ontology.proposal.apply(all=True)
    assert [rule.value for rule in kk.recall("push").constraints] == ["Never push to main."]


def test_braces_in_a_constraints_paths_are_expanded(kk):
    kk.ontology.claim.set("web", "files/frozen", "Frozen.", kind="constraint", paths=["*.{ts,tsx}"])
    assert kk.cypher("MATCH (c:Claim) RETURN c.paths").rows == [[["*.ts", "*.tsx"]]]
