"""Which files judge a piece of work: tests, test configuration, and the scripts of its checks."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

from ...workspace.patterns import as_patterns, matches

_TEST_FILES = ("test_*", "*_test.*", "*.test.*", "*.spec.*", "*_spec.rb", "tests.py", "*.bats")
_TEST_FOLDERS = (
    *("test/", "tests/", "spec/", "e2e/", "/testing/", "*.tests/", "__tests__/", "__mocks__/"),
    *("testdata/", "__snapshots__/", "*.snap", "*.golden"),
)
#: What decides which tests run, and what counts as passing.
_CONFIGURATION = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"),
    *("noxfile.py", "setup.cfg", "pyproject.toml", ".coveragerc", "sitecustomize.py"),
    *("ruff.toml", ".ruff.toml", "mypy.ini", ".flake8", "pyrightconfig.json"),
    *("package.json", "jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*"),
    *("vite.config.*", ".mocharc*", "playwright.config.*", "karma.conf.*", "eslint.config.*"),
    *(".eslintrc*", "Makefile", "GNUmakefile", "*.mk", "justfile", "Taskfile.y*ml", "Rakefile"),
    *("Cargo.toml", "nextest.toml", "pom.xml", "build.gradle*", "phpunit.xml*", ".rspec"),
    # These would take the place of the test runner itself.
    *("/pytest.py", "/pytest/", "/unittest.py", "/unittest/"),
)
# A script also runs the program under test, so of what it names only these are taken for judges.
_HELPERS = ("*test*", "*check*", "*verify*", "*lint*", "ci/", ".ci/")
# These too, unless a test names them: then they are what it tests.
_SCRIPTS = ("*.sh", "*.bash", "scripts/")

_BEFORE_A_PROGRAM = re.compile(
    r"\w+=.*|-.*|\d+\w?|[!{]|if|then|else|do|env|exec|time|timeout|nice|command|xvfb-run"
    r"|uv|poetry|pipenv|pdm|hatch|bundle|npx|coverage|run"
)
_SHELL = re.compile(r"(ba|z|da)?sh|source|\.")
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|tsx|ruby|perl|php|Rscript|lua")
_TEST_RUNNER = re.compile(r"pytest|unittest|jest|vitest|mocha|bats|rspec|phpunit|make")
_OPERATOR = re.compile(r"[;&|()]+")
_DEPENDENCIES = re.compile(r".*dependencies|dependency-groups|version", re.IGNORECASE)

#: Gives the text of those of the paths that are files.
Reader = Callable[[Iterable[str]], dict[str, bytes]]


@dataclass(frozen=True)
class Judges:
    #: What the policy adds. A pattern with ``!`` takes a usual judge away.
    added: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()

    @classmethod
    def of(cls, added: tuple[str, ...], checks: Iterable[str], read: Reader) -> "Judges":
        """For these checks, with the helpers that their scripts call in turn."""
        lines = list(checks)
        scripts = dict.fromkeys(path for line in lines for path in _named_in(line))
        words = {word for line in lines for word in re.findall(r"\w+", line)}
        unread = [*scripts, *(["Makefile"] if "make" in words else [])]
        unread += ["package.json"] if words & {"npm", "pnpm", "yarn"} else []
        while unread:
            called = (p for name, text in read(unread).items() for p in _called_by(name, text))
            unread = [path for path in dict.fromkeys(called) if path not in scripts]
            scripts |= dict.fromkeys(unread)
        return cls(added, tuple(scripts))

    @property
    def named(self) -> tuple[str, ...]:
        """Patterns for the judges that count even where git ignores them."""
        return (*_CONFIGURATION, *as_patterns(self.scripts))

    def asked_by(self, outputs: Iterable[str], path: str) -> bool:
        """An output such as src/ does not ask for a change to the tests that lie in it."""
        return matches(as_patterns(o for o in outputs if o in self or f"{o}/" in self), path)

    def __contains__(self, path: str) -> bool:
        return path in self.scripts or _is_judge(self.added, path)


def is_test_file(path: str) -> bool:
    """By the file's own name, so not a helper or a setting that lies among tests."""
    return matches(_TEST_FILES, posixpath.basename(path))


def differ_in_dependencies_alone(path: str, old: bytes, new: bytes) -> bool:
    """A manifest configures the tests too, but a new dependency or version bends none."""
    if posixpath.basename(path) not in ("pyproject.toml", "Cargo.toml", "package.json"):
        return False
    parse = json.loads if path.endswith(".json") else tomllib.loads
    with suppress(ValueError, RecursionError):
        return _less_dependencies(parse(old.decode())) == _less_dependencies(parse(new.decode()))
    return False


def _less_dependencies(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    entries = cast("dict[str, Any]", value).items()
    return {k: _less_dependencies(v) for k, v in entries if not _DEPENDENCIES.fullmatch(k)}


@lru_cache(maxsize=100_000)
def _is_judge(added: tuple[str, ...], path: str) -> bool:
    return matches((*_TEST_FILES, *_TEST_FOLDERS, *_CONFIGURATION, *added), path)


def _called_by(script: str, content: bytes) -> Iterator[str]:
    text = content.decode(errors="replace")
    if script == "package.json":
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            text = "\n".join(json.loads(text)["scripts"].values())
    beside = posixpath.dirname(script)
    helpers = _HELPERS if is_test_file(script) else (*_HELPERS, *_SCRIPTS)
    for line in text.replace("\\\n", " ").splitlines()[:2000]:
        # A path that starts with a variable is most often relative to the script or the root.
        plain = re.sub(r"\"?(\$\(dirname [^)]*\)|\$\{?\w+\}?)\"?/", "./", line).lstrip("\t@")
        plain = plain if plain.count('"') % 2 == 0 else plain.replace('"', "")
        for path in (path for path in _named_in(plain) if matches(helpers, path)):
            yield from (path, posixpath.normpath(posixpath.join(beside, path)))


def _named_in(line: str) -> Iterator[str]:
    """The files that a command line runs, from the root. Other arguments are the work itself."""
    folder = ""
    for words in _commands(line):
        while words and _BEFORE_A_PROGRAM.fullmatch(words[0]):
            words = words[1:]
        if words[:1] == ["cd"]:
            folder = posixpath.join(folder, *words[1:2])
        for named in _run_by(words) if words else ():
            path = posixpath.normpath(posixpath.join(folder, named.partition("::")[0]))
            if not path.startswith(("/", "../")) and path not in (".", ".."):
                yield path


def _run_by(words: list[str]) -> Iterator[str]:
    (program, *arguments), name = words, posixpath.basename(words[0])
    operands = [word for word in arguments if not word.startswith("-")]
    if "/" in program:
        yield program
    if _TEST_RUNNER.fullmatch(name):
        yield from (word for word in operands if "." in posixpath.basename(word))
    elif not operands or not (_SHELL.fullmatch(name) or _INTERPRETER.fullmatch(name)):
        return
    elif (options := arguments[: arguments.index(operands[0])])[-1:] == ["-m"]:
        module = operands[0].replace(".", "/")
        yield from (f"{module}.py", f"{module}/__main__.py")
        yield from _run_by(arguments[len(options) :])
    elif _SHELL.fullmatch(name) and any(option.endswith("c") for option in options):
        yield from _named_in(operands[0])
    elif not {"-c", "--check", "--eval"} & {*options}:
        yield operands[0]


def _commands(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(line.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    # A quote that is never closed ends the line.
    with suppress(ValueError):
        for word in lexer:
            if _OPERATOR.fullmatch(word):
                yield words
                words = []
            else:
                words.append(word)
    yield words
