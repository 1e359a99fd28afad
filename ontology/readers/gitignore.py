"""Patterns in the syntax of .gitignore."""

from collections.abc import Iterable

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
