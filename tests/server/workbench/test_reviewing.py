"""Agents' work from the first screen to the decision, and the code that it touched."""

import json
import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

OVERFLOWING = """() => [...document.querySelectorAll("main, .board, .frame, .card")]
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


def test_a_turn_is_caught_then_bends_a_test_and_is_sent_back(page, go, card, agent, calculator):
    expect(card("Getting started")).to_contain_text("kk connect claude-code")
    calculator.prompt("Make add <b>generous</b>.")
    bent = calculator.files(1)
    assert calculator.edit({"calc.py": bent["calc.py"]}).refusal
    [left] = agent.inbox().entries
    assert left.id == left.turn_id and "test_add fails" in left.why
    assert not calculator.edit({"test_calc.py": bent["test_calc.py"]}).refusal

    expect(card("Recent sessions")).to_contain_text(re.compile("generous.*1 unverified1 caught"))
    expect(page.locator(".key")).to_contain_text("Tests reach 100% of 1 function")
    expect(card("Waits for you").locator(".count")).to_have_text("1")
    card("Waits for you").get_by_role("link", name="generous").click()

    review = page.locator("article")
    expect(review.locator("blockquote")).to_have_text("Make add <b>generous</b>.")
    expect(review).to_contain_text(re.compile("Changed expectations.*test_calc.py::Calc::test_add"))
    expect(review.locator(".file > header a")).to_have_text(["test_calc.py", "calc.py"])
    test = review.locator(".file", has_text="test_calc.py")
    expect(test.locator("mark")).to_have_text(["5", "6"])
    expect(test.locator(".added")).to_have_attribute("data-now", "7")

    button(page, "Send back").click()
    expect(page.get_by_role("alert")).to_contain_text("Write what the agent should do")
    page.get_by_label("Reason").fill("Two and three make five.")
    review.locator("h2 a").click()
    expect(card("What the kernel told")).to_contain_text("test_add")
    expect(card("What the agent said")).to_contain_text("All tests pass.The verdictunverified")
    expect(page.get_by_label("Reason")).to_have_value("Two and three make five.")
    button(page, "Send back").click()
    expect(page.locator(".decision")).to_contain_text("Sent back.")
    assert "Two and three make five." in agent.call("hook news", session="one").context

    go("inbox?decided=1&q=three", "Inbox")
    expect(page.locator(".decided")).to_contain_text(re.compile("Sent back.*maria.*make five"))

    saved = {name: agent.audit.run(name).rows for name in ("caught-turns", "reviews")}
    assert saved["caught-turns"][0][3] == "Make add <b>generous</b>."
    assert saved["reviews"][0][1:4] == ["maria", "denied", "Two and three make five."]
    calculator.repo.commit(message="Be generous")
    assert [row[1] for row in agent.audit.run("unverified-commits").rows] == ["Be generous"]

    go("files/calc.py", "calc.py")
    expect(card("Turns that changed it")).to_contain_text("generous")
    card("Defines").get_by_role("link", name="add").click()
    expect(card("Code")).to_contain_text("return a + b + 1")
    expect(card("Callers")).to_contain_text("Calc.test_add")
    expect(card("Tests, the likeliest")).to_contain_text("test_calc.py")
    expect(card("History")).to_contain_text("Add two numbers")
    page.get_by_role("link", name="Show in the constellation").click()
    expect(page.locator(".subtitle")).to_contain_text("3 files and symbols")
    page.get_by_label("Back to the list").click()
    button(page, "Calc.test_add").click()
    button(page, "Expand").click()
    expect(page.locator(".subtitle")).to_contain_text("4 files and symbols")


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
            "files": "Files",
            "constellation": "Constellation",
        }.items():
            go(route, heading)
            assert page.evaluate(OVERFLOWING) == []
        drawing, legend = (page.locator(part).bounding_box() for part in (".canvas", ".legend"))
        assert drawing["y"] + drawing["height"] <= legend["y"] + 1


def test_a_correction_becomes_a_rule_and_a_pasted_report_keeps_its_lines(
    page, go, card, agent, calculator, tmp_path
):
    said = {"role": "user", "content": "No, we never use floats in this repo."}
    row = {"type": "user", "uuid": "1", "sessionId": "two", "message": said}
    (transcript := tmp_path / "two.jsonl").write_text(json.dumps(row) + "\n")
    agent.call("hook end", session="two", transcript=str(transcript))
    go("inbox?kind=correction", "Inbox")
    expect(page.locator("article h2")).to_contain_text("never use floats")
    button(page, "Make it a rule").click()
    expect(page.locator(".decision")).to_contain_text("It is a rule now.")
    assert any("never use floats" in rule.text for rule in agent.rules().rules)

    report = 'Traceback (most recent call last):\n  File "calc.py", line 2, in add\nTypeError'
    go("recall", "Recall")
    page.get_by_label("Query").fill(report)
    with page.expect_request("**/api/recall") as asked:
        page.keyboard.press("Enter")
    assert asked.value.post_data_json["query"] == report
    expect(card("Files that the work").locator("a").first).to_have_text(
        agent.recall(report).files[0].path
    )


def test_a_citation_stands_beside_its_source_when_it_is_wrong_or_stale(page, go, agent, calculator):
    study = "# Study\n\nThe trial lasted 14 years.\n\nIt had 120 patients{}.\n"
    report = "The trial lasted 9 years ([it](study.md)).\n\nIt had 120 patients ([it](study.md)).\n"
    calculator.repo.commit({"study.md": study.format(""), "report.md": report})
    agent.sync()

    go("inbox?kind=citation", "Inbox")
    expect(page.locator(".beside blockquote")).to_contain_text(["9 years", "14 years"])
    page.locator(".beside").get_by_role("link", name="study.md:3").click()
    expect(page.locator(".sought")).to_have_text("The trial lasted 14 years.")
    assert [row[:2] for row in agent.audit.run("citations").rows] == [["report.md", 1]]

    calculator.repo.write({"study.md": study.format(" at first")})
    go("inbox?kind=stale", "Inbox")
    page.get_by_label("Reason").fill("The figure is the same.")
    button(page, "It still holds").click()
    expect(page.locator(".decision")).to_contain_text("Confirmed.")
    [decision] = agent.inbox(decided=True, search="figure").entries
    assert decision.title == "A citation of study.md in report.md"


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
