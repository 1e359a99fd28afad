import os

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def converse(client):
    stored = await client.call_tool("remember", {"text": "Otters hold hands."})
    recalled = await client.call_tool("recall", {"query": "otters"})
    names = {tool.name for tool in (await client.list_tools()).tools}
    return stored.content[0].text, recalled.content[0].text, names


def over_http(served, issued):
    async def main():
        headers = {"Authorization": f"Bearer {issued.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
            Client(streamable_http_client(f"{served.url}/mcp", http_client=http)) as client,
        ):
            return await converse(client)

    return anyio.run(main)


def test_mcp_over_http_keeps_to_the_tokens_scope_and_role(served):
    _, recalled, names = over_http(served, served.issue())
    assert "Otters hold hands." in recalled
    assert "remember" in names and "why" not in names
    stored, recalled, names = over_http(served, served.issue("reader"))
    assert "token_role" in stored and "Otters" not in recalled
    assert "recall" in names and "remember" not in names


@pytest.mark.slow
def test_kk_mcp_follows_kk_url(served, tmp_path):
    issued = served.issue()
    env = {**os.environ, "KK_URL": served.url, "KK_TOKEN": issued.token}

    async def main():
        command = StdioServerParameters(command=served.kk, args=["mcp"], cwd=tmp_path, env=env)
        async with Client(command) as client:
            return await converse(client)

    assert "why" not in anyio.run(main)[2]
    assert served.local(issued.scope).recall("otters").results[0].text == "Otters hold hands."
