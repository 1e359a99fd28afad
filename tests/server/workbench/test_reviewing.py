"""Agents' work from the first screen to the decision, and the code that it touched."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

OVERFLOWING = """() => [...document.querySelectorAll("main, .board, .frame")]
    .filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.className)"""
SHOW = """async (patch) => {
    const { render } = await import("/vendor/preact/preact.mjs");
    const { diff } = await import("/diff.js");
    const box = document.createElement("div");
    render(diff(patch, ["a.txt", ".env"]), box);
    const texts = (selector) => [...box.querySelectorAll(selector)].map((n) => n.textContent);
    return [texts(".added, .removed"), texts(".notice")];
}"""


@pytest.fixture
def link(operators_link):
    return operators_link


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_an_unverified_task_is_accepted_and_every_page_fits(page, go, agent, calculator):
    task = agent.task.start(agent.task.create("Add a tip").id).id
    calculator.repo.write(calculator.files(2))
    assert agent.task.complete(task, summary="It adds two.").verification == "unverified"

    go("inbox", "Inbox")
    page.locator(".queue > a", has_text="Add a tip").click()
    expect(page.locator("article")).to_contain_text(re.compile(r"It adds two.*a \+ b \+ 2"))
    button(page, "Accept").click()
    expect(page.locator(".decision")).to_contain_text("Accepted.")
    go(f"tasks/{task}", "Add a tip")
    expect(page.locator("article")).to_contain_text(re.compile("Why it is verified.*by maria"))
    page.get_by_text("What the kernel told the agent").click()
    expect(page.locator("details[open] pre")).to_contain_text("Add a tip")

    agent.task.cancel(agent.task.create("Never mind").id, reason="No.")
    for width in (1280, 400):
        page.set_viewport_size({"width": width, "height": 800})
        for route, heading in {
            "tasks": "Tasks",
            f"tasks/{task}": "Add a tip",
            "inbox?decided=1": "Inbox",
            "constellation": "Constellation",
        }.items():
            go(route, heading)
            assert page.evaluate(OVERFLOWING) == []
        drawing, legend = (page.locator(part).bounding_box() for part in (".canvas", ".legend"))
        assert drawing["y"] + drawing["height"] <= legend["y"] + 1


def test_a_diff_that_was_cut_or_that_looks_like_a_header_hides_no_line(page):
    head = "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n"
    omitted = "Also changed, and not shown: .env"

    assert page.evaluate(SHOW, f"{head}@@ -1 +1 @@\n--- a\n+++ b\n") == [
        ["--- a", "+++ b"],
        [omitted],
    ]
    assert page.evaluate(SHOW, f"{head}@@ -1,9 +1,9 @@\n-one\n+tw\nThe rest is not shown.") == [
        ["-one", "+tw"],
        ["The diff was too long to keep, so it ends here.", omitted],
    ]
