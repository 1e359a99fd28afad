"""Subagents, compaction and turns without a task."""

import re
from dataclasses import replace

import pytest

from .mock_model import Call

BRIEF = "Put the sum right"


@pytest.fixture(autouse=True)
def _something_to_brief(shop):
    shop.task.create(BRIEF, checks=["sh check.sh"])


def test_a_subagent_is_briefed_and_guarded_and_its_rules_are_its_own(agent, shop, model, root):
    invoice, new = root / "shop/billing/invoice.py", root / "shop/migrations/new.sql"
    ending = Call("complete_task", {"result": {"response": "Seen."}})
    steps = agent.read(invoice), agent.write(new, "DROP TABLE invoices;\n")
    helper = model.play("Inspect a walrus", [*steps, ending if agent.name == "gemini" else "Seen."])
    delegate = agent.delegate("Inspect a walrus")
    parent = agent.run(root, "Have a helper look", *delegate, agent.read(invoice), "It looked.")
    assert BRIEF in helper[0]
    assert "whole cents" not in helper[0] and "whole cents" in helper[1]
    assert "may not be written" in helper[2] and not new.exists()
    assert "whole cents" not in parent[-2] and "whole cents" in parent[-1]
    said = shop.cypher("MATCH (m:Memory {speaker: 'user'}) RETURN m.text").rows
    assert said == [["Have a helper look"]]


def test_a_changed_protected_file_turns_it_back_once_but_not_from_a_question(agent, root):
    # The guard refuses a plain redirection beforehand, but cannot see what a script writes.
    (root / "tidy.sh").write_text("echo DROP >> shop/migrations/released.sql\n")
    spoil = agent.shell("sh tidy.sh")
    heard = agent.run(root, "Tidy the schema", spoil, "It is tidy.", "I will leave it.")
    assert len(heard) == 3 and "The kernel judged" not in heard[1]
    assert "released.sql was changed" in heard[2] and "migrations never change" in heard[2]
    assert len(agent.run(root, "Polish the tables", spoil, "Shall I keep this change?")) == 2


@pytest.mark.parametrize("agent", ["claude-code", "codex", "opencode"], indirect=True)
def test_after_a_compaction_the_brief_and_the_rules_come_again(agent, root):
    read = agent.read(root / "shop/billing/invoice.py")
    filling = replace(agent.shell("true"), tokens=990_000)
    heard = agent.run(root, "Read and read again", read, read, filling, read, "Read.")
    assert ["whole cents" in request for request in heard] == [False, True, True, False, True]
    assert BRIEF in heard[3]


@pytest.mark.parametrize("agent", ["claude-code"], indirect=True)
def test_claude_code_gets_our_section_and_its_worktrees_are_guarded(agent, model, root, cli_in):
    (root / "CLAUDE.md").write_text("# Ours\n")
    cli_in(root).run("connect")
    write = agent.write("shop/migrations/new.sql", "DROP TABLE invoices;\n")
    helper = model.play("Inspect a walrus", [write, "Seen."])
    delegate = agent.delegate("Inspect a walrus", isolation="worktree")
    parent = agent.run(root, "Have a helper look", *delegate, "It looked.")
    assert "`kk boot` does" in parent[0]
    assert ".claude/worktrees" in helper[0] and "may not be written" in helper[1]
    assert not list(root.rglob("new.sql"))


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_in_codexs_sandbox_kk_points_to_the_tools(agent, root):
    heard = agent.run(root, "Ask the kernel", agent.shell("kk recall refunds"), "Asked.")
    assert "Use the knowledge-kernel MCP tools" in heard[1]


@pytest.mark.parametrize("agent", ["gemini"], indirect=True)
def test_gemini_gets_the_rules_of_a_recall_from_a_hook_too(agent, root):
    recall = agent.kernel("recall", query="ledger")
    store = agent.kernel(
        "set_claim", entity="ledger", slot="rules/order", value="Append only.", kind="constraint"
    )
    heard = agent.run(root, "Ask the kernel", store, recall, "Asked.")
    assert re.search("<hook_context>[^<]*Append only", heard[2])
