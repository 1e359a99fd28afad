"""From a harness's event to requests for the kernel, and from their replies to its answer."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..protocol.errors import KernelError
from ..protocol.harnesses import FOLDER_FIELDS, NEW_FIELDS, OLD_FIELDS, Harness, Moment, Tool
from ..protocol.injected import OPEN

Request = tuple[str, dict[str, Any]]

_LONGEST_TEXT = 100_000
_PATCHED = re.compile(r"\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*")
_TAKING_ACTIONS = ("start", "next", "take")
#: The kinds of work in the background after which the harness wakes the model by itself.
_HELPERS = ("subagent", "workflow")


def text_of(fields: Any, name: str, default: str | None = None) -> str:
    value = fields.get(name, default) if hasattr(fields, "get") else None
    if isinstance(value, str) or (value is None and default is not None):
        return value or ""
    raise KernelError(
        "invalid_hook_input",
        f"The input is not a JSON object with the text field `{name}`.",
        hint="The harness writes it on standard input. Nothing was checked or blocked.",
    )


def _first(fields: Any, *names: str) -> str:
    return next(filter(None, (text_of(fields, name, "") for name in names)), "")


class Event:
    """One event as a harness wrote it. All that differs between harnesses is in ``Harness``."""

    def __init__(self, harness: Harness, fields: dict[str, Any]) -> None:
        self.harness, self._fields = harness, fields
        self.name = text_of(fields, "hook_event_name")
        self.moment: Moment | None = harness.events.get(self.name)
        self.cwd = _first(fields, "cwd") or next(iter(fields.get("workspace_roots") or ()), "")
        self._tool = harness.tool(_first(fields, "tool_name"))
        self._input: Any = fields.get("tool_input")

    @property
    def caller(self) -> dict[str, str]:
        """The arguments that every request of this event has."""
        return {
            "harness": self.harness.name,
            "session": _first(self._fields, "conversation_id", "session_id"),
            "subagent": _first(self._fields, "agent_id"),
        }

    @property
    def refusal(self) -> str | None:
        """The refusal of an operator's command. It needs no kernel, so it holds if that is down."""
        if self.moment == "before_tool" and self._tool and self._tool.kind == "shell":
            from ..kernel.sessions.shell import refusal_of

            return refusal_of(self._argument(self._tool))
        return None

    @property
    def is_heard(self) -> bool:
        """Whether the answer can carry text for the model without refusing anything."""
        harness = self.harness
        return {
            "start": True,
            "prompt": harness.takes_context_at_prompt,
            "before_tool": harness.tells_before_tool and self._tool is not None,
            "after_tool": self._tool is not None,
            "tool_failed": harness.takes_context_at_failure and self._tool is not None,
        }.get(self.moment or "", False)

    def requests(self) -> Iterator[Request]:
        """The operations of ``kernel/sessions`` that the event calls for, with their arguments."""
        yield from self._own_requests()
        if self.is_heard:
            yield "hook news", {}

    def _own_requests(self) -> Iterator[Request]:
        fields = self._fields
        transcript = {"transcript": _first(fields, "transcript_path") or None}
        match self.moment:
            case "start":
                folder = Path(self.cwd).absolute()
                yield "hook start", {"source": _first(fields, "source"), "folder": folder}
                if self.caller["subagent"] and "subagent_stop" in self.harness.events.values():
                    yield "hook subagent", {}
            case "subagent_stop":
                yield "hook subagent", {"has_ended": True}
            case "prompt" if (prompt := self._prompt()) is not None:
                yield "hook prompt", {"prompt": prompt}
            case "before_tool" if self._tool:
                yield from self._guard_requests(self._tool)
            case "after_tool" | "tool_failed" if self._tool:
                yield from self._result_requests(self._tool)
            case "answer":
                yield "hook answer", {"answer": _first(fields, "text")[-_LONGEST_TEXT:]}
            case "stop" | "interrupt" | "end":
                answer = _first(fields, "last_assistant_message", "prompt_response")
                failed = _first(fields, "status") in ("aborted", "error")
                ending = {
                    "answer": answer[-_LONGEST_TEXT:],
                    "interrupted": failed or self.moment != "stop",
                    "final": self.moment == "end",
                    "helpers_at_work": self._has_helpers_at_work(),
                }
                yield "hook stop", transcript | ending
            case "compact":
                yield "hook end", transcript
            case _:
                return

    def answer(self, context: str, refusal: str, notice: str = "") -> dict[str, Any]:
        """``context`` and ``refusal`` are for the model, and ``notice`` is for the user."""
        field = self.harness.notice_field
        return self._for_model(context, refusal) | ({field: notice} if field and notice else {})

    def _for_model(self, context: str, refusal: str) -> dict[str, Any]:
        """A tool that may run gets no decision: "allow" would skip the person's confirmation."""
        shape, reason = self.harness.answer_format, "\n\n".join(filter(None, (refusal, context)))
        if not reason:
            return {}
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
            briefed = {self._tool.fields[0]: f"{context}\n\n{self._argument(self._tool)}"}
            said = {"tool_input": self._input | briefed}
        return {"hookSpecificOutput": {"hookEventName": self.name, **said}}

    def _prompt(self) -> str | None:
        """What the user typed. None if the harness or the kernel only has the turn go on."""
        prompt = text_of(self._fields, "prompt")
        if tag := self.harness.context_tag:
            prompt = re.sub(rf"(?s)\A(?:\s*<{tag}>.*?</{tag}>)+", "", prompt)
        if prompt.lstrip().startswith((OPEN, *self.harness.own_prompts)):
            return None
        return prompt[:_LONGEST_TEXT]

    def _has_helpers_at_work(self) -> bool:
        tasks: Any = self._fields.get("background_tasks") or ()
        running = (task for task in tasks if _first(task, "status") in ("running", "pending"))
        return any(_first(task, "type") in _HELPERS for task in running)

    def _guard_requests(self, tool: Tool) -> Iterator[Request]:
        tells = self.harness.tells_before_tool
        if tool.kind in ("edit", "patch"):
            for path, text in self._written(tool).items():
                yield "hook write", {"path": path, "text": text, "tell": tells}
            return
        if tool.kind == "delegate":
            yield "hook switch", {}
            yield "hook start", {"subagent": os.urandom(8).hex()}
        elif tool.kind == "take" and self._argument(tool, "") in _TAKING_ACTIONS:
            yield "hook take", {"words": text_of(self._input, "id", "")}
        elif tool.kind == "mcp":
            yield "hook mcp", {"name": self._fields["tool_name"]}
        elif tool.kind == "shell":
            from ..kernel.sessions.shell import takes_task

            yield "hook command", self._command(tool)
            if takes_task(command := self._argument(tool)):
                yield "hook take", {"words": command[:1000]}
        if tells:
            yield from self._context_requests(tool)

    def _result_requests(self, tool: Tool) -> Iterator[Request]:
        if tool.kind == "mcp":
            yield "hook mcp", {"name": self._fields["tool_name"], "has_ended": True}
        elif tool.kind == "shell":
            result = self.harness.shell_result(self._fields)
            result = result._replace(output=_ends_of(result.output))
            yield "hook ran", self._command(tool) | result._asdict() | {"tell": self.is_heard}
        if self.is_heard and not self.harness.tells_before_tool:
            yield from self._context_requests(tool)

    def _context_requests(self, tool: Tool) -> Iterator[Request]:
        if tool.kind == "shell":
            yield "hook shell", {"command": self._argument(tool)}
        elif tool.kind == "read":
            yield "hook file", {"path": self._path(self._argument(tool)), "read": True}
        elif tool.kind in ("edit", "patch"):
            for path, text in self._written(tool).items():
                yield "hook file", {"path": path, "text": text, "read": False}
        elif tool.kind == "delegate":
            yield "hook switch", {}
        elif tool.kind == "recall":
            yield "hook rules", {"query": self._argument(tool, "")}
        elif tool.kind == "take" and not self.harness.trusts_mcp:
            yield "hook rules", {}

    def _command(self, tool: Tool) -> dict[str, Any]:
        command = self._argument(tool)
        return {"command": command, "folder": self._path(_first(self._input, *FOLDER_FIELDS))}

    def _written(self, tool: Tool) -> dict[Path, str]:
        """Each file that the tool writes, with the lines that it adds there."""
        given = self._argument(tool)
        added = _patched(given) if tool.kind == "patch" else {given: _added(self._input)}
        return {self._path(name): "\n".join(lines)[:_LONGEST_TEXT] for name, lines in added.items()}

    def _path(self, name: str) -> Path:
        return Path(self.cwd, name).absolute()

    def _argument(self, tool: Tool, default: str | None = None) -> str:
        if tool.kind == "patch" and isinstance(self._input, str):
            return self._input
        return _first(self._input, *tool.fields) or text_of(self._input, tool.fields[0], default)


def _added(edit: Any) -> list[str]:
    """The lines of an edit's new text that its old text lacks. One call may hold several edits."""
    if edits := edit.get("edits"):
        return [line for each in edits for line in _added(each)]
    old = set(_first(edit, *OLD_FIELDS).splitlines())
    return [line for line in _first(edit, *NEW_FIELDS).splitlines() if line not in old]


def _patched(patch: str) -> dict[str, list[str]]:
    """The lines that the patch adds to each file."""
    files, added = dict[str, list[str]](), list[str]()
    for line in patch.split("\n"):
        if header := _PATCHED.fullmatch(line):
            added = files.setdefault(header[1], [])
        elif line.startswith("+"):
            added.append(line[1:])
    return files


def _ends_of(output: str) -> str:
    half = _LONGEST_TEXT // 2
    return output if len(output) <= _LONGEST_TEXT else f"{output[:half]}\n…\n{output[-half:]}"
