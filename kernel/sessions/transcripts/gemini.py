"""Gemini CLI's chat recording: a log of changes to a list of messages, or formerly one object."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ....sources.importing.candidate import Candidate
from ....workspace.jsonlines import JsonLine
from .actions import actions
from .events import (
    Event,
    answer_text,
    as_list,
    as_object,
    as_text,
    as_time,
    asides,
    calls_kernel,
    frames_in,
    inside,
    kernel_reply,
    parsed,
    strings,
    texts,
    unwrapped,
)
from .transcript import Transcript

_WRAPPERS = ("hook_context", "session_context", "state_snapshot")
_FILES_FOLLOW = "--- Content from referenced files ---"
#: Gemini CLI says these in the name of the user or of the model.
_STOCK_PHRASE = re.compile(r"System: Please continue\.|Got it\. Thanks for the (?:\w+ )?context!")
_PLAN_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.*)\n\nThe plan is stored", re.DOTALL)
_EXIT_CODE = re.compile(r"^Exit Code: (\d{1,3})$", re.MULTILINE)
_UNFINISHED = re.compile(r"^(?:Signal: \w|Command (?:was|moved|is running))", re.MULTILINE)
_ABOUT_OUTPUT = re.compile(
    r"</?untrusted_context>|^Output: |^(?:Exit Code|Process Group PGID): .*", re.MULTILINE
)


@dataclass
class _Message:
    fields: dict[str, Any]
    line: int
    rewound: bool = False


class Gemini(Transcript):
    name = "gemini"

    def recognises(self, file: Candidate) -> bool:
        if file.suffix == ".json":
            opening = file.head_text[:500]
            return '"projectHash"' in opening and '"sessionId"' in opening
        return any("projectHash" in line.data and "sessionId" in line.data for line in file.objects)

    def events(self, lines: list[JsonLine]) -> list[Event]:
        if any(line.data.get("kind") == "subagent" for line in lines):
            return []
        session = next(filter(None, (as_text(line.data.get("sessionId")) for line in lines)), "")
        return [event for message in _messages(lines) for event in _events(message, session)]

    def looks_back(self, lines: list[JsonLine]) -> bool:
        rows = [line.data for line in lines]
        return any("$rewindTo" in row or "messages" in as_object(row.get("$set")) for row in rows)


def _messages(lines: list[JsonLine]) -> list[_Message]:
    """Only a rewind takes a message back. One that a compression removes was still said."""
    messages, by_id = list[_Message](), dict[str, _Message]()
    for line in lines:
        row = line.data
        if target := by_id.get(as_text(row.get("$rewindTo"))):
            for message in reversed(messages):
                message.rewound = True
                if message is target:
                    break
        elif known := by_id.get(id := as_text(row.get("id"))):
            known.fields = row  # A message is written again whenever it grows.
        elif id:
            messages.append(by_id.setdefault(id, _Message(row, line.line)))
        if history := as_list((as_object(row.get("$set")) or row).get("messages")):
            # The whole history is written at once, at times with new ids for old messages.
            standing = {_gist(m.fields): m for m in messages if not m.rewound}
            for fields in map(as_object, history):
                if (id := as_text(fields.get("id"))) not in by_id:
                    by_id[id] = standing.get(_gist(fields)) or _Message(fields, line.line)
                    messages += [by_id[id]] if by_id[id].fields is fields else []
    return messages


def _gist(fields: dict[str, Any]) -> tuple[str, str]:
    return as_text(fields.get("type")), "".join(texts(fields.get("content")))


def _events(message: _Message, session: str) -> Iterator[Event]:
    fields, line = message.fields, message.line
    at, key = as_time(fields.get("timestamp")), as_text(fields.get("id"))
    where = (line, session, at, key, message.rewound)
    parts = [text for text in texts(fields.get("content")) if not _STOCK_PHRASE.fullmatch(text)]
    if fields.get("type") == "user":
        yield from frames_in(_unescaped(parts), line)
        shown = [text for text in texts(fields.get("displayContent")) if text]
        is_hint = any(text.startswith("User hint") for text in parts)
        said = (Event("user", text, *where) for text in _own_words(shown or parts))
        yield from (replace(event, is_aside=is_hint) for event in said)
    elif fields.get("type") == "gemini":
        yield from (Event("assistant", unwrapped(text, _WRAPPERS), *where) for text in parts)
    for call in map(as_object, as_list(fields.get("toolCalls"))):
        yield Event("tool", "", line)
        if calls_kernel(call.get("name"), as_object(call.get("args")).get("command")):
            yield kernel_reply(call.get("result"), line)
        yield from frames_in(_unescaped(call.get("result")), line)
        yield from asides(_said_to_a_tool(call), where)
        yield from _done(call, Event("tool", "", *where))


def _done(call: dict[str, Any], event: Event) -> Iterator[Event]:
    """A command that fails is a ``success`` too, and only then does its result name a status."""
    if call.get("status") != "success":
        return
    responses = (
        as_object(as_object(r).get("functionResponse")) for r in as_list(call.get("result"))
    )
    text = "\n".join(strings([response.get("response") for response in responses]))
    codes = [int(code) for code in _EXIT_CODE.findall(text)] or [0]
    is_known = text and not _UNFINISHED.search(text)
    result = replace(
        event, output=_ABOUT_OUTPUT.sub("", text), exit_code=codes[-1] if is_known else None
    )
    diff = as_text(as_object(call.get("resultDisplay")).get("fileDiff"))
    yield from actions(Gemini.name, call.get("name"), call.get("args"), result, diff)


def _unescaped(value: Any) -> list[str]:
    """Gemini CLI escapes the tags in what a hook gave it."""
    return [text.replace("&lt;", "<").replace("&gt;", ">") for text in strings(value)]


def _own_words(parts: list[str]) -> Iterator[str]:
    for text in parts:
        text, files_follow, _ = unwrapped(text, _WRAPPERS).partition(_FILES_FOLLOW)
        yield (text.startswith("User hint") and inside(text, "user_input")) or text
        if files_follow:
            return


def _said_to_a_tool(call: dict[str, Any]) -> Iterator[str]:
    """The answers to the agent's questions, and the reason for rejecting its plan."""
    questions = as_list(as_object(call.get("args")).get("questions"))
    for text in strings(call.get("result")):
        if call.get("name") == "exit_plan_mode" and (feedback := _PLAN_FEEDBACK.match(text)):
            yield feedback[1]
        elif call.get("name") == "ask_user":
            answers = as_object(parsed(unwrapped(text, _WRAPPERS)).get("answers"))
            for number, question in enumerate(questions):
                yield answer_text(as_object(question).get("question"), answers.get(str(number)))
