"""What a command line would do in a repository, read from its Makefiles and scripts."""

import json
import posixpath
import re
import shutil
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ....codegraph.symbols.parsing import plain
from ....workspace.shell import SimpleCommand, commands

# Manifests in these folders belong to samples and to other people's code.
NOT_A_PACKAGE = re.compile(
    r"(?:^|/)(?:\.[^/]+|node_modules|_?vendor|third[-_]?party|_*(?:test[-_]?)?fixtures?_*|testdata"
    r"|_?examples?|samples?|demos?|templates?|docs?|bench(?:es|marks?)?|fuzz|e2e|playgrounds?"
    r"|_*tests?_*|[^/]*\{\{[^/]*)/"
)
# A step that needs the network, a person, a service or several interpreters, or that edits files.
_UNFIT = re.compile(
    r"^(?:tox|nox|docker\S*|podman|curl|wget|sudo|apt\S*|brew|pre-commit|uvx|pipx|nodemon|cypress"
    r"|playwright|karma|wdio|\w+-browser-runner|codecov|coveralls|ptw|hatch|rustup|open)\b"
    r"|^(?:go (?:fmt|generate|clean)|gofmt .*-w|cargo fmt|black|isort|ruff format)\b(?!.* --check)"
    r"|^\S+ (?:-m pip |pip |mod )?(?:install|sync|ci|get|download|add|clone|submodule|watch)(?: |$)"
    r"|^\S+ -m (?:tox|nox|venv)\b|^go run \S+@| --(?:watch|watchAll|ui|fix|write)(?:=true)?(?: |$)"
    r"| --?[\w-]*(?:update|regen|bless|accept)|(?:jest|vitest).* -u\b| --(?:pdb|lf|last-failed)\b"
)
_RUNNERS = {
    "python": r"(?:\S*python[\d.]* |coverage run )(?:\S+ )*?-m (?:pytest|unittest)|py\.?test",
    "node": r"(?:(?:pnpm|yarn|cross-env(?: \S+=\S*)*) )?(?:vitest|jest|mocha|ava|tap)"
    r"|(?:node|tsx) (?:\S+ )*--test|(?:bun|deno) test",
    "go": "go test|gotestsum",
    "rust": r"cargo (?:\+\S+ )?(?:test|nextest)",
    "maven": r"mvnw? (?:\S+ )*(?:test|verify)",
    "gradle": r"gradlew? (?:\S+ )*(?:test|check)",
}
PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
# Where one of these is not installed, there is usually another way to run the tests.
_TOOLS = {"make", "just", "gotestsum", *PACKAGE_MANAGERS.values()}
# These test nothing by themselves.
IDLE = {"", "echo", "exit", "true", "cd", "make", "just", "npm", *PACKAGE_MANAGERS.values()}
FANS_OUT = re.compile(r"\b(?:turbo|lerna|nx|workspaces?)\b| (?:-r|--recursive|-ws|--filter)\b")
_MOST_FILES_READ = 200


class Repository:
    def __init__(
        self, paths: Collection[str], read: Callable[[Iterable[str]], dict[str, bytes]], root: Path
    ) -> None:
        self.paths, self.root, self._read = frozenset(paths), root, read
        self._texts: dict[str, str] = {}

    def texts(self, paths: Iterable[str]) -> list[str]:
        """Those of the files that exist."""
        wanted = [path for path in paths if path in self.paths][:_MOST_FILES_READ]
        if unread := [path for path in wanted if path not in self._texts]:
            for path, content in self._read(unread).items():
                self._texts[path] = plain(content).decode(errors="replace")
        return [self._texts.get(path, "") for path in wanted]


class Folder(NamedTuple):
    repository: Repository
    path: str
    """Empty for the root, and otherwise ending in a slash."""

    def has(self, name: str) -> bool:
        return posixpath.normpath(self.path + name) in self.repository.paths

    def on_disk(self, name: str) -> bool:
        return (self.repository.root / self.path / name).exists()

    def text(self, *names: str) -> str:
        paths = (posixpath.normpath(self.path + name) for name in names)
        return "\n".join(self.repository.texts(paths))

    def table(self, name: str, *keys: str) -> Any:
        """A part of a JSON or TOML file. It is empty if the file lacks it or is malformed."""
        with suppress(ValueError, KeyError, TypeError):
            value: Any = (json if name.endswith(".json") else tomllib).loads(self.text(name))
            for key in keys:
                value = value[key]
            if type(value) in (dict, list):
                return value
        return {}

    def files(self) -> list[str]:
        inside = (path for path in self.repository.paths if path.startswith(self.path))
        return sorted(path.removeprefix(self.path) for path in inside)

    def enter(self, folder: str) -> "Folder":
        path = posixpath.normpath(self.path + folder)
        return self._replace(path="" if path == "." else f"{path}/")


