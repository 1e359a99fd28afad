from datetime import UTC, datetime

import pytest

from knowledge_kernel.ontology.names import NameMatcher, name_key
from knowledge_kernel.ontology.records import Name


def values(kk, *where, **when):
    return [claim.value for claim in kk.knowledge.claims(*where, **when).claims]


def test_a_new_value_supersedes_only_its_own_slot(kk):
    first = kk.ontology.claim.set("API", "deploy/prod/region", "eu-west-1")
    kk.ontology.claim.set("api", "deploy/staging/region", "us-east-1")
    second = kk.ontology.claim.set("api", "Deploy/prod/Region", "eu-central-1", reason="latency")
    again = kk.ontology.claim.set("api", "deploy/prod/region", "eu-central-1")
    assert (first.version, second.version, again.id, again.status) == (1, 2, second.id, "unchanged")
    assert values(kk, "api") == ["eu-central-1", "us-east-1"]
    [why] = kk.knowledge.why("api", "deploy/prod/region").claims
    assert (why.supersedes.id, why.operations[0].actor, why.claim.reason) == (
        first.id,
        "tester",
        "latency",
    )


def test_a_late_fact_takes_its_place_in_the_past(kk):
    kk.ontology.claim.set("db", "version", "14", valid_from="2024-01-01")
    kk.ontology.claim.set("db", "version", "16", valid_from="2024-09-01")
    believed = datetime.now(UTC)
    late = kk.ontology.claim.set("db", "version", "15", valid_from="2024-05-01")
    assert late.notices and values(kk, "db") == ["16"]
    assert values(kk, "db", as_of="2024-06-01") == ["15"]
    assert values(kk, "db", as_of="2024-06-01", known_at=believed) == ["14"]
    assert values(kk, "db", as_of="2023-06-01") == []
    assert [c.value for c in kk.knowledge.history("db").claims] == ["14", "15", "16"]
    [tree] = kk.knowledge.tree(as_of="2024-06-01").entities
    assert tree.aspects[0].groups[0].claims[0].value == "15"


def test_a_dated_restatement_outlasts_older_news(kk):
    for value, since in (("a", "2024-01-01"), ("a", "2024-09-01"), ("b", "2024-05-01")):
        kk.ontology.claim.set("db", "host", value, valid_from=since)
    assert values(kk, "db") == ["a"]


def test_a_slot_can_hold_several_values(kk, refused):
    python = kk.ontology.claim.add("api", "stack/languages", "Python")
    kk.ontology.claim.add("api", "stack/languages", "Go")
    assert kk.ontology.claim.add("api", "stack/languages", "Go").status == "unchanged"
    refused("several_values", kk.ontology.claim.set, "api", "stack/languages", "C")
    kk.ontology.claim.supersede(python.id, "Rust")
    assert values(kk, "api") == ["Go", "Rust"]
    refused("claim_not_current", kk.ontology.claim.supersede, python.id, "Zig")
    assert kk.ontology.claim.restore(python.id).version == 4
    assert values(kk, "api") == ["Go", "Python"]


def test_a_long_lineage_keeps_counting(kk):
    edits = [{"op": "claim set", "entity": "n", "slot": "count", "value": n} for n in range(15)]
    kk.ontology.apply(edits=edits)
    assert kk.ontology.claim.set("n", "count", "last").version == 16


def test_an_enforced_constraint_is_loosened_only_by_the_operator(kk, operator, refused):
    kk.ontology.claim.set("db", "rules/frozen", "Keep off", kind="constraint", paths=["db/**"])
    reworded = kk.ontology.claim.set("db", "rules/frozen", "Leave the schema alone")
    [claim] = kk.knowledge.claims("db").claims
    assert (claim.kind, claim.paths) == ("constraint", ["db/**"])
    refused("operator_required", kk.ontology.claim.set, "db", "rules/frozen", "Go on", paths=[])
    refused("operator_required", kk.ontology.claim.archive, reworded.id)
    refused("operator_required", kk.ontology.entity.archive, "db")
    refused("operator_required", kk.forget, reworded.id)
    operator.ontology.claim.archive(reworded.id)
    assert values(kk, "db") == []


