"""Which files belong to the tests: their code, their data, their settings and their scripts."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

from ...codegraph.symbols import language_of
from ...workspace.patterns import as_patterns, matches
from ...workspace.shell import commands

_TEST_FILES = (
    *("test_*", "*_test.*", "*_tests.*", "*_unittest.*", "*.test.*", "*.spec.*", "*.cy.*"),
    *("*.test-d.*", "*-test.*", "*_spec.rb", "tests.py", "tests.rs", "*.bats", "*.feature", "*.t"),
)
_TEST_FOLDERS = (
    *(
        "test/",
        "tests/",
        "/spec/",
        "*/spec/support/",
        "e2e/",
        "cypress/",
        "/testing/",
        "*.tests/",
        "*-tests/",
    ),
    *("*_tests/", "__tests__/", "__mocks__/", "mocks/", "**/features/steps/", "step_definitions/"),
    "test{,-,_}{util,utils,helper,helpers}{/,.*}",
)
_TEST_DATA = (
    *("testdata/", "test-data/", "test_data/", "fixtures/", "__fixtures__/", "__snapshots__/"),
    *("*.snap", "*.golden", "*.expected", "*.expected.*", "*.approved.*", "*.verified.*"),
)
#: Source code may have these names too, so they count only for other files.
_EXPECTED = (
    *("golden/", "expected/", "snapshots/", "expected.*", "expected[-_]*", "*[-_]expected.*"),
)
# Patterns ignore case, which would make a test of Contest.java.
_CAMEL_CASE = re.compile(
    r"(?:[a-z0-9.](?:Tests?|Specs?|IT)\.(?:java|kt|scala|groovy|cs|fs|swift|php)$"
    r"|[a-z0-9.](?:Tests?|Specs?)/|(?:^|/)testFixtures/)"
)
#: What decides which tests run, and what counts as passing.
_CONFIGURATION = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"),
    *("noxfile.py", "setup.cfg", "pyproject.toml", ".coveragerc", "sitecustomize.py"),
    *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".flake8", ".pylintrc"),
    *("pyrightconfig.json", "package.json", "jest.config.*", "jest.setup.*", "vitest.config.*"),
    *("vitest.setup.*", "vitest.workspace.*", "setupTests.*", "vite.config.*", ".mocharc*"),
    *("playwright.config.*", "cypress.config.*", "karma.conf.*", "eslint.config.*", ".eslintrc*"),
    *(".eslintignore", ".prettierignore", "biome.json*", "tsconfig*.json", "jsconfig.json"),
    *(".npmrc", ".yarnrc*", ".nycrc*", ".c8rc*", "bunfig.toml", "deno.json*", "babel.config.*"),
    *("Makefile", "GNUmakefile", "*.mk", "CMakeLists.txt", "justfile", "Taskfile.y*ml"),
    *("Rakefile", ".rspec", ".rubocop.yml", "Cargo.toml", "nextest.toml", "clippy.toml"),
    *(".cargo/config*", ".golangci.*", "pom.xml", ".mvn/", "build.gradle*", "gradle.properties"),
    *("phpunit.xml*", "*.runsettings"),
    # These would take the place of the test runner itself.
    *("/pytest.py", "/pytest/", "/unittest.py", "/unittest/"),
)
#: The parts of a manifest that bear on its tests. Dependencies, versions and exports do not.
_MANIFESTS = {
    "pyproject.toml": ("tool",),
    "Cargo.toml": ("test", "lib", "lints", "profile"),
    "package.json": ("scripts", "jest", "mocha", "ava", "c8", "nyc", "eslintConfig"),
}
_PACKAGE_LISTS = (
    *(*_MANIFESTS, "*.lock", "*.lockb", "*-lock.*", "requirements*.txt", "requirements/"),
    *("constraints*.txt", "setup.py", "setup.cfg", "go.mod", "pom.xml", "build.gradle*", "Gemfile"),
)
_DEPENDENCIES = re.compile(r".*dependencies|version", re.IGNORECASE)
# A script also runs the program under test, so only these of the files that it names count.
_HELPERS = ("*test*", "*check*", "*verify*", "*lint*", "ci/", ".ci/")
# These count too, unless a test names them, for then they are what it tests.
_SCRIPTS = ("*.sh", "*.bash", "scripts/")

_SHELL = re.compile(r"(ba|z|da)?sh|source|\.")
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|tsx|ruby|perl|php|Rscript|lua")
_TEST_RUNNER = re.compile(r"pytest|unittest|jest|vitest|mocha|bats|rspec|phpunit|make")

#: Gives the text of those of the paths that are files.
Reader = Callable[[Iterable[str]], dict[str, bytes]]


@dataclass(frozen=True)
class SuiteFiles:
    #: The policy's ``judges``. A pattern with ``!`` takes one of the usual files away.
    added: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()

    @classmethod
    def of(cls, added: tuple[str, ...], lines: Sequence[str], read: Reader) -> "SuiteFiles":
        """The files for these commands, with the helpers that their scripts call in turn."""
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
        """Patterns for the files that count even where git ignores them."""
        return (*_CONFIGURATION, *as_patterns(self.scripts))

    def holds_tests(self, path: str) -> bool:
        """Whether the file is a test or a test's data, as opposed to a setting or a script."""
        return not is_configuration(path) and _is_usual((), path)

    def __contains__(self, path: str) -> bool:
        return path in self.scripts or _is_usual(self.added, path)


