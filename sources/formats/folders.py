"""The files of a folder that its owner would call its content."""

import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from ...protocol.problems import Problem
from ...workspace import folders, limits
from ...workspace.ignoring import IgnoreRules, is_debris

KKIGNORE = ".kkignore"

_NOT_OURS = re.compile(
    r"(?:^|/)(?:vendor|third[_-]party|fixtures?|__fixtures__|test[_-]?data|sample[_-]data"
    r"|(?:__)?snapshots(?:__)?)/"
)


def content_files(root: Path, *, leave_out: Callable[[Path], bool]) -> Iterator[Path | Problem]:
    """The regular files below ``root`` in a fixed order, and a problem for each closed folder.

    Left out are hidden names, symbolic links (which could lead anywhere on the machine), and what
    ``.gitignore`` or ``.kkignore`` files exclude, including those above ``root`` in its repository.
    """
    ignores, problems = _ignoring(root), list[Problem]()

    def skip(path: str) -> bool:
        if is_never_content(path) or ignores(path) or leave_out(root / path):
            return True
        if too_deep := path.count("/") > limits.NESTING:
            message = f"The folder lies more than {limits.NESTING} levels deep."
            hint = "Import it by its own path."
            problems.append(Problem(str(root / path), None, "nested_too_deeply", message, hint))
        return too_deep

    def closed(folder: str, error: OSError) -> None:
        message = f"The folder cannot be listed: {error.strerror}."
        hint = "Check that you may read it."
        problems.append(Problem(str(root / folder), None, "unreadable_file", message, hint))

    entries = folders.walk(root, skip, on_error=closed)
    files = [root / path for path, status in entries if stat.S_ISREG(status.st_mode)]
    yield from sorted(files, key=lambda file: (file.parent.parts, file.name))
    yield from problems


def is_never_content(path: str) -> bool:
    """Whether a relative path is hidden, or among what tools and package managers leave behind."""
    parts = path.split("/")
    return is_debris(path) or "site-packages" in parts or any(p.startswith(".") for p in parts)


def is_not_ours(path: str) -> bool:
    """Whether it is somebody else's, or input for tests, and so says nothing of the project."""
    return _NOT_OURS.search(path) is not None


def _ignoring(root: Path) -> Callable[[str], bool]:
    tops = (f for f in (root, *root.parents) if (f / ".git").exists() or (f / ".kk").is_dir())
    top = next(tops, root)
    rules, below = _rules(top), "".join(f"{part}/" for part in root.relative_to(top).parts)
    if below and rules.ignores(below):
        return _rules(root).ignores  # Whoever names an ignored folder wants it read.
    return lambda path: rules.ignores(below + path)


def _rules(top: Path) -> IgnoreRules:
    names = (".git/info/exclude", ".gitignore", KKIGNORE)
    return IgnoreRules.on_disk(top, names)
