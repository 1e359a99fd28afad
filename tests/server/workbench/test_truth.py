"""What a page says is what the kernel knows."""

import re

import pytest
from playwright.sync_api import expect

from knowledge_kernel import connect

pytestmark = pytest.mark.slow


def test_a_link_with_another_scope_is_named_by_the_chooser(page, link, agent, scope):
    page.goto(link)
    expect(page.get_by_label("Scope")).to_have_value("default")
    page.goto(link.replace("scope=default", f"scope={scope}"))
    expect(page.get_by_label("Scope")).to_have_value(scope)


def test_an_entity_shows_every_rule_that_binds_it(page, go, card, agent, shop):
    rule = {"slot": "a/rule", "kind": "constraint"}
    agent.ontology.claim.set("Till", **rule, value="Count it twice.")
    agent.ontology.claim.set("Safe", **rule, value="Lock it at night.")
    agent.ontology.link.create("Till", "depends_on", "Safe")
    with connect(shop, agent="shared") as shared:
        shared.ontology.claim.set("Till", **rule, value="Keep the receipts.")

    go(f"entities/{agent.knowledge.entity('Till').entity.id}", "Till")

    shown = card("Rules that bind it")
    expect(shown.locator(".rule")).to_have_count(len(agent.rules(about=["Till"]).rules))
    expect(shown).to_contain_text("Keep the receipts.")
    expect(shown).to_contain_text(re.compile("Lock it at night.*through Till → depends on → Safe"))
    go("constellation?around=Till", "Constellation")
    expect(page.locator(".panel")).to_contain_text("Lock it at night.")


def test_an_entity_has_every_version_every_mention_and_its_tasks(page, go, card, agent):
    for number in range(1, 24):
        agent.ontology.claim.set("Kiosk", "hours/opens", f"minute {number}")
    for number in range(12):
        agent.remember(f"The Kiosk sold {number} papers.")
    agent.task.create("Sweep up", about=["Kiosk"])

    go("entities/Kiosk", "Kiosk")

    expect(card("Tasks")).to_contain_text("Sweep up")
    card("Facts").locator("summary").click()
    card("Facts").get_by_text("3 earlier versions").click()
    expect(card("Facts").locator(".event")).to_have_count(23)
    expect(card("Mentions")).to_contain_text("10 of 12")
    card("Mentions").get_by_role("button", name="Show more").click()
    expect(card("Mentions").locator("blockquote")).to_have_count(12)


def test_each_version_of_a_claim_has_its_evidence_and_its_people(
    page, go, card, agent, scope, shop
):
    said = [agent.remember(f"The sign says {hour}.").id for hour in ("eight", "nine")]
    agent.ontology.claim.set("Door", "hours/opens", "8", evidence=said[:1])
    proposal = agent.ontology.claim.set("Door", "hours/opens", "9", evidence=said[1:], propose=True)
    with connect(shop, agent=scope, actor="maria") as maria:
        claim = maria.ontology.proposal.apply([proposal.id]).proposals[0].outcome
    agent.ontology.claim.archive(claim, reason="The shop closed.")

    go("entities/Door", "Door")
    card("History").locator("summary", has_text="withdrawn").click()

    expect(card("History").locator(".event")).to_have_text(
        [
            re.compile(
                "Proposed by codex, applied by maria.*Withdrawn by codex.*closed.*says nine"
            ),
            re.compile("Stated by codex.*says eight"),
        ]
    )


def test_a_task_says_what_stopped_it_and_why_it_is_not_verified(page, go, card, agent, refused):
    agent.ontology.claim.set("Ledger", "tax/rate", "19")
    task = agent.task.start(agent.task.create("Print the rate", about=["Ledger"]).id).id
    agent.ontology.claim.set("Ledger", "tax/rate", "21")
    refused("completion_refused", agent.task.complete, task, summary="Printed.")

    go(f"tasks/{task}", "Print the rate")
    review = page.locator("article")
    expect(review).to_contain_text(re.compile("Why it is not done.*context"))
    expect(card("Changed since").locator("dd")).to_have_text(["19", "21"])

    agent.task.context(task, refresh=True)
    expect(review).to_contain_text("The context has since been refreshed.")
    reason = agent.task.complete(task, summary="Printed.").receipt.reason
    expect(review).to_contain_text("Why it is not verified")
    expect(review).to_contain_text(reason.replace("`", ""))

    agent.task.reopen(task, reason="Once more.")
    expect(review.locator("h2")).to_have_text("The task was reopened after this run")
    later = agent.task.create("Frame it", after=[task]).id
    go(f"tasks/{later}", "Frame it")
    expect(card("In its way")).to_contain_text("It waits for Print the rate, which is ready.")
    expect(card("In its way")).not_to_contain_text("kk task")


