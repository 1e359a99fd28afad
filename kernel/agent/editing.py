"""The rules that an edit must meet, and the file that results from it."""

import re
from collections.abc import Sequence

from ...protocol.errors import KernelError
from ..policy.paths import as_patterns, matches
from .actions import Edit

MOST_LINES = 80
_MOST_CHARACTERS = 8000

#: Tests, and the files that decide which tests run.
JUDGES = (
    *("test/", "tests/", "spec/", "__tests__/", "test_*", "*_test.*", "*.test.*", "*.spec.*"),
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "setup.cfg"),
    *("pyproject.toml", "sitecustomize.py", "/pytest.py", "/unittest.py", "/pytest/", "/unittest/"),
    *("package.json", "jest.config.*", "vitest.config.*", "Makefile", "GNUmakefile", "Cargo.toml"),
)
_TESTS = ("test_*", "*_test.*", "*.test.*", "*.spec.*")


def is_test(path: str) -> bool:
    """By the file's own name, so not a helper or a setting that lies among tests."""
    return matches(_TESTS, path.rpartition("/")[2])


def guard_judges(path: str, is_new: bool, checks: Sequence[str], named: Sequence[str]) -> None:
    """The easiest way to pass a check is to change it. Only the user can allow that."""
    # A check's program or script judges. Its further arguments are often the work itself.
    scripts = re.findall(
        r"(?:^|[;&|]\s*)(?:(?:python[\d.]*|sh|bash|node)\s+)?([\w./-]+)", ";".join(checks)
    )
    judges = matches(JUDGES, path) or path in (script.removeprefix("./") for script in scripts)
    allowed = matches(as_patterns(n for n in named if n != "."), path)
    if judges and not allowed and not (is_new and is_test(path)):
        raise KernelError(
            "edit_of_checks",
            f"{path} is part of what judges this task, and the user did not name it.",
            hint="Change the code under test. A user allows such a file with --candidate.",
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
