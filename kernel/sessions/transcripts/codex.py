"""Codex's rollout file: the items of the model's context, among events for its interface."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from ....sources.importing.candidate import Candidate
from ....workspace.diffs import hunks_between
from ....workspace.jsonlines import JsonLine
from .actions import edited, patched
from .events import (
    Event,
    answer_text,
    as_list,
    as_number,
    as_object,
    as_text,
    as_time,
    asides,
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
_SHELL_TOOLS = ("shell", "shell_command", "exec_command")
_DONE_ITEMS = ("CommandExecution", "FileChange")
_EXIT_CODE = re.compile(
    r'(?:^Exit code: |^Process exited with code |"exit_code": ?)(\d{1,3})', re.M
)


class Codex(Transcript):
    name = "codex"

    def recognises(self, file: Candidate) -> bool:
        kinds = ("session_meta", "response_item")
        return any(
            line.data.get("type") in kinds and "payload" in line.data for line in file.objects
        )

    def events(self, lines: list[JsonLine]) -> list[Event]:
        items = (as_object(as_object(line.data.get("payload")).get("item")) for line in lines)
        rollout = _Rollout(has_items=any(item.get("type") in _DONE_ITEMS for item in items))
        for line in lines:
            row_type, item = line.data.get("type"), as_object(line.data.get("payload"))
            if row_type == "session_meta" and not rollout.session:
                # What a subagent was told came from its parent, not from the user.
                if "subagent" in as_object(item.get("source")):
                    return []
                rollout.session = as_text(item.get("id"))
                rollout.folder = as_text(item.get("cwd"))
                rollout.branch = as_text(as_object(item.get("git")).get("branch"))
            elif row_type == "response_item":
                rollout.add(item, line)
            elif item.get("type") == "item_completed":
                rollout.events += _done(as_object(item.get("item")), rollout.tool_event(line))
            elif item.get("type") == "thread_rolled_back" and type(item.get("num_turns")) is int:
                rollout.roll_back(item["num_turns"])
        return rollout.events

    def looks_back(self, lines: list[JsonLine]) -> bool:
        kinds = (as_object(line.data.get("payload")).get("type") for line in lines)
        return "thread_rolled_back" in kinds


class _Rollout:
    """Older releases log no items of what was done, so that is read from calls and outputs."""

    def __init__(self, has_items: bool) -> None:
        self.session = self.folder = self.branch = ""
        self._has_items = has_items
        self._calls: dict[str, dict[str, Any]] = {}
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
        if asked := self._calls.pop(call, None):
            self.events += _done_by_call(asked, item.get("output"), self.tool_event(line))
        if kind.endswith("_call"):
            self._calls |= {call: item} if call and not self._has_items else {}
            self.events.append(Event("tool", "", line.line))
            self._note_call(call, item)
        elif call in self._kernel_calls:
            self.events.append(kernel_reply(item, line.line))
        elif call in self._questions:
            answers = _answers(self._questions[call], item.get("output"))
            self.events += asides(answers, where)
        elif kind == "message" and role == "assistant":
            self.events += (Event("assistant", text, *where) for text in texts(item.get("content")))
        else:
            self.events += frames_in(item, line.line)
            given = texts(item.get("content")) if kind == "message" and role == "user" else []
            if typed := [text for text in given if not _CONTEXT.fullmatch(text.strip())]:
                self._turns.append(len(self.events))
                said = (Event("user", _IDE_CONTEXT.sub("", text), *where) for text in typed)
                self.events += (replace(e, folder=self.folder, branch=self.branch) for e in said)

    def tool_event(self, line: JsonLine) -> Event:
        at = as_time(line.data.get("timestamp"))
        return Event("tool", "", line.line, at=at, folder=self.folder)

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


def _done(item: dict[str, Any], event: Event) -> Iterator[Event]:
    if item.get("type") == "CommandExecution" and item.get("status") != "declined":
        folder = unquote(as_text(item.get("cwd")).removeprefix("file://"))
        output, code = as_text(item.get("aggregated_output")), as_number(item.get("exit_code"))
        yield _ran(item.get("command"), folder, replace(event, output=output, exit_code=code))
    elif item.get("type") == "FileChange" and item.get("status") == "completed":
        for path, change in as_object(item.get("changes")).items():
            fields = as_object(change)
            sides = "", as_text(fields.get("content"))
            whole = hunks_between(*(sides[::-1] if fields.get("type") == "delete" else sides))
            path = as_text(fields.get("move_path")) or path
            yield edited(path, as_text(fields.get("unified_diff")) or whole, event)


def _done_by_call(call: dict[str, Any], output: Any, event: Event) -> Iterator[Event]:
    arguments, text = parsed(call.get("arguments")), "\n".join(texts(output))
    status = _EXIT_CODE.search(text)
    text = as_text(parsed(text).get("output")) or text.partition("Output:\n")[2] or text
    if call.get("name") == "apply_patch" and "Success" in text:
        yield from patched(as_text(call.get("input") or arguments.get("input")), event)
    elif call.get("name") in _SHELL_TOOLS:
        result = replace(event, output=text, exit_code=int(status[1]) if status else None)
        command = arguments.get("cmd") or arguments.get("command")
        yield _ran(command, as_text(arguments.get("workdir")), result)


def _ran(command: Any, folder: str, result: Event) -> Event:
    words = list(strings(command))
    # A command line is given to a shell as its last argument.
    line = words[-1] if words[1:2] in (["-c"], ["-lc"]) or len(words) == 1 else shlex.join(words)
    return replace(result, kind="ran", text=line, folder=folder or result.folder)


def _answers(questions: Any, output: Any) -> Iterator[str]:
    answers = as_object(parsed(output).get("answers"))
    for question in map(as_object, as_list(questions)):
        if not question.get("isSecret"):
            given = strings(answers.get(as_text(question.get("id"))))
            said = [text.removeprefix("user_note: ") for text in given]
            yield answer_text(question.get("question"), said)
