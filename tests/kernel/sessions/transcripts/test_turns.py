"""Transcripts fill the record, in the shapes that the real harnesses write."""

import json

import pytest

from knowledge_kernel.kernel.sessions.record import Recorder
from knowledge_kernel.kernel.sessions.transcripts.claude_code import ClaudeCode
from knowledge_kernel.ontology.records import Memory
from knowledge_kernel.ontology.turns import Turn
from knowledge_kernel.protocol.injected import framed

ELSEWHERE = "/home/someone/shop"
FILE, HUNK = f"{ELSEWHERE}/src/calc.py", "@@ -7,1 +7,1 @@\n-x = 1\n+x = 2\n"
PROMPT, ANSWER = "Double the rate", "The rate is doubled now."
PIPED, FAILURE = "pytest | tail", "FAILED test_calc.py::test_rate\n1 failed, 2 passed"
PATCH = "*** Begin Patch\n*** Update File: src/calc.py\n@@\n-x = 1\n+x = 2\n*** End Patch"


def claude(kind, content, **fields):
    message = {"role": kind, "content": content}
    return {"type": kind, "sessionId": "s", "cwd": f"{ELSEWHERE}/src", "message": message, **fields}


def claude_call(name, given, output="", details=None, is_error=False):
    call = {"type": "tool_use", "id": name, "name": name, "input": given}
    result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": is_error}
    return claude("assistant", [call]), claude("user", [result], toolUseResult=details)


def claude_turn(number, prompt, answer=ANSWER, parent=None):
    parent = parent or f"answer {number - 1}"
    return [
        claude("user", prompt, uuid=f"prompt {number}", parentUuid=parent),
        claude("assistant", answer, uuid=f"answer {number}", parentUuid=f"prompt {number}"),
    ]


