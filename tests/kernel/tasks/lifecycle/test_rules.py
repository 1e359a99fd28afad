"""The rules that a task gets, and what becomes of it when they change."""

import json

import pytest

RULES = {"AGENTS.md": "- Use tabs.\n- Never push to main.\n", "api/AGENTS.md": "Version routes.\n"}


@pytest.fixture
def synced(kk, write):
    for path, text in (RULES | {"web/AGENTS.md": "Type the props.\n"}).items():
        write(path, text)
    kk.sync()


def told(briefing):
    return sorted(rule.text for rule in briefing.constraints)


def test_a_task_gets_the_rules_of_its_paths(kk, synced, begin):
    id = begin(outputs=["api/a.py"])
    assert told(kk.task.context(id)) == [
        "Never push to main. [AGENTS.md:2; advisory]",
        "Use tabs. [AGENTS.md:1; advisory]",
        "Version routes. [api/AGENTS.md:1; advisory; for /api/]",
    ]
    assert len(kk.task.rules(id).rules) == 3
    relied = "MATCH (:Run)-[:RELIED_ON]->(r:FileRule) RETURN r.text ORDER BY r.text"
    assert kk.cypher(relied).rows == [["Never push to main."], ["Use tabs."], ["Version routes."]]


def test_a_rule_that_changed_under_a_run_stops_it(kk, synced, begin, write, stopped, finish):
    id = begin(outputs=["api/a.py"])
    write("api/a.py")
    write("AGENTS.md", RULES["AGENTS.md"].replace("tabs", "spaces"))
    assert "was 'Use tabs.', and is now 'Use spaces.'" in stopped(id, "context").message
    refreshed = kk.task.context(id, refresh=True)
    assert [text for text in told(refreshed) if "Use" in text] == [
        "Use spaces. [AGENTS.md:1; advisory]"
    ]
    assert "it still says: Use tabs." in refreshed.text
    assert finish(id).status == "completed"


def test_a_rule_that_moved_or_binds_elsewhere_stops_nothing(synced, begin, write, finish):
    id = begin(outputs=["api/a.py"])
    write("api/a.py")
    write("AGENTS.md", "- Never push to main.\n")
    write("CLAUDE.md", "\n\nUse tabs.\n")
    write("web/undeclared.ts")
    write(".cursor/rules/go.mdc", "---\nglobs: *.go\n---\nWrap errors.\n")
    assert finish(id).status == "completed"


def test_the_rules_of_a_changed_file_count_too(synced, begin, write, stopped):
    id = begin()
    write("web/undeclared.ts")
    write("web/AGENTS.md", "Type the props.\n\nNo default exports.\n")
    assert "web/AGENTS.md:3: No default exports." in stopped(id, "context").message


def test_a_run_cannot_free_itself_by_editing_the_file(kk, root, synced, begin, stopped, finish):
    id = begin()
    (root / "AGENTS.md").unlink()
    assert "'Never push to main.', and was withdrawn" in stopped(id, "context").message
    for _ in range(2):
        assert "Never push to main." in told(kk.task.context(id, refresh=True))[0]
    context = next(gate for gate in finish(id).gates if gate.name == "context")
    assert "changed its instructions, in AGENTS.md" in context.detail


def test_a_task_may_be_to_change_the_rules(synced, begin, write, finish):
    id = begin(outputs=["AGENTS.md"])
    write("AGENTS.md", "Use spaces.\n")
    assert finish(id).status == "completed"


def test_a_dependency_that_gains_a_constraint_stops_the_run(kk, begin, stopped):
    kk.ontology.link.create("checkout", "depends_on", "billing")
    id = begin(about=["checkout"])
    kk.ontology.claim.set("billing", "money/unit", "Use whole cents", kind="constraint")
    assert "Use whole cents" in stopped(id, "context").message


def test_a_rule_for_some_paths_is_enforced_once_they_are_touched(kk, begin, write, finish, refused):
    kk.rule.add("The API passes its contract.", applies_to=["api/"], check="test -f signed")
    id = begin()
    write("web/a.ts")
    assert finish(id).verification == "unverified"
    id = begin()
    write("api/a.py")
    assert "test -f signed" in refused("completion_refused", finish, id).message
    write("signed")
    assert finish(id).verification == "verified"


def test_a_rule_on_the_project_protects_with_any_task_or_none(kk, root, begin, write, stopped):
    kk.rule.add("Keep the ledger.", protect=["ledger/"])
    assert "denied" in kk.call("hook write", path=str(root / "ledger/a.csv")).refusal
    id = begin()
    write("ledger/a.csv")
    assert "ledger/a.csv" in stopped(id, "write:ledger/a.csv").message


@pytest.mark.slow
def test_the_pack_is_bounded_however_many_constraints_bind(kk, begin, write, root, stopped):
    edit = {"op": "claim set", "entity": "billing", "kind": "constraint"}
    edits = [edit | {"slot": f"r/{n}", "value": f"Keep part {n} tidy."} for n in range(2000)]
    write("../edits.jsonl", "\n".join(map(json.dumps, edits)))
    kk.ontology.apply(str(root.parent / "edits.jsonl"))
    kk.ontology.claim.set("billing", "r/refunds", "Audit refunds.", kind="constraint")
    id = begin("Mend refunds", about=["billing"])
    briefing = kk.task.context(id)
    assert "Audit refunds." in briefing.constraints[0].text
    assert len(briefing.constraints) + briefing.constraints_omitted == 2001
    assert len(briefing.text) < 16_000 and f"kk task rules {id}" in briefing.text
    kk.ontology.claim.set("billing", "r/999", "Rewrite it.")
    assert "Rewrite it." in stopped(id, "context").message
