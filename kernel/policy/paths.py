"""Naming a file of the project, and matching it whatever its letter case."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from ...ontology.readers.gitignore import gitignore_spec, is_pattern
from ...operations import Context
from ...protocol.errors import KernelError


def folded(path: str) -> str:
    """What two spellings share when a file system that ignores case takes them for one file."""
    return unicodedata.normalize("NFC", path).casefold()


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """Whether .gitignore patterns cover the path. A pattern for a folder covers what is in it."""
    return bool(patterns) and _spec(patterns).match_file(folded(path))


def valid_pattern(pattern: str) -> str:
    if not pattern.strip() or not is_pattern(pattern):
        raise ValueError(f"{pattern!r} is not a pattern as .gitignore has them")
    if ".." in pattern.split("/"):
        raise ValueError(f"{pattern!r} must stay inside the project")
    return pattern


def as_patterns(paths: Iterable[str]) -> tuple[str, ...]:
    """A task's paths as patterns: they start at the root, and only ``*`` is special in them."""
    return tuple("**" if p == "." else "/" + re.sub(r"([\[\]?\\ ])", r"\\\1", p) for p in paths)


def spellings(root: Path, path: str | Path) -> list[str] | None:
    """The path from the root as written and as the system resolves it; None if it leads out."""
    full = root / path
    real = Path(os.path.realpath(full))
    if not real.is_relative_to(root):
        return None
    written = Path(os.path.normpath(full))
    named = [written] if written.is_relative_to(root) else []
    return list(dict.fromkeys(p.relative_to(root).as_posix() for p in [*named, real]))


def callers_path(ctx: Context, path: str) -> Path:
    """From the caller's folder if that is in the project, and otherwise from the project's root."""
    if "\0" in path or not path.strip():
        raise KernelError(
            "invalid_path", f"{path!r} is not a path.", hint="Name a file or a folder."
        )
    root = ctx.project.root
    cwd = ctx.caller.cwd.resolve() if ctx.caller.cwd else root
    return (cwd if cwd.is_relative_to(root) else root) / os.path.expanduser(path)  # noqa: PTH111


def project_path(ctx: Context, path: str) -> str:
    """A caller's path as it is stored: from the root, without ``..``."""
    if found := spellings(ctx.project.root, callers_path(ctx, path)):
        return found[0]
    raise KernelError(
        "path_outside",
        f"{path!r} leads outside the project.",
        hint=f"Name a path within {ctx.project.root}. Links and '..' are followed.",
    )


@lru_cache(maxsize=1024)
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    lines = (folded(pattern) for pattern in patterns)
    return gitignore_spec(re.sub(r"^\./", "/", line) for line in lines)
