"""What each harness's events ask of the kernel. The fields are as the real harnesses write them."""

from pathlib import Path

import pytest

from knowledge_kernel.cli.hook_events import Event
from knowledge_kernel.protocol.harnesses import HARNESSES
from knowledge_kernel.protocol.injected import framed

PATCH = (
    "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** Add File: b.py\n+b\n*** End Patch"
)


def requests(harness, name, **fields):
    return list(
        Event(HARNESSES[harness], {"hook_event_name": name, "cwd": "/p", **fields}).requests()
    )


def gemini(text):
    text = f"<untrusted_context>\nOutput: {text}\nProcess Group PGID: 7\n</untrusted_context>"
    return {"tool_response": {"llmContent": text}}


@pytest.mark.parametrize(
    ("harness", "name", "fields", "result"),
    [
        ("claude-code", "PostToolUse", {"tool_response": {"stdout": "a", "stderr": ""}}, ("a", 0)),
        ("claude-code", "PostToolUse", {"tool_response": {"backgroundTaskId": "b"}}, ("", None)),
        ("claude-code", "PostToolUseFailure", {"error": "Exit code 3\na\nb"}, ("a\nb", 3)),
        ("codex", "PostToolUse", {"tool_response": "a\n"}, ("a\n", None)),
        ("gemini", "AfterTool", gemini("(empty)"), ("", 0)),
        ("gemini", "AfterTool", gemini("Exit Code: 1\nb\nExit Code: 3"), ("Exit Code: 1\nb", 3)),
        ("gemini", "AfterTool", gemini("a\nSignal: 9"), ("a", None)),
        ("cursor", "postToolUse", {"tool_output": '{"exitCode": 2, "stdout": "a"}'}, ("a", 2)),
        ("cursor", "postToolUseFailure", {"error_message": "Timed out"}, ("Timed out", None)),
        ("opencode", "tool.execute.after", {"tool_response": {"output": "a", "exit": 1}}, ("a", 1)),
    ],
)
def test_a_commands_result_is_read(harness, name, fields, result):
    tool = next(name for name, tool in HARNESSES[harness].tools.items() if tool.kind == "shell")
    (op, args), *_ = requests(harness, name, tool_name=tool, tool_input={"command": "x"}, **fields)
    assert (op, args["output"], args["exit_code"]) == ("hook ran", *result)


@pytest.mark.parametrize(
    ("tool", "given", "written"),
    [
        ("StrReplace", {"path": "a.py", "old_string": "k\no", "new_string": "k\nn"}, {"a.py": "n"}),
        ("Write", {"file_path": "a.py", "content": "a\nb"}, {"a.py": "a\nb"}),
        ("ApplyPatch", {"patch": PATCH}, {"a.py": "new", "b.py": "b"}),
        ("ApplyPatch", PATCH, {"a.py": "new", "b.py": "b"}),
    ],
)
def test_each_of_cursors_edits_is_guarded_with_the_lines_that_it_adds(tool, given, written):
    asked = requests("cursor", "preToolUse", tool_name=tool, tool_input=given)
    found = {args["path"]: args["text"] for op, args in asked if op == "hook write"}
    assert found == {Path("/p", name): text for name, text in written.items()}


@pytest.mark.parametrize(
    ("harness", "name", "prompt"),
    [
        ("claude-code", "UserPromptSubmit", "<task-notification>\n<task-id>b</task-id>"),
        ("gemini", "BeforeAgent", framed("Go back.")),
        ("cursor", "beforeSubmitPrompt", framed("Go back.")),
    ],
)
def test_a_prompt_that_no_user_typed_begins_no_turn(harness, name, prompt):
    assert "hook prompt" not in dict(requests(harness, name, prompt=prompt))
    assert dict(requests(harness, name, prompt="Hello"))["hook prompt"] == {"prompt": "Hello"}


def test_a_turn_waits_for_a_subagent_but_not_for_a_server():
    def waits(kind):
        tasks = [{"id": "a", "type": kind, "status": "running"}]
        return requests("claude-code", "Stop", background_tasks=tasks)[0][1]["helpers_at_work"]

    assert waits("subagent") and not waits("shell")


def test_only_the_harness_breaks_a_turn_off():
    assert requests("codex", "Interrupt")[0][1]["interrupted"]
    assert requests("cursor", "stop", status="aborted")[0][1]["interrupted"]
    assert not requests("cursor", "stop", status="completed", loop_count=4)[0][1]["interrupted"]


def test_another_servers_tool_may_write_and_ours_may_not():
    def ops(tool):
        return dict(requests("claude-code", "PreToolUse", tool_name=tool, tool_input={}))

    assert "hook mcp" in ops("mcp__editor__replace") and not ops("mcp__knowledge-kernel__recall")
