"""The files of a folder that its owner would call its content."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from ...protocol.errors import KernelError
from . import limits
from .gitignore import gitignore_spec
from .problems import Problem
from .text import read_text

_IGNORE_FILES = (".gitignore", ".kkignore")
_NEVER_CONTENT = frozenset({"node_modules", "__pycache__", "site-packages"})


@dataclass(frozen=True, slots=True)
class _Rules:
    folder: Path
    spec: GitIgnoreSpec

    def verdict(self, path: Path, is_folder: bool) -> bool | None:
        relative = path.relative_to(self.folder).as_posix() + "/" * is_folder
        return self.spec.check_file(relative).include


def walk(root: Path, *, leave_out: Callable[[Path], bool]) -> Iterator[Path | Problem]:
    """The regular files below ``root`` in a fixed order, and a problem for each closed folder.

    Left out are hidden names, symbolic links (which could lead anywhere on the machine), and what
    ``.gitignore`` or ``.kkignore`` files exclude, including those above ``root`` in its repository.
    """
    pending = [(root, _inherited(root))]
    while pending:
        folder, inherited = pending.pop()
        try:
            entries = _entries(folder, len(folder.parts) - len(root.parts))
        except KernelError as error:
            yield Problem.of(error, str(folder))
            continue
        rules = [*inherited, *_rules_in(folder)]
        below: list[Path] = []
        for entry in entries:
            path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
            if entry.name.startswith(".") or entry.name in _NEVER_CONTENT:
                continue
            if _ignored(path, is_folder, rules) or leave_out(path):
                continue
            if is_folder:
                below.append(path)
            elif entry.is_file(follow_symlinks=False):
                yield path
        pending.extend((path, rules) for path in reversed(below))


def _entries(folder: Path, depth: int) -> list[os.DirEntry[str]]:
    if depth > limits.NESTING:
        raise KernelError(
            "nested_too_deeply",
            f"The folder lies more than {limits.NESTING} levels deep.",
            hint="Import it by its own path.",
        )
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError as error:
        raise KernelError(
            "unreadable_file",
            f"The folder cannot be listed: {error.strerror}.",
            hint="Check that you may read it.",
        ) from None


def _ignored(path: Path, is_folder: bool, rules: list[_Rules]) -> bool:
    # As in git, the nearest file that has an opinion decides.
    verdicts = (nearer.verdict(path, is_folder) for nearer in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _inherited(root: Path) -> list[_Rules]:
    for top in (root, *root.parents):
        if (top / ".git").exists() or (top / ".kk").is_dir():
            above = [folder for folder in reversed(root.parents) if folder.is_relative_to(top)]
            rules = _rules_in(top, (".git/info/exclude",))
            rules += [found for folder in above for found in _rules_in(folder)]
            # Whoever names an ignored folder wants it read.
            return [r for r in rules if r.folder == root or not r.verdict(root, is_folder=True)]
    return []


def _rules_in(folder: Path, names: tuple[str, ...] = _IGNORE_FILES) -> list[_Rules]:
    lines: list[str] = []
    for name in names:
        with suppress(KernelError):
            lines += read_text(folder / name, limit=limits.MIB).split("\n")
    return [_Rules(folder, gitignore_spec(lines))] if lines else []