def codex(kind, **payload):
    return {"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload}


def codex_session(*work):
    def message(role, text):
        return codex("response_item", type="message", role=role, content=[{"text": text}])

    meta = codex("session_meta", id="s", cwd=ELSEWHERE, git={"branch": "rates"})
    return [meta, message("user", PROMPT), *work, message("assistant", ANSWER)]


def codex_item(kind, **item):
    return codex("event_msg", type="item_completed", item={"type": kind, **item})


def codex_call(name, output, **given):
    yield codex("response_item", type="function_call", name=name, call_id=name, **given)
    yield codex("response_item", type="function_call_output", call_id=name, output=output)


def gemini_call(name, args, output, **more):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return {"name": name, "args": args, "status": "success", "result": result, **more}


def opencode(role, id, *parts):
    info = {"sessionID": "s", "id": id, "role": role, "path": {"cwd": ELSEWHERE}}
    return {"info": info, "parts": parts}


def opencode_call(tool, given, output="", **details):
    state = {"status": "completed", "input": given, "output": output, "metadata": details}
    return {"type": "tool", "tool": tool, "state": state}


STRUCTURED = {"oldStart": 7, "oldLines": 1, "newStart": 7, "newLines": 1}
SESSIONS = {
    "claude-code": [
        claude("user", PROMPT),
        *claude_call(
            "Edit",
            {"file_path": FILE},
            details={"structuredPatch": [STRUCTURED | {"lines": ["-x = 1", "+x = 2"]}]},
        ),
        *claude_call("Write", {"file_path": f"{ELSEWHERE}/no.py"}, "Refused.", is_error=True),
        *claude_call("Write", {"file_path": "/home/someone/.claude/plan.md", "content": "A plan"}),
        *claude_call("Bash", {"command": PIPED}, FAILURE),
        *claude_call("Bash", {"command": "make"}, "Exit code 3\nbad", is_error=True),
        claude("assistant", ANSWER),
    ],
    "codex": codex_session(
        codex_item("FileChange", status="completed", changes={FILE: {"unified_diff": HUNK}}),
        *codex_call("exec_command", "Process exited with code 0", arguments='{"cmd": "twice"}'),
        codex_item(
            "CommandExecution", command=["sh", "-c", PIPED], aggregated_output=FAILURE, exit_code=0
        ),
        codex_item("CommandExecution", command=["make"], aggregated_output="bad", exit_code=3),
    ),
    "codex, older": codex_session(
        *codex_call("apply_patch", "Success. Updated the following files:", input=PATCH),
        *codex_call(
            "shell_command",
            f"Exit code: 0\nOutput:\n{FAILURE}",
            arguments=json.dumps({"command": PIPED}),
        ),
        *codex_call(
            "shell",
            json.dumps({"output": "bad", "metadata": {"exit_code": 3}}),
            arguments='{"command": ["bash", "-lc", "make"]}',
        ),
    ),
    "gemini": [
        {"sessionId": "s", "projectHash": "0"},
        {"id": "1", "type": "user", "content": PROMPT},
        {
            "id": "2",
            "type": "gemini",
            "toolCalls": [
                gemini_call("replace", {"file_path": FILE}, "", resultDisplay={"fileDiff": HUNK}),
                gemini_call("run_shell_command", {"command": PIPED}, f"Output: {FAILURE}"),
                gemini_call("run_shell_command", {"command": "make"}, "Output: bad\nExit Code: 3"),
            ],
        },
        {"id": "3", "type": "gemini", "content": ANSWER},
    ],
    "opencode": [
        opencode("user", "1", {"type": "text", "text": PROMPT}),
        opencode(
            "assistant",
            "2",
            opencode_call("edit", {"filePath": FILE}, diff=f"--- {FILE}\n+++ {FILE}\n{HUNK}"),
            opencode_call("bash", {"command": PIPED}, FAILURE, exit=0),
            opencode_call("bash", {"command": "make"}, "bad", exit=3),
            {"type": "text", "text": ANSWER},
        ),
    ],
}


@pytest.fixture
def transcript(tmp_path, root):
    (root / "src").mkdir()
    (root / "src/calc.py").write_text("x = 2\n")

    def append(*lines, name="s.jsonl"):
        with (tmp_path / name).open("a") as file:
            file.writelines(f"{json.dumps(line)}\n" for line in lines)
        return tmp_path / name

    return append


@pytest.fixture
def stored(host):
    def stored(kind=Turn, order="started_at"):
        with host.store.read() as graph:
            return sorted(graph.find(kind, status="active"), key=lambda n: getattr(n, order))

    return stored


@pytest.fixture
def record(host):
    return Recorder(host.context("hook"), "claude-code", "s")


@pytest.mark.parametrize("harness", SESSIONS)
def test_a_turn_has_its_prompt_edits_and_commands(kk, transcript, stored, harness):
    kk.import_(transcript(*SESSIONS[harness]))
    [turn] = stored()
    assert (turn.prompt, turn.answer, turn.changed) == (PROMPT, ANSWER, ("src/calc.py",))
    assert turn.diff.startswith("diff --git a/src/calc.py") and "\n-x = 1\n+x = 2\n" in turn.diff
    assert [(c.line, c.outcome, c.output) for c in turn.ran] == [
        (PIPED, "failed", FAILURE),
        ("make", "failed", "bad"),
    ]
    assert turn.verification == "unverified"


def test_cursor_gives_no_times_or_results(kk, transcript, stored):
    def cursor(role, *content):
        return {"role": role, "message": {"content": content}}

    calls = {"Write": {"path": "src/calc.py", "contents": "x = 2"}, "Shell": {"command": "make"}}
    work = ({"type": "tool_use", "name": name, "input": given} for name, given in calls.items())
    kk.import_(transcript(cursor("user", "yes"), cursor("assistant", *work), cursor("user", "yes")))
    assert [(t.changed, t.outcomes) for t in stored()] == [
        (("src/calc.py",), ("unknown",)),
        ((), ()),
    ]


def test_an_answer_and_a_bare_command_of_the_harness_are_no_turns(kk, transcript, stored):
    refusal = "The user doesn't want to proceed with this; the user said: Use make."
    kk.import_(
        transcript(
            claude("user", "<command-name>/model</command-name>"),
            claude("user", "<command-name>/commit</command-name>"),
            *claude_call("Bash", {"command": "just"}, refusal, is_error=True),
            claude("user", "<task-notification>It ended.</task-notification>"),
            claude("assistant", ANSWER),
        )
    )
    assert [(turn.prompt, turn.commands, turn.answer) for turn in stored()] == [
        ("/commit", (), ANSWER)
    ]


def test_what_the_hooks_recorded_is_completed_and_never_doubled(kk, transcript, stored, record):
    file = transcript(*claude_turn(1, "yes", "It was before the hooks."))
    hooked = record.begin_turn("yes")
    record.note_command("make", "bad")
    record.note_command("ls", "", 0)
    record.end_turn()
    prompt, answer = claude_turn(2, "yes")
    transcript(prompt, *claude_call("Bash", {"command": "make"}, "Exit code 3"), answer)
    running = record.begin_turn("Go on")
    transcript(*claude_turn(3, "Go on"))
    resumed = transcript(
        *(json.loads(line) | {"sessionId": "resumed"} for line in file.read_text().splitlines()),
        name="resumed.jsonl",
    )
    for path in (file, resumed, file):
        kk.import_(path)
    turns = {turn.id: turn for turn in stored()}
    assert len(turns) == 3 and running in turns and turns[hooked].answer == ANSWER
    assert [(c.line, c.outcome) for c in turns[hooked].ran] == [
        ("ls", "passed"),
        ("make", "failed"),
    ]


def test_a_hook_reads_only_from_the_last_turn_on(kk, transcript, stored, monkeypatch):
    read, events = [], ClaudeCode.events

    def noting(self, lines):
        read.append([line.line for line in lines])
        return events(self, lines)

    def end(*lines):
        kk.call("hook end", session="s", transcript=transcript(*lines))
        return [memory.text for memory in stored(Memory, "line")]

    monkeypatch.setattr(ClaudeCode, "events", noting)
    told = "Deploys go out on Tuesdays after the standup meeting."
    end(*claude_turn(1, f"One {framed(told)}"), *claude_turn(2, "Two"))
    said = end(*claude_turn(3, "Three", f"The cache is cold. {told}"))
    assert read[-1] == [1, 3, 4, 5, 6] and said[-2:] == ["Three", "The cache is cold."]

    # Going back over earlier turns needs the whole file, and so does a file that was replaced.
    said = end(*claude_turn(4, "Four", parent="answer 1"))
    assert read[-1] == [*range(1, 9)] and said[::2] == ["One", "Four"]
    assert [turn.prompt for turn in stored()] == ["One", "Four"]
    transcript().write_text("")
    assert "Five" in end(*claude_turn(5, "Five"), *claude_turn(6, "Six", ANSWER * 50))
