"""The paths and patterns that a caller names, as they stand in the caller's checkout."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..protocol.errors import USAGE_CODE, KernelError
from ..workspace.patterns import literal, read_pattern, spellings
from .host import Context


def callers_path(ctx: Context, path: str) -> Path:
    """From the caller's folder if that is in the project, and otherwise from the project's root."""
    if "\0" in path or not path.strip():
        raise KernelError(
            "invalid_path", f"{path!r} is not a path.", hint="Name a file or a folder."
        )
    return _callers_folder(ctx) / os.path.expanduser(path)  # noqa: PTH111


def project_path(ctx: Context, path: str) -> str:
    """A caller's path as it is stored: from the root, without ``..``."""
    if found := spellings(ctx.project.root, callers_path(ctx, path)):
        return found[0]
    raise KernelError(
        "path_outside",
        f"{path!r} leads outside the project.",
        hint=f"Name a path within {ctx.project.root}. Links and '..' are followed.",
    )


def project_patterns(ctx: Context, patterns: Iterable[str]) -> list[str]:
    """A caller's patterns as they are stored: from the root, and without braces.

    One may also be a path as a shell completes it: absolute, or from the caller's folder.
    """
    root, folder = ctx.project.root, _callers_folder(ctx)
    try:
        return list(dict.fromkeys(each for p in patterns for each in _from_root(root, folder, p)))
    except ValueError as error:
        raise KernelError(
            USAGE_CODE,
            f"The pattern {error}.",
            hint=f"Name a path within {root}, or write a line of .gitignore such as `ledger/`.",
        ) from None


def _callers_folder(ctx: Context) -> Path:
    root = ctx.project.root
    cwd = ctx.caller.cwd.resolve() if ctx.caller.cwd else root
    return cwd if cwd.is_relative_to(root) else root


def _from_root(root: Path, folder: Path, pattern: str) -> list[str]:
    def exists(path: str) -> bool:
        return os.path.lexists(root / path)

    sign = "!" if pattern.startswith("!") and not os.path.lexists(folder / pattern) else ""
    written = pattern.removeprefix(sign)
    if not _is_path(root, folder, written):
        return read_pattern(pattern, exists)
    full = folder / os.path.expanduser(written)  # noqa: PTH111
    # A link is protected together with what it leads to, since a write through it lands there.
    names = (Path(os.path.normpath(full)), Path(os.path.realpath(full)))
    inside = [name.relative_to(root).as_posix() for name in names if name.is_relative_to(root)]
    if not inside:
        raise ValueError(f"{pattern!r} must stay inside the project")
    # The name of the caller's own folder is no pattern, whatever characters it has.
    above = f"{folder.relative_to(root).as_posix()}/"
    found: list[str] = []
    for name in inside:
        is_file = exists(name) and ((root / name).is_symlink() or not (root / name).is_dir())
        end = "/" if written.endswith("/") and not is_file else ""
        if exists(name):
            found.append(sign + ("**" if name == "." else f"/{literal(name)}{end}"))
        else:
            rest = literal(above) + name.removeprefix(above) if name.startswith(above) else name
            found += read_pattern(f"{sign}/{rest}{end}")
    return found


def _is_path(root: Path, folder: Path, written: str) -> bool:
    """Whether a pattern would miss what it names if it were read as .gitignore reads a line."""
    if not written.strip() or "\0" in written:
        return False
    if re.match(r"(~|\.\.?)(/|$)", written) or ".." in written.split("/"):
        return True
    first, second, *_ = *written.lstrip("/").split("/"), ""
    if written.startswith("/"):
        # `/src/app` starts at the project's root, and `/home/me/shop` at the system's.
        is_systems = bool(second) and os.path.lexists(f"/{first}/{second}")
        inside = Path(os.path.realpath(written)).is_relative_to(root)
        return inside or (is_systems and not os.path.lexists(root / first))
    full = folder / written
    if os.path.realpath(full) != str(full) or (written.endswith("/") and full.is_file()):
        return True
    return folder != root and bool(second) and (full.exists() or _only_in(folder, root, first))


def _only_in(folder: Path, root: Path, name: str) -> bool:
    return os.path.lexists(folder / name) and not os.path.lexists(root / name)
