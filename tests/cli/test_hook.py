import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from knowledge_kernel.protocol.control import stop_daemon
from knowledge_kernel.protocol.project import Project

KK = Path(sys.executable).with_name("kk")


def event(name, cwd, **fields):
    return json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(cwd), **fields})


def hook(text, cwd, *args, **env):
    command, env = [KK, "hook", "claude-code", *args], {**os.environ, **env}
    return subprocess.run(command, input=text, cwd=cwd, env=env, capture_output=True, text=True)


@pytest.fixture(autouse=True)
def _outside_a_harness(monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)


def test_the_commands_that_connect_writes_answer_as_claude_code_expects(cli, root):
    cli.run("remember", "Deploys go out on Tuesdays.")
    cli.run("connect", "claude-code")
    hooks = json.loads((root / ".claude/settings.json").read_text())["hooks"]
    (root / "src").mkdir()

    def answer(name, **fields):
        command, text = hooks[name][0]["hooks"][0]["command"], event(name, root / "src", **fields)
        command += " --timeout 300"
        output = subprocess.check_output(command, shell=True, input=text, text=True, cwd="/")
        return output and json.loads(output)["hookSpecificOutput"]

    assert answer("SessionStart", source="startup") == ""
    cli.run("rule", "add", "Money is kept in whole cents.")
    assert answer("SessionStart", source="startup")["hookEventName"] == "SessionStart"
    told = answer("UserPromptSubmit", prompt="Which day do deploys go out?")
    assert "Tuesdays" in told["additionalContext"]
    assert answer("PreToolUse", tool_name="Write", tool_input={"file_path": "app.py"}) == ""
    denied = answer("PreToolUse", tool_name="Edit", tool_input={"file_path": "../.env"})
    assert denied["permissionDecision"] == "deny"
    assert answer("Stop", transcript_path=str(root / "none.jsonl")) == ""

    prompt = event("UserPromptSubmit", root, prompt="deploys")
    imported = hook(prompt, root, PYTHONPROFILEIMPORTTIME="1").stderr
    assert "protocol.channel" in imported
    assert not [name for name in ("typer", "pydantic", "http.client") if name in imported]

    stop_daemon(Project(root))
    (root / ".kk/config.toml").write_text("engine = ")
    broken = hook(prompt, root, "--timeout", "300")
    assert (broken.returncode, broken.stdout) == (1, "")
    assert "invalid_config" in broken.stderr


@pytest.mark.parametrize(
    "text",
    [
        "",
        "not json",
        "[1]",
        "[" * 100_000,
        '{"hook_event_name": 3}',
        '{"hook_event_name": "UserPromptSubmit", "prompt": ["a"]}',
        '{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": "ls"}',
    ],
    ids=lambda text: text[-20:],
)
def test_malformed_input_is_refused_without_blocking(root, text):
    done = hook(text, root)
    assert (done.returncode, done.stdout) == (1, "")
    assert "invalid_hook_input" in done.stderr


def test_wrong_arguments_do_not_block_either(root):
    assert hook(event("Stop", root), root, "--nonsense").returncode == 1


def test_outside_a_project_it_is_silent_but_still_refuses_an_operators_act(root):
    for text in (event("UserPromptSubmit", root, prompt="hello"), event("NewEvent", root)):
        done = hook(text, root)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    shell = event("PreToolUse", root, tool_name="Bash", tool_input={"command": "kk policy apply"})
    assert '"deny"' in hook(shell, root).stdout


def test_a_daemon_that_never_answers_lets_the_prompt_through(root):
    (root / ".kk").mkdir()
    with socket.create_server(str(Project(root).socket), family=socket.AF_UNIX):
        done = hook(event("UserPromptSubmit", root, prompt="hello"), root, "--timeout=1")
    Project(root).socket.unlink()
    assert (done.returncode, done.stdout) == (0, "")
    assert "did not answer in time" in done.stderr


def test_cursor_is_answered_in_its_own_words(cli, root):
    cli.run("rule", "add", "Keep whole cents.", "--for", "billing/**", "--protect", "billing/old/")

    def answer(name, **fields):
        given = {"hook_event_name": name, "conversation_id": "c", "workspace_roots": [str(root)]}
        done = cli.run("hook", "cursor", "--timeout=300", input=json.dumps(given | fields))
        return json.loads(done.stdout or "{}")

    new, old = ({"file_path": path} for path in ("billing/new.py", "billing/old/a.py"))
    told = answer("postToolUse", tool_name="Read", tool_input=new)
    assert "whole cents" in told["additional_context"]
    denied = answer("preToolUse", tool_name="Write", tool_input=old)
    assert denied["permission"] == "deny" and "whole cents" in denied["agent_message"]
    task = cli.json("task", "create", "Mend it", "--check", "false")["id"]
    cli.run("task", "start", task, "--actor", "cursor")
    assert answer("afterAgentResponse", text="Which one?") == answer("stop", loop_count=0) == {}
    assert "`false` failed" in answer("stop", loop_count=0)["followup_message"]
