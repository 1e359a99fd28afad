"""Reading which rule a linter or a type checker reported, and in which file."""

import posixpath
import re
import shlex
from typing import NamedTuple

from ....protocol.text import clean, one_line
from ....workspace.invocations import Invocation
from ....workspace.shell import commands

_LONGEST_OUTPUT, _LONGEST_LINE = 100_000, 500

#: By the endings of a language's files, those that choose its linters' rules, the likeliest first.
LINTER_SETTINGS = {
    (".py", ".pyi"): ("*ruff.toml", ".flake8", "*pylintrc", "mypy.ini", "pyproject.toml"),
    (".js", ".jsx", ".mjs", ".ts", ".tsx", ".vue"): (
        "eslint.config.*",
        ".eslintrc*",
        "biome.json*",
    ),
    (".go",): (".golangci.*",),
    (".rs",): ("*clippy.toml",),
    (".rb",): (".rubocop.yml",),
}

_PATH = r"(?P<path>[^\s:()]+\.\w+)"
_PLACE = rf"^ *(?:\[[\w:-]+\] )?{_PATH}:\d+(?::\d+)?"
_MESSAGE = r"(?P<message>\S.*?)"
_FORMATS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # Ruff in its concise format, Flake8 and Pylint.
        rf"{_PLACE}: (?P<code>[A-Z]+\d+):? (?:\[\*\] )?{_MESSAGE}$",
        # RuboCop.
        rf"{_PLACE}: [CWEF]: (?:\[Correctable\] )?(?P<code>\w+/\w+): {_MESSAGE}$",
        # Mypy, ShellCheck and Clang, and then golangci-lint and Pyright.
        rf"{_PLACE}: (?:error|warning): {_MESSAGE} +\[(?P<code>[\w.=-]+)\]$",
        rf"{_PLACE}(?::| - error:) {_MESSAGE}(?:\n {{4}}.*)*? \((?P<code>[a-z][\w-]+|S[AT]?\d+)\)$",
        # The TypeScript compiler, and Biome.
        rf"^{_PATH}(?:\(\d+,\d+\):|:\d+:\d+ -) error (?P<code>TS\d+): {_MESSAGE}$",
        rf"{_PLACE} (?P<code>lint/[\w/]+) .*\n\s*\W {_MESSAGE}$",
        # Ruff in its full format, and Clippy, which links to the rule further down.
        rf"^(?P<code>[A-Z]+\d+) (?:\[\*\] )?{_MESSAGE}\n\s*--> {_PATH}:\d+",
        rf"^(?:error|warning): {_MESSAGE}\n\s*--> {_PATH}:.*(?:\n.+){{1,30}}?\.html#(?P<code>\w+)",
    )
]
#: ESLint names a file once, above its problems.
_ESLINT_FILE = re.compile(rf"^{_PATH}((?:\n +\d+:\d+ .*)+)", re.MULTILINE)
_ESLINT_PROBLEM = re.compile(rf"\d+:\d+ +\w+ +{_MESSAGE}  +(?P<code>[\w@/-]+)$", re.MULTILINE)
#: These only say that the code was not finished.
_UNFINISHED = (
    "typecheck compile syntax name-defined reportUndefinedVariable E999 E0001 E0602 F821 TS1005 "
    "TS2304 no-undef"
)


class Diagnostic(NamedTuple):
    #: As the tool printed it.
    path: str
    #: The name of the tool's rule.
    code: str
    message: str


def checker_in(line: str, folder: str) -> Invocation | None:
    """The command of a line that checks the code. Others only show old reports, as ``cat`` does."""
    steps = [
        Invocation(
            shlex.join([*" ".join(command.wrappers).split(), *command.words]),
            posixpath.join(folder, command.folder or ""),
            command,
        )
        for command in commands(line)
        if command.words and not command.piped_from
    ]
    linters = (step for step in steps if step.purpose in ("lint", "types"))
    others = (step for step in steps if step.purpose)
    return next(linters, None) or next(others, None)


def diagnostics_in(output: str) -> list[Diagnostic]:
    """The first report of each rule in each file."""
    lines = clean(output[:_LONGEST_OUTPUT]).split("\n")
    text = "\n".join(line[:_LONGEST_LINE].rstrip() for line in lines)
    reports = [(report["path"], report) for form in _FORMATS for report in form.finditer(text)]
    for path, problems in _ESLINT_FILE.findall(text):
        reports += ((path, report) for report in _ESLINT_PROBLEM.finditer(problems))
    found: dict[tuple[str, str], Diagnostic] = {}
    places = set[tuple[int, int]]()
    for path, report in reports:
        # Pylint's line fits two formats, since it gives both a code and a name.
        if (place := (id(report.string), report.end())) not in places:
            places.add(place)
            message = one_line(report["message"])
            found.setdefault((path, report["code"]), Diagnostic(path, report["code"], message))
    return [each for each in found.values() if each.code not in _UNFINISHED.split()]
