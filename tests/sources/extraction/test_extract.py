import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from knowledge_kernel.ontology.records import Claim, Proposal
from knowledge_kernel.sources.commands import extract
from knowledge_kernel.sources.extraction.findings import ClaimFinding

DEMO = Path(__file__).parents[3] / "datasets" / "demo"

NOTES = {
    "Api.md": """# Api
## Runtime
- **Port:** 80
- Owner: Platform Team
- Note: this is a remark
- [ ] Upgrade: some day
- Region: TBD
- Limits
  - Memory: 2 GB

Beware: this sentence is not a setting.

| Setting | Value |
| --- | --- |
| Timeout | 30 s |

## Operating rules
- Never log a request's body, in any environment.
- Never log a request's body, in any form.

These came from an audit.
""",
    "AGENTS.md": "# Agents\n- Never push.\n- Be brief\n## Rules\nAlways run the tests.\n",
    "help.md": "# Help\n- Never mind that.\n\n| When | Then |\n| - | - |\n| It hangs | Wait |\n",
    "hosts.md": "# Hosts\n| Alias | Role |\n| - | - |\n| web1 | front |\n| web2 | - |\n",
    "adr1.md": "# ADR 1: Use queues\n## Status\nAccepted\n## Decision\n[[Api]] queues its work.\n",
    "adr2.md": "---\nstatus: rejected\n---\n# Use cron\n- Cost: low\n## Decision\nUse cron.\n",
}


@pytest.fixture
def notes(kk, root):
    for name, text in NOTES.items():
        (root / name).write_text(text)
    kk.import_(".")


def find(host, kind, /, **equal):
    with host.store.read() as graph:
        return graph.find(kind, **equal)


def test_plain_patterns_are_found_and_prose_is_left_alone(notes, kk, host):
    position = host.store.position
    assert {(f.kind, f.text) for f in kk.ontology.extract(dry_run=True).findings} == {
        ("attribute", "Api runtime/general/port: 80"),
        ("attribute", "Api runtime/limits/memory: 2 GB"),
        ("attribute", "Api runtime/general/timeout: 30 s"),
        ("attribute", "Api decisions/general/use_queues: Api queues its work."),
        ("attribute", "web1 hosts/general/role: front"),
        ("link", "Api owned_by Platform Team"),
        ("constraint", "Api: Never log a request's body, in any environment."),
        ("constraint", "Api: Never log a request's body, in any form."),
        ("constraint", "project: Never push."),
        ("constraint", "project: Always run the tests."),
    }
    assert host.store.position == position


def rules(kk, root, text, name="CONTRIBUTING.md"):
    (root / name).write_text(text)
    kk.import_(name)
    kk.ontology.extract(apply=True)
    return binding(kk)


def binding(kk):
    return sorted(hit.get("value", hit.text) for hit in kk.recall("anything").constraints)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Rules\n\nNever:\n\n- Push straight to main", ["Never: Push straight to main"]),
        ("## Conventions\n### Don't\n\n- Use floats", ["Don't: Use floats"]),
        ("## Rules\n- ~~Always use tabs.~~\n- [ ] We must sign\n### Retired\n- Never rebase", []),
        ("# Shop\n## Rules\n- PREFER small fixtures.", ["PREFER small fixtures."]),
        ("## Rules\n- Never do this:\n\n```\neval(x)\n```\n\nIt must be as above.", []),
    ],
)
def test_a_rule_keeps_its_sense_or_is_not_made(kk, root, text, expected):
    assert rules(kk, root, text) == expected


def test_a_lead_in_holds_for_all_of_a_long_list(kk, root):
    items = [f"Commit the generated file number {n} to the repository" for n in range(20)]
    found = rules(kk, root, "## Rules\n\nNever:\n\n- " + "\n- ".join(items))
    assert found == sorted(f"Never: {item}" for item in items)


