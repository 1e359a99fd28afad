"""From a harness's event to requests for the kernel, and from their replies to its answer."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..protocol.errors import KernelError
from ..protocol.harnesses import Harness, Moment, Tool

Request = tuple[str, dict[str, Any]]

_LONGEST_TEXT = 100_000
_PATCHED = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.MULTILINE)
#: The arguments by which a harness's shell tool may start a command in another folder.
_FOLDER_FIELDS = ("workdir", "dir_path", "directory", "working_directory", "cwd")
_TAKING_ACTIONS = ("start", "next", "take")


def text_of(fields: Any, name: str, default: str | None = None) -> str:
    value = fields.get(name, default) if hasattr(fields, "get") else None
    if isinstance(value, str) or (value is None and default is not None):
        return value or ""
    raise KernelError(
        "invalid_hook_input",
        f"The input is not a JSON object with the text field `{name}`.",
        hint="The harness writes it on standard input. Nothing was checked or blocked.",
    )


class Event:
    """One event as a harness wrote it. All that differs between harnesses is in ``Harness``."""

    def __init__(self, harness: Harness, fields: dict[str, Any]) -> None:
        self.harness, self._fields = harness, fields
        self.name = text_of(fields, "hook_event_name")
        self.moment: Moment | None = harness.events.get(self.name)
        self.cwd = self._first("cwd") or next(iter(fields.get("workspace_roots") or ()), "")
        self._tool = harness.tools.get(self._first("tool_name"))

    @property
    def caller(self) -> dict[str, str]:
        """The arguments that every request of this event has."""
        return {
            "harness": self.harness.name,
            "session": self._first("conversation_id", "session_id"),
            "subagent": self._first("agent_id"),
        }

    @property
    def refusal(self) -> str | None:
        """The refusal of an operator's command. It needs no kernel, so it holds if that is down."""
        if self.moment == "before_tool" and self._tool and self._tool.kind == "shell":
            from ..kernel.sessions.shell import refusal_of

            return refusal_of(self._argument(self._tool))
        return None

    def requests(self) -> Iterator[Request]:
        """The operations of ``kernel/sessions`` that the event calls for, with their arguments."""
        transcript = {"transcript": self._first("transcript_path") or None}
        match self.moment:
            case "start":
                folder = Path(self.cwd).absolute()
                yield "hook start", {"source": self._first("source"), "folder": folder}
            case "prompt":
                yield "hook prompt", {"prompt": self._prompt()}
            case "before_tool" if self._tool:
                yield from self._guard_requests(self._tool)
            case "after_tool" if self._tool:
                yield from self._context_requests(self._tool)
            case "answer":
                yield "hook answer", {"answer": self._first("text")[-_LONGEST_TEXT:]}
            case "stop":
                answer = self._first("last_assistant_message", "prompt_response")[-_LONGEST_TEXT:]
                again = self._fields.get("stop_hook_active") or self._fields.get("loop_count")
                broken_off = self._first("status") in ("aborted", "error")
                judged = {"answer": answer, "judge": not (again or broken_off)}
                yield "hook stop", transcript | judged
            case "compact" | "end":
                yield "hook end", transcript | {"final": self.moment == "end"}
            case _:
                return

    def answer(self, context: str, refusal: str) -> dict[str, Any] | None:
        """A tool that may run gets no decision: "allow" would skip the person's confirmation."""
        shape, reason = self.harness.answer_format, "\n\n".join(filter(None, (refusal, context)))
        if not reason:
            return None
        if shape == "flat":
            if not refusal:
                return {"additional_context": context}
            if self.moment == "stop":
                return {"followup_message": reason}
            return {"permission": "deny", "agent_message": reason, "user_message": refusal}
        if refusal and (self.moment == "stop" or shape == "decision"):
            return {"decision": "block", "reason": reason}
        said: dict[str, Any] = {"additionalContext": context}
        if refusal:
            said = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        elif self._tool and self._tool.kind == "delegate":
            briefed = {self._tool.field: f"{context}\n\n{self._argument(self._tool)}"}
            said = {"tool_input": self._fields["tool_input"] | briefed}
        return {"hookSpecificOutput": {"hookEventName": self.name, **said}}

    def _prompt(self) -> str:
        """What the user typed. It is empty if nothing that it recalls could reach the model."""
        prompt = text_of(self._fields, "prompt")
        if tag := self.harness.context_tag:
            prompt = re.sub(rf"(?s)\A(?:\s*<{tag}>.*?</{tag}>)+", "", prompt)
        return prompt[:_LONGEST_TEXT] if self.harness.takes_context_at_prompt else ""

    def _guard_requests(self, tool: Tool) -> Iterator[Request]:
        tells = self.harness.tells_before_tool
        if tool.kind in ("edit", "patch"):
            yield from (("hook write", {"path": path, "tell": tells}) for path in self._paths(tool))
            return
        if tool.kind == "delegate":
            yield "hook switch", {}
            yield "hook start", {"subagent": os.urandom(8).hex()}
        elif tool.kind == "take" and self._argument(tool, "") in _TAKING_ACTIONS:
            yield "hook take", {"words": self._argument(Tool("take", "id"), "")}
        elif tool.kind == "shell":
            from ..kernel.sessions.shell import takes_task

            command, given = self._argument(tool), self._fields["tool_input"]
            folder = next(filter(None, (text_of(given, name, "") for name in _FOLDER_FIELDS)), "")
            yield "hook command", {"command": command, "folder": Path(self.cwd, folder).absolute()}
            if takes_task(command):
                yield "hook take", {"words": command[:1000]}
        if tells:
            yield from self._context_requests(tool)

    def _context_requests(self, tool: Tool) -> Iterator[Request]:
        if tool.kind == "shell":
            yield "hook shell", {"command": self._argument(tool)}
        elif tool.kind in ("read", "edit", "patch"):
            for path in self._paths(tool):
                yield "hook file", {"path": path, "read": tool.kind == "read"}
        elif tool.kind == "delegate":
            yield "hook switch", {}
        elif tool.kind == "recall":
            yield "hook rules", {"query": self._argument(tool, "")}
        elif tool.kind == "take" and not self.harness.trusts_mcp:
            yield "hook rules", {}

    def _paths(self, tool: Tool) -> list[Path]:
        given = self._argument(tool)
        names = _PATCHED.findall(given) if tool.kind == "patch" else [given]
        return [Path(self.cwd, name).absolute() for name in dict.fromkeys(names)]

    def _argument(self, tool: Tool, default: str | None = None) -> str:
        return text_of(self._fields.get("tool_input"), tool.field, default)

    def _first(self, *names: str) -> str:
        return next(filter(None, (text_of(self._fields, name, "") for name in names)), "")
