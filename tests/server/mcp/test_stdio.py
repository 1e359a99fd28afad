"""The official client, over the real command's standard input and output."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from knowledge_kernel.protocol.operator import operator_token
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.recall.budget import estimate_tokens
from knowledge_kernel.server.mcp.greeting import VERSIONS, greeting


def server(root, actor="agent", **env):
    command = str(Path(sys.executable).with_name("kk"))
    return Client(
        StdioServerParameters(
            command=command, args=["mcp", "--actor", actor], cwd=root, env={**os.environ, **env}
        )
    )


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    text = result.content[0].text
    assert result.is_error == fails, text
    return json.loads(text) if text.startswith("{") else text


def test_two_servers_on_one_store_go_from_recall_to_a_completed_task(cli, root):
    (root / "rate.txt").write_text("19\n")

    async def main():
        async with server(root, "planner") as one, server(root, "builder") as two:
            async with anyio.create_task_group() as group:
                for number in range(6):
                    tool = (one, two)[number % 2].call_tool
                    group.start_soon(tool, "remember", {"text": f"Ledger note {number}."})
            await call(one, "remember", text="The tax rate rose to 21 percent in January.")
            rule = {"entity": "billing", "slot": "tax/unit", "value": "Use whole percents."}
            await call(one, "set_claim", **rule, kind="constraint")
            await call(one, "link", source="checkout", type="depends_on", target="billing")
            recalled = await call(two, "recall", query="What is the tax rate in checkout?")
            assert recalled.index("Use whole percents.") < recalled.index("21 percent")
            entity = await call(two, "explore", action="entity", entity="billing")
            assert entity["constraints"][0]["value"] == rule["value"]

            terms = {"about": ["billing"], "outputs": ["rate.txt"], "checks": ["grep 21 rate.txt"]}
            id = (await call(one, "task_create", title="Raise the rate", type="code", **terms))[
                "id"
            ]
            assert "Use whole percents." in await call(one, "task", action="next")
            assert (await call(two, "task", action="next"))["id"] is None
            refusal = await call(one, "task_complete", id=id, summary="Done.", fails=True)
            assert refusal["error"]["code"] == "completion_refused"
            assert "grep 21 rate.txt" in json.dumps(refusal) and refusal["error"]["hint"]

            await call(one, "run_state", action="set", run=id, name="plan", value={"rate": 21})
            await call(one, "checkpoint", task=id, summary="Found the file.")
            passed = {"summary": "Not yet edited.", "next_steps": ["Write 21."], "task": id}
            await call(one, "handoff", action="create", **passed)
            assert "Write 21." in await call(two, "boot")
            assert "Write 21." in await call(two, "handoff", action="take")
            state = await call(two, "run_state", action="get", run=id, name="plan")
            assert state["value"] == {"rate": 21}

            mirror = {"id": (await call(two, "mirror", action="init", task=id))["id"]}
            await call(two, "mirror", action="fetch", paths=["rate.txt"], **mirror)
            await call(two, "mirror", action="write", path="rate.txt", text="21\n", **mirror)
            ran = await call(two, "mirror", action="exec", command=["cat", "rate.txt"], **mirror)
            assert (ran["exit_code"], ran["stdout"]) == (0, "21\n")
            assert "+21" in (await call(two, "mirror", action="plan", **mirror))["diff"]
            await call(two, "mirror", action="apply", **mirror)
            done = await call(two, "task_complete", id=id, summary="Raised it to 21.")
            assert (done["status"], done["verified"]) == ("completed", True)

    anyio.run(main)
    assert (root / "rate.txt").read_text() == "21\n"
    notes = cli.json("recall", "ledger note", "--limit", "20")["results"]
    assert len([hit for hit in notes if hit["text"].startswith("Ledger")]) == 6


@pytest.mark.slow
def test_the_operators_token_in_the_environment_gives_the_model_nothing(cli, root):
    async def main():
        async with server(root, KK_OPERATOR_TOKEN=operator_token()) as client:
            return await call(client, "remember", text="Said by a model.")

    (operation,) = cli.json("audit", "log", anyio.run(main)["id"])["operations"]
    assert (operation["actor"], operation["operator"]) == ("agent", False)


def initialize(version):
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": version, "capabilities": {}, "clientInfo": client}
    return {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}


def exchange(root, *messages):
    """The answer to each request, sent one after another."""
    command, answers = [Path(sys.executable).with_name("kk"), "mcp"], []
    with subprocess.Popen(command, cwd=root, stdin=-1, stdout=-1, text=True) as process:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            answers += [json.loads(process.stdout.readline())] if "id" in message else []
    return answers


def test_the_early_answer_to_initialize_is_the_one_that_the_sdk_would_give(root):
    assert VERSIONS == HANDSHAKE_PROTOCOL_VERSIONS
    # The SDK answers for a version that is unknown, with the newest.
    assert exchange(root, initialize("2099-01-01")) == [
        greeting(json.dumps(initialize(VERSIONS[-1])))
    ]


def test_the_early_list_of_tools_is_the_sdks_too(root):
    ready, ask = {"method": "notifications/initialized"}, {"id": 1, "method": "tools/list"}
    _, early, later = exchange(root, initialize(VERSIONS[-1]), ready, ask, ask)
    assert early == later and early["result"]["tools"]


def test_after_the_early_answer_half_an_emoji_is_replaced_and_stored(cli, root):
    remember = {"name": "remember", "arguments": {"text": "Walruses \ud83d and 🦭"}}
    calls = (
        {"method": "notifications/initialized"},
        {"id": 1, "method": "tools/call", "params": remember},
    )
    assert [answer["id"] for answer in exchange(root, initialize(VERSIONS[0]), *calls)] == [0, 1]
    assert cli.json("recall", "walruses")["results"][0]["text"] == "Walruses \ufffd and 🦭"


@pytest.mark.parametrize("added", [[], ["mirror", "link"]])
def test_it_lists_its_tools_within_their_budget_while_the_daemon_is_silent(root, added):
    (root / ".kk").mkdir()
    (root / ".kk/config.toml").write_text(f"[mcp]\ntools = {added}\n" if added else "")

    async def main():
        async with server(root) as client:
            return (await client.list_tools()).tools

    with socket.create_server(str(Project(root).socket), family=socket.AF_UNIX):
        tools = anyio.run(main)
    Project(root).socket.unlink()
    listed = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
    names = {tool.name for tool in tools}
    assert {"recall", "remember", "why"} <= names
    assert names & {"link", "explore", "run_state", "mirror"} == set(added)
    # JSON takes more tokens than prose: 1.16 times the estimate, by GPT-2's tokenizer.
    assert 1.25 * estimate_tokens(listed) < 3000


@pytest.mark.slow
def test_outside_a_project_the_model_is_told_the_remedy(root):
    async def main():
        async with server(root) as client:
            return await call(client, "recall", query="anything", fails=True)

    assert "kk init" in anyio.run(main)["error"]["hint"]
