"""What reached the model is read from the requests that the mock received."""

import pytest

WRONG, RIGHT = "def total():\n    return 1\n", "def total():\n    return 100\n"


def first(heard, words):
    """The number of the first request that holds the words."""
    return next((number for number, request in enumerate(heard) if words in request), None)


@pytest.mark.parametrize("place", ["subfolder", "worktree"])
def test_a_task_is_briefed_guarded_turned_back_and_captured(agent, shop, root, repository, place):
    top = root if place == "subfolder" else repository(root).worktree(root.with_name("tree")).root
    invoice, released = top / "shop/billing/invoice.py", top / "shop/migrations/new.sql"
    task = shop.task.create("Put the sum right", checks=["sh check.sh"]).id
    start = agent.kernel("task", action="start", id=task)
    complete = agent.kernel("task_complete", id=task, summary="Mended.")
    if (agent.name, place) == ("gemini", "subfolder"):
        # There it reads only the user's settings, which have our hooks but not our server.
        start = agent.shell(f"kk task start {task}")
        complete = agent.shell(f"kk task complete {task} --summary Mended.")
    heard = agent.run(
        top / "shop" if place == "subfolder" else top,
        "Why was a cent lost on refunds?",
        agent.read(invoice),
        start,
        agent.write(invoice, WRONG),
        agent.write(released, "DROP TABLE invoices;\n"),
        "It is all done.",
        agent.write(invoice, RIGHT),
        complete,
        "The walrus of a total is mended now.",
    )
    assert "Put the sum right" in heard[0] and "once lost a cent" in heard[0]
    assert first(heard, "whole cents") == 1 and heard[1].count("whole cents") == 1
    assert first(heard, "round an amount twice") <= 1
    assert first(heard, "may not be written") == 4 and not released.exists()
    assert heard[4].count("migrations never change") > heard[3].count("migrations never change")
    assert first(heard, "Total is wrong") == 5
    assert shop.task.show(task).verification == "verified" and invoice.read_text() == RIGHT
    assert top == root or "return 0" in (root / "shop/billing/invoice.py").read_text()
    said = shop.cypher("MATCH (m:Memory) WHERE m.speaker <> '' RETURN m.speaker, m.text").rows
    assert ["user", "Why was a cent lost on refunds?"] in said
    assert ["assistant", "The walrus of a total is mended now."] in said
    assert [speaker for speaker, _ in said].count("user") == 1
    assert "harness_connected" in [finding.code for finding in shop.doctor().findings]
