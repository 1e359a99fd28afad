"""Claude Code's transcript: a tree of rows, each of which names its parent."""

import re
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
    as_object,
    as_text,
    as_time,
    asides,
    blocks,
    calls_kernel,
    frames_in,
    inside,
    kernel_reply,
    strings,
    texts,
    unwrapped,
)
from .transcript import Transcript

_WRAPPERS = (
    *("system-reminder", "user-prompt-submit-hook", "session-start-hook"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("bash-input", "bash-stdout", "bash-stderr", "ide_opened_file", "ide_selection"),
    *("task-notification", "agent-notification"),
)
_HIDDEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_NOTICE = re.compile(r"\A(?:\[Request interrupted[^\]\n]*\]|Caveat: The messages below[^\n]*)")
_REJECTION = re.compile(r"The user doesn't want to (?:proceed|take)[^\n]*? the user said:\s*")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,3})\n?")
_HIDE_THE_EXIT_CODE = ("interrupted", "backgroundTaskId", "returnCodeInterpretation")


class ClaudeCode(Transcript):
    name = "claude-code"

    def recognises(self, file: Candidate) -> bool:
        return any(
            ("type" in line.data and "sessionId" in line.data) or "leafUuid" in line.data
            for line in file.objects
        )

    def events(self, lines: list[JsonLine]) -> list[Event]:
        rewound, queued = _rewound_lines(lines), _only_in_the_queue(lines)
        kernel_calls, calls = set[str](), dict[str, dict[str, Any]]()
        return [
            replace(
                event,
                rewound=line.line in rewound,
                folder=as_text(line.data.get("cwd")),
                branch=as_text(line.data.get("gitBranch")).removeprefix("HEAD"),
            )
            for line in lines
            for event in (*_events(line, kernel_calls, line.line in queued), *_done(line, calls))
        ]

    def looks_back(self, lines: list[JsonLine]) -> bool:
        rows = [line.data for line in lines if not line.data.get("isSidechain")]
        ids = {as_text(row.get("uuid")) for row in rows}
        prompts = [row for row in rows if row.get("type") == "user" and _typed(row)][1:]
        # A prompt that goes back to the start of this part has the parent of its first row.
        goes_back = any(as_text(row.get("parentUuid")) not in ids - {""} for row in prompts)
        return goes_back or any(row.get("rewound") for row in rows)


def _events(line: JsonLine, kernel_calls: set[str], is_queued: bool) -> Iterator[Event]:
    row, number = line.data, line.line
    key = as_text(row.get("uuid")) or (as_text(row.get("timestamp")) if is_queued else "")
    where = (number, as_text(row.get("sessionId")), as_time(row.get("timestamp")), key)
    typed = texts(row.get("content")) if is_queued else _typed(row)
    if typed or not _is_shown(row):
        yield from frames_in(row, number)
    if is_queued or row.get("type") != "user":
        yield from asides(map(_own_words, typed), where)
    else:
        yield from (_prompt(text, where) for text in typed)
    for block in _content(row) if _is_shown(row) else ():
        if block.get("type") == "tool_use":
            yield Event("tool", "", number)
            if calls_kernel(block.get("name"), as_object(block.get("input")).get("command")):
                kernel_calls.add(as_text(block.get("id")))
        elif block.get("type") == "tool_result":
            yield from asides(_said_to_a_tool(row, block), where)
            if as_text(block.get("tool_use_id")) in kernel_calls:
                yield kernel_reply(block, number)
        elif block.get("type") == "text" and row["type"] == "assistant":
            yield Event("assistant", as_text(block.get("text")), *where)


def _prompt(text: str, where: tuple[Any, ...]) -> Event:
    words, command = _own_words(text), inside(text, "command-name")
    return (
        Event("slash", command, *where) if command and not words else Event("user", words, *where)
    )


def _done(line: JsonLine, calls: dict[str, dict[str, Any]]) -> Iterator[Event]:
    """The commands and edits that ended in this row, those of a subagent too."""
    row, at = line.data, as_time(line.data.get("timestamp"))
    if row.get("type") == "progress":
        row = as_object(as_object(row.get("data")).get("message"))
    for block in _content(row):
        if block.get("type") == "tool_use":
            calls[as_text(block.get("id"))] = block
        elif call := calls.pop(as_text(block.get("tool_use_id")), None):
            output, details = "\n".join(texts(block.get("content"))), row.get("toolUseResult")
            # Any other error means that the call was refused or did not apply.
            if not (failure := _EXIT_CODE.match(output)) and block.get("is_error"):
                continue
            is_known = not any(map(as_object(details).get, _HIDE_THE_EXIT_CODE))
            code = int(failure[1]) if failure else 0 if is_known else None
            output = output[failure.end() :] if failure else output
            result = Event("tool", "", line.line, at=at, output=output, exit_code=code)
            diff = "".join(map(_hunk, as_list(as_object(details).get("structuredPatch"))))
            yield from actions(ClaudeCode.name, call.get("name"), call.get("input"), result, diff)