def test_bad_input_names_its_cause_and_changes_nothing(kk, refused):
    kk.ontology.entity.create("billing-service")
    commits = kk.status().commits
    assert (
        "billing-service" in refused("entity_not_found", kk.knowledge.entity, "biling servce").hint
    )
    error = refused("invalid_arguments", kk.ontology.claim.set, "a", "b", "c", confidence=7)
    assert error.details["fields"] == ["confidence"]
    refused("invalid_arguments", kk.ontology.claim.set, "a", "b", "  ")
    refused("invalid_slot", kk.ontology.claim.set, "a", "x//y", "c")
    refused("ambiguous_date", kk.ontology.claim.set, "a", "b", "c", valid_from="01/02/2024")
    refused("future_claim", kk.ontology.claim.set, "a", "b", "c", valid_from="2999-01-01")
    refused("not_found", kk.ontology.claim.set, "a", "b", "c", evidence=["mem_0"])
    refused("reason_required", kk.ontology.link.create, "a", "related_to", "b")
    refused("self_link", kk.ontology.link.create, "a", "uses", "A")
    assert kk.status().commits == commits


def test_assertions_are_evidence_and_never_truth(kk):
    kk.ontology.claim.set("api", "limits/timeout", "30 s", valid_from="2024-01-01")
    kk.ontology.claim.set("api", "limits/timeout", "60 s", valid_from="2024-06-01")
    say = kk.ontology.assertion.add
    say("api", "30 s", slot="limits/timeout", at="2024-03-01")
    say("api", "60 S", slot="limits/timeout")
    say("api", "10 s", slot="limits/timeout", predicate="questions")
    wrong = say("api", "45 s", slot="limits/timeout", speaker="on-call", source="standup")
    denial = say("api", "60 s", slot="limits/timeout", predicate="denies")
    [conflict] = kk.knowledge.conflicts().conflicts
    assert [said.id for said in conflict.assertions] == [wrong.id, denial.id]
    assert values(kk, "api") == ["60 s"]


def test_why_leads_to_file_and_line(kk, root):
    (root / "ops.md").write_text("# Operations\n\nIntro.\n\n## Deploys\n\nWe deploy on Tuesdays.\n")
    kk.import_("ops.md")
    [memory] = [m for m in kk.knowledge.memories().memories if "Tuesdays" in m.text]
    claim = kk.ontology.claim.set("team", "deploy/day", "Tuesday", evidence=[memory.id])
    [evidence] = kk.knowledge.why(claim.id).claims[0].evidence
    assert evidence.file == "ops.md" and evidence.line <= 7 <= evidence.end_line
    (root / "ops.md").write_text("# Operations\n\nIntro.\n")
    kk.import_("ops.md")
    assert [f.ids for f in kk.knowledge.hygiene(kind="source_gone").findings] == [[claim.id]]


@pytest.mark.parametrize(
    "names",
    [("Billing Service", "billing-service", "billing_service", "BillingService"), ("Café", "CAFE")],
)
def test_spellings_of_a_name_are_one(names):
    assert len(set(map(name_key, names))) == 1


def test_different_names_stay_apart():
    names = [
        "C",
        "C++",
        "C#",
        "node-1",
        "node-2",
        "v1.2",
        "v12",
        "мой",
        "мои",
        "काम",
        "कम",
        "?",
        "!",
    ]
    assert len(set(map(name_key, names))) == len(names)


def test_names_are_found_at_word_boundaries():
    known = ["api", "C++", "billing service", "東京", "node-1"]
    matcher = NameMatcher(
        Name(id=n, scope="s", key=name_key(n), text=n, entity_id=n) for n in known
    )
    text = "Rapid C++ in the billing_service's node-12, 東京都に"
    assert [text[found.start : found.end] for found in matcher.find(text)] == [
        "C++",
        "billing_service",
        "東京",
    ]
