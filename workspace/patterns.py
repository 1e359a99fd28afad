"""The one reader of paths and patterns, wherever they are written.

A pattern is a line of .gitignore that may have braces. Letter case is ignored, because some file
systems ignore it. A pattern also covers the path that it spells out, as ``app/[id]/*.tsx`` does.
"""

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice, product
from pathlib import Path

import bracex
from pathspec import GitIgnoreSpec

MAX_EXPANSIONS = 1000
_MOST_READINGS = 64


def matches(patterns: tuple[str, ...], path: str) -> bool:
    """Whether the patterns cover the path. A pattern for a folder covers what is in it."""
    path = folded(path)
    # Most lines spell out something that the path lacks, and compiling them all would be slow.
    likely = tuple(line for line, spelled in _lines(patterns) if spelled in path)
    return bool(likely) and _spec(likely).match_file(path)


def reaches(patterns: tuple[str, ...], folder: str) -> bool:
    """Whether a pattern covers the folder, or spells out a way into it."""
    name = folded(folder)
    return matches(patterns, folder) or any(
        stem.startswith(name) or name.startswith(stem) for stem in _stems(patterns)
    )


def as_patterns(paths: Iterable[str]) -> tuple[str, ...]:
    """Paths as patterns: they start at the root, and only ``*`` is special in them."""
    return tuple("**" if p == "." else "/" + re.sub(r"[\[\]{}?\\ ]", r"\\\g<0>", p) for p in paths)


def literal(path: str) -> str:
    """The pattern in which no character of the path is special."""
    return re.sub(r"[\[\]{}?*\\]|\A[!#]| \Z", r"\\\g<0>", path)


def read_pattern(pattern: str, exists: Callable[[str], bool] = lambda _: False) -> list[str]:
    """What a written pattern stands for, without braces. It raises ``ValueError`` for a bad one.

    ``exists`` is asked about a path from the root. A pattern that names one means only that path.
    """
    sign = "!" if pattern.startswith("!") and not exists(pattern) else ""
    path = pattern.removeprefix(sign)
    if literal(path) != path and exists(posixpath.normpath(path).strip("/")):
        return [valid_pattern(sign + literal(path))]
    return _without_braces(valid_pattern(pattern))


def valid_pattern(pattern: str) -> str:
    """The pattern as it is. It raises ``ValueError`` if it is malformed or leads out."""
    for each in _without_braces(pattern) or [""]:
        is_blank = not each.removeprefix("!").strip()
        if is_blank or re.search(r"[\0\n]", each) or not any(map(_is_line, _readings(each))):
            raise ValueError(f"{pattern!r} is not a pattern as .gitignore has them")
        if ".." in each.removeprefix("!").split("/"):
            raise ValueError(f"{pattern!r} must stay inside the project")
    return pattern


def spellings(root: Path, path: str | Path) -> list[str] | None:
    """The path from the root as written and as the system resolves it; None if it leads out."""
    full = root / path
    real = Path(os.path.realpath(full))
    if not real.is_relative_to(root):
        return None
    written = Path(os.path.normpath(full))
    named = [written] if written.is_relative_to(root) else []
    return list(dict.fromkeys(p.relative_to(root).as_posix() for p in [*named, real]))


def folded(path: str) -> str:
    """What two spellings share when a file system that ignores case takes them for one file."""
    return unicodedata.normalize("NFC", path).casefold()


def gitignore_spec(lines: Iterable[str]) -> GitIgnoreSpec:
    """The lines exactly as git reads them: it passes over a malformed one."""
    return GitIgnoreSpec.from_lines(filter(_is_line, lines))


def _is_line(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _without_braces(pattern: str) -> list[str]:
    if "{" not in pattern:
        return [pattern]
    try:
        return bracex.expand(pattern, keep_escapes=True, limit=MAX_EXPANSIONS)
    except bracex.ExpansionLimitException:
        raise ValueError(f"{pattern!r} stands for over {MAX_EXPANSIONS:,} patterns") from None


def _readings(pattern: str) -> Iterator[str]:
    """The lines of .gitignore for a pattern, with its braces and brackets as syntax and as text."""
    try:
        expanded = _without_braces(pattern)
    except ValueError:
        expanded = []
    for each in dict.fromkeys([pattern, *expanded]):
        sign = "!" if each.startswith("!") else ""
        tidy = re.sub(r"(?:\A\.|/\.?)(?:/\.?)*/", "/", folded(each.removeprefix(sign)))
        parts = map(_part_readings, re.sub(r"\A#", r"\\#", tidy).split("/"))
        yield from (sign + "/".join(one) for one in islice(product(*parts), _MOST_READINGS))


def _part_readings(part: str) -> list[str]:
    text = re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", part)
    # A name such as `[[...slug]]` is never meant as a set of characters.
    return [text] if text == part or re.search(r"\[\[(?!:)|--", part) else [text, part]


@lru_cache(maxsize=1024)
def _lines(patterns: tuple[str, ...]) -> list[tuple[str, str]]:
    """The patterns' lines of .gitignore, each with a text that every path it matches holds."""
    lines = (line for pattern in patterns for line in _readings(pattern))
    plain = ((line, re.split(r"[\[\\]", line.removeprefix("!"))[0]) for line in lines)
    return [(line, max(re.split(r"[*?/\s]", start), key=len)) for line, start in plain]


@lru_cache(maxsize=1024)
def _spec(lines: tuple[str, ...]) -> GitIgnoreSpec:
    return gitignore_spec(lines)


@lru_cache(maxsize=256)
def _stems(patterns: tuple[str, ...]) -> set[str]:
    """What each pattern that starts at the root spells out before its first wildcard."""
    lines = (line for pattern in patterns for line in _readings(pattern) if "/" in line.rstrip("/"))
    stems = (re.split(r"(?<!\\)[*?\[]", line.lstrip("/"))[0] for line in lines)
    return {re.sub(r"\\(.)", r"\1", stem) for stem in stems if stem}
