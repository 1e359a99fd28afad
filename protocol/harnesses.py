"""How each coding agent's harness spells its events and tools.

``kk connect``, ``kk hook`` and ``kk doctor`` all read this one table.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

#: ``answer`` is the model's last message, where ``stop`` does not carry it. At ``stop`` the model
#: can still be sent back. ``compact`` comes before a compaction, and ``end`` after the session.
Moment = Literal["start", "prompt", "before_tool", "after_tool", "answer", "stop", "compact", "end"]

#: The longest that a hook waits for the kernel, in seconds, before it lets the event go ahead.
TIMEOUTS: Mapping[Moment, int] = {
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
TIMEOUT_WITH_CHECKS = 120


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
    #: It loads AGENTS.md too, where a folder and those above it have none of these files.
    loads_agents_md_without: tuple[str, ...] = ()
    #: It loads AGENTS.md too, if the ``hooks_file`` of the folder where it began names that.
    loads_agents_md_if_configured: bool = False
    #: The shape of a hook's answer. The first two differ only in how they refuse a tool.
    answer_format: Literal["permission_decision", "decision", "flat"] = "decision"
    #: The answer to a prompt can carry text for the model.
    takes_context_at_prompt: bool = True
    #: It puts what an earlier hook gave it in front of the prompt, inside this tag.
    context_tag: str | None = None
    #: If it marks the replies of MCP tools as untrusted, a hook gives their rules again.
    trusts_mcp: bool = True
    #: How many units of a hook's timeout in its settings make a second.
    timeout_units: int = 1
    #: The longest timeout, in seconds, that it allows a hook at the end of a session.
    longest_end_timeout: int | None = None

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


def _task_tools(prefix: str) -> dict[str, Tool]:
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
            **_task_tools("mcp__knowledge-kernel__"),
        },
        instructions=r"CLAUDE\.md|\.claude/rules/.+",
        loads_agents_md_without=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        answer_format="permission_decision",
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
            **_task_tools("mcp__knowledge_kernel__"),
        },
        instructions=r"AGENTS(?:\.override)?\.md",
        loads_on_read=False,
        answer_format="permission_decision",
        longest_end_timeout=3,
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
            "mcp_knowledge-kernel_recall": Tool("recall", "query"),
            **_task_tools("mcp_knowledge-kernel_"),
        },
        instructions=r"GEMINI\.md",
        loads_agents_md_if_configured=True,
        context_tag="hook_context",
        trusts_mcp=False,
        timeout_units=1000,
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
            **_task_tools("MCP:"),
        },
        instructions=r"AGENTS\.md|\.cursor/rules/.+\.mdc",
        answer_format="flat",
        takes_context_at_prompt=False,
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
            **_task_tools("knowledge-kernel_"),
        },
        instructions=r"AGENTS\.md",
    ),
)

HARNESSES = {harness.name: harness for harness in _ALL}
