"""The difference between two versions of a file, as git would show it."""

import difflib
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from .change import Change
from .secret_files import holds_secrets
from .tree import File, Tree

# difflib is quadratic at worst, and nobody reviews a diff of this size.
_LARGEST_TEXT = 2**20


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000] or len(content) > _LARGEST_TEXT


def diff_of(path: str, files: tuple[File | None, File | None], before: bytes, after: bytes) -> str:
    """``before`` and ``after`` are the two contents, empty where there is no file."""
    return "".join(_lines(path, *files, before, after))


def diff_between(change: Change, base: Tree, paths: Sequence[str], most: int) -> str:
    """What the change made of these files of ``base``, in about ``most`` characters at most.

    Files that hold secrets are left out.
    """
    shown, text = [path for path in paths if not holds_secrets(path)], ""
    old, new = change.read(base, shown), change.read(change.after, shown)
    for path in shown:
        files = base.get(path), change.after.get(path)
        text += diff_of(path, files, old.get(path, b""), new.get(path, b""))
        if len(text) > most:
            return f"{text[:most]}\nThe rest is not shown."
    return text


def hunks_between(before: str, after: str) -> str:
    """The hunks of a diff between two pieces of text, with no file's name before them."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    lines = (
        () if len(before + after) > _LARGEST_TEXT else difflib.unified_diff(old, new, lineterm="")
    )
    return "".join(f"{line}\n" for line in islice(lines, 2, None))


def _lines(
    path: str, was: File | None, now: File | None, before: bytes, after: bytes
) -> Iterator[str]:
    old, new = f"a/{path}", f"b/{path}"
    yield f"diff --git {old} {new}\n"
    if was and now:
        if was.mode != now.mode:
            yield f"old mode {was.mode}\nnew mode {now.mode}\n"
    elif now:
        old = "/dev/null"
        yield f"new file mode {now.mode}\n"
    elif was:
        new = "/dev/null"
        yield f"deleted file mode {was.mode}\n"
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
