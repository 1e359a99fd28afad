"""``kk hook claude-code``: one event of a harness on standard input, the answer on standard output.

It runs before every prompt and tool call, so it loads little and leaves the rules to the daemon.
It never exits with 2, which would block the person, and it gives up on a slow kernel.
"""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

from ..protocol.errors import USAGE_CODE, KernelError
from ..protocol.project import Project
from ..protocol.transports import open_transport

_USAGE = """\
Usage: kk hook claude-code [--project DIR] [--agent SCOPE] [--actor NAME] [--timeout SECONDS]

Answer the hook event on standard input. `kk connect claude-code` sets this up."""

_ENDINGS = ("PreCompact", "Stop", "SessionEnd")
#: The longest that each event waits, in seconds. A daemon finishes what it was asked all the same.
_SECONDS = {"SessionStart": 10, "UserPromptSubmit": 3, "PreToolUse": 8}
_ENDING_SECONDS = 4
_PATH_FIELDS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}


def main() -> None:
    try:
        if "--help" in sys.argv:
            print(_USAGE)
        elif answer := _answer(_options(sys.argv[2:]), _event()):
            print(json.dumps({"hookSpecificOutput": answer}))
    except KernelError as error:
        if error.code != "no_project":
            _fail(error)
    except Exception as error:
        _fail(KernelError("hook_failed", f"The hook failed: {error}", hint="Run `kk doctor`."))


def _fail(error: KernelError) -> NoReturn:
    print(f"kk hook: error[{error.code}]: {error.message} {error.hint}", file=sys.stderr)
    sys.exit(1)


def _options(words: list[str]) -> dict[str, str]:
    words = [part for word in words if word != "--json" for part in _split(word)]
    words = words[1:] if words[:1] == ["claude-code"] else words
    options = dict(zip(words[::2], words[1::2], strict=False))
    known = options.keys() <= {"--project", "--agent", "--actor", "--timeout"}
    if len(words) % 2 or not known or not options.get("--timeout", "1").isdecimal():
        raise KernelError(USAGE_CODE, "Those are not its arguments.", hint="See `kk hook --help`.")
    return options


def _split(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def _event() -> dict[str, Any]:
    try:
        content = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        event: dict[str, Any] = {**json.loads(content.decode("utf-8-sig", "replace"))}
    except (ValueError, TypeError, RecursionError):
        event = {}
    _text(event, "hook_event_name")
    return event


def _text(fields: Any, name: str, default: str | None = None) -> str:
    value = fields.get(name, default) if hasattr(fields, "get") else None
    if isinstance(value, str) or (value is None and default is not None):
        return value or ""
    raise KernelError(
        "invalid_hook_input",
        f"The input is not a JSON object with the text field `{name}`.",
        hint="The harness writes it on standard input. Nothing was checked or blocked.",
    )


def _answer(options: dict[str, str], event: dict[str, Any]) -> dict[str, str] | None:
    name = event["hook_event_name"]
    if (request := _request(name, event)) is None:
        return None
    op, args = request
    reply: dict[str, Any] = {}
    if op == "hook shell":
        from ..kernel.harness.shell import refusal_of

        # Decided here, so that it holds while the kernel is down.
        reply["refusal"] = refusal_of(args["command"])
    if not reply.get("refusal"):
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(int(options.get("--timeout", _SECONDS.get(name, _ENDING_SECONDS))))
        reply = _ask(options, event, op, {**args, "session": _text(event, "session_id", "")})
        signal.alarm(0)
    # A write that is in order gets no answer: "allow" would skip the person's own confirmation.
    if refusal := reply.get("refusal"):
        decision = {"permissionDecision": "deny", "permissionDecisionReason": refusal}
        return {"hookEventName": name, **decision}
    if context := reply.get("context"):
        return {"hookEventName": name, "additionalContext": context}
    return None


def _request(name: str, event: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    if name == "SessionStart":
        return "hook start", {"source": _text(event, "source", "")}
    if name == "UserPromptSubmit":
        return "hook prompt", {"prompt": _text(event, "prompt")[:100_000]}
    if name in _ENDINGS:
        return "hook end", {"transcript": _text(event, "transcript_path", "") or None}
    if name == "PreToolUse":
        tool, given = _text(event, "tool_name"), event.get("tool_input")
        if tool == "Bash":
            return "hook shell", {"command": _text(given, "command")}
        if tool in _PATH_FIELDS:
            path = Path(_text(event, "cwd", ""), _text(given, _PATH_FIELDS[tool]))
            return "hook write", {"path": path.absolute()}
    return None


def _ask(options: dict[str, str], event: dict[str, Any], op: str, args: dict[str, Any]) -> Any:
    project = options.get("--project")
    if not project and os.environ.get("KK_URL"):
        if op in ("hook write", "hook end"):
            # These concern this machine's files, which a server cannot see.
            return {}
    elif not project and not os.environ.get("KK_PROJECT"):
        project = _project_around(_text(event, "cwd", ""))
    actor = options.get("--actor") or os.environ.get("KK_ACTOR") or "claude-code"
    return open_transport(project, agent=options.get("--agent"), actor=actor).call(op, args)


def _project_around(cwd: str) -> str | None:
    """The project that the session was opened in, wherever its shell has gone since."""
    for start in filter(None, (os.environ.get("CLAUDE_PROJECT_DIR"), cwd)):
        for folder in (Path(start), *Path(start).parents):
            if Project(folder).folder.is_dir():
                return str(folder)
    return None


def _give_up(*_: object) -> NoReturn:
    print("kk hook: the kernel did not answer in time, so the event went ahead.", file=sys.stderr)
    sys.exit(0)
