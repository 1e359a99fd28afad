"""The official client, over the real command's standard input and output."""

import json
import os
import socket
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from knowledge_kernel.protocol.operator import operator_token
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.recall.budget import estimate_tokens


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
            assert await call(two, "task", action="next") == {"id": None}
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


def test_it_lists_its_tools_within_their_budget_while_the_daemon_is_silent(root):
    (root / ".kk").mkdir()

    async def main():
        async with server(root) as client:
            return (await client.list_tools()).tools

    with socket.create_server(str(Project(root).socket), family=socket.AF_UNIX):
        tools = anyio.run(main)
    Project(root).socket.unlink()
    listed = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
    assert {"recall", "remember"} <= {tool.name for tool in tools}
    # JSON takes more tokens than prose, so the estimate is given half as much again.
    assert 1.5 * estimate_tokens(listed) < 3000


@pytest.mark.slow
def test_outside_a_project_the_model_is_told_the_remedy(root):
    async def main():
        async with server(root) as client:
            return await call(client, "recall", query="anything", fails=True)

    assert "kk init" in anyio.run(main)["error"]["hint"]
