"""Rewriting a command line so that a pipe does not hide a failure, as in ``./check | tail``.

``set -o pipefail`` will not do: not every ``/bin/sh`` has it, and it fails ``yes | head`` and
``./tool --wrong 2>&1 | grep -q usage``, which are meant to pass.
"""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<comment>\#.*)
      | (?P<operator>&&|\|\||[;&|\n()])
      | (?P<word>(?:[<>]&|>\||\\.|'[^']*'|"(?:\\.|\$\([^()]*\)|[^"\\])*"|`[^`]*`
                 |\$\{[^}]*\}|[^\s;&|()])+)""",
    re.VERBOSE,
)
_OPENING = {"{", "if", "for", "while", "until"}
_CLOSING = {"}", "fi", "done"}
_CONTINUING = {"then", "elif", "else", "do"}
# A search that finds nothing has not failed, and one after a pipe is the check itself.
_SEARCH = re.compile(r"\s*(?:\S*/)?(?:git\s+)?(?:[ef]?grep|rg)\s")
_FILTER = re.compile(r"\s-(?:[a-pr-z]*v[a-pr-z]*|-invert-match)\s", re.IGNORECASE)


@dataclass
class _Pipeline:
    start: int | None = None
    """Where its first word is."""
    end: int = 0
    pipes: list[int] = field(default_factory=list[int])
    exempt: bool = False
    """Whether it is negated, or its output is a value, as inside ``$(…)``."""
    expects_command: bool = True


def with_strict_pipes(line: str) -> str:
    """The same line, in which a pipeline fails if any of its commands does.

    The functions that the new line calls are defined in ``reporters/start.sh``.
    """
    # Here-documents and the patterns of `case` have a syntax of their own.
    if "|" not in line or re.search(r"<<|\besac\b", line):
        return line
    insertions: list[tuple[int, str]] = []
    for number, pipeline in enumerate(_pipelines(line)):
        assert pipeline.start is not None
        starts = [pipeline.start, *(pipe + 1 for pipe in pipeline.pipes)]
        stages = list(zip(starts, [*pipeline.pipes, pipeline.end], strict=True))
        texts = [f"{line[start:end]} " for start, end in stages]
        if any(_SEARCH.match(text) and not _FILTER.search(text) for text in texts[1:]):
            continue
        insertions.append((pipeline.start, "{ "))
        for (start, end), text, following in zip(stages, texts, texts[1:], strict=False):
            if not _SEARCH.match(text):
                relay = f"| kk_relay {number} " if following.split()[:1] == ["head"] else ""
                insertions.append((start, f"( trap 'kk_note $? {number}' EXIT; ( "))
                insertions.append((end, f" ); exit ) {relay}"))
        insertions.append((pipeline.end, f"; kk_status $? {number}; }}"))
    for place, text in sorted(insertions, key=lambda insertion: insertion[0])[::-1]:
        line = line[:place] + text + line[place:]
    return line


def _pipelines(line: str) -> list[_Pipeline]:
    found: list[_Pipeline] = []
    stack = [_Pipeline()]
    values: list[bool] = []

    def finish() -> None:
        if stack[-1].pipes and stack[-1].start is not None and not stack[-1].exempt:
            found.extend([] if any(values) else [stack[-1]])
        stack[-1] = _Pipeline()

    for token in _TOKEN.finditer(line):
        text, current = token[0], stack[-1]
        keyword = text if current.expects_command else None
        if token["comment"] or (text == "\n" and current.pipes and current.expects_command):
            continue
        if text == "|":
            current.pipes.append(token.start())
            current.expects_command = True
        elif text == ")" or keyword in _CLOSING:
            finish()
            if len(stack) == 1:
                return []
            stack.pop()
            values.pop()
            stack[-1].end = token.end()
        elif (token["operator"] and text != "(") or keyword in _CONTINUING:
            finish()
        elif keyword == "!":
            current.exempt = True
        else:
            current.start = token.start() if current.start is None else current.start
            current.end = token.end()
            # After `name()` comes the body of a function.
            defines = text == "(" and line[token.end() :].lstrip().startswith(")")
            current.expects_command = defines
            if text == "(" or keyword in _OPENING:
                values.append(keyword is None)
                stack.append(_Pipeline())
    finish()
    return found if len(stack) == 1 else []
