"""Every view follows the store, and leaves its reader where they are."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

TOP = "node => Math.round(node.getBoundingClientRect().top)"


def create(agent, names):
    agent.call("ontology apply", edits=[{"op": "entity create", "name": name} for name in names])


def test_a_list_follows_and_the_reader_stays_also_after_going_back(page, go, agent):
    create(agent, (f"row {n:02}" for n in range(80)))
    go("entities", "Entities")
    row = page.get_by_role("link", name="row 60")
    row.focus()
    top = row.evaluate(TOP)

    create(agent, (f"above {n}" for n in range(5)))
    expect(page.locator("tbody tr")).to_have_count(85)
    expect(row).to_be_focused()
    assert abs(row.evaluate(TOP) - top) <= 1

    row.press("Enter")
    expect(page.locator("h1")).to_have_text("row 60")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(row).to_be_focused()
        assert abs(row.evaluate(TOP) - top) <= 1


def test_a_filtered_board_follows_while_one_types(page, go, agent):
    go("tasks", "Tasks")
    box = page.get_by_label("Filter")
    box.press_sequentially("fen")
    task = agent.task.create("Mend the fence").id
    expect(page.locator(".ticket")).to_have_text([re.compile("fence")])
    page.keyboard.type("ce")
    expect(box).to_have_value("fence")

    page.locator(".ticket").focus()
    agent.task.start(task)
    expect(page.locator(".lane", has_text="In progress").locator(".ticket")).to_be_focused()


def test_a_typed_reason_stays_while_the_queue_grows(page, go, agent):
    go(f"inbox/{agent.ontology.entity.create('First', propose=True).id}", "Inbox")
    page.get_by_label("Reason").press_sequentially("Not y")
    agent.ontology.entity.create("Second", propose=True)
    expect(page.locator(".queue")).to_contain_text("Second")
    page.keyboard.type("et")
    expect(page.get_by_label("Reason")).to_have_value("Not yet")


def test_recall_and_health_follow(page, go, agent, card):
    go("recall?q=kettle", "Recall")
    expect(page.locator(".empty")).to_contain_text("Nothing relevant")
    agent.remember("The kettle is descaled on Mondays.")
    expect(page.locator(".hit")).to_contain_text("Mondays")

    go("health", "Health")
    expect(card("Hygiene")).not_to_contain_text("Teapot")
    create(agent, ["Teapot"])
    expect(card("Hygiene")).to_contain_text("Teapot")


def test_the_board_sees_a_lease_run_out(page, go, agent):
    agent.task.start(agent.task.create("Oil the hinge").id, lease=4)
    go("tasks?q=hinge", "Tasks")
    expect(page.locator(".lane", has_text="Ready")).to_contain_text("Oil the hinge")


def test_a_cancelled_tasks_request_leaves_the_inbox(page, go, agent, shop, refused):
    (shop / ".env").write_text("KEY=1\n")
    task = agent.task.start(agent.task.create("Read the key").id).id
    refused("waiting_for_approval", agent.mirror.fetch, agent.mirror.init(task=task).id, [".env"])
    go("inbox", "Inbox")
    expect(page.locator("article > header .badge")).to_have_text("waiting")

    agent.task.cancel(task, reason="Not needed.")

    expect(page.locator("article > header .badge")).to_have_text("withdrawn")
    expect(page.locator(".queue a", has_text=".env")).to_have_count(0)


def test_a_failed_checks_output_is_plain_and_holds_still(page, go, agent, card, refused):
    check = r"printf '\033[31mred\033[0m\n10%%\r99%%\n'; seq 40; false"
    task = agent.task.start(agent.task.create("Paint it", checks=[check]).id).id
    refused("completion_refused", agent.task.complete, task, summary="Done.")
    go(f"tasks/{task}", "Paint it")
    output = card("Gates").locator("pre")
    assert output.inner_text().startswith("red\n99%\n")
    output.evaluate("node => { node.scrollTop = 100 }")

    refused("completion_refused", agent.task.complete, task, summary="Done.")
    agent.job.checkpoint(task, summary="Tried again.")

    expect(card("Checkpoints")).to_contain_text("Tried again.")
    assert output.evaluate("node => node.scrollTop") == 100


def test_a_stopped_server_is_answered_with_what_to_do(page, serve, go):
    with serve() as url:
        page.goto(url)
        go("tasks", "Tasks")
    expect(page.locator(".trouble")).to_contain_text("Run kk ui again")
    expect(page.locator("h1")).to_have_text("Tasks")
    page.get_by_role("link", name="Entities").click()
    expect(page.get_by_role("alert")).to_contain_text("Run kk ui again")
