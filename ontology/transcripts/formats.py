"""The transcripts of Claude Code and Codex. Neither format is stable: unknown lines are skipped."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, cast

from ...operations.secrets import redact
from ...protocol.errors import KernelError
from ...protocol.injected import OPEN
from ..importing.candidate import Candidate
from ..importing.contents import Contents, FoundMemory
from ..importing.registry import KnowledgeFormat
from ..readers.dates import parse_time
from ..readers.jsonlines import JsonLine, read_json_lines
from ..readers.markdown import parse_markdown
from ..readers.passages import WINDOW, estimate_tokens, passages
from .turns import Event, turns

_CALLS_KERNEL = re.compile(r"knowledge[-_]kernel__|(?<![\w.-])kk [a-z]")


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
            hidden = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
            if kind not in ("user", "assistant") or any(map(data.get, hidden)):
                yield from _injected(data, line)
                continue
            session, at = _string(data.get("sessionId")), _time(data)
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
                session = session or _string(item.get("id"))
            # Each message is also there as an `event_msg`.
            if line.data.get("type") != "response_item":
                continue
            if kind.endswith("_call"):
                yield Event("tool", "", line.line)
                if _calls_kernel(item.get("name"), item.get("arguments"), item.get("action")):
                    kernel_calls.add(_string(item.get("call_id")))
            elif _string(item.get("call_id")) in kernel_calls:
                yield Event("recalled", " ".join(_strings(item)).replace("\\n", " "), line.line)
            elif kind == "message" and role in ("user", "assistant"):
                at, key = _time(line.data), _string(line.data.get("timestamp"))
                for block in _blocks(item.get("content")):
                    yield Event(role, _string(block.get("text")), line.line, session, at, key)
            else:
                yield from _injected(item, line)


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
