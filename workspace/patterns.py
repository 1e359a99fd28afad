"""Patterns in the syntax of .gitignore, and matching a path whatever its letter case."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from pathspec import GitIgnoreSpec


def gitignore_spec(lines: Iterable[str]) -> GitIgnoreSpec:
    """Like git, it passes over a malformed line, where pathspec would raise."""
    return GitIgnoreSpec.from_lines(filter(is_pattern, lines))


def is_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def folded(path: str) -> str:
    """What two spellings share when a file system that ignores case takes them for one file."""
    return unicodedata.normalize("NFC", path).casefold()


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """Whether the patterns cover the path. A pattern for a folder covers what is in it."""
    return bool(patterns) and _spec(patterns).match_file(folded(path))


def reaches(patterns: tuple[str, ...], folder: str) -> bool:
    """Whether a pattern covers the folder, or spells out a way into it."""
    anchored = (folded(p).removeprefix("./") for p in patterns if "/" in p.rstrip("/"))
    stems = (re.split(r"[*?\[\\]", pattern.lstrip("/"))[0] for pattern in anchored)
    name = folded(folder)
    return matches(patterns, folder) or any(
        stem and (stem.startswith(name) or name.startswith(stem)) for stem in stems
    )


def as_patterns(paths: Iterable[str]) -> tuple[str, ...]:
    """Paths as patterns: they start at the root, and only ``*`` is special in them."""
    return tuple("**" if p == "." else "/" + re.sub(r"([\[\]?\\ ])", r"\\\1", p) for p in paths)


@lru_cache(maxsize=1024)
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    lines = (folded(pattern) for pattern in patterns)
    return gitignore_spec(re.sub(r"^\./", "/", line) for line in lines)
