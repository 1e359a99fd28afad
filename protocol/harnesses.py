"""How each coding agent's harness spells its events and tools.

``kk connect``, ``kk hook`` and ``kk doctor`` all read this one table.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

#: ``answer`` is the model's last message, where ``stop`` does not carry it. At ``stop`` the model
#: can still be turned back. ``compact`` comes before a compaction, and ``end`` after the session.
Moment = Literal["start", "prompt", "before_tool", "after_tool", "answer", "stop", "compact", "end"]

#: The longest that a hook waits for the kernel, in seconds, before it lets the event go ahead.
PATIENCE: Mapping[Moment, int] = {
    "start": 10,
    "prompt": 3,
    "before_tool": 8,
    "after_tool": 8,
    "answer": 3,
    "stop": 8,
    "compact": 4,
    "end": 4,
}
#: The wait at ``stop`` once the kernel has begun to run a task's checks.
PATIENCE_WITH_CHECKS = 120


class Tool(NamedTuple):
    #: ``patch`` edits several files, ``take`` is our own tool that can start a task, ``recall``
    #: is our recall, and ``delegate`` starts a subagent.
    kind: Literal["read", "edit", "patch", "shell", "take", "recall", "delegate"]
    #: The argument that holds the path, the patch, the command or the words.
    field: str


class Harness(NamedTuple):
    name: str
    title: str
    #: The files and folders by which a project shows that it uses this harness.
    signs: tuple[str, ...]
    hooks_file: str
    #: What a person must do once before the harness runs the hooks.
    first_step: str
    events: Mapping[str, Moment]
    tools: Mapping[str, Tool]
    #: Matches the paths of the instruction files that it loads by itself.
    instructions: str
    #: It also loads those of other folders, when the model reads a file there.
    loads_on_read: bool = True

    def is_used(self, root: Path) -> bool:
        return any((root / sign).exists() for sign in self.signs)

    @property
    def tells_before_tool(self) -> bool:
        """Whether the event before a tool can carry text for the model, besides a refusal."""
        return "after_tool" not in self.events.values()


# Codex took over these names from Claude Code.
_CLAUDE_EVENTS: Mapping[str, Moment] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PreCompact": "compact",
    "Stop": "stop",
    "SessionEnd": "end",
}


def _takers(prefix: str) -> dict[str, Tool]:
    return {f"{prefix}{name}": Tool("take", "action") for name in ("task", "handoff")}


_ALL = (
    Harness(
        "claude-code",
        "Claude Code",
        signs=(".claude", "CLAUDE.md"),
        hooks_file=".claude/settings.json",
        first_step="Start Claude Code in this project, and approve the server when it asks.",
        events=_CLAUDE_EVENTS,
        tools={
            "Bash": Tool("shell", "command"),
            "Read": Tool("read", "file_path"),
            **dict.fromkeys(("Edit", "MultiEdit", "Write"), Tool("edit", "file_path")),
            "NotebookEdit": Tool("edit", "notebook_path"),
            **_takers("mcp__knowledge-kernel__"),
        },
        instructions=r"CLAUDE\.md|\.claude/rules/.+",
    ),
    Harness(
        "codex",
        "Codex",
        signs=(".codex",),
        hooks_file=".codex/hooks.json",
        first_step="Start Codex in this project, trust it, and trust the hooks under /hooks.",
        events=_CLAUDE_EVENTS,
        tools={
            "Bash": Tool("shell", "command"),
            "apply_patch": Tool("patch", "command"),
            **_takers("mcp__knowledge_kernel__"),
        },
        instructions=r"AGENTS\.md",
        loads_on_read=False,
    ),
    Harness(
        "gemini",
        "Gemini CLI",
        signs=(".gemini", "GEMINI.md"),
        hooks_file=".gemini/settings.json",
        first_step="Start Gemini CLI in the project's top folder, and trust the folder. To work "
        "from a subfolder too, run `kk connect gemini --user`.",
        events={
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "BeforeTool": "before_tool",
            "AfterTool": "after_tool",
            "AfterAgent": "stop",
            "SessionEnd": "end",
        },
        tools={
            "run_shell_command": Tool("shell", "command"),
            "read_file": Tool("read", "file_path"),
            **dict.fromkeys(("replace", "write_file"), Tool("edit", "file_path")),
            "invoke_agent": Tool("delegate", "prompt"),
            # It marks a server's replies as untrusted, so their rules are given again by a hook.
            "mcp_knowledge-kernel_recall": Tool("recall", "query"),
            **_takers("mcp_knowledge-kernel_"),
        },
        instructions=r"GEMINI\.md",
    ),
    Harness(
        "cursor",
        "Cursor",
        signs=(".cursor", ".cursorrules"),
        hooks_file=".cursor/hooks.json",
        first_step="Open this folder in Cursor, and enable the server in its MCP settings.",
        events={
            "sessionStart": "start",
            "beforeSubmitPrompt": "prompt",
            "preToolUse": "before_tool",
            "postToolUse": "after_tool",
            "afterAgentResponse": "answer",
            "preCompact": "compact",
            "stop": "stop",
            "sessionEnd": "end",
        },
        tools={
            "Shell": Tool("shell", "command"),
            "Read": Tool("read", "file_path"),
            **dict.fromkeys(("Write", "Delete"), Tool("edit", "file_path")),
            **_takers("MCP:"),
        },
        instructions=r"AGENTS\.md|\.cursor/rules/.+\.mdc",
    ),
    Harness(
        "opencode",
        "OpenCode",
        signs=(".opencode", "opencode.json", "opencode.jsonc"),
        hooks_file=".opencode/plugins/knowledge-kernel.js",
        first_step="Start OpenCode in this project.",
        events={
            "experimental.chat.system.transform": "start",
            "chat.message": "prompt",
            "tool.execute.before": "before_tool",
            "tool.execute.after": "after_tool",
            "session.idle": "stop",
        },
        tools={
            "bash": Tool("shell", "command"),
            "read": Tool("read", "filePath"),
            **dict.fromkeys(("edit", "write"), Tool("edit", "filePath")),
            "apply_patch": Tool("patch", "patchText"),
            **_takers("knowledge-kernel_"),
        },
        instructions=r"AGENTS\.md",
    ),
)

HARNESSES = {harness.name: harness for harness in _ALL}
