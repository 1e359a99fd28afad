"""How each harness reports the result of a shell command, in the event that follows it."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

_CLAUDE_STATUS = re.compile(r"Exit code (\d+)\n?")
_GEMINI_RESULT = re.compile(
    r"(?:<untrusted_context>\n)?Output: (?:\(empty\)|(?P<output>.*?))"
    r"(?:\nExit Code: (?P<status>\d+))?(?P<signal>\nSignal: [^\n]*)?"
    r"(?P<background>\nBackground PIDs: [^\n]*)?(?:\nProcess Group PGID: \d+)?"
    r"\s*(?:</untrusted_context>\s*)?",
    re.DOTALL,
)


class ShellResult(NamedTuple):
    output: str
    #: None if the harness does not give it. A pipeline has the status of its last command.
    exit_code: int | None = None
    #: The command goes on in the background.
    running: bool = False


def of_claude_code(event: dict[str, Any]) -> ShellResult:
    """A failure has an event of its own, so any other command that ran to its end succeeded."""
    if error := _text(event, "error"):
        status = _CLAUDE_STATUS.match(error)
        return ShellResult(error[status.end() :], int(status[1])) if status else ShellResult(error)
    result = event.get("tool_response")
    running = bool(_field(result, "backgroundTaskId"))
    # It explains some statuses away, such as that of a search which found nothing.
    unknown = running or _field(result, "interrupted") or _field(result, "returnCodeInterpretation")
    return ShellResult(_streams(result), None if unknown else 0, running)


def of_codex(event: dict[str, Any]) -> ShellResult:
    return ShellResult(_text(event, "tool_response"))


def of_gemini(event: dict[str, Any]) -> ShellResult:
    """The result is the text for the model, which names the status unless that is 0."""
    text = _text(event.get("tool_response"), "llmContent")
    running = bool(_field(event.get("tool_input"), "is_background"))
    if running or not (parts := _GEMINI_RESULT.fullmatch(text)):
        return ShellResult(text, None, running)
    unknown = parts["signal"] or _field(event.get("tool_response"), "error")
    status = int(parts["status"]) if parts["status"] else None if unknown else 0
    return ShellResult(parts["output"] or "", status, bool(parts["background"]))


def of_cursor(event: dict[str, Any]) -> ShellResult:
    with suppress(ValueError, RecursionError):
        result = json.loads(_text(event, "tool_output"))
        return ShellResult(_text(result, "output") or _streams(result), _status(result, "exitCode"))
    return ShellResult(_text(event, "tool_output") or _text(event, "error_message"))


def of_opencode(event: dict[str, Any]) -> ShellResult:
    """Our plugin passes on the tool's output, and the ``exit`` of its metadata."""
    result = event.get("tool_response")
    return ShellResult(_text(result, "output"), _status(result, "exit"))


def _field(fields: Any, name: str) -> Any:
    return fields.get(name) if hasattr(fields, "get") else None


def _text(fields: Any, name: str) -> str:
    return value if isinstance(value := _field(fields, name), str) else ""


def _status(fields: Any, name: str) -> int | None:
    return value if isinstance(value := _field(fields, name), int) else None


def _streams(result: Any) -> str:
    return "\n".join(filter(None, (_text(result, "stdout"), _text(result, "stderr"))))
