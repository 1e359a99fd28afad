"""The rules that an edit must meet, and the file that results from it."""

import os
import re
from collections.abc import Sequence

from ....protocol.errors import KernelError
from ....workspace.patterns import as_patterns, matches
from ...mirror import trees
from ...mirror.copies import WorkingCopy
from ...verify.suite import SuiteFiles, is_test_file
from .actions import Edit

MOST_LINES = 80
_MOST_CHARACTERS = 8000


def guard_tests(path: str, is_new: bool, suite: SuiteFiles, named: Sequence[str]) -> None:
    """The easiest way to pass a check is to change it. Only the user can allow that."""
    allowed = matches(as_patterns(n for n in named if n != "."), path)
    if path in suite and not allowed and not (is_new and is_test_file(path)):
        raise KernelError(
            "edit_of_checks",
            f"{path} is part of the tests of this task, and the user did not name it.",
            hint="Change the code under test. A user allows such a file with --candidate.",
        )


def require_movable(copy: WorkingCopy, path: str, to: str | None) -> None:
    if path == "." or trees.state_of(copy.work, path) in (None, trees.IRREGULAR):
        raise KernelError(
            "not_in_mirror", f"There is no file {path!r}.", hint="Name one file, not a folder."
        )
    if to and (to == "." or os.path.lexists(copy.path(to))):
        raise KernelError(
            "invalid_path", f"{to!r} exists already.", hint="Delete it, or choose another name."
        )


def edited(text: str | None, edit: Edit) -> str:
    """``text`` with the edit made, in the file's own line endings. None is a new file."""
    parts = (edit.old, edit.new)
    if any(len(p) > _MOST_CHARACTERS or len(p.splitlines()) > MOST_LINES for p in parts):
        raise KernelError(
            "edit_too_large",
            f"An edit replaces or writes at most {MOST_LINES} lines or {_MOST_CHARACTERS} "
            "characters.",
            hint="Make several small edits.",
        )
    if "[redacted " in edit.new and "[redacted " not in (text or ""):
        raise KernelError(
            "edit_holds_secret",
            "`new` holds what looks like a secret, or the mark that hides one.",
            hint="Leave such lines out of the edit, and write no key into a file.",
        )
    if edit.old == edit.new:
        raise _mismatch("`old` and `new` are the same.")
    if not text:
        if edit.old:
            raise _mismatch("The file is new or empty, so `old` must be empty.")
        return edit.new
    old, new = parts
    if text.count("\r\n") * 2 > text.count("\n"):
        old, new = (re.sub(r"\r?\n", "\r\n", part) for part in parts)
    if (found := text.count(old) if old else 0) != 1:
        raise _mismatch(f"`old` must occur once in the file, and it occurs {found} times.")
    return text.replace(old, new)


def _mismatch(message: str) -> KernelError:
    return KernelError(
        "edit_mismatch",
        message,
        hint="Copy `old` from the file as it is now, with enough lines to make it unique.",
    )
