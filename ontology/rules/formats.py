"""Which files instruct a coding agent, and which paths each applies to, as its maker says."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...protocol.errors import KernelError
from ...workspace.patterns import literal, read_pattern

#: Codex reads this file in place of the ``AGENTS.md`` beside it, unless it is empty.
OVERRIDE = "AGENTS.override.md"

_FRONT_MATTER = re.compile(r"\A\s*---+[ \t]*\n(.*?)^[ \t]*---+[ \t]*$", re.DOTALL | re.MULTILINE)
# Cursor writes `globs: *.ts, api/**`, which is not YAML. So a setting is read as a name and the
# text up to the next name, and that text as a list in any of its spellings.
_SETTING = re.compile(r"^[ \t]*[\"']?([A-Za-z_][\w-]*)[\"']?[ \t]*:", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|[ \t])#.*$", re.MULTILINE)
_LIST_MARKS = re.compile(r"\A[>|][+-]?\s|^[ \t]*-[ \t]+|[\"'“”‘’]", re.MULTILINE)
_VALUE = re.compile(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,\n])+")
_NOTHING = ("", "null", "~")
#: Every instruction file's path holds one of these, which spares most paths the patterns.
_CUE = re.compile(r"AGENTS|CLAUDE|GEMINI|\.(?:claude|cursor|github|windsurf|cline)")


@dataclass(frozen=True)
class Format:
    #: The file's path, below the folder that it governs.
    path: str
    #: The setting of its front matter that narrows it to globs.
    globs: str | None = None
    #: A glob without a slash, such as ``*.ts``, matches in every folder and not only the top one.
    bare_globs_reach_down: bool = False
    #: So does one such as ``api/**``, because the tool drops the ``/**`` before it matches.
    folder_globs_reach_down: bool = False
    #: With no globs, the file applies only on request, unless its front matter says always.
    opt_in: bool = False
    #: ``@path`` brings in another file.
    imports: bool = False


_FORMATS = (
    # Claude Code's manual says that `*.md` means the top folder. The program matches at any depth.
    Format(
        r"\.claude/rules/.+\.md",
        "paths",
        bare_globs_reach_down=True,
        folder_globs_reach_down=True,
        imports=True,
    ),
    Format(r"\.cursor/rules/.+\.mdc?", "globs", bare_globs_reach_down=True, opt_in=True),
    Format(r"\.windsurf/rules/.+\.md", "globs", bare_globs_reach_down=True),
    Format(r"\.github/instructions/.+\.instructions\.md", "applyto", opt_in=True),
    Format(r"(?:\.clinerules/(?!workflows/|hooks/|skills/)|\.cline/rules/).+\.(?:md|txt)", "paths"),
    Format(r"\.github/copilot-instructions\.md|\.cursorrules|\.windsurfrules|\.clinerules"),
    Format(r"AGENTS\.md|(?:\.claude/)?CLAUDE\.md|(?:\.gemini/)?GEMINI\.md", imports=True),
    Format(re.escape(OVERRIDE), imports=True),
)


class Found(NamedTuple):
    format: Format
    #: The folder that the file governs: empty for the root, and otherwise ending in a slash.
    folder: str


def recognise(path: str) -> Found | None:
    """The format of the instruction file at this path, if it is one."""
    if not may_instruct(path) or is_personal(path):
        return None
    for format in _FORMATS:
        if found := re.fullmatch(f"((?:[^/]+/)*?)(?:{format.path})", path):
            return Found(format, found[1])
    return None


def may_instruct(path: str) -> bool:
    return bool(_CUE.search(path))


def is_instruction_file(path: str) -> bool:
    return recognise(path) is not None


def is_personal(path: str) -> bool:
    """Whether it is one person's own file, such as ``CLAUDE.local.md``."""
    return path.endswith((".local.md", ".local.mdc"))


def split_front_matter(text: str) -> tuple[dict[str, list[str]], str]:
    """The settings by their lower-case names, and the text with blank lines in their place."""
    found = _FRONT_MATTER.match(text)
    before, *settings = _SETTING.split(_COMMENT.sub("", found[1])) if found else [text]
    if not found or before.strip():
        return {}, text
    pairs = zip(settings[::2], settings[1::2], strict=True)
    body = "\n" * found[0].count("\n") + text[found.end() :]
    return {name.lower(): list(_values(value.strip())) for name, value in pairs}, body


def scope_of(
    found: Found, settings: dict[str, list[str]], exists: Callable[[str], bool]
) -> tuple[str, ...] | None:
    """The patterns of the paths that a file applies to: none for all, and None if on request."""
    format, folder = found
    whole = (f"/{literal(folder)}",) if folder else ()
    if format.globs is None:
        return whole
    switches = [word.lower() for n in ("alwaysapply", "trigger") for word in settings.get(n, ())]
    if {"true", "always_on"}.intersection(switches):
        return whole
    if {"manual", "model_decision"}.intersection(switches):
        return None
    if globs := settings.get(format.globs):
        patterns = tuple(each for glob in globs for each in _patterns(found, glob, exists))
        return whole if patterns in (("/**",), ("/**/*",)) else patterns
    return None if format.opt_in or "glob" in switches else whole


def _values(text: str) -> Iterator[str]:
    # `[locale]/[id]` is a path, not a list.
    if text.startswith("[") and text.endswith("]") and not re.match(r"\[[\w.-]+\]/", text):
        text = text[1:-1]
    values = (value.strip() for value in _VALUE.findall(_LIST_MARKS.sub("", text)))
    return (value for value in values if value not in _NOTHING)


def _patterns(found: Found, glob: str, exists: Callable[[str], bool]) -> Iterator[str]:
    """A glob, which starts at its file's folder, as patterns from the root."""
    format, folder = found
    try:
        expanded = read_pattern(glob, lambda path: exists(folder + path.removeprefix(folder)))
    except ValueError as error:
        hint = "Write it as a line of .gitignore, which may have braces."
        raise KernelError("invalid_glob", f"The glob {error}.", hint=hint) from None
    for each in expanded:
        sign, bare = ("!", each[1:]) if each.startswith("!") else ("", each)
        name = bare.removesuffix("/**") if format.folder_globs_reach_down else bare
        if format.bare_globs_reach_down and "/" not in name.rstrip("/") and name != "**":
            bare = f"**/{bare}"
        # In a nested folder, people write globs from the root as often as from that folder.
        bare = bare.removeprefix("./").removeprefix("/")
        yield f"{sign}/{literal(folder)}{bare.removeprefix(folder).removeprefix(literal(folder))}"
