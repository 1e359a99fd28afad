"""Who gets into the workbench, and what its files are."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from knowledge_kernel import connect
from knowledge_kernel.operations import registry
from knowledge_kernel.server.workbench.site import OPERATIONS, STATIC, Workbench

OWN_FILES = [p for p in STATIC.rglob("*.*") if "vendor" not in p.relative_to(STATIC).parts]


@pytest.fixture
def workbench(host):
    return Workbench(host.project, "maria")


@pytest.fixture
def web(workbench):
    return TestClient(workbench.app, base_url="http://127.0.0.1")


def post(web, path, token, **headers):
    return web.post(path, headers={"Authorization": f"Bearer {token}", **headers}).json()


def test_the_page_may_load_and_run_only_its_own_files(web):
    page = web.get("/")
    policy = dict(
        part.split(" ", 1) for part in page.headers["content-security-policy"].split("; ")
    )

    assert "<title>" in page.text
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert (policy["default-src"], policy["trusted-types"]) == ("'none'", "'none'")
    assert web.get("/%2e%2e/site.py").status_code == 404


def test_a_ticket_buys_the_token_once_and_nothing_else(web, workbench):
    ticket = workbench.ticket()

    assert post(web, "/log", ticket)["error"]["code"] == "token_role"
    assert post(web, "/api/recall", ticket)["error"]["code"] == "token_role"
    assert post(web, "/enter", ticket) == {"token": workbench.token}
    assert post(web, "/enter", ticket)["error"]["code"] == "token_invalid"


@pytest.mark.parametrize("path", ["/enter", "/log"])
def test_only_its_own_token_from_its_own_page_gets_in(web, workbench, operator, path):
    issued = operator.call("token create", name="teammate", role="writer").token
    foreign = post(web, path, workbench.token, Origin="https://elsewhere.example")

    assert web.post(path).json()["error"]["code"] == "token_missing"
    assert post(web, path, issued)["error"]["code"] == "token_role"
    assert foreign["error"]["code"] == "foreign_origin"
    assert "error" not in post(web, path, workbench.token)


def test_the_token_reaches_no_operation_that_the_page_does_not_use(web, workbench):
    scripts = "".join(path.read_text() for path in OWN_FILES)
    called = set(re.findall(r'call\(\s*"([a-z -]+)"', scripts))

    assert called == OPERATIONS <= registry.operations().keys()
    assert post(web, "/api/mirror/exec", workbench.token)["error"]["code"] == "token_role"


def test_third_party_scripts_are_the_pinned_ones_with_their_licences():
    vendor = STATIC / "vendor"
    packages = json.loads((vendor / "packages.json").read_text())

    assert set(packages) == {path.name for path in vendor.iterdir() if path.is_dir()}
    for name, package in packages.items():
        script = vendor / name / package["file"]
        assert hashlib.sha256(script.read_bytes()).hexdigest() == package["sha256"]
        assert {path.name for path in script.parent.iterdir()} == {script.name, "LICENSE"}


def test_the_browser_is_started_without_the_token(host):
    command = [Path(sys.executable).with_name("kk"), "ui", "--project", host.project.root]
    env = os.environ | {"BROWSER": "echo opened %s"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as ui:
        try:
            printed, _, opened = (ui.stdout.readline() for _ in range(3))
        finally:
            ui.terminate()

    links = [
        re.search(r"(http://127.0.0.1:\d+)/#token=([^&]+)", line) for line in (printed, opened)
    ]
    assert opened.startswith("opened")
    assert links[0][1] == links[1][1]
    assert links[0][2] != links[1][2]


@pytest.mark.slow
def test_each_first_step_runs_as_it_stands_in_an_empty_project(cli):
    with (cli.root / ".kk/config.toml").open("a") as config:
        config.write('\n[recall]\nembedder = "none"\n')
    with connect(cli.root) as kk:
        for number, step in enumerate(kk.call("workbench steps").steps):
            assert not step.done
            cli.run(*shlex.split(step.command)[1:])
            assert kk.call("workbench steps").steps[number].done


def test_it_refuses_to_start_without_the_operator_or_the_store(cli):
    assert cli.json("ui", "--operator", code=1)["error"]["code"] == "operator_required"
    remote = cli.json("ui", code=1, env={"KK_URL": "http://127.0.0.1:1"})
    assert remote["error"]["code"] == "not_served"
