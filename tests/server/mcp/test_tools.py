import json

import pytest

from knowledge_kernel.operations import registry
from knowledge_kernel.recall.budget import estimate_tokens
from knowledge_kernel.server.mcp.replies import as_json, as_text
from knowledge_kernel.server.mcp.tools import TOOLS, find_tool


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
def test_a_tool_offers_every_argument_that_it_needs_and_no_operators_act(tool):
    assert set(tool.schema()["properties"]) - {"action"} == set(tool.arguments)
    for op in tool.actions.values():
        assert not registry.operations()[op].operator_only
        assert set(registry.operations()[op].model_json_schema().get("required", ())) <= set(
            tool.arguments
        )


def test_blank_arguments_are_dropped_and_strange_ones_refused(refused):
    mirror = find_tool("mirror")
    given = {"action": "plan", "id": "m", "paths": [], "path": "", "text": "", "task": None}
    assert mirror.request(given) == ("mirror plan", {"id": "m"})
    emptied = mirror.request({"action": "write", "id": "m", "path": "a", "text": ""})
    assert emptied[1]["text"] == ""
    assert "id" in refused("invalid_arguments", mirror.request, given | {"path": "a"}).hint
    refused("invalid_arguments", mirror.request, {"action": "approve"})
    refused("invalid_arguments", find_tool("remember").request, {"text": "a", "keep_secrets": True})
    refused("unknown_tool", find_tool, "approve")


@pytest.mark.parametrize(
    ("given", "checks"),
    [('["true", "make"]', ["true", "make"]), ("make", ["make"]), ("[ -f a ]", ["[ -f a ]"])],
)
def test_a_list_is_read_however_a_bridge_sends_it(given, checks, refused):
    tool, args = find_tool("task_create"), {"title": "T", "wait_for_previous": True}
    assert tool.request(args | {"checks": given})[1] == {"title": "T", "checks": checks}
    refused("invalid_arguments", tool.request, args | {"cheks": given})


@pytest.mark.parametrize(
    ("reply", "path"),
    [
        ({"id": "a", "tasks": [{"title": f"Task {n}"} for n in range(5000)]}, "tasks"),
        ({"id": "a", "gates": [{"output": "start " + "出力" * 50_000 + " end"}]}, "gates.0.output"),
    ],
)
def test_a_long_reply_fits_its_budget_and_says_what_was_left_out(reply, path):
    text = as_json(reply, 500)
    assert 200 < estimate_tokens(text) <= 500
    assert (json.loads(text)["id"], list(json.loads(text)["left_out"])) == ("a", [path])


def test_what_cannot_be_halved_is_cut_and_says_so():
    assert "Left out" in as_json({"value": {str(n): n for n in range(5000)}}, 500)
    text = as_text("\n".join(f"Line {n}" for n in range(1000)), 100)
    assert text.startswith("Line 0\n") and text.endswith("of 1000 lines.]")
    assert estimate_tokens(text) <= 100


def test_a_users_own_blanks_stay():
    reply = {"id": None, "notices": [], "value": {"done": [], "count": 0}}
    assert as_json(reply) == '{"id":null,"value":{"done":[],"count":0}}'
