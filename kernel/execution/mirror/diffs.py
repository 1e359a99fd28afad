"""A change as git would show it."""

import difflib
import re
from collections.abc import Iterator

from .trees import Change

# difflib is quadratic at worst, and nobody reviews a diff of this size.
LARGEST_TEXT = 2**20


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000] or len(content) > LARGEST_TEXT


def render(change: Change, before: bytes, after: bytes) -> str:
    """``before`` and ``after`` are the two contents, empty where there is no file."""
    return "".join(_lines(change, before, after))


def _lines(change: Change, before: bytes, after: bytes) -> Iterator[str]:
    old, new = f"a/{change.path}", f"b/{change.path}"
    yield f"diff --git {old} {new}\n"
    if change.before and change.after:
        if change.before.mode != change.after.mode:
            yield f"old mode 100{change.before.mode:03o}\nnew mode 100{change.after.mode:03o}\n"
    elif change.after:
        old = "/dev/null"
        yield f"new file mode 100{change.after.mode:03o}\n"
    elif change.before:
        new = "/dev/null"
        yield f"deleted file mode 100{change.before.mode:03o}\n"
    if before == after:
        return
    if is_binary(before) or is_binary(after):
        yield f"Binary files {old} and {new} differ ({len(before)} -> {len(after)} bytes)\n"
        return
    for line in difflib.unified_diff(_split(before), _split(after), old, new):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _split(content: bytes) -> list[str]:
    # str.splitlines would also split at form feeds and the like, and misnumber the lines.
    return re.findall(r"[^\n]*\n|[^\n]+", content.decode(errors="backslashreplace"))
