"""OpenCode's session: one message a line, as its API gives them to our plug-in."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ....sources.importing.candidate import Candidate
from ....workspace.jsonlines import JsonLine
from .actions import actions
from .events import (
    Event,
    answer_text,
    as_list,
    as_number,
    as_object,
    as_text,
    as_time,
    asides,
    blocks,
    calls_kernel,
    frames_in,
    kernel_reply,
)
from .transcript import Transcript

_REJECTION = "rejected permission to use this specific tool call with the following feedback:"


class OpenCode(Transcript):
    name = "opencode"
    is_snapshot = fetches_whole_pages = True

    def recognises(self, file: Candidate) -> bool:
        return any("sessionID" in as_object(line.data.get("info")) for line in file.objects)

    def events(self, lines: list[JsonLine]) -> list[Event]:
        return [event for line in lines for event in _events(line)]


def _events(line: JsonLine) -> Iterator[Event]:
    info = as_object(line.data.get("info"))
    if (role := info.get("role")) not in ("user", "assistant") or info.get("summary") is True:
        return
    at = as_time(as_object(info.get("time")).get("created"))
    where = (line.line, as_text(info.get("sessionID")), at, as_text(info.get("id")))
    for part in blocks(line.data.get("parts")):
        if part.get("type") == "tool":
            state = as_object(part.get("state"))
            yield Event("tool", "", line.line)
            if calls_kernel(part.get("tool"), as_object(state.get("input")).get("command")):
                yield kernel_reply(state.get("output"), line.line)
            yield from frames_in(state.get("output"), line.line)
            yield from asides(_said_to_a_tool(state), where)
            if state.get("status") == "completed":
                folder = as_text(as_object(info.get("path")).get("cwd"))
                yield from _done(part.get("tool"), state, Event("tool", "", *where, folder=folder))
        elif part.get("synthetic"):
            yield from frames_in(part, line.line)
        elif part.get("type") == "text":
            yield Event(role, as_text(part.get("text")), *where)


def _done(tool: Any, state: dict[str, Any], event: Event) -> Iterator[Event]:
    details, output = as_object(state.get("metadata")), as_text(state.get("output"))
    result = replace(event, output=output, exit_code=as_number(details.get("exit")))
    return actions(OpenCode.name, tool, state.get("input"), result, as_text(details.get("diff")))


def _said_to_a_tool(state: dict[str, Any]) -> Iterator[str]:
    """The reason for rejecting a call, and the answers to the agent's questions."""
    opening, _, reason = as_text(state.get("error")).partition(_REJECTION)
    if opening.removeprefix("Error: ") == "The user ":
        yield reason
    questions = as_list(as_object(state.get("input")).get("questions"))
    answers = as_list(as_object(state.get("metadata")).get("answers"))
    for question, answer in zip(questions, answers, strict=False):
        yield answer_text(as_object(question).get("question"), answer)
