"""A decision is about what the page showed, and the page says what came of it."""

import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from knowledge_kernel import connect
from knowledge_kernel.protocol.operator import operator_token

pytestmark = pytest.mark.slow

#: The page hears of no more changes, as if the click had come just before it did.
FREEZE = """() => Object.defineProperty(document, "hidden", { get: () => true })"""


@pytest.fixture
def link(operators_link):
    return operators_link


@pytest.fixture
def operator(shop):
    with connect(shop, actor="ada", operator_token=operator_token()) as kk:
        yield kk


@pytest.fixture
def ask(agent, refused):
    """Has a mirror ask to fetch something, and gives the approval's id."""
    mirror = agent.mirror.init(network=True).id

    def ask(*paths, **source):
        waiting = refused("waiting_for_approval", agent.mirror.fetch, mirror, [*paths], **source)
        return waiting.details["approval"]

    return ask


@pytest.fixture
def url(tmp_path):
    (tmp_path / "rates.csv").write_text("7,19\n")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/rates.csv"
        server.shutdown()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_request_for_the_network_says_that_the_whole_layer_is_granted(page, go, ask, url):
    go(f"inbox/{ask(url=url)}", "Inbox")
    whole = "every use of the network layer"
    expect(page.locator("article .facts")).to_contain_text(whole)
    button(page, "Approve").click()
    expect(page.locator(".decision")).to_contain_text(f"Approved. That grants {whole}")

    ask(url=url)
    page.locator(".queue > a:not([aria-current])", has_text="request").click()
    expect(page.locator("article .facts")).to_contain_text(f"for {url.split('/')[2]} alone")
    button(page, "Deny").click()
    expect(page.locator(".decision")).to_contain_text("Denied.")


def test_a_denial_from_elsewhere_does_not_become_an_approval(page, go, ask, shop, operator):
    (shop / ".env").write_text("KEY=1\n")
    go(f"inbox/{(id := ask('.env'))}", "Inbox")
    expect(page.locator("article .facts")).to_contain_text("credential layer for .env alone")
    page.evaluate(FREEZE)
    operator.approvals.deny(id)

    button(page, "Approve").click()

    expect(page.get_by_role("alert")).to_contain_text("It is denied by ada")
    assert operator.approvals.show(id).approval.status == "denied"


def test_a_double_click_is_one_decision(page, go, agent):
    for name in ("First", "Second"):
        agent.ontology.entity.create(name, propose=True)
    go("inbox", "Inbox")
    page.locator(".queue a", has_text="First").click()
    expect(page.locator("article h2")).to_contain_text("First")
    spot = button(page, "Reject").bounding_box()

    button(page, "Reject").dblclick()
    expect(page.locator(".decision")).to_contain_text("Rejected.")
    page.mouse.click(spot["x"] + 5, spot["y"] + 5)

    expect(page.locator("article h2")).to_contain_text("First")
    assert [p.summary for p in agent.ontology.proposal.list().proposals] == ["entity create Second"]


def test_proposals_of_another_scope_are_counted(page, go, shop):
    with connect(shop, agent="night-shift") as other:
        id = other.ontology.entity.create("Rota", propose=True).id
    go("inbox", "Inbox")
    expect(page.get_by_text("1 proposal in the scope night-shift")).to_be_visible()
    expect(page.locator("nav .count")).to_be_visible()

    button(page, "Switch to night-shift").click()

    expect(page.get_by_label("Scope")).to_have_value("night-shift")
    expect(page.locator(f".queue a[href$='{id}']")).to_be_visible()


def test_what_is_stale_is_confirmed_replaced_or_retired(page, go, agent, shop):
    def set_rate(rate):
        (shop / "tax.py").write_text(f"def compute_tax(amount):\n    return amount * {rate}\n")

    def decide(id, choice, said):
        page.locator(f".queue a[href$='{id}']").click()
        expect(page.locator(".queue > a[aria-current]")).to_have_attribute("href", re.compile(id))
        if choice == "Replace":
            page.get_by_label("The new value").fill("a third")
        button(page, choice).click()
        expect(page.locator(".decision")).to_contain_text(said)

    set_rate(0.2)
    holds, wrong = (agent.remember(f"compute_tax {verb}.").id for verb in ("is pure", "rounds"))
    rate = agent.ontology.claim.set("Shop", "tax/rate", "a fifth", cite=["tax.py"]).id
    set_rate(0.25)
    go(f"inbox/{holds}", "Inbox")
    expect(page.locator("article")).to_contain_text("compute_tax in tax.py was changed")

    page.get_by_label("What holds now").fill("It is still pure.")
    page.locator("article .file header a").click()
    expect(page.locator("h1")).to_have_text("compute_tax")
    page.go_back()
    button(page, "It still holds").click()
    expect(page.get_by_role("alert")).to_contain_text("You have written a new text")
    page.reload()
    expect(page.get_by_label("What holds now")).to_have_value("It is still pure.")
    page.get_by_label("What holds now").clear()

    set_rate(0.33)
    expect(button(page, "It still holds")).to_be_disabled()
    button(page, "I have read it again").click()
    decide(holds, "It still holds", "Confirmed.")
    decide(wrong, "Retire", "Retired.")
    decide(rate, "Replace", "Replaced.")

    assert agent.stale(no_lines=True).stale == []
    assert [memory.id for memory in agent.knowledge.memories().memories] == [holds]
    assert agent.knowledge.claims("Shop").claims[0].value == "a third"
