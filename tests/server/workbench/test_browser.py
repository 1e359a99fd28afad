"""The workbench, driven as a person drives it."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from knowledge_kernel import connect

pytestmark = pytest.mark.slow

DEMO = Path(__file__).parents[3] / "datasets" / "demo"
MARKUP = "<img src=x onerror=alert(1)><b>\"'&amp;</b>"
HUB_IS_LEGIBLE = """() => {
    const { cy } = document.querySelector(".canvas")._cyreg, hub = cy.nodes()[0];
    const size = hub.numericStyle("font-size") * cy.zoom();
    return size >= 10 && hub.numericStyle("text-opacity") === 1;
}"""


def ask_to_write(agent, name, text):
    mirror = agent.call("mirror init").id
    agent.call("mirror write", id=mirror, path=name, text=text)
    agent.call("mirror plan", id=mirror)
    return mirror


def test_from_the_demo_to_a_claims_evidence_by_keyboard(page, card, agent, shop):
    shutil.copytree(DEMO, shop / "demo")
    agent.call("import", path=str(shop / "demo"))
    agent.call("ontology extract", apply=True)
    agent.call("ontology claim set", entity="Billing", slot="runtime/port", value="9000")

    page.keyboard.press("8")
    expect(page.locator(".roster button").first).to_contain_text("Billing")
    page.reload()
    expect(page.locator(".roster")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".panel")).to_contain_text("Keep money as whole cents")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Billing")

    port = page.locator("details", has_text="9000").first
    port.locator("summary").press("Enter")
    expect(port.locator(".event .value")).to_have_text(["9000", "8410"])
    language = page.locator("details", has_text="Python 3.12").first
    language.locator("summary").press("Enter")
    expect(language.locator("blockquote")).to_contain_text(re.compile(r"billing\.md:\d+"))

    page.keyboard.press("/")
    page.keyboard.type("ledg")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Ledger")

    page.keyboard.press("7")
    expect(page.get_by_label("Query")).to_be_focused()
    page.keyboard.type("how does billing round tax?")
    page.keyboard.press("Enter")
    expect(card("Rules that bind it")).to_contain_text("Only Billing may write")
    expect(page.locator(".hit").first).to_contain_text(re.compile(r"keywords \d\.\d.*Found by"))
    assert "token" not in page.url


def test_enter_in_the_finder_opens_what_was_typed_however_slow_the_server(page, agent):
    for name in ("Billing", "Ledger"):
        agent.call("ontology entity create", name=name)
    page.keyboard.press("/")
    expect(page.locator(".found a")).to_have_text([re.compile("Billing"), re.compile("Ledger")])
    page.evaluate("""() => {
        const prompt = fetch, pause = () => new Promise((go) => setTimeout(go, 500));
        window.fetch = (...request) => pause().then(() => prompt(...request));
    }""")
    page.keyboard.type("ledg")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Ledger")


def test_a_large_graph_starts_small_and_grows_on_demand(page, agent):
    edits = [{"op": "entity create", "name": f"part {n}"} for n in range(200)]
    edits += [
        {"op": "link create", "source": f"part {n}", "type": "uses", "target": "part 0"}
        for n in range(1, 200)
    ]
    agent.call("ontology apply", edits=edits)
    page.keyboard.press("8")

    tally = page.locator(".subtitle")
    expect(tally).to_contain_text(re.compile(r"^60 of \d+ entities, .*59 ties"))
    assert page.evaluate(HUB_IS_LEGIBLE)
    page.get_by_role("button", name="part 0", exact=True).click()
    expect(page.locator(".panel")).to_contain_text("199 neighbours")
    page.keyboard.press("e")
    expect(tally).to_contain_text(re.compile(r"^85 of \d+ entities, .*84 ties"))
    page.get_by_role("button", name="Only this").click()
    expect(tally).to_contain_text(re.compile(r"^26 of"))

    page.keyboard.press("9")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("101 to 200")
    expect(page.locator("h1")).to_be_in_viewport()
    page.get_by_label("Name or alias").fill("part 199")
    expect(page.locator("tbody a")).to_have_text(["part 199"])


def test_the_board_follows_a_task_to_its_receipt(page, go, card, agent, shop, refused):
    check = "grep ready sign.txt"
    task = agent.call(
        "task create", title="Paint the sign", checks=[check], outputs=["sign.txt"]
    ).id
    go("tasks", "Tasks")
    expect(page.locator(".lane", has_text="Ready")).to_contain_text("Paint the sign")

    agent.call("task start", id=task)
    agent.call("state set", run=task, name="paint", value={"colour": "teal"})
    refused("completion_refused", agent.call, "task complete", id=task, summary="Painted.")
    ticket = page.locator(".lane", has_text="In progress").get_by_role(
        "link", name="Paint the sign"
    )
    expect(ticket).to_contain_text("failed")
    ticket.click()
    expect(card("Gates")).to_contain_text("No such file")
    page.locator("summary", has_text="paint").click()
    expect(card("State")).to_contain_text('"colour": "teal"')

    (shop / "sign.txt").write_text("ready\n")
    agent.call("task complete", id=task, summary="Painted it teal.")
    expect(page.locator("article")).to_contain_text(re.compile(r"it is verified.*it teal.*\+ready"))
    expect(card("State").locator("pre")).to_be_visible()


def test_proposals_are_applied_and_rejected_with_their_diffs(page, go, agent):
    region = {"entity": "api", "slot": "deploy/region"}
    agent.call("ontology claim set", **region, value="eu-west-1")
    for value in ("us-east-2", "ap-south-1"):
        agent.call("ontology claim set", **region, value=value, propose=True)

    go("inbox?kind=proposal", "Inbox")
    expect(page.locator(".diff .added").first).to_contain_text("us-east-2")
    expect(page.locator(".diff")).to_contain_text("eu-west-1")
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="Go to the next").click()
    expect(page.locator("article")).to_contain_text("Its target has changed")
    expect(page.get_by_role("button", name="Apply")).to_be_disabled()
    page.get_by_label("Reason").fill("Too far away.")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator(".queue a", has_text="ap-south-1")).to_have_count(0)

    page.get_by_role("link", name="Decided").click()
    expect(page.locator(".queue > a").first).to_contain_text(re.compile("ap-south-1.*rejected"))

    decided = agent.call("ontology proposal list", status="all").proposals
    assert [(p.status, p.decided_by) for p in decided] == [
        ("applied", "maria"),
        ("rejected", "maria"),
    ]
    assert decided[1].outcome == "Too far away."
    assert agent.call("knowledge claims", entity="api").claims[0].value == "us-east-2"


def test_a_shared_proposal_is_decided_from_any_scope(page, go, shop):
    with connect(shop, agent="shared") as shared:
        id = shared.call("ontology entity create", name="Head office", propose=True).id
        go(f"inbox/{id}", "Inbox")
        page.get_by_role("button", name="Reject").click()
        expect(page.locator(".decision")).to_contain_text("Rejected.")
        assert shared.call("ontology proposal show", id=id).proposal.status == "rejected"


def test_only_the_operators_page_decides_an_approval(
    page, go, agent, shop, operators_link, refused
):
    mirror = ask_to_write(agent, "hours.txt", "Open at nine\u202e\n")
    asked = refused("waiting_for_approval", agent.call, "mirror apply", id=mirror)

    go("inbox", "Inbox")
    expect(page.locator(".diff .added")).to_have_text("+Open at nine‹U+202E›")
    expect(page.locator("article")).to_contain_text("Only the operator decides")
    approve = """async (id) => (await import("/api.js")).call("approvals approve", { id })
        .catch((refusal) => refusal.code)"""
    assert page.evaluate(approve, asked.details["approval"]) == "operator_required"

    page.goto(operators_link)
    page.locator("nav").get_by_role("link", name="Inbox").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".decision")).to_contain_text("Approved.")
    page.goto("about:blank")

    agent.call("mirror apply", id=mirror)
    assert (shop / "hours.txt").read_text().startswith("Open at nine")


def test_the_console_reads_and_refuses_to_write(page, go, agent):
    agent.call("ontology entity create", name="Warehouse")
    go("cypher", "Cypher")
    editor = page.get_by_label("Cypher query")

    editor.fill("MATCH (e:Entity {name: 'Warehouse'}) DETACH DELETE e")
    editor.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("cypher_")
    editor.fill("RETURN $mine")
    editor.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Write the value into the query itself.")

    page.set_viewport_size({"width": 400, "height": 700})
    page.get_by_role("button", name="Who has changed the store").click()
    expect(page.locator(".answer")).to_contain_text("codex")
    expect(page.locator(".answer")).to_be_in_viewport()
    page.get_by_role("button", name="RETURN $mine").click()
    expect(editor).to_have_value("RETURN $mine")
    editor.fill("MATCH (e:Entity {name: 'Warehouse'}) RETURN e.id")
    editor.press("Control+Enter")
    page.locator(".answer a").click()
    expect(page.locator("h1")).to_have_text("Warehouse")


def test_health_shows_the_doctor_the_journal_and_the_log(page, card):
    page.keyboard.press("h")
    expect(card("Doctor")).to_contain_text("The store opens")
    expect(card("Daemon log")).to_contain_text("started as process")
    page.get_by_role("button", name="Verify the journal").click()
    expect(page.get_by_role("status").first).to_contain_text("Journal, graph and indexes agree")


def test_the_log_shows_when_the_store_does_not_open(browser, broken_link):
    with browser.new_page() as page:
        page.goto(broken_link)
        expect(page.get_by_role("alert")).to_be_visible()
        page.get_by_role("link", name="Health").click()
        expect(page.locator(".tail")).to_contain_text("started as process")
        expect(page.locator("section", has_text="Doctor")).to_contain_text("format 999")


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    body, light, dark = page.locator("body"), "rgb(248, 248, 250)", "rgb(17, 19, 24)"
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    page.keyboard.press("t")
    page.reload()
    expect(body).to_have_css("background-color", light)


def test_the_chooser_switches_scope(page, go, agent):
    agent.call("ontology entity create", name="Private matter")
    go("entities?q=private", "Entities")
    expect(page.locator("tbody a")).to_have_text(["Private matter"])
    page.get_by_label("Scope").focus()
    page.get_by_label("Scope").select_option("default")
    expect(page.locator(".empty")).to_contain_text("No entity matches")
    expect(page.get_by_label("Scope")).to_be_focused()


def test_a_wrong_link_or_address_says_what_to_do(page, link):
    page.goto(f"{link.partition('#')[0]}#/entities/%E0%A4%A")
    expect(page.get_by_role("alert")).to_contain_text("entity_not_found")
    page.goto(re.sub("token=[^&]+", "token=wrong%E2%80%A6", link))
    expect(page.get_by_role("alert")).to_contain_text("link that kk ui printed")


def test_stored_text_stays_text_in_every_view(page, go, card, agent, shop, refused):
    def shows_it(*selectors):
        for selector in selectors:
            expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator("main img, main b, dialog img, dialog b").count() == 0

    name = f"Evil {MARKUP} /?#%"
    entity = agent.call("ontology entity create", name=name, description=MARKUP).id
    memory = agent.remember(f"Evil gadget {MARKUP}", ref=MARKUP, speaker=MARKUP).id
    claim = {"entity": entity, "value": MARKUP, "reason": MARKUP}
    agent.call("ontology claim set", **claim, slot="a/gadget", evidence=[memory])
    agent.call("ontology claim set", **claim, slot="a/rule", kind="constraint")
    proposal = agent.call("ontology claim set", **claim, slot="a/more", propose=True)
    check = "printf '%s' '<img src=x onerror=alert(1)><b>\"'\\''&amp;</b>'; false"
    task = agent.call("task create", title=MARKUP, description=MARKUP, about=[name], checks=[check])
    agent.call("task start", id=task.id)
    agent.call("job checkpoint", task=task.id, summary=MARKUP)
    (shop / "evil.html").write_text(MARKUP)
    refused("completion_refused", agent.call, "task complete", id=task.id, summary="Done.")

    go("entities", "Entities")
    shows_it("tbody")
    go(f"constellation?around={entity}", "Constellation")
    shows_it(".panel h2", ".panel .rule", ".panel .pair")
    go("tasks", "Tasks")
    shows_it(".board")
    go(f"tasks/{task.id}", MARKUP)
    shows_it(".lead", ".gate pre", "section:has-text('Checkpoints') .value", ".diff .added")
    card("Terms").get_by_role("link", name="Evil").click()
    expect(page.locator("h1")).to_have_text(name)
    card("Facts").locator("summary", has_text="gadget").click()
    shows_it(".lead", ".rule", ".body blockquote p", ".body blockquote code")
    assert page.title().startswith(name)
    go("recall?q=evil gadget", "Recall")
    shows_it(".hit")
    go(f"inbox/{proposal.id}", "Inbox")
    shows_it(".diff", "article .facts")
    go("cypher?q=MATCH (c:Claim {key: 'gadget'}) RETURN c, [c.value]", "Cypher")
    page.get_by_role("button", name="Run", exact=True).click()
    page.locator(".answer summary").click()
    shows_it(".answer summary", ".answer dl", ".answer .item")
    go("files/evil.html", "evil.html")
    shows_it(".source")
    go(f"notes/{memory}", "Memory")
    shows_it("article h2")
    go("rules", "Rules")
    shows_it(".rule")
    go("health", "Health")
    shows_it(".timeline")
    page.keyboard.press("/")
    page.keyboard.type("evil")
    shows_it(".found")


def test_the_browser_itself_refuses_text_as_markup(browser, link):
    page = browser.new_page()
    page.goto(link)
    attempt = "() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.message } }"
    assert "TrustedHTML" in page.evaluate(attempt)
    page.close()
