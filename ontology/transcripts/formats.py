"""The transcripts of coding agents. No format is stable, so unknown lines are skipped."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, cast

from ...protocol.errors import KernelError
from ...protocol.injected import OPEN
from ...protocol.redaction import redact
from ..importing.candidate import Candidate
from ..importing.contents import Contents, FoundMemory
from ..importing.registry import KnowledgeFormat
from ..readers.dates import parse_time
from ..readers.jsonlines import JsonLine, read_json_lines
from ..readers.markdown import parse_markdown
from ..readers.passages import WINDOW, estimate_tokens, passages
from .turns import Event, turns

_CALLS_KERNEL = re.compile(r"knowledge[-_]kernel(?:_|$)|(?<![\w.-])kk [a-z]")
_QUERY = re.compile(r"<user_query>(.*?)</user_query>", re.DOTALL)


class Transcript(KnowledgeFormat):
    # Harnesses delete old transcripts, and what was said in them still holds.
    lasting = True

    @abstractmethod
    def events(self, lines: Iterable[JsonLine]) -> Iterator[Event]: ...

    def read(self, file: Candidate) -> Contents:
        contents = Contents(title=f"{self.name} session")

        def objects() -> Iterator[JsonLine]:
            for item in read_json_lines(file.path, name=file.uri):
                if isinstance(item, JsonLine):
                    yield item
                else:
                    contents.problems.append(item)

        for event, text in turns(list(self.events(objects()))):
            session = event.session or file.path.stem
            # Redacted while whole: cut in two, a private key would no longer be recognised.
            contents.memories += [
                FoundMemory(
                    identity=(self.name, event.key or session, event.kind, part),
                    text=part,
                    line=event.line,
                    end_line=event.line,
                    thread=session,
                    kind="transcript",
                    ref=f"{self.name}:{session[:8]}:{event.line}",
                    speaker=event.kind,
                    session=session,
                    at=event.at,
                )
                for part in _parts(redact(text)[0])
            ]
        return contents


class ClaudeCode(Transcript):
    name = "claude-code"

    def recognises(self, file: Candidate) -> bool:
        return any(
            ("type" in line.data and "sessionId" in line.data) or "leafUuid" in line.data
            for line in file.objects
        )

    def events(self, lines: Iterable[JsonLine]) -> Iterator[Event]:
        kernel_calls: set[str] = set()
        for line in lines:
            data, kind = line.data, line.data.get("type")
            session, at = _string(data.get("sessionId")), _time(data)
            if (queued := _typed_meanwhile(data)) is not None:
                key = _string(data.get("uuid"))
                yield from (Event("user", text, line.line, session, at, key) for text in queued)
                continue
            hidden = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
            if kind not in ("user", "assistant") or any(map(data.get, hidden)) or _relayed(data):
                yield from _injected(data, line)
                continue
            for block in _blocks(_object(data.get("message")).get("content")):
                if block.get("type") == "tool_use":
                    yield Event("tool", "", line.line)
                    if _calls_kernel(block.get("name"), _object(block.get("input")).get("command")):
                        kernel_calls.add(_string(block.get("id")))
                elif _string(block.get("tool_use_id")) in kernel_calls:
                    yield Event("recalled", " ".join(_strings(block)), line.line)
                elif block.get("type") == "text":
                    text, key = _string(block.get("text")), _string(data.get("uuid"))
                    yield Event(kind, text, line.line, session, at, key)


def _typed_meanwhile(data: dict[str, Any]) -> list[str] | None:
    """What the user typed while the model worked, which Claude Code keeps as an attachment."""
    queued = _object(data.get("attachment"))
    if queued.get("type") != "queued_command" or queued.get("commandMode", "prompt") != "prompt":
        return None
    if data.get("isSidechain") or queued.get("isMeta") or _relayed(queued):
        return None
    return _texts(queued.get("prompt"))


def _relayed(data: dict[str, Any]) -> bool:
    """Whether a message in the user's role came from a background task or another agent."""
    return _object(data.get("origin")).get("kind", "human") != "human"


class Codex(Transcript):
    name = "codex"

    def recognises(self, file: Candidate) -> bool:
        kinds = ("session_meta", "response_item")
        return any(
            line.data.get("type") in kinds and "payload" in line.data for line in file.objects
        )

    def events(self, lines: Iterable[JsonLine]) -> Iterator[Event]:
        session, kernel_calls = None, set[str]()
        for line in lines:
            item = _object(line.data.get("payload"))
            kind, role = _string(item.get("type")), item.get("role")
            if line.data.get("type") == "session_meta":
                # What a subagent was told came from its parent, not from the user.
                if "subagent" in _object(item.get("source")) and not session:
                    return
                session = session or _string(item.get("id"))
            # Each message is also there as an `event_msg`.
            if line.data.get("type") != "response_item":
                continue
            if kind.endswith("_call"):
                yield Event("tool", "", line.line)
                if _calls_kernel(*map(item.get, ("namespace", "name", "arguments", "action"))):
                    kernel_calls.add(_string(item.get("call_id")))
            elif _string(item.get("call_id")) in kernel_calls:
                yield Event("recalled", " ".join(_strings(item)).replace("\\n", " "), line.line)
            elif kind == "message" and role in ("user", "assistant"):
                at, key = _time(line.data), _string(line.data.get("timestamp"))
                for block in _blocks(item.get("content")):
                    yield Event(role, _string(block.get("text")), line.line, session, at, key)
            else:
                yield from _injected(item, line)


