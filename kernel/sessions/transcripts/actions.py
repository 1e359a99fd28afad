"""The commands, edits and fetched pages among an agent's calls of tools, as events."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ....protocol.harnesses import FOLDER_FIELDS, HARNESSES, NEW_FIELDS, OLD_FIELDS
from ....workspace.diffs import hunks_between
from .events import Event, as_list, as_object, as_text

_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+?)\s*$", re.MULTILINE)
#: Each harness's tool that fetches a page, and its argument that holds the address.
_FETCH_TOOLS = {"WebFetch": "url", "webfetch": "url", "web_fetch": "prompt"}
_ADDRESS = re.compile(r"https?://[^\s<>\"]*(?:[\w/=]|\(\w+\))")


def actions(harness: str, name: Any, given: Any, result: Event, diff: str = "") -> Iterator[Event]:
    """What a call did, once it was carried out.

    ``result`` says where and when that was, and has a command's output and exit status. ``diff``
    is the harness's own diff of an edit.
    """
    field = _FETCH_TOOLS.get(as_text(name))
    addresses = set[str](_ADDRESS.findall(_first(as_object(given), "url", field)) if field else ())
    # Of several pages in one answer, nobody can tell which said what.
    if len(addresses) == 1 and result.output:
        yield replace(result, kind="fetched", text=addresses.pop())
    tool, arguments = HARNESSES[harness].tools.get(as_text(name)), as_object(given)
    if not tool or not (subject := _first(arguments, *tool.fields)):
        return
    if tool.kind == "shell":
        folder = _first(arguments, *FOLDER_FIELDS) or result.folder
        yield replace(result, kind="ran", text=subject, folder=folder)
    elif tool.kind == "patch":
        yield from patched(subject, result)
    elif tool.kind == "edit":
        edits = map(as_object, as_list(arguments.get("edits")) or [arguments])
        hunks = (hunks_between(_first(e, *OLD_FIELDS), _first(e, *NEW_FIELDS)) for e in edits)
        yield edited(subject, diff or "".join(hunks), result)


def edited(path: str, diff: str, result: Event) -> Event:
    """Of the diff, only the hunks are kept."""
    _, marker, hunks = f"\n{diff}".partition("\n@@")
    output = "@@" + hunks.removesuffix("\n") + "\n" if marker else ""
    return replace(result, kind="edited", text=path, output=output)


def patched(patch: str, result: Event) -> Iterator[Event]:
    """The edits in a patch of the kind that ``apply_patch`` takes."""
    _, *parts = _PATCHED_FILE.split(patch)
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        lines = body.split("\n")
        old, new = ("\n".join(s[1:] for s in lines if s[:1] in (" ", sign)) for sign in "-+")
        yield edited(path, hunks_between(old, new), result)


def _first(arguments: dict[str, Any], *names: str) -> str:
    return next(filter(None, (as_text(arguments.get(name)) for name in names)), "")
