"""The paths and patterns that a caller names, as they stand in the caller's checkout."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from ..protocol.errors import KernelError
from ..workspace.patterns import is_pattern
from .context import Context


def valid_pattern(pattern: str) -> str:
    if not pattern.strip() or not is_pattern(pattern):
        raise ValueError(f"{pattern!r} is not a pattern as .gitignore has them")
    if ".." in pattern.split("/"):
        raise ValueError(f"{pattern!r} must stay inside the project")
    return pattern


Pattern = Annotated[str, AfterValidator(valid_pattern)]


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