def is_test_file(path: str) -> bool:
    """By the file's own name, so not a helper or a setting that lies among tests."""
    name = posixpath.basename(path)
    return matches(_TEST_FILES, name) or bool(_CAMEL_CASE.search(name))


def names_dependencies(path: str) -> bool:
    return matches(_PACKAGE_LISTS, path)


def is_configuration(path: str) -> bool:
    return matches(_CONFIGURATION, path)


def configures_tests_alike(path: str, old: bytes, new: bytes) -> bool:
    """Whether two versions of a manifest differ only in what has no bearing on its tests."""
    if sections := _MANIFESTS.get(posixpath.basename(path)):
        parse = json.loads if path.endswith(".json") else tomllib.loads
        with suppress(ValueError, RecursionError, AttributeError):
            before, after = (_less_dependencies(parse(text.decode())) for text in (old, new))
            return all(before.get(name) == after.get(name) for name in sections)
    return False


def _less_dependencies(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    entries = cast("dict[str, Any]", value).items()
    return {k: _less_dependencies(v) for k, v in entries if not _DEPENDENCIES.fullmatch(k)}


@lru_cache(maxsize=100_000)
def _is_usual(added: tuple[str, ...], path: str) -> bool:
    if _CAMEL_CASE.search(path) and "src/main/" not in path:
        return matches(("**", *added), path)
    data = _TEST_DATA if language_of(path) else (*_TEST_DATA, *_EXPECTED)
    return matches((*_TEST_FILES, *_TEST_FOLDERS, *data, *_CONFIGURATION, *added), path)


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
    for command in commands(line):
        for named in _run_by([*command.words]) if command.words else ():
            path = posixpath.join(command.folder or "", named.partition("::")[0])
            if not (path := posixpath.normpath(path)).startswith(("/", "../")) and path.strip("."):
                yield path


def _run_by(words: list[str]) -> Iterator[str]:
    (program, *arguments), name = words, posixpath.basename(words[0])
    operands = [word for word in arguments if not word.startswith("-")]
    if "/" in program:
        yield program
    if name == "coverage" and arguments[:1] == ["run"]:
        yield from _run_by(["python", *arguments[1:]])
    elif _TEST_RUNNER.fullmatch(name):
        yield from (word for word in operands if "." in posixpath.basename(word))
    elif not operands or not (_SHELL.fullmatch(name) or _INTERPRETER.fullmatch(name)):
        return
    elif (options := arguments[: arguments.index(operands[0])])[-1:] == ["-m"]:
        module = operands[0].replace(".", "/")
        yield from (f"{module}.py", f"{module}/__main__.py")
        yield from _run_by(arguments[len(options) :])
    elif not {"-c", "--check", "--eval"} & {*options}:
        yield operands[0]
