"""The hook entries in a harness's settings, made from its row of ``protocol/harnesses.py``."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from ...protocol.harnesses import TIMEOUT_BEHIND, TIMEOUT_WITH_CHECKS, TIMEOUTS, Moment
from .connection import Connection
from .jsonc import Document, Key

_PLUGIN = Path(__file__).with_name("opencode.js")
#: The harness waits this much longer than the hook does, so that the hook can give up by itself.
_MARGIN_SECONDS = 7
_WAIT = " --wait"


def set_hooks(document: Document, connection: Connection) -> None:
    """Add our hook to each event, bring it up to date, or take it out. Other hooks stay."""
    for event, hook, matcher in _entries(connection):
        # Cursor lists hooks directly under the event. The others list groups, each with a matcher.
        flat = connection.harness.answer_format == "flat"
        waits = hook["command"].endswith(_WAIT)
        ours = [
            path
            for path in _own_hooks(document, connection, event, flat)
            if str(document.get(*path, "command")).endswith(_WAIT) == waits
        ]
        if not ours and not connection.undo:
            document.append(
                ("hooks", event), hook | matcher if flat else matcher | {"hooks": [hook]}
            )
        for path in reversed(ours):
            alone = flat or len(document.get(*path[:-1])) == 1
            group = path if flat else path[:-2]
            if connection.undo:
                document.remove(*(group if alone else path))
                continue
            for name, value in hook.items():
                document.set((*path, name), value)
            if matcher and alone:
                document.set((*group, "matcher"), matcher["matcher"])


def opencode_plugin(text: str, connection: Connection) -> str:
    settings = {
        "command": connection.hook_command,
        "tools": _matcher(connection, "after_tool")["matcher"],
        "environment": connection.environment,
    }
    plugin = _PLUGIN.read_text().replace("SETTINGS", json.dumps(settings, indent=2))
    return "" if connection.undo else plugin


def _entries(connection: Connection) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Each of our hooks, with its event and its matcher."""
    for event, moment in connection.harness.events.items():
        yield event, (hook := _hook(connection, moment)), _matcher(connection, moment)
        if moment == "stop" and (options := connection.harness.waking_options):
            waiting = {"command": hook["command"] + _WAIT, "timeout": TIMEOUT_BEHIND}
            yield event, {**hook, **waiting, **options}, {}


def _hook(connection: Connection, moment: Moment) -> dict[str, Any]:
    harness, command = connection.harness, shlex.join(connection.hook_command)
    seconds = TIMEOUTS[moment] + _MARGIN_SECONDS + TIMEOUT_WITH_CHECKS * (moment == "stop")
    options: Mapping[str, Any] = harness.stop_options if moment == "stop" else {}
    if harness.answer_format == "flat":
        return {"command": command, "timeout": seconds, **options}
    if moment in ("end", "interrupt"):
        seconds = harness.longest_end_timeout or seconds
    return {"type": "command", "command": command, "timeout": seconds * harness.timeout_units}


def _matcher(connection: Connection, moment: Moment) -> dict[str, Any]:
    harness = connection.harness
    if moment not in ("before_tool", "after_tool", "tool_failed"):
        return {}
    tools = harness.tools
    if moment == "tool_failed" or (moment == "after_tool" and harness.tells_before_tool):
        tools = {name: tool for name, tool in tools.items() if tool.kind == "shell"}
    elif moment == "before_tool" and not harness.tells_before_tool:
        tools = {name: tool for name, tool in tools.items() if tool.kind not in ("read", "recall")}
    return {"matcher": f"^({'|'.join([*tools, harness.mcp_tools])})$"}


def _own_hooks(
    document: Document, connection: Connection, event: str, flat: bool
) -> Iterator[tuple[Key, ...]]:
    def members(*path: Key) -> list[tuple[Key, ...]]:
        found = document.get(*path)
        count = len(cast(list[Any], found)) if isinstance(found, list) else 0
        return [(*path, index) for index in range(count)]

    for group in members("hooks", event):
        for path in [group] if flat else members(*group, "hooks"):
            command = str(document.get(*path, "command"))
            launcher, found, _ = command.partition(f" hook {connection.harness.name}")
            if found and ("kk" in launcher or "knowledge" in launcher):
                yield path
