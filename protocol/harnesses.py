"""How each coding agent's harness spells its events and tools.

``kk connect``, ``kk hook`` and ``kk doctor`` all read this one table.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from . import shell_results
from .shell_results import ShellResult

#: ``answer`` is the model's last message, where ``stop`` does not carry it. At ``stop`` the model
#: can still be sent back, and at ``interrupt`` the user has broken the turn off. ``compact`` comes
#: before a compaction, and ``end`` after the session.
Moment = Literal[
    "start",
    "prompt",
    "before_tool",
    "after_tool",
    "tool_failed",
    "answer",
    "subagent_stop",
    "stop",
    "interrupt",
    "compact",
    "end",
]

#: The longest that a hook waits for the kernel, in seconds, before it lets the event go ahead.
TIMEOUTS: Mapping[Moment, int] = {
    "start": 10,
    "prompt": 3,
    "before_tool": 8,
    "after_tool": 8,
    "tool_failed": 8,
    "answer": 3,
    "subagent_stop": 3,
    "stop": 8,
    "interrupt": 3,
    "compact": 4,
    "end": 4,
}
#: The wait at ``stop`` once the kernel has begun to run tests or checks.
TIMEOUT_WITH_CHECKS = 120
#: How long a hook in the background may wait for the tests that go on after a turn.
TIMEOUT_BEHIND = 3600

#: ``patch`` edits several files, ``take`` is our own tool that can start a task, ``recall`` is our
#: recall, and ``delegate`` starts a subagent. An ``mcp`` tool is another server's.
ToolKind = Literal["read", "edit", "patch", "shell", "take", "recall", "delegate", "mcp"]
#: The arguments by which a harness's shell tool may start a command in another folder.
FOLDER_FIELDS = ("workdir", "dir_path", "directory", "working_directory", "cwd")
#: The arguments in which the harnesses' edit tools have the new text, and the text it replaces.
NEW_FIELDS = ("new_string", "newString", "content", "contents", "new_source")
OLD_FIELDS = ("old_string", "oldString")


class Tool(NamedTuple):
    kind: ToolKind
    #: The argument that holds the path, the patch, the command or the words, in each spelling.
    fields: tuple[str, ...] = ()


def _tools(kind: ToolKind, names: str, fields: str) -> dict[str, Tool]:
    return dict.fromkeys(names.split(), Tool(kind, tuple(fields.split())))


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
    #: Matches the names of the tools that MCP servers offer.
    mcp_tools: str
    shell_result: Callable[[dict[str, Any]], ShellResult]
    #: Matches the paths of the instruction files that it loads by itself.
    instructions: str
    #: It loads the files that those import with ``@path``.
    follows_imports: bool = False
    #: It also loads those of other folders, when the model reads a file there.
    loads_on_read: bool = True
    #: It loads AGENTS.md too, where a folder and those above it have none of these files.
    loads_agents_md_without: tuple[str, ...] = ()
    #: It loads AGENTS.md too, if the ``hooks_file`` of the folder where it began names that.
    loads_agents_md_if_configured: bool = False
    #: The shape of a hook's answer. The first two differ only in how they refuse a tool.
    answer_format: Literal["permission_decision", "decision", "flat"] = "decision"
    #: The most characters that one answer can give the model. Codex counts bytes, four to a token.
    most_text: int = 10_000
    #: The field of an answer that it shows to the user, and not to the model.
    notice_field: str | None = "systemMessage"
    #: The answer before a tool can carry text for the model, besides a refusal. Otherwise that
    #: text waits until the tool has run.
    tells_before_tool: bool = False
    #: The answer to a failed tool can carry text for the model.
    takes_context_at_failure: bool = True
    #: The answer to a prompt can carry text for the model.
    takes_context_at_prompt: bool = True
    #: It puts what an earlier hook gave it in front of the prompt, inside this tag.
    context_tag: str | None = None
    #: How the prompts begin that it writes itself, as when work in the background has ended.
    own_prompts: tuple[str, ...] = ()
    #: What the entry of the hook at ``stop`` needs beyond the usual.
    stop_options: Mapping[str, Any] = {}
    #: What makes a second hook at ``stop`` run in the background, and wake the model if it fails.
    waking_options: Mapping[str, Any] = {}
    #: If it marks the replies of MCP tools as untrusted, a hook gives their rules again.
    trusts_mcp: bool = True
    #: How many units of a hook's timeout in its settings make a second.
    timeout_units: int = 1
    #: The longest timeout, in seconds, that it allows a hook at ``end`` and ``interrupt``.
    longest_end_timeout: int | None = None

    def is_used(self, root: Path) -> bool:
        return any((root / sign).exists() for sign in self.signs)

    def tool(self, name: str) -> Tool | None:
        """None for a tool that does not concern us, as most of our own do not."""
        is_foreign = re.fullmatch(self.mcp_tools, name) and not re.search("knowledge.kernel", name)
        return self.tools.get(name) or (Tool("mcp") if is_foreign else None)


# Codex took over these names from Claude Code.
_CLAUDE_EVENTS: Mapping[str, Moment] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "PreCompact": "compact",
    "Stop": "stop",
    "SessionEnd": "end",
}


def _task_tools(prefix: str) -> dict[str, Tool]:
    return {f"{prefix}{name}": Tool("take", ("action",)) for name in ("task", "handoff")}


_ALL = (
    Harness(
        "claude-code",
        "Claude Code",
        signs=(".claude", "CLAUDE.md"),
        hooks_file=".claude/settings.json",
        first_step="Start Claude Code in this project, and approve the server when it asks.",
        events={**_CLAUDE_EVENTS, "PostToolUseFailure": "tool_failed"},
        tools={
            **_tools("shell", "Bash", "command"),
            **_tools("read", "Read", "file_path"),
            **_tools("edit", "Edit MultiEdit Write NotebookEdit", "file_path notebook_path"),
            **_task_tools("mcp__knowledge-kernel__"),
        },
        mcp_tools="mcp__.+",
        shell_result=shell_results.of_claude_code,
        instructions=r"CLAUDE\.md|\.claude/rules/.+",
        follows_imports=True,
        loads_agents_md_without=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        answer_format="permission_decision",
        tells_before_tool=True,
        own_prompts=("<task-notification>",),
        # Without `async`, `claude --print` would wait for it.
        waking_options={"async": True, "asyncRewake": True},
    ),
    Harness(
        "codex",
        "Codex",
        signs=(".codex",),
        hooks_file=".codex/hooks.json",
        first_step="Start Codex in this project, trust it, and trust the hooks under /hooks.",
        events={**_CLAUDE_EVENTS, "SubagentStop": "subagent_stop", "Interrupt": "interrupt"},
        tools={
            **_tools("shell", "Bash", "command"),
            **_tools("patch", "apply_patch", "command"),
            **_task_tools("mcp__knowledge_kernel__"),
        },
        mcp_tools="mcp__.+",
        shell_result=shell_results.of_codex,
        instructions=r"AGENTS(?:\.override)?\.md",
        loads_on_read=False,
        answer_format="permission_decision",
        tells_before_tool=True,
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
            **_tools("shell", "run_shell_command", "command"),
            **_tools("read", "read_file", "file_path"),
            **_tools("edit", "replace write_file", "file_path"),
            **_tools("delegate", "invoke_agent", "prompt"),
            **_tools("recall", "mcp_knowledge-kernel_recall", "query"),
            **_task_tools("mcp_knowledge-kernel_"),
        },
        mcp_tools="mcp_.+",
        shell_result=shell_results.of_gemini,
        instructions=r"GEMINI\.md",
        follows_imports=True,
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
            "postToolUseFailure": "tool_failed",
            "afterAgentResponse": "answer",
            "preCompact": "compact",
            "stop": "stop",
            "sessionEnd": "end",
        },
        tools={
            **_tools("shell", "Shell", "command"),
            **_tools("read", "Read", "file_path path"),
            **_tools("edit", "Write StrReplace Delete", "file_path path"),
            **_tools("edit", "EditNotebook", "target_notebook"),
            **_tools("patch", "ApplyPatch", "patch input"),
            **_task_tools("MCP:"),
        },
        mcp_tools="MCP:.+",
        shell_result=shell_results.of_cursor,
        instructions=r"AGENTS\.md|\.cursor/rules/.+\.mdc",
        answer_format="flat",
        notice_field=None,
        takes_context_at_failure=False,
        takes_context_at_prompt=False,
        # It would allow five follow-ups in a whole conversation. The kernel counts them by turn.
        stop_options={"loop_limit": None},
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
            **_tools("shell", "bash", "command"),
            **_tools("read", "read", "filePath"),
            **_tools("edit", "edit write", "filePath"),
            **_tools("patch", "apply_patch", "patchText"),
            **_task_tools("knowledge-kernel_"),
        },
        mcp_tools=".+_.+",
        shell_result=shell_results.of_opencode,
        instructions=r"AGENTS\.md",
    ),
)

HARNESSES = {harness.name: harness for harness in _ALL}