class Step(NamedTuple):
    """A simple command that a command line reaches."""

    folder: Folder
    command: SimpleCommand

    @property
    def text(self) -> str:
        return " ".join([self.command.program, *self.command.words[1:]])

    @property
    def language(self) -> str | None:
        """That of the runner which it starts, if it starts one."""
        starts = (
            name for name, runs in _RUNNERS.items() if re.match(f"(?:{runs})( |$)", self.text)
        )
        return next(starts, None)


def steps_of(folder: Folder, line: str, depth: int = 0) -> Iterator[Step]:
    """Its commands, and those of the targets, package scripts and shell scripts that they run."""
    for command in commands(line) if depth < 6 else ():
        here = folder.enter(command.folder or "")
        yield Step(here, command)
        words, program = list[str](command.words[1:]), command.program
        for option in ("-C", "--prefix", "--dir", "--cwd"):
            if program != "go" and option in words[:-1]:
                at = words.index(option)
                here, words = here.enter(words[at + 1]), words[:at] + words[at + 2 :]
        names = [word for word in words if word != "run" and not re.search("^-|=", word)]
        bodies: list[str] = []
        if program in ("make", "just"):
            bodies = [recipe(here, program, name) for name in names]
        elif program in ("npm", *PACKAGE_MANAGERS.values(), "run-s", "run-p", "npm-run-all"):
            scripts = package_scripts(here)
            bodies = [scripts.get(pre + name, "") for name in names for pre in ("pre", "", "post")]
        elif script := next(iter(names if program in ("sh", "bash") else command.words), ""):
            text = "" if program in ("mvnw", "gradlew") else here.text(script)
            bodies = [text] if script.endswith(".sh") or re.match(r"#!.*sh\b", text) else []
        fans_out = FANS_OUT.search(" ".join(command.words))
        if fans_out and program in ("npm", "turbo", "lerna", *PACKAGE_MANAGERS.values()):
            for member in (file for file in here.files() if file.endswith("/package.json")):
                if not NOT_A_PACKAGE.search(member):
                    inner = here.enter(posixpath.dirname(member))
                    for name in set(names) & set(package_scripts(inner)):
                        yield from steps_of(inner, f"npm run {name}", depth + 1)
        for body in filter(None, bodies):
            yield from steps_of(here, body, depth + 1)


def package_scripts(folder: Folder) -> dict[str, str]:
    with suppress(AttributeError):
        return {name: str(line) for name, line in folder.table("package.json", "scripts").items()}
    return {}


def recipe(folder: Folder, program: str, target: str) -> str:
    """A target of make or just as a shell script, which first makes its prerequisites."""
    files = (
        ("GNUmakefile", "Makefile", "makefile") if program == "make" else ("justfile", "Justfile")
    )
    text = folder.text(*files).replace("\\\n", " ")
    values = dict(re.findall(r"^(?:export )?(\w+)[ \t]*[:?]*=[ \t]*(.*)", text, re.MULTILINE))
    values["MAKE"] = "make"
    rule = (
        rf"^@?(?:[\w-]+ )*{re.escape(target)}(?: [^:\n]*)?:(?!=)([^#=\n]*)(?:#.*)?((?:\n[\t #].*)*)"
    )
    lines: list[str] = []
    for needs, body in re.findall(rule, text, re.MULTILINE):
        needs, _, inline = needs.partition(";")
        lines += [f"{program} {needs.replace('|', ' ')}", inline, *body.split("\n")]
    script = "\n".join(f"({line.lstrip(' @+-' + chr(9))}\n)" for line in lines if line.strip())
    for _ in range(3):
        script = re.sub(r"(?<!\$)\$[({](\w+)[)}]", lambda m: values.get(m[1], ""), script)
    # What make adds only under a condition would hide the program that follows it.
    return re.sub(r"\$\(if (?:[^()]|\([^()]*\))*\)", "", script).replace("$$", "$")


def is_fit(steps: list[Step]) -> bool:
    return not any(
        _UNFIT.search(step.text)
        or any(re.match(r"\w*(?:UPDATE|BLESS|OVERWRITE)", one) for one in step.command.assignments)
        # All but the first install what is missing before they run.
        or {"sudo", "uv run", "uvx", "pipx run", "hatch run"} & set(step.command.wrappers)
        or any(w.endswith(" run") and not shutil.which(w.split()[0]) for w in step.command.wrappers)
        or (step.command.program in _TOOLS and not shutil.which(step.command.program))
        for step in steps
    )
