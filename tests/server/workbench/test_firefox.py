"""The workbench in Firefox. Playwright cannot drive the stock build, so this speaks Marionette."""

import json
import socket
import subprocess
import time
from contextlib import suppress

import pytest

pytestmark = pytest.mark.slow

TOP = "return Math.round(document.activeElement.getBoundingClientRect().top)"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


class Firefox:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self.ask("NewSession", capabilities={})
        self.ask("SetTimeouts", implicit=60_000)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def ask(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error["message"]
        return result and result.get("value")

    def run(self, script):
        return self.ask("ExecuteScript", script=script, args=[], sandbox=None)

    def find(self, xpath):
        [id] = self.ask("FindElement", using="xpath", value=xpath).values()
        return id

    def shows(self, text):
        self.find(f'//main[contains(., "{text}")]')
        assert not self.run("return document.querySelector('.failure')?.textContent")

    def go(self, route):
        self.run(f"location.hash = {json.dumps(f'#/{route}')}")

    def click(self, text):
        self.ask("ElementClick", id=self.find(f'//main//*[self::a or self::button][.="{text}"]'))

    def type(self, label, text):
        self.ask("ElementSendKeys", id=self.find(f'//*[@aria-label="{label}"]'), text=text)


@pytest.fixture(scope="module")
def launched(firefox_path, tmp_path_factory):
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text('user_pref("marionette.port", 0);\n')

    def port():
        with suppress(OSError, ValueError):
            return int((profile / "MarionetteActivePort").read_text())

    command = [firefox_path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command) as process:
        try:
            with socket.create_connection(("127.0.0.1", eventually(port))) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()


@pytest.fixture
def firefox(launched, link, scope):
    launched.ask("Navigate", url="about:blank")
    launched.ask("Navigate", url=link.replace("scope=default", f"scope={scope}"))
    launched.find("//h1")
    return launched


@pytest.fixture
def link(operators_link):
    return operators_link


def test_every_view_opens(firefox, agent, shop):
    (shop / "tax.py").write_text("def compute_tax(): ...\n")
    agent.remember("compute_tax is still empty.")
    agent.ontology.claim.set("Billing", "tax/rate", "a fifth")
    agent.rule.add("Keep whole cents.")
    task = agent.task.start(agent.task.create("Fill it in", about=["Billing"]).id).id
    views = {
        "constellation?around=Billing": "a fifth",
        "entities": "Own rules",
        "entities/Billing": "Rules that bind it",
        "recall?q=compute_tax": "still empty",
        "tasks": "In progress",
        f"tasks/{task}": "Claims that it relied on",
        "files": "1 note",
        "files/tax.py": "Known about it",
        "files/tax.py?symbol=compute_tax": "def compute_tax",
        "overview": "Getting started",
        "rules": "Set by hand",
        "health": "The store opens",
        "cypher?q=RETURN 9007199254740992 %2B 1": "Saved queries",
    }
    for route, text in views.items():
        firefox.go(route)
        firefox.shows(text)
    firefox.click("Run")
    firefox.shows("9007199254740993")
    # The project is shared with the other tests, whose turns would take this task over.
    agent.task.cancel(task, reason="It was only looked at.")


def test_a_typed_reason_stays_and_the_decision_is_confirmed(firefox, agent):
    id = agent.ontology.entity.create("First", propose=True).id
    firefox.go(f"inbox/{id}")
    firefox.type("Reason", "Not yet")
    agent.ontology.entity.create("Second", propose=True)
    firefox.shows("Second")
    firefox.click("Reject")
    firefox.shows("Rejected.")
    assert agent.ontology.proposal.show(id).proposal.outcome == "Not yet"


def test_the_reader_stays_in_a_list_that_grows_and_comes_back_to_it(firefox, agent):
    def create(names):
        agent.call("ontology apply", edits=[{"op": "entity create", "name": n} for n in names])

    create(f"row {n:02}" for n in range(80))
    firefox.go("entities")
    firefox.shows("80 entities")
    firefox.run("document.querySelectorAll('td a')[60].focus()")
    top = firefox.run(TOP)
    create(f"above {n}" for n in range(5))
    firefox.shows("85 entities")
    assert abs(firefox.run(TOP) - top) <= 1

    firefox.run("document.activeElement.click()")
    firefox.shows("No claims yet")
    firefox.run("history.back()")
    eventually(lambda: firefox.run("return document.activeElement.text === 'row 60'"))
    assert abs(firefox.run(TOP) - top) <= 1


def test_a_changed_test_is_read_and_accepted(firefox, agent, calculator):
    calculator.prompt("Make add generous.")
    calculator.edit(calculator.files(1))

    firefox.go("overview")
    firefox.find('//a[contains(@class, "tile")][contains(@title, "tests reach 1 of 1")]')
    firefox.go("inbox?kind=review")
    firefox.shows("Changed expectations")
    assert firefox.run("return document.querySelector('.added mark').textContent").strip()
    firefox.type("Reason", "It is meant to be.")
    firefox.click("Accept")
    firefox.shows("Accepted.")

    [decision] = agent.inbox(decided=True, kind="review").entries
    assert (decision.status, decision.reason) == ("accepted", "It is meant to be.")
