"""A real ``kk ui`` in headless Chromium. Tests keep apart by using scopes of their own."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from knowledge_kernel import connect
from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.operator import operator_token
from knowledge_kernel.protocol.project import Project

KK = Path(sys.executable).with_name("kk")
NAMES = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 60_000
WEST = "America/Los_Angeles"


def program(names, variable, remedy):
    path = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    if not path:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"Install it ({remedy}), or set {variable} to its path.")
    return path


@pytest.fixture(scope="module")
def firefox_path():
    return program(("firefox-esr", "firefox"), "KK_TEST_FIREFOX", "apt install firefox-esr")


@pytest.fixture(scope="module")
def browser():
    path = program(NAMES, "KK_TEST_CHROMIUM", "apt install chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def serving(root, *options):
    env = os.environ | {"KK_OPERATOR_TOKEN": operator_token()}
    command = [KK, "ui", "--json", "--actor", "maria", *options]
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    subprocess.run([KK, "init", "--backend", "local"], cwd=root, check=True)
    with Project(root).config_file.open("a") as config:
        config.write('\n[recall]\nembedder = "none"\n')
    yield root
    stop_daemon(Project(root))


class Calculator:
    """A repository with a test, and an agent that takes turns in it."""

    CODE = "def add(a, b):\n    return a + b{}\n"
    TEST = (
        "import unittest\nfrom calc import add\n\n\nclass Calc(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(add(2, 3), {})\n"
    )

    def __init__(self, repo, agent):
        self.repo, self.agent = repo, agent

    def files(self, extra):
        """``add`` gives this much too much, and its test expects that."""
        code = self.CODE.format(f" + {extra}" if extra else "")
        return {"calc.py": code, "test_calc.py": self.TEST.format(5 + extra)}

    def prompt(self, text):
        self.agent.call("hook prompt", session="one", prompt=text)

    def edit(self, files):
        for path in files:
            self.agent.call("hook write", session="one", path=str(self.repo.root / path))
        self.repo.write(files)
        return self.agent.call("hook stop", session="one", answer="All tests pass.")


@pytest.fixture
def calculator(shop, agent, repository):
    calculator = Calculator(repository(shop), agent)
    policy = {".kk/policy.yaml": "tests: [python -m unittest]\n", ".gitignore": "__pycache__/\n"}
    calculator.repo.commit(calculator.files(0) | policy, "Add two numbers")
    with connect(shop, operator_token=operator_token()) as operator:
        operator.policy.apply()
    agent.sync()
    return calculator


@pytest.fixture(scope="module")
def link(shop):
    with serving(shop) as url:
        yield url


@pytest.fixture
def serve(shop):
    """``with serve() as url``: a workbench of the test's own."""
    return lambda: serving(shop)


@pytest.fixture(scope="module")
def operators_link(shop):
    with serving(shop, "--operator") as url:
        yield url


@pytest.fixture
def broken_link(cli):
    """To a project whose store is of a later release, and so does not open."""
    cli.run("daemon", "stop")
    (Project(cli.root).store / "manifest.json").write_text('{"format": 999}')
    with serving(cli.root) as url:
        yield url


@pytest.fixture
def scope(request):
    return request.node.originalname[-40:].strip("_")


@pytest.fixture
def agent(shop, scope):
    with connect(shop, agent=scope, actor="codex") as kk:
        yield kk


@pytest.fixture
def page(browser, link, scope):
    """The open workbench. A script error, a breach of the policy or a request elsewhere fails."""
    faults = []
    context = browser.new_context(viewport={"width": 1360, "height": 820}, timezone_id=WEST)
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error.stack))
    # The browser logs every refusal by its status, and those are shown on the page.
    page.on("console", lambda m: "Failed to load resource" in m.text or faults.append(m.text))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    page.goto(link.replace("scope=default", f"scope={scope}"))
    page.wait_for_selector("h1")
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def go(page):
    def go(route, heading):
        page.evaluate("route => { location.hash = `#/${route}` }", route)
        page.get_by_role("heading", level=1, name=heading, exact=True).wait_for()

    return go


@pytest.fixture
def card(page):
    return lambda title: page.locator("section.card", has=page.locator("h2", has_text=title))