def _hunk(hunk: Any) -> str:
    numbers = map(as_object(hunk).get, ("oldStart", "oldLines", "newStart", "newLines"))
    header = "@@ -{},{} +{},{} @@".format(*numbers)
    return "\n".join([header, *strings(as_object(hunk).get("lines")), ""])


def _is_shown(row: dict[str, Any]) -> bool:
    is_message = row.get("type") in ("user", "assistant")
    return is_message and not any(map(row.get, _HIDDEN)) and not _is_relayed(row)


def _is_relayed(row: dict[str, Any]) -> bool:
    """Whether a message in the user's role came from a background task or another agent."""
    return as_object(row.get("origin")).get("kind", "human") != "human"


def _content(row: dict[str, Any]) -> list[dict[str, Any]]:
    return blocks(as_object(row.get("message")).get("content"))


def _typed(row: dict[str, Any]) -> list[str]:
    """The texts of a prompt. One that was typed while the model worked is an attachment."""
    if row.get("type") == "user" and _is_shown(row):
        return [
            as_text(block.get("text")) for block in _content(row) if block.get("type") == "text"
        ]
    queued = as_object(row.get("attachment"))
    if queued.get("type") != "queued_command" or queued.get("commandMode", "prompt") != "prompt":
        return []
    hidden = row.get("isSidechain") or queued.get("isMeta") or _is_relayed(queued)
    return [] if hidden else texts(queued.get("prompt"))


def _own_words(text: str) -> str:
    text = _NOTICE.sub("", unwrapped(text, _WRAPPERS))
    if text.startswith("<command-") and (command := inside(text, "command-name")):
        arguments = inside(text, "command-args")
        return f"{command} {arguments}" if arguments else ""
    return text


def _said_to_a_tool(row: dict[str, Any], result: dict[str, Any]) -> Iterator[str]:
    """The reason for rejecting a call, and the answers to the agent's questions."""
    text = "\n".join(texts(result.get("content")))
    if rejection := _REJECTION.match(text):
        yield unwrapped(text[rejection.end() :], _WRAPPERS)
    details = as_object(row.get("toolUseResult"))
    answers = as_object(details.get("answers"))
    if not answers and text.startswith(("User has answered", "Your questions have been answered")):
        answers = dict(re.findall(r'"([^"]{1,2000})"="(.{0,10000}?)"(?=, "|\. |\.?$)', text))
    for question, answer in answers.items():
        notes = as_object(as_object(details.get("annotations")).get(question)).get("notes")
        yield answer_text(question, [answer, notes])


def _only_in_the_queue(lines: list[JsonLine]) -> set[int]:
    """The lines of prompts that were typed while the model worked, and that no other row repeats.

    Releases without the attachment log only that such a prompt entered the queue and was taken.
    """
    waiting, taken = list[JsonLine](), dict[int, list[str]]()
    for line in lines:
        if line.data.get("type") == "queue-operation":
            match line.data.get("operation"):
                case "enqueue":
                    waiting.append(line)
                case "remove" if waiting:
                    first = waiting.pop(0)
                    taken[first.line] = texts(first.data.get("content"))
                case "dequeue":
                    del waiting[:1]
                case _:
                    waiting.clear()
        elif as_object(line.data.get("attachment")).get("type") == "queued_command":
            return set()
    return {number for number, typed in taken.items() if not re.fullmatch(r"/\S+", "".join(typed))}


def _rewound_lines(lines: list[JsonLine]) -> set[int]:
    """The lines of the turns that the user went back over.

    A rewind deletes nothing: the next prompt names an earlier row as its parent. So the turns that
    stand are those from which the last one descends. Where a parent is not in the file, the turn
    before it in the file is taken.
    """
    turn_of_row: dict[str, int] = {}
    turn_of_line: dict[int, int] = {}
    previous: dict[int, int] = {}
    # A turn goes by the number of its first line. Going back to a session's very first turn shows
    # only in a second prompt without a parent.
    latest, opening, answered = 0, dict[str, int](), set[int]()
    for line in lines:
        row, id = line.data, as_text(line.data.get("uuid"))
        if row.get("rewound") is True and "leafUuid" in row:
            leaf = row["leafUuid"]
            latest = turn_of_row.get(as_text(leaf), latest) if leaf else 0
        elif id and id not in turn_of_row and not row.get("isSidechain"):
            parent = turn_of_row.get(as_text(row.get("parentUuid") or row.get("logicalParentUuid")))
            is_prompt = row.get("type") == "user" and any(map(_own_words, _typed(row)))
            if parent is None or is_prompt:
                previous[line.line] = latest if parent is None else parent
                if is_prompt and row.get("parentUuid", "") is None:
                    first = opening.setdefault(as_text(row.get("sessionId")), line.line)
                    previous[line.line] = previous[first] if first in answered else latest
                latest = line.line
            answered.add(parent or 0)
            turn_of_row[id] = latest if parent is None or is_prompt else parent
        turn_of_line[line.line] = turn_of_row.get(id, latest)
    standing = {0}
    while latest not in standing:
        standing.add(latest)
        latest = previous[latest]
    return {number for number, turn in turn_of_line.items() if turn not in standing}
