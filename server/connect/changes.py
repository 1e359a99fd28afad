"""Working out every change of a ``kk connect`` before any file is touched."""

import codecs
import difflib
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tomlkit.exceptions import TOMLKitError

from ...kernel.continuity.agents_md import with_section
from ...protocol.errors import KernelError
from ...protocol.files import write_atomically
from .harnesses import HARNESSES, SERVER, Edit, Wiring

_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class Change:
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
        path = self.root / self.name
        if self.action == "removed" and not path.is_symlink():
            path.unlink()
            if path.parent != self.root:
                with suppress(OSError):
                    path.parent.rmdir()
        elif self.action != "unchanged":
            # Through a link, which must stay one.
            write_atomically(path.resolve(), self.after)


def planned_changes(root: Path, wiring: Wiring) -> list[Change]:
    changes = [
        _edited(root, name, edit, wiring) for name, edit in HARNESSES[wiring.harness].items()
    ]
    others = (next(iter(files)) for name, files in HARNESSES.items() if name != wiring.harness)
    if not wiring.undo or not any(SERVER in _text(_content(root / name)) for name in others):
        before = _content(root / "AGENTS.md")
        after = with_section(before, "AGENTS.md", present=not wiring.undo)
        changes.append(Change(root, "AGENTS.md", before, after))
    return changes


def own_command() -> list[str]:
    """Plain ``kk``, which suits the whole team, if a harness will find it; else its full path."""
    script, found = Path(sys.executable).with_name("kk"), shutil.which("kk")
    in_environment = sys.prefix != sys.base_prefix and found == str(script)
    if found and not in_environment:
        return ["kk"]
    return [str(script)] if script.exists() else [sys.executable, "-Pm", "knowledge_kernel.cli"]


def _edited(root: Path, name: str, edit: Edit, wiring: Wiring) -> Change:
    before = _content(root / name)
    try:
        text = edit(_text(before), wiring)
    except (ValueError, TOMLKitError, RecursionError) as error:
        raise KernelError(
            "invalid_harness_config",
            f"{root / name} cannot be edited: {error}.",
            hint="Correct the file, then run the command again. No file was changed.",
        ) from None
    if wiring.undo and SERVER not in _text(before) and " hook " not in _text(before):
        return Change(root, name, before, before)
    if text.strip("\ufeff \r\n") in ("", "{}"):
        return Change(root, name, before, b"")
    return Change(root, name, before, text.encode(*_encoding(before)))


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _encoding(content: bytes) -> tuple[str, str]:
    """With the error handler under which any content survives decoding and encoding."""
    wide = _WIDE.get(content[:2])
    return (wide, "surrogatepass") if wide else ("utf-8", "surrogateescape")


def _text(content: bytes) -> str:
    return content.decode(*_encoding(content))
