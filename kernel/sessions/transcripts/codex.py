"""Codex's rollout file: the items of the model's context, among events for its interface."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ....sources.importing.candidate import Candidate
from ....workspace.jsonlines import JsonLine
from .events import (
    Event,
    answer_text,
    as_list,
    as_object,
    as_text,
    as_time,
    calls_kernel,
    frames_in,
    kernel_reply,
    parsed,
    strings,
    texts,
)
from .transcript import Transcript

#: Codex gives each piece of context a block of its own, in the user's role.
_CONTEXT = re.compile(
    r"<(environment_context|user_instructions|user_shell_command|turn_aborted|skill|hook_prompt"
    r"|subagent_notification|recommended_plugins|goal_context|codex_internal_context|external_\w+)"
    r"(?: [^>\n]*)?>.*</\1>|# AGENTS\.md instructions(?: for |\n).*|</?image(?: [^>\n]*)?>"
    r"|Warning: (?:The maximum number of unified exec|apply_patch was requested via).*",
    re.DOTALL,
)
_IDE_CONTEXT = re.compile(
    r"\A# (?:Context from my IDE|Files mentioned by).*?^## My request(?: for Codex)?:",
    re.DOTALL | re.MULTILINE,
)
#: These fetch more of the output of the call before them.
_WAITING_TOOLS = ("wait", "write_stdin")


class Codex(Transcript):
    name = "codex"

    def recognises(self, file: Candidate) -> bool:
        kinds = ("session_meta", "response_item")
        return any(
            line.data.get("type") in kinds and "payload" in line.data for line in file.objects
        )

    def events(self, lines: list[JsonLine]) -> list[Event]:
        rollout = _Rollout()
        for line in lines:
            row_type, item = line.data.get("type"), as_object(line.data.get("payload"))
            if row_type == "session_meta" and not rollout.session:
                # What a subagent was told came from its parent, not from the user.
                if "subagent" in as_object(item.get("source")):
                    return []
                rollout.session = as_text(item.get("id"))
            elif row_type == "response_item":
                rollout.add(item, line)
            elif item.get("type") == "thread_rolled_back" and type(item.get("num_turns")) is int:
                rollout.roll_back(item["num_turns"])
        return rollout.events


class _Rollout:
    def __init__(self) -> None:
        self.session = ""
        self.events: list[Event] = []
        #: Where in ``events`` each turn that stands begins.
        self._turns: list[int] = []
        self._kernel_calls: set[str] = set()
        self._last_call_was_ours = False
        self._questions: dict[str, Any] = {}

    def add(self, item: dict[str, Any], line: JsonLine) -> None:
        kind, role, call = as_text(item.get("type")), item.get("role"), as_text(item.get("call_id"))
        time = as_text(line.data.get("timestamp"))
        where = (line.line, self.session, as_time(time), time)
        if kind.endswith("_call"):
            self.events.append(Event("tool", "", line.line))
            self._note_call(call, item)
        elif call in self._kernel_calls:
            self.events.append(kernel_reply(item, line.line))
        elif call in self._questions:
            answers = _answers(self._questions[call], item.get("output"))
            self.events += (Event("user", text, *where) for text in answers)
        elif kind == "message" and role == "assistant":
            self.events += (Event("assistant", text, *where) for text in texts(item.get("content")))
        else:
            self.events += frames_in(item, line.line)
            given = texts(item.get("content")) if kind == "message" and role == "user" else []
            if typed := [text for text in given if not _CONTEXT.fullmatch(text.strip())]:
                self._turns.append(len(self.events))
                self.events += (Event("user", _IDE_CONTEXT.sub("", t), *where) for t in typed)

    def roll_back(self, turns: int) -> None:
        if turns > 0 and self._turns:
            start = self._turns[-turns:][0]
            self.events[start:] = (replace(event, rewound=True) for event in self.events[start:])
            del self._turns[-turns:]

    def _note_call(self, call: str, item: dict[str, Any]) -> None:
        if item.get("name") not in _WAITING_TOOLS:
            # The tool `exec` has a program as its input, from which it calls other tools.
            program = item.get("input") if item.get("name") == "exec" else None
            parts = map(item.get, ("namespace", "name", "arguments", "action"))
            self._last_call_was_ours = calls_kernel(*parts, program)
        if item.get("name") == "request_user_input":
            self._questions[call] = parsed(item.get("arguments")).get("questions")
        elif call and self._last_call_was_ours:
            self._kernel_calls.add(call)


def _answers(questions: Any, output: Any) -> Iterator[str]:
    answers = as_object(parsed(output).get("answers"))
    for question in map(as_object, as_list(questions)):
        if not question.get("isSecret"):
            given = strings(answers.get(as_text(question.get("id"))))
            said = [text.removeprefix("user_note: ") for text in given]
            yield answer_text(question.get("question"), said)
