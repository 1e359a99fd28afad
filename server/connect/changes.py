"""The edits of one ``kk connect``. All are worked out before any file is touched."""

import difflib
import os
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from ...kernel.admin.agents_md import encoding_of, leads_outside, section_files, with_section
from ...protocol.errors import KernelError
from ...protocol.files import write_atomically
from ...protocol.project import Clone
from ...workspace.checkout import link_target
from .connection import Connection
from .edits import EDITS, SERVER, Edit, claude_settings, hooks_only

_LOCAL_SETTINGS = ".claude/settings.local.json"


@dataclass(frozen=True)
class FileEdit:
    root: Path
    name: str
    #: Empty for a file that does not exist.
    before: bytes
    after: bytes

    @property
    def action(self) -> str:
        if self.before == self.after:
            return "unchanged"
        return "removed" if not self.after else "updated" if self.before else "created"

    @property
    def diff(self) -> str:
        before, after = (_text(content).splitlines() for content in (self.before, self.after))
        lines = difflib.unified_diff(before, after, self.name, self.name, lineterm="", n=1)
        return "\n".join(lines).encode(errors="replace").decode()

    def apply(self) -> None:
        named, path = self.root / self.name, link_target(self.root, self.name)
        is_link = named.is_symlink() or (named.exists() and named.resolve() != path)
        if self.action == "removed" and not is_link:
            path.unlink()
            for folder in path.parents:
                if self.root in folder.parents:
                    with suppress(OSError):
                        folder.rmdir()
        elif self.action != "unchanged":
            # Through a link, which must stay one.
            write_atomically(path, self.after)


def planned_changes(root: Path, *connections: Connection) -> list[FileEdit]:
    """For connections that are all made, or all undone."""
    changes = [
        _edited(root, name, edit, connection)
        for connection in connections
        for name, edit in _edits(root, connection).items()
    ]
    named, undo = {connection.harness.name for connection in connections}, connections[0].undo
    others = (_server_file(root, name) for name in EDITS if name not in named)
    if not undo or not any(SERVER in _text(_content(root, name)) for name in others):
        changes += (_with_section(root, name, undo) for name in section_files(root))
    if "claude-code" in named and (own := _claudes_instructions(root)):
        changes.append(_with_section(root, own, undo))
    return changes


def _edits(root: Path, connection: Connection) -> dict[str, Edit]:
    name = connection.harness.name
    (_, server), *others = EDITS[name].items()
    edits = {_server_file(root, name): server, **dict(others)}
    if name == "claude-code" and (clone := Clone.around(root)) and clone.top == root:
        # Started in a subfolder or a worktree, it reads only the main checkout's personal settings.
        main = clone.worktree("") or root
        edits[os.path.relpath(main / _LOCAL_SETTINGS, root)] = claude_settings
        if not connection.undo:
            edits[os.path.relpath(clone.common / "info/exclude", root)] = _ignore_local_settings
    if name == "gemini" and connection.user:
        # Started in a subfolder, it reads only the user's settings.
        home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
        edits[str(home / ".gemini/settings.json")] = hooks_only
    return edits


def _server_file(root: Path, harness: str) -> str:
    name = next(iter(EDITS[harness]))
    return f"{name}c" if name == "opencode.json" and (root / f"{name}c").exists() else name


def _ignore_local_settings(text: str, _: Connection) -> str:
    if (line := f"/{_LOCAL_SETTINGS}") in text.splitlines():
        return text
    return f"{text.rstrip()}\n{line}\n".lstrip("\n")


def _claudes_instructions(root: Path) -> str | None:
    """Claude Code's own file, if it has one that keeps it from reading AGENTS.md."""
    for name in ("CLAUDE.md", ".claude/CLAUDE.md"):
        if (file := link_target(root, name)).exists() or os.path.lexists(root / name):
            is_linked = file == link_target(root, "AGENTS.md")
            imports = re.search(r"(?<!\S)@\S*AGENTS\.md", _text(_content(root, name)))
            return None if is_linked or imports else name
    return None


def _with_section(root: Path, name: str, undo: bool) -> FileEdit:
    before = _content(root, name)
    if leads_outside(root, name) and not undo:
        return FileEdit(root, name, before, before)
    return FileEdit(root, name, before, with_section(before, name, present=not undo))


def own_command() -> list[str]:
    """Plain ``kk``, which suits the whole team, if a harness will find it; else its full path."""
    script, found = Path(sys.executable).with_name("kk"), shutil.which("kk")
    in_environment = sys.prefix != sys.base_prefix and found == str(script)
    if found and not in_environment:
        return ["kk"]
    return [str(script)] if script.exists() else [sys.executable, "-Pm", "knowledge_kernel.cli"]


def _edited(root: Path, name: str, edit: Edit, connection: Connection) -> FileEdit:
    before = _content(root, name)
    try:
        text = edit(_text(before), connection)
    except (ValueError, TOMLKitError, RecursionError) as error:
        raise KernelError(
            "invalid_harness_config",
            f"{root / name} cannot be edited: {error}.",
            hint="Correct the file, then run the command again. No file was changed.",
        ) from None
    if connection.undo and SERVER not in _text(before) and " hook " not in _text(before):
        return FileEdit(root, name, before, before)
    if text.strip("\ufeff \r\n") in ("", "{}"):
        return FileEdit(root, name, before, b"")
    return FileEdit(root, name, before, text.encode(*encoding_of(before)))


def _content(root: Path, name: str) -> bytes:
    path = link_target(root, name)
    return path.read_bytes() if path.exists() else b""


def _text(content: bytes) -> str:
    return content.decode(*encoding_of(content))
