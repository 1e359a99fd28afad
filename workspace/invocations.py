"""The steps of a plain command line, as a person would type them again, and what each is for."""

import posixpath
import re
import shlex
from pathlib import Path
from typing import Literal, NamedTuple

from .shell import SimpleCommand, commands

#: A ``check`` is a task that may do several of the others, as ``make ci`` does.
Purpose = Literal["build", "test", "lint", "types", "format", "check"]

#: A longer line is a script, and nothing that a person would type again.
LONGEST_LINE = 300

#: What only trims or keeps a line's output, at the end of the line.
_PLUMBING = re.compile(
    r"(?:\s[12&]?>>?\s?(?:&[12]|[\w./-]+)|\s?\|&?\s*(?:head|tail|tee|cat)\b(?:>&|[^|;&\n])*+)+\s*\Z"
)
_PIECE = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|&&|\d?>&\d|.""", re.DOTALL)
_NOT_PLAIN = frozenset("|;&\n()`<")
#: These prepare the shell for the steps after them.
_SETTING_UP = ("", "export", "source", ".", "nvm")

#: Programs that run a project's named tasks, with the files in which the tasks are defined.
_TASK_FILES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "mise": ("mise.toml", ".mise.toml"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "nox": ("noxfile.py",),
    "tox": ("tox.ini", "tox.toml"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
#: Programs that say with a word what to do, as in ``cargo build``.
_WITH_VERBS = (
    "bazel cargo composer deno dotnet flutter go gradle gradlew hatch lein mix mvn mvnw nx pdm "
    "poe poetry rails sbt stack swift turbo uv zig manage.py next vite ng"
)
_PROGRAMS: dict[Purpose, str] = {
    "format": "black isort prettier gofmt gofumpt goimports rustfmt clang-format dprint",
    "types": "mypy pyright basedpyright pyrefly ty tsc vue-tsc",
    "lint": "ruff flake8 pylint eslint oxlint biome stylelint golangci-lint staticcheck rubocop "
    "shellcheck clang-tidy pre-commit lint-imports phpstan swiftlint",
    "test": "pytest py.test unittest vitest jest mocha ava rspec phpunit ctest gotestsum bats tox",
    "build": "build cmake ninja webpack rollup tsup",
}
_NAMES: dict[Purpose, str] = {
    "format": "fmt|format",
    "types": "typecheck|types?|typing|mypy|pyright|tsc",
    "lint": "lint|linter|clippy|vet",
    "test": "tests?|runtests|nextest|spec|pytest|unit",
    "build": "build|compile|assemble|package",
    "check": "checks?|ci|verify",
}
_RUNS_NOTHING = (
    "--help -h --version --collect-only --co --dry-run --list --listTests --no-run --init "
    "version help"
)
_INSTALLS = re.compile(r"npm ci\b|\S+ (?:\S+ )?(?:install|add|remove|uninstall)(?: |$)")


class Invocation(NamedTuple):
    #: As it was typed, after any steps that prepared the shell for it.
    text: str
    #: Where it runs, from the checkout's root. It is "." for the root.
    folder: str
    command: SimpleCommand

    @property
    def from_root(self) -> str:
        entering = f"cd {shlex.quote(self.folder)} && " if self.folder != "." else ""
        return entering + self.text

    @property
    def words(self) -> tuple[str, ...]:
        """The tool and its arguments, so that ``python -m pytest`` begins with ``pytest``."""
        program, arguments = self.command.program, self.command.words[1:]
        if re.fullmatch(r"python[\d.]*|py|coverage", program) and "-m" in arguments[:-1]:
            return arguments[arguments.index("-m") + 1 :]
        is_interpreter = re.fullmatch(r"python[\d.]*|(?:ba|z)?sh|node|ruby", program)
        if is_interpreter and arguments and not arguments[0].startswith("-"):
            return (posixpath.basename(arguments[0]), *arguments[1:])
        return (program, *arguments)

    @property
    def does_nothing(self) -> bool:
        """Whether it only shows its help, or what it would do."""
        is_dry_run = self.words[0] in ("make", "just") and "-n" in self.words
        return is_dry_run or any(word in _RUNS_NOTHING.split() for word in self.words[1:])

    @property
    def purpose(self) -> Purpose | None:
        tool, *arguments = self.words
        if self.does_nothing or _INSTALLS.match(" ".join(self.words)):
            return None
        operands = [word for word in arguments if not word.startswith("-") and "=" not in word]
        if tool in _TASK_FILES or tool in _WITH_VERBS.split():
            # A task runner takes more tasks after the first, and other programs take paths.
            names = [word for word in operands if word != "clean"]
            for name in names[: 3 if tool in _TASK_FILES else 1]:
                if purpose := _purpose_named(name):
                    return purpose
            return "build" if tool == "make" and operands in ([], ["all"]) else _purpose_of(tool)
        if tool in ("ruff", "biome") and operands[:1] == ["format"]:
            return "format"
        if tool in ("node", "tsx") and "--test" in arguments:
            return "test"
        is_script = "." in tool or "/" in self.command.words[0]
        return _purpose_of(tool) or (_purpose_named(tool) if is_script else None)

    @property
    def task_files(self) -> list[str]:
        """Where a task runner would look for this task, from the checkout's root."""
        return [self._path(name) for name in _TASK_FILES.get(self.command.program, ())]

    @property
    def script(self) -> str | None:
        """The file of the project that it starts, from the checkout's root."""
        named = (word for word in self.command.words[:2] if word.endswith(self.words[0]))
        word = next((word for word in named if "/" in word or "." in word), None)
        return self._path(word) if word and word[0] not in "/~$" else None

    def _path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))


def invocations(line: str, root: Path, folder: str = ".") -> list[Invocation]:
    """The steps of a line that joins them by ``&&``, as far as they run inside the checkout.

    Any other line has none, since it is not known which of its commands ran or failed.
    """
    if len(line) > LONGEST_LINE:
        return []
    steps = [""]
    for piece in _PIECE.findall(_PLUMBING.sub("", line.replace("\\\n", " ").strip())):
        if piece in _NOT_PLAIN:
            return []
        steps[-1:] = [steps[-1], ""] if piece == "&&" else [steps[-1] + piece]
    found, set_up = list[Invocation](), ""
    for step in (_PLUMBING.sub("", step).strip() for step in steps):
        match commands(step):
            case [command] if command.program == "cd":
                if len(command.words) != 2 or not command.words[1].known:
                    break
                entered = posixpath.join(root.as_posix(), folder, command.words[1])
                folder = posixpath.relpath(entered, root.as_posix())
            case [command] if command.program in _SETTING_UP:
                set_up += f"{step} && "
            case [command] if folder.partition("/")[0] != "..":
                found.append(Invocation(set_up + step, folder, command))
            case _:
                break
    return found


def hides_output(line: str) -> bool:
    """Whether a pipe may have cut off the end of the output, where a runner sums up."""
    plumbing = _PLUMBING.search(line[-LONGEST_LINE:])
    return bool(plumbing and re.search(r"\|&?\s*head\b", plumbing[0]))


def _purpose_of(program: str) -> Purpose | None:
    found: list[Purpose] = [each for each, names in _PROGRAMS.items() if program in names.split()]
    return found[0] if found else None


def _purpose_named(name: str) -> Purpose | None:
    """That of a task or a script, such as ``test:unit`` or ``run_tests.sh``."""
    parts = re.split(r"[^a-z]+", name.lower())
    if "watch" in parts or "clean" in parts:
        return None
    for purpose, names in _NAMES.items():
        if any(re.fullmatch(names, part) for part in parts):
            return purpose
    return _purpose_of(name)
