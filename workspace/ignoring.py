"""What is no part of a project, for the cases in which git cannot be asked."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from .patterns import gitignore_spec

# Tools leave these behind, even in a protected folder and in a project with no .gitignore.
_DEBRIS = frozenset(
    {
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"),
        *(".hypothesis", ".coverage", ".tox", ".nox", ".venv", "node_modules", ".DS_Store"),
    }
)


def is_debris(path: str) -> bool:
    """Whether running a project's tools leaves such a file or folder behind."""
    return path.endswith(".pyc") or not _DEBRIS.isdisjoint(path.split("/"))


def debris_around(path: str) -> str | None:
    """The topmost folder of debris that holds the path, or the path if it is debris itself."""
    parts = path.split("/")
    first = next((n for n, part in enumerate(parts[:-1], 1) if part in _DEBRIS), None)
    return "/".join([*parts[:first], ""]) if first else path if is_debris(path) else None


def is_reserved(path: str) -> bool:
    """Whether the path belongs to git or to the kernel, in any letter case."""
    return not {".git", ".kk"}.isdisjoint(path.casefold().split("/"))


class IgnoreRules:
    """Nested ignore files, weighed as git weighs them: the nearest with an opinion decides.

    ``read`` gives the rules of a folder, whose path is empty or ends in a slash.
    """

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._rules_for = cache(self._gather)

    @classmethod
    def on_disk(cls, root: Path, names: tuple[str, ...] = (".gitignore",)) -> "IgnoreRules":
        return cls(lambda folder: b"\n".join(read_or_empty(root / folder / n) for n in names))

    def ignores(self, path: str) -> bool:
        """A folder's path ends in a slash."""
        folder = path[: path.rfind("/", 0, -1) + 1]
        rules = self._rules_for(folder)
        if rules is None:
            return True
        verdicts = (_verdict(text, path[len(base) :]) for base, text in rules)
        return next((verdict for verdict in verdicts if verdict is not None), False)

    def _gather(self, folder: str) -> list[tuple[str, bytes]] | None:
        """The rules in force in a folder, nearest first; None if the folder itself is ignored."""
        if folder and self.ignores(folder):
            return None
        above = self._rules_for(folder[: folder.rfind("/", 0, -1) + 1]) if folder else []
        own = [(folder, text)] if (text := self._read(folder)).strip() else []
        return [*own, *(above or ())]


def read_or_empty(file: Path) -> bytes:
    """Nothing, if it is not a file that can be read."""
    with suppress(OSError):
        if file.is_file():
            return file.read_bytes().removeprefix(b"\xef\xbb\xbf")
    return b""


@lru_cache(maxsize=100_000)
def _verdict(rules: bytes, path: str) -> bool | None:
    """Matching every path anew would cost more than listing the folder."""
    return _compiled(rules).check_file(path).include


@lru_cache(maxsize=256)
def _compiled(rules: bytes) -> GitIgnoreSpec:
    return gitignore_spec(rules.decode(errors="surrogateescape").splitlines())
