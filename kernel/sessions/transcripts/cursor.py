"""Cursor's transcript: one message a line, with no ids, times or results of tools."""

from collections.abc import Iterator

from ....sources.importing.candidate import Candidate
from ....workspace.jsonlines import JsonLine
from .actions import actions
from .events import Event, as_object, as_text, blocks, frames_in, inside, unwrapped
from .transcript import Transcript

_WRAPPERS = ("user_info", "system-reminder", "system_reminder")


class Cursor(Transcript):
    name = "cursor"

    def recognises(self, file: Candidate) -> bool:
        return any(
            line.data.keys() == {"role", "message"} and "content" in as_object(line.data["message"])
            for line in file.objects
        )

    def events(self, lines: list[JsonLine]) -> list[Event]:
        return [event for line in lines for event in _events(line)]


def _events(line: JsonLine) -> Iterator[Event]:
    role = line.data.get("role")
    for block in blocks(as_object(line.data.get("message")).get("content")):
        text = as_text(block.get("text"))
        if block.get("type") == "tool_use":
            yield (call := Event("tool", "", line.line))
            yield from actions(Cursor.name, block.get("name"), block.get("input"), call)
        elif role == "user":
            yield from frames_in(text, line.line)
            yield Event(role, inside(text, "user_query") or unwrapped(text, _WRAPPERS), line.line)
        elif role == "assistant":
            yield Event(role, text, line.line)