def test_recall_shows_slots_days_rules_first_and_what_was_left_out(page, go, card, agent):
    agent.rule.add("Water the plants first.")
    agent.ontology.claim.set("Fern", "care/water", "weekly", valid_from="2020-03-01")
    agent.ontology.claim.set("Fern", "care/water", "daily")
    agent.remember("The fern was repotted.", at="2020-03-05")

    go("recall?q=fern water&as_of=2020-06-01&limit=5", "Recall")
    expect(page.locator(".hit", has_text="weekly")).to_contain_text("care/water: weekly superseded")

    go("recall?q=fern repotted", "Recall")
    expect(page.locator(".hit", has_text="repotted").locator("time")).to_have_text("5 Mar 2020")
    page.set_viewport_size({"width": 600, "height": 800})
    assert card("Rules that bind").bounding_box()["y"] < card("Results").bounding_box()["y"]

    page.get_by_label("Token budget").fill("7")
    page.keyboard.press("Enter")
    expect(page.locator(".notice", has_text="The budget left out")).to_be_visible()
    expect(page.get_by_text("Nothing relevant")).to_have_count(0)


def test_the_console_is_exact_and_keeps_its_query(page, go):
    go("cypher", "Cypher")
    editor = page.get_by_label("Cypher query")
    editor.fill("RETURN 9007199254740993")
    editor.press("Control+Enter")
    expect(page.locator(".answer td")).to_have_text("9007199254740993")
    editor.fill("RETURN 'unfinished")
    go("tasks", "Tasks")
    page.get_by_role("link", name="Cypher").click()
    expect(editor).to_have_value("RETURN 'unfinished")


def test_the_views_agree_on_the_counts(page, go, agent):
    agent.task.create("Count the stock", about=["Shelf"])
    entities, tasks = agent.knowledge.entities().total, agent.task.list(all=True).total
    said = page.locator(".subtitle")
    go("constellation?", "Constellation")
    expect(said).to_contain_text(re.compile(rf"\b{entities} entit.*\b{tasks} task"))
    go("entities", "Entities")
    expect(said).to_contain_text(re.compile(rf"^{entities} entit"))
    go("tasks", "Tasks")
    expect(said).to_contain_text(re.compile(rf"^{tasks} task"))
    go("health", "Health")
    expect(page.locator(".tiles")).to_contain_text(f"{entities}Entities{tasks}Tasks")


def test_the_finder_puts_the_exact_name_first(page, agent):
    names = [*(f"a tax {n}" for n in range(10)), "Tax"]
    agent.call("ontology apply", edits=[{"op": "entity create", "name": n} for n in names])
    page.keyboard.press("/")
    page.get_by_role("textbox", name="Find").fill("tax")
    expect(page.locator(".found .clip").first).to_have_text("Tax")


def test_a_files_page_joins_rules_knowledge_tasks_and_history(
    page, go, card, agent, shop, repository
):
    code = "def round_price(cents):\n    return cents // {}\n"
    files = {"price.py": code.format(10), "AGENTS.md": "- Keep prices in whole cents.\n"}
    repo = repository(shop).commit(files, "Round prices")
    agent.sync()
    agent.remember("round_price drops the last digit.")
    task = agent.task.start(agent.task.create("Round to a euro", checks=["true"]).id).id
    repo.commit({"price.py": code.format(100)}, "Round to whole euros")
    agent.task.complete(task, summary="Done.")

    go("recall?q=fix round_price", "Recall")
    card("Files that the work").get_by_role("link", name="price.py").click()

    expect(card("Known about it")).to_contain_text(re.compile("last digit.*stale.*whole euros"))
    expect(card("Rules that bind it")).to_contain_text(re.compile("whole cents.*AGENTS.md:1"))
    expect(card("Tasks")).to_contain_text("Round to a euro")
    expect(card("History")).to_contain_text(re.compile("whole euros.*Round prices"))
    go("rules", "Rules")
    expect(card("AGENTS.md")).to_contain_text(re.compile("whole cents.*advisory"))
    go("files", "Files")
    expect(page.locator("tbody tr").first).to_contain_text(re.compile("price.py.*1 stale"))