def test_a_rule_follows_its_note_and_never_binds_twice(kk, root):
    for word in ("tabs", "spaces", "tabs"):
        rule = f"Always indent with {word}."
        assert rules(kk, root, f"# Shop\n- {rule}", "AGENTS.md") == [rule]
    kk.sync()
    kk.ontology.extract(apply=True)
    assert len(kk.rules().rules) == 1


def test_a_rule_from_a_followed_document_goes_with_its_line(kk, root):
    (root / "CONTRIBUTING.md").write_text("## Rules\n- Never rebase.\n- Never squash.")
    kk.sync()
    assert kk.ontology.extract(apply=True).applied == 2
    (root / "CONTRIBUTING.md").write_text("## Rules\n- Never rebase.")
    assert binding(kk) == ["Never rebase."]


def test_ordinary_documentation_gives_nothing(kk, root):
    pages = {
        "CHANGELOG.md": "# Changelog\n## Fixed\n- Port: 80\n- cli: add a flag",
        "guide.md": "# Guide\n- Fast: it starts at once\n- Timeout: how long it waits for a reply",
        "options.md": "# Options\n| Name | Type |\n|-|-|\n| depth | int |",
        "plan.md": "# Plan\n## Rules\n- Never block.",
        "old.md": "# Old\nStatus: accepted\n\nSuperseded by 2\n## Decision\nUse cron.",
    }
    for name, text in pages.items():
        (root / name).write_text(text)
    kk.import_(".")
    assert kk.ontology.extract().findings == []


def test_findings_wait_as_proposals_with_their_evidence_and_are_filed_once(notes, kk, host):
    [finding] = kk.ontology.extract("hosts.md").findings
    [proposal] = find(host, Proposal)
    assert (proposal.status, proposal.quote) == ("pending", "| web1 | front |")
    assert finding.evidence in proposal.arguments
    assert find(host, Claim, entity="web1") == []
    assert kk.ontology.extract("hosts.md").known == 1
    assert kk.ontology.extract("hosts.md", apply=True).applied == 1
    assert [proposal.status for proposal in find(host, Proposal)] == ["applied"]


@pytest.mark.slow
def test_applying_only_adds_and_a_stale_note_undoes_no_correction(notes, kk, host):
    kk.ontology.claim.set("Api", "runtime/port", "81")
    reply = kk.ontology.extract(apply=True)
    assert [f.text for f in reply.findings if f.status == "proposed"] == [
        "Api runtime/general/port: 80"
    ]
    assert len(find(host, Claim, kind="constraint", status="current")) == 4
    kk.ontology.claim.set("Api", "runtime/timeout", "60 s")
    assert kk.ontology.extract(apply=True).findings == []


@pytest.mark.slow
def test_a_finding_needs_a_true_quote_and_a_valid_slot(notes, kk, monkeypatch):
    def extractor(passages):
        for quote, slot in (("web1", "a/b"), ("invented", "a/c"), ("web1", "a//d")):
            said = {"entity": "web1", "slot": slot, "value": "v", "confidence": 0.5}
            yield ClaimFinding(memory_id=passages[0].memory_id, quote=quote, **said)

    supplied = SimpleNamespace(load=lambda: [lambda ctx, name: extractor])
    monkeypatch.setattr(extract, "MODEL_EXTRACTORS", supplied)
    reply = kk.ontology.extract("hosts.md", model="any")
    assert (reply.proposed, reply.dropped) == (1, 2)


@pytest.mark.slow
def test_the_demo_project_becomes_a_graph_without_a_model(kk, root, host, refused):
    refused("nothing_to_extract", kk.ontology.extract)
    shutil.copytree(DEMO, root, dirs_exist_ok=True)
    assert kk.import_(".").problems == []
    assert kk.ontology.extract(apply=True).dropped == 0
    rules = [claim.value for claim in find(host, Claim, entity="Billing", kind="constraint")]
    assert "Keep money as whole cents. Never use a float for an amount." in rules
