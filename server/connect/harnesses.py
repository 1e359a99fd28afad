"""What each coding agent needs in its files. An edit maps a file's text to its new text."""

import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import ndiff
from typing import Any, cast

import tomlkit
from tomlkit.items import InlineTable

from .jsonc import Document, Key

SERVER = "knowledge-kernel"

#: Each event with the tools that it is limited to. The hook's own deadlines come long before
#: the harness's.
_HOOKS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "Bash|Edit|MultiEdit|NotebookEdit|Write",
    "PreCompact": None,
    "Stop": None,
    "SessionEnd": None,
}
_HOOK_SECONDS = 15
_GEMINI_CONTEXT = ["AGENTS.md", "GEMINI.md"]


@dataclass(frozen=True)
class Wiring:
    harness: str
    #: How to run ``kk``.
    command: list[str]
    agent: str | None = None
    undo: bool = False

    def launch(self, *words: str) -> list[str]:
        return [*self.command, *words, *(["--agent", self.agent] if self.agent else [])]

    @property
    def entry(self) -> dict[str, Any]:
        command, *args = self.launch("mcp", "--actor", self.harness)
        return {"command": command, "args": args}


Edit = Callable[[str, Wiring], str]


def _server(text: str, wiring: Wiring, **env: str) -> Document:
    """Fields that the user added to the entry stay."""
    document, path = Document(text), ("mcpServers", SERVER)
    if wiring.undo:
        document.remove(*path)
        return document
    for name, value in wiring.entry.items():
        document.set((*path, name), value)
    for name, value in env.items():
        _default(document, (*path, "env", name), value, wiring)
    return document


def _default(document: Document, path: tuple[Key, ...], value: Any, wiring: Wiring) -> None:
    """Set a value that the user has not set, or take back one that is still ours."""
    if wiring.undo and document.get(*path) == value:
        document.remove(*path)
    elif not wiring.undo and document.get(*path) is None:
        document.set(path, value)


def claude_server(text: str, wiring: Wiring) -> str:
    return _server(text, wiring).text


def cursor_server(text: str, wiring: Wiring) -> str:
    # Cursor does not start its servers in the project's folder.
    return _server(text, wiring, KK_PROJECT="${workspaceFolder}").text


def gemini_settings(text: str, wiring: Wiring) -> str:
    # Gemini withholds a variable that looks like a secret, unless the entry names it.
    env = {"KK_TOKEN": "$KK_TOKEN"} if os.environ.get("KK_URL") else {}
    document = _server(text, wiring, **env)
    _default(document, ("context", "fileName"), _GEMINI_CONTEXT, wiring)
    return document.text


def claude_hooks(text: str, wiring: Wiring) -> str:
    document = Document(text)
    command = shlex.join(wiring.launch("hook", wiring.harness))
    for event, matcher in _HOOKS.items():
        ours = list(_own_hooks(document, event))
        if not ours and not wiring.undo:
            hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS}
            group = {"matcher": matcher} if matcher else {}
            document.append(("hooks", event), {**group, "hooks": [hook]})
        for path in reversed(ours):
            if not wiring.undo:
                document.set((*path, "command"), command)
            elif len(document.get(*path[:-1])) > 1:
                document.remove(*path)
            else:
                document.remove(*path[:-2])
    # So that `kk` in the agent's shell acts as the same holder, in the same scope, as its tools.
    _default(document, ("env", "KK_ACTOR"), wiring.harness, wiring)
    if wiring.agent:
        _default(document, ("env", "KK_AGENT"), wiring.agent, wiring)
    return document.text


def _own_hooks(document: Document, event: str) -> Iterator[tuple[Key, ...]]:
    def indexes(*path: Key) -> range:
        found = document.get(*path)
        return range(len(cast(list[Any], found)) if isinstance(found, list) else 0)

    for group in indexes("hooks", event):
        for index in indexes("hooks", event, group, "hooks"):
            path = ("hooks", event, group, "hooks", index)
            command = str(document.get(*path, "command"))
            launcher, found, _ = command.partition(" hook claude-code")
            if found and ("kk" in launcher or "knowledge" in launcher):
                yield path


def codex_server(text: str, wiring: Wiring) -> str:
    mark = "\ufeff" * text.startswith("\ufeff")
    plain = text.removeprefix(mark).replace("\r\n", "\n")
    document: Any = tomlkit.parse(plain)
    servers = _table(document, "mcp_servers")
    old = _table(servers, SERVER)
    # Codex passes on only the variables that are named, and gives a tool 60 s, checks included.
    defaults = {"env_vars": ["KK_URL", "KK_TOKEN"], "tool_timeout_sec": 900}
    wanted: dict[str, Any] = wiring.entry | defaults | dict(old) | wiring.entry
    if not old if wiring.undo else wanted == old:
        return text
    if wiring.undo:
        del servers[SERVER]
        changed = _keeping_comments(plain, document.as_string())
    elif SERVER in servers:
        old.update(wanted)
        changed = document.as_string()
    else:
        # At the very end: the parser would put it between another table and that table's comment.
        table = f"[mcp_servers.{SERVER}]\n{tomlkit.dumps(wanted)}"
        changed = f"{plain.rstrip()}\n\n{table}".lstrip("\n")
        if isinstance(servers, InlineTable):
            servers[SERVER] = wanted
            changed = document.as_string()
    tomllib.loads(changed)
    return mark + (changed.replace("\n", "\r\n") if "\r\n" in text else changed)


def _table(parent: Any, name: str) -> Any:
    if not isinstance(parent.get(name, {}), Mapping):
        raise ValueError(f"`{name}` is not a table")
    return parent.get(name, {})


def _keeping_comments(before: str, after: str) -> str:
    """``after``, with the comment lines that were removed from ``before``.

    The parser counts the comments above the next table as part of the table that was removed.
    """
    lines = ndiff(before.splitlines(keepends=True), after.splitlines(keepends=True))
    kept = (line for line in lines if line[0] in " +" or re.match(r"- \s*#", line))
    text = "".join(line[2:] for line in kept)
    return text.rstrip("\n") + "\n" if text.strip() else ""


#: The first file of each holds its MCP entry.
HARNESSES: dict[str, dict[str, Edit]] = {
    "claude-code": {".mcp.json": claude_server, ".claude/settings.json": claude_hooks},
    "codex": {".codex/config.toml": codex_server},
    "gemini": {".gemini/settings.json": gemini_settings},
    "cursor": {".cursor/mcp.json": cursor_server},
}
