"""What a query says exactly of code: the frames of a traceback, names, and pasted text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ...codegraph.layout import Layout
from ...codegraph.terms import WORD, topic

_CHARACTERS = 30_000
# An issue's template leaves its instructions behind in comments.
_COMMENT = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
_FILE = r"(?<![\w@.\\/~-])(?P<path>[\w@.\\/~-]{1,300}\.[A-Za-z]{1,4})"
# Python and IPython print the innermost frame last. The other languages print it first.
_PYTHON_FRAME = re.compile(
    rf'{_FILE}(?:", line (?P<line>\d{{1,7}}),|:(?P<at>\d{{1,7}})[,:]|(?= in \S+\()) '
    r"in (?P<name>[\w.]+)"
)
_FRAME = re.compile(rf"(?:(?P<name>[\w.$]{{1,200}}) ?\()?{_FILE}(?::|#L|:line )(?P<line>\d{{1,7}})")
_NAME = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*(?:(?:\.|::|#|->)[A-Za-z_$][\w$]*)*")
_LONE_NAME = re.compile(
    r"(?i:where is |definition of |def |class |function )?"
    rf"`?({_NAME.pattern})(?:\(\))?`?(?: defined)?\??"
)
_JOINT = re.compile(r"\.|::|#|->")
_LOOKS_LIKE_CODE = re.compile(r"[_.:#]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]")
_PROMPT = re.compile(r"^(?:[-+>\s]|\.\.\.|\d+\s|In \[\d+\]:|E\s)+")
_MESSAGE = re.compile(r"(?:Error|Exception|Warning|WARNING|ERROR|error|panic)\w*: +(.{12,300})")
_VARYING = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\S*[\d_/<(\[:.]\S*""")
_TASK_WORDS, _REPORT_WORDS = 45, 95
_SHORTEST_PASTED, _MOST_PASTED = 16, 60
# A name in backticks or with an underscore counts as 1, and one that is called or is bare as these.
_IN_CODE, _IN_PROSE = 0.6, 0.15


class Frame(NamedTuple):
    path: str
    line: int | None
    function: str | None
    #: 0 for the innermost frame that is in the repository.
    depth: int


@dataclass(frozen=True)
class Clues:
    #: The query without its comments.
    text: str
    frames: list[Frame]
    #: Each name, and each pair such as ``Cart.total``, with how plainly it is meant as code.
    names: dict[str, float]
    in_title: frozenset[str]
    #: Lines that may have been copied from the source, and the fixed parts of error messages.
    lines: list[str]
    messages: list[str]
    #: 0 for a short task or question, rising to 1 for a text as long as a bug report.
    report: float

    @property
    def lone_name(self) -> str | None:
        """The query's one name, if it is nothing else or only asks where that is defined."""
        found = _LONE_NAME.fullmatch(self.text)
        return _JOINT.sub(".", found[1]) if found else None


def read_clues(layout: Layout, query: str) -> Clues:
    text = _COMMENT.sub("", query[:_CHARACTERS]).strip() or query[:_CHARACTERS]
    title, names = text.partition("\n")[0], dict[str, float]()
    own_words = "\n".join(_without_frames(text))
    for name, weight in _names(own_words):
        names[name] = max(names.get(name, 0), weight)
    lines = (_PROMPT.sub("", line).strip() for line in text.splitlines()[1:])
    parts = (part for said in _MESSAGE.findall(text) for part in _VARYING.split(said))
    return Clues(
        text=text,
        frames=_frames(layout, text),
        names=names,
        in_title=frozenset(name for name, _ in _names(title)),
        lines=_long_enough(line for line in lines if re.search(r"[=(\[{]", line)),
        messages=_long_enough(part.strip() for part in parts),
        report=min(
            max(len(WORD.findall(text)) - _TASK_WORDS, 0) / (_REPORT_WORDS - _TASK_WORDS), 1
        ),
    )


def files_ending_in(layout: Layout, name: str) -> list[int]:
    """The files that have as much of the end of this path as any has."""
    parts = name.replace("\\", "/").split("/")
    alike = layout.by_topic.get("".join(topic("/".join(parts))[-1:]), ())
    for start in range(len(parts)):
        end = "/".join(["", *parts[start:]])
        if files := [file for file in alike if f"/{layout.paths[file]}".endswith(end)]:
            return files
    return []


def _frames(layout: Layout, text: str) -> list[Frame]:
    python = [m for m in _PYTHON_FRAME.finditer(text) if m["path"].endswith((".py", ".pyc"))]
    frames: dict[tuple[str, str | int | None], Frame] = {}
    for found in reversed(python) if python else _FRAME.finditer(text):
        files = files_ending_in(
            layout, found["path"].removesuffix("c") if python else found["path"]
        )
        # A library's file may well share its bare name with one of ours.
        is_ours = len(files) == 1 and _agree(layout.paths[files[0]], found["path"])
        if is_ours:
            number = found["line"] or found.groupdict().get("at")
            function = found["name"] and found["name"].rpartition(".")[2]
            frame = Frame(
                layout.paths[files[0]], int(number) if number else None, function, len(frames)
            )
            frames.setdefault((frame.path, function or frame.line), frame)
    return list(frames.values())


def _agree(path: str, written: str) -> bool:
    ours, theirs = path.split("/")[-2:], written.replace("\\", "/").split("/")[-2:]
    return ours == theirs or min(len(ours), len(theirs)) == 1 or ours[0] in ("src", "lib")


def _without_frames(text: str) -> Iterator[str]:
    """The lines that the author wrote. A traceback names much that has nothing to do with it."""
    in_traceback = False
    for line in text.splitlines():
        if _PYTHON_FRAME.search(line) or re.match(r"\s+at \S", line):
            in_traceback = True
        elif in_traceback and line[:1] not in ("", " ", "\t", "-"):
            in_traceback = False
        if not in_traceback:
            yield line


def _names(text: str) -> Iterator[tuple[str, float]]:
    for found in _NAME.finditer(text):
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        is_marked = before == "`" or after == "`" or _LOOKS_LIKE_CODE.search(found[0])
        is_code = after == "(" or before == "." or (found[0][0].isupper() and before == " ")
        weight = 1.0 if is_marked else _IN_CODE if is_code else _IN_PROSE
        parts = _JOINT.split(found[0])
        yield from ((part, weight) for part in parts)
        yield from ((f"{a}.{b}", weight) for a, b in pairwise(parts))


def _long_enough(texts: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(t for t in texts if len(t) >= _SHORTEST_PASTED))[:_MOST_PASTED]
