"""What each coding agent needs in its files. An edit maps a file's text to its new text."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from difflib import ndiff
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from ...protocol.places import FOLDER_VARIABLES
from .connection import Connection
from .hooks import opencode_plugin, set_hooks
from .jsonc import Document, Key

SERVER = "knowledge-kernel"

_GEMINI_CONTEXT = ["AGENTS.md", "GEMINI.md"]
#: The server may be what starts the daemon, which needs the user's folders and Python environment.
_CODEX_VARIABLES = ("KK_URL", "KK_TOKEN", *FOLDER_VARIABLES, "VIRTUAL_ENV", "CONDA_PREFIX")


Edit = Callable[[str, Connection], str]


def _server(text: str, connection: Connection, **env: str) -> Document:
    """Fields that the user added to the entry stay."""
    document, path = Document(text), ("mcpServers", SERVER)
    if connection.undo:
        document.remove(*path)
        return document
    for name, value in connection.entry.items():
        document.set((*path, name), value)
    for name, value in env.items():
        _default(document, (*path, "env", name), value, connection)
    return document


def _default(document: Document, path: tuple[Key, ...], value: Any, connection: Connection) -> None:
    """Set a value that the user has not set, or take back one that is still ours."""
    if connection.undo and document.get(*path) == value:
        document.remove(*path)
    elif not connection.undo and document.get(*path) is None:
        document.set(path, value)


def claude_server(text: str, connection: Connection) -> str:
    return _server(text, connection).text


def cursor_server(text: str, connection: Connection) -> str:
    # Cursor does not start its servers in the project's folder.
    return _server(text, connection, KK_PROJECT="${workspaceFolder}").text


def gemini_settings(text: str, connection: Connection) -> str:
    # Gemini withholds a variable that looks like a secret, unless the entry names it.
    env = {"KK_TOKEN": "$KK_TOKEN"} if os.environ.get("KK_URL") else {}
    document = _server(text, connection, **env)
    _default(document, ("context", "fileName"), _GEMINI_CONTEXT, connection)
    set_hooks(document, connection)
    return document.text


def hooks_only(text: str, connection: Connection) -> str:
    set_hooks(document := Document(text), connection)
    return document.text


def claude_settings(text: str, connection: Connection) -> str:
    set_hooks(document := Document(text), connection)
    for name, value in connection.environment.items():
        _default(document, ("env", name), value, connection)
    return document.text


def cursor_hooks(text: str, connection: Connection) -> str:
    set_hooks(document := Document(text), connection)
    # Other hooks still need the version after ours have gone.
    if not (connection.undo and document.get("hooks")):
        _default(document, ("version",), 1, connection)
    return document.text


def opencode_server(text: str, connection: Connection) -> str:
    document, path = Document(text), ("mcp", SERVER)
    if connection.undo:
        document.remove(*path)
        return document.text
    document.set((*path, "type"), "local")
    document.set((*path, "command"), connection.server_command)
    # It gives a tool a minute, checks included.
    _default(document, (*path, "timeout"), 900_000, connection)
    return document.text


def codex_server(text: str, connection: Connection) -> str:
    mark = "\ufeff" * text.startswith("\ufeff")
    plain = text.removeprefix(mark).replace("\r\n", "\n")
    document: Any = tomlkit.parse(plain)
    servers = _table(document, "mcp_servers")
    old = _table(servers, SERVER)
    # Codex passes on only the variables that are named, and gives a tool 60 s, checks included.
    named = list(old.get("env_vars", ()))
    ours = {"env_vars": [*named, *(name for name in _CODEX_VARIABLES if name not in named)]}
    wanted: dict[str, Any] = connection.entry | {"tool_timeout_sec": 900} | dict(old)
    wanted |= connection.entry | ours
    if not old if connection.undo else wanted == old:
        return text
    if connection.undo:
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
EDITS: dict[str, dict[str, Edit]] = {
    "claude-code": {".mcp.json": claude_server, ".claude/settings.json": claude_settings},
    "codex": {".codex/config.toml": codex_server, ".codex/hooks.json": hooks_only},
    "gemini": {".gemini/settings.json": gemini_settings},
    "cursor": {".cursor/mcp.json": cursor_server, ".cursor/hooks.json": cursor_hooks},
    "opencode": {
        "opencode.json": opencode_server,
        ".opencode/plugins/knowledge-kernel.js": opencode_plugin,
    },
}
