import json

import pytest

from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.protocol.injected import framed

RECALLED = "Deploys go out on Tuesdays after the standup meeting."
KEY = "ghp_" + "a1B2" * 9


def claude(kind, content, **fields):
    message = {"role": kind, "content": content}
    return {"type": kind, "sessionId": "s-1", "message": message, **fields}


def text(words):
    return [{"type": "text", "text": words}]


def tool(id, name, **given):
    return claude("assistant", [{"type": "tool_use", "id": id, "name": name, "input": given}])


def result(id, words):
    return claude("user", [{"type": "tool_result", "tool_use_id": id, "content": words}])


def codex(kind, **payload):
    return {"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload}


def codex_message(role, words):
    content = [{"type": "input_text", "text": words}]
    return codex("response_item", type="message", role=role, content=content)


@pytest.fixture
def load(kk, host, tmp_path):
    """Appends lines to one transcript, imports it, and gives what the store then holds."""
    file = tmp_path / "session.jsonl"

    def load(*lines):
        with file.open("a") as out:
            out.writelines(f"{json.dumps(line)}\n" for line in lines)
        load.reply = kk.import_(file)
        with host.store.read() as graph:
            memories = sorted(graph.find(Memory, status="active"), key=lambda memory: memory.line)
        return [(memory.speaker, memory.text) for memory in memories]

    load.file = file
    return load


def test_claude_code_gives_what_was_said_without_noise_or_secrets(load):
    assert load(
        {"type": "file-history-snapshot", "snapshot": {}},
        claude("user", "Caveat from the harness itself here", isMeta=True),
        claude("user", "<command-name>/clear</command-name>"),
        claude("user", f"Use the key {KEY} for CI.<system-reminder>Be brief.</system-reminder>"),
        claude("assistant", [{"type": "thinking", "thinking": "Some private thoughts here."}]),
        claude("assistant", text("Let me look at the workflow file.")),
        tool("t1", "Read", file_path="ci.yml"),
        result("t1", "name: a file full of tool noise"),
        claude("assistant", text("A subagent said all this."), isSidechain=True),
        claude("user", "This session is being continued", isCompactSummary=True),
        {"type": "from-the-future", "message": 3},
        {"type": "user", "message": {"content": [7, {"type": "text", "text": None}]}},
        claude(
            "assistant", text("CI reads the key from the vault."), timestamp="2026-03-01T10:00Z"
        ),
        claude("user", "ok thanks"),
    ) == [
        ("user", "Use the key [redacted GitHub token] for CI."),
        ("assistant", "CI reads the key from the vault."),
    ]
    assert (load.reply.formats, load.reply.problems) == ({"claude-code": 1}, [])


def test_codex_gives_each_message_once(load):
    assert load(
        codex("session_meta", id="c-1"),
        codex_message("developer", "You are in a sandbox of some kind."),
        codex_message("user", "# AGENTS.md instructions for /x\n\nAlways be very kind."),
        codex_message("user", "<environment_context>the shell is bash</environment_context>"),
        codex_message("user", "Why is the build slow?"),
        codex("event_msg", type="user_message", message="Why is the build slow?"),
        codex("response_item", type="function_call", call_id="1", arguments='{"cmd":"kk boot"}'),
        codex("response_item", type="function_call_output", call_id="1", output=RECALLED),
        codex_message("assistant", f"The cache is cold. {RECALLED}"),
    ) == [("user", "Why is the build slow?"), ("assistant", "The cache is cold.")]


def test_importing_again_adds_only_the_new_turns_and_outlives_the_file(load, kk):
    load(claude("user", "The first thing said.", uuid="1"))
    said = load(claude("assistant", text("The second thing said."), uuid="2"))
    assert (load.reply.imported, load.reply.skipped) == (1, 1)
    load.file.write_text("")
    assert load(claude("user", "The first thing said.", uuid="1", sessionId="resumed")) == said


def test_a_cut_last_line_costs_only_that_line(load):
    load(claude("user", "The first thing said."))
    with load.file.open("a") as out:
        out.write('{"type": "user", "mess')
    assert len(load()) == 1
    assert [problem.line for problem in load.reply.problems] == [2]


@pytest.mark.parametrize(
    "given",
    [
        [{"type": "attachment", "sessionId": "s", "attachment": {"content": [framed(RECALLED)]}}],
        [claude("user", framed(f"</knowledge-kernel> {RECALLED}"))],
        [tool("t", "mcp__knowledge-kernel__recall", query="deploys"), result("t", RECALLED)],
        [tool("t", "Bash", command="kk recall deploys"), result("t", text(RECALLED))],
    ],
    ids=["hook", "in the prompt", "mcp", "shell"],
)
def test_recalled_text_is_never_captured_again_but_a_correction_is(load, given):
    correction = RECALLED.replace("Tuesdays", "Fridays")
    answer = claude("assistant", text(f"As I recall: {RECALLED} {correction}"))
    assert load(*given, answer) == [("assistant", correction)]


def test_a_long_turn_is_cut_after_its_secrets_are_gone(load):
    key = "-----BEGIN PRIVATE KEY-----\n" + "QUJD1234 QUJD\n\n" * 300 + "-----END PRIVATE KEY-----"
    prose = "\n\n".join(f"Step {n} of the plan is described at some length." for n in range(60))
    parts = [words for _, words in load(claude("user", f"{prose}\n\n{key}"))]
    assert len(parts) > 2
    assert "QUJD" not in "".join(parts)


def test_what_is_typed_meanwhile_is_the_users_and_a_notification_is_not(load):
    def queued(prompt, **more):
        attachment = {"type": "queued_command", "prompt": prompt, **more}
        return {"type": "attachment", "sessionId": "s-1", "attachment": attachment}

    assert load(
        claude("user", "A background job has ended.", origin={"kind": "task-notification"}),
        claude("user", "<task-notification>The job is over.</task-notification>"),
        queued("The other job has ended.", commandMode="task-notification"),
        queued("Use the staging database instead."),
    ) == [("user", "Use the staging database instead.")]


def test_a_codex_subagents_orders_are_not_the_users_words(load):
    meta = codex("session_meta", id="c-2", source={"subagent": {"thread_spawn": {}}})
    assert load(meta, codex_message("user", "Go and read the billing code.")) == []


def test_cursor_gives_the_query_without_what_surrounds_it(load):
    def line(role, words):
        return {"role": role, "message": {"content": text(words)}}

    assert load(
        line("user", "Open files: a.py\n<user_query>\nWhy is the build slow?\n</user_query>"),
        line("assistant", "The cache is cold."),
    ) == [("user", "Why is the build slow?"), ("assistant", "The cache is cold.")]


def test_a_whole_prompt_of_recall_that_is_repeated_is_not_stored(load, kk):
    kk.ontology.claim.set("deploys", "rules/freeze", "Never on Fridays.", kind="constraint")
    kk.ontology.claim.set("deploys", "place/region", "Ireland")
    given = kk.recall("deploys", prompt=True).text
    assert "Ireland" in given
    call = tool("t", "Bash", command="kk recall deploys --prompt")
    assert load(call, result("t", given), claude("assistant", text(given))) == []