class Gemini(Transcript):
    name = "gemini"

    def recognises(self, file: Candidate) -> bool:
        return any("projectHash" in line.data and "sessionId" in line.data for line in file.objects)

    def events(self, lines: Iterable[JsonLine]) -> Iterator[Event]:
        session, messages = None, dict[str, JsonLine]()
        for line in lines:
            if line.data.get("kind") == "subagent":
                return
            session = session or _string(line.data.get("sessionId"))
            # A message is written again whenever it grows.
            messages[_string(line.data.get("id"))] = line
        for key, line in messages.items():
            if (role := line.data.get("type")) not in ("user", "gemini"):
                continue
            for text in _texts(line.data.get("content")):
                # It escapes the tags in what a hook gave it.
                text = text.replace("&lt;", "<").replace("&gt;", ">") if role == "user" else text
                kind = "user" if role == "user" else "assistant"
                yield Event(kind, text, line.line, session, _time(line.data), key)
            for call in _blocks(line.data.get("toolCalls") or []):
                command = _object(call.get("args")).get("command")
                yield from _tool_events(call.get("name"), command, call.get("result"), line)


class OpenCode(Transcript):
    """One message a line, as OpenCode's API gives them to our plug-in."""

    name = "opencode"

    def recognises(self, file: Candidate) -> bool:
        return any("sessionID" in _object(line.data.get("info")) for line in file.objects)

    def events(self, lines: Iterable[JsonLine]) -> Iterator[Event]:
        for line in lines:
            info = _object(line.data.get("info"))
            if (role := info.get("role")) not in ("user", "assistant") or info.get(
                "summary"
            ) is True:
                continue
            session, key = _string(info.get("sessionID")), _string(info.get("id"))
            at = _time({"timestamp": str(_object(info.get("time")).get("created"))})
            for part in _blocks(line.data.get("parts")):
                if part.get("type") == "tool":
                    state = _object(part.get("state"))
                    command = _object(state.get("input")).get("command")
                    yield from _tool_events(part.get("tool"), command, state.get("output"), line)
                elif part.get("synthetic"):
                    yield from _injected(part, line)
                elif part.get("type") == "text":
                    yield Event(role, _string(part.get("text")), line.line, session, at, key)


class Cursor(Transcript):
    name = "cursor"

    def recognises(self, file: Candidate) -> bool:
        return any(
            line.data.keys() == {"role", "message"} and "content" in _object(line.data["message"])
            for line in file.objects
        )

    def events(self, lines: Iterable[JsonLine]) -> Iterator[Event]:
        for line in lines:
            if (role := line.data.get("role")) not in ("user", "assistant"):
                continue
            for block in _blocks(_object(line.data.get("message")).get("content")):
                text = _string(block.get("text"))
                if block.get("type") == "tool_use":
                    yield Event("tool", "", line.line)
                else:
                    yield Event(role, said[1] if (said := _QUERY.search(text)) else text, line.line)


#: By the name of the harness.
TRANSCRIPTS: dict[str, type[Transcript]] = {
    kind.name: kind for kind in (ClaudeCode, Codex, Gemini, OpenCode, Cursor)
}


def _tool_events(name: Any, command: Any, result: Any, line: JsonLine) -> Iterator[Event]:
    yield Event("tool", "", line.line)
    if _calls_kernel(name, command):
        yield Event("recalled", " ".join(_strings(result)), line.line)
    else:
        yield from _injected(result, line)


def _texts(content: Any) -> list[str]:
    return [_string(block.get("text")) for block in _blocks(content) if not block.get("thought")]


def _parts(text: str) -> list[str]:
    if estimate_tokens(text) <= WINDOW:
        return [text]
    return [passage.text for passage in passages(parse_markdown(text, name="a turn"))]


def _injected(value: Any, line: JsonLine) -> Iterator[Event]:
    return (Event("recalled", text, line.line) for text in _strings(value) if OPEN in text)


def _calls_kernel(*values: Any) -> bool:
    return any(map(_CALLS_KERNEL.search, _strings(list(values))))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in _object(value).values() or cast(Iterable[Any], value):
            yield from _strings(item)


def _blocks(content: Any) -> list[dict[str, Any]]:
    if isinstance(content, list):
        return [_object(block) for block in cast(list[Any], content)]
    return [{"type": "text", "text": content}]


def _object(value: Any) -> dict[str, Any]:
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def _string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _time(data: dict[str, Any]) -> datetime | None:
    with suppress(KernelError):
        return parse_time(_string(data.get("timestamp")), relative=False)
    return None
