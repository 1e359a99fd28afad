"""Finding how a project runs its tests. Nothing is run to find out.

For each folder with a manifest, the first of these that is fit to run decides: what its instruction
files say, its task runner's ``test``, its manifest, and what CI does.
"""

import posixpath
import re
import shlex
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ....codegraph.file_kinds import is_test
from ....workspace.shell import commands
from .steps import (
    FANS_OUT,
    IDLE,
    NOT_A_PACKAGE,
    PACKAGE_MANAGERS,
    Folder,
    Repository,
    Step,
    is_fit,
    package_scripts,
    recipe,
    steps_of,
)

_TEST_SCRIPT = re.compile(r"(?:^|/)(?:run[-_]?)?tests?(?:[-_]all)?(?:\.(?:sh|bash|py|js))?$")
_PYTHON_TEST = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")
_PYTEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
_FORBIDS = re.compile(r"\b(?:never|not|don.t|avoid)\b", re.IGNORECASE)
_CI = re.compile(r"\.github/workflows/.*\.ya?ml|\.(?:gitlab-ci|travis|circleci/config)\.yml")


def find_test_commands(
    paths: Collection[str], read: Callable[[Iterable[str]], dict[str, bytes]], root: Path
) -> list[str]:
    """The command lines that run the tests among these files of the checkout at ``root``.

    Each is typed at the root, and needs no network once the project's dependencies are installed.
    """
    top = Folder(Repository(paths, read, root), "")
    packages: dict[str, list[_Language]] = {"": [_PYTHON]}
    for path in sorted(paths, key=lambda path: (path.count("/"), path)):
        folder, name = re.split(r"(?=[^/]+$)", path, maxsplit=1)
        for language in _LANGUAGES:
            if re.fullmatch(language.manifest, name) and not NOT_A_PACKAGE.search(folder):
                known = packages.setdefault(folder, [])
                known += [] if language in known else [language]

    found: list[str] = []
    reached: list[Step] = []

    def take(folder: Folder, line: str) -> None:
        found.append(f"cd {shlex.quote(folder.path[:-1])} && {line}" if folder.path else line)
        reached.extend(steps_of(folder, line))

    for path, languages in packages.items():
        folder = top.enter(path)
        waiting: list[tuple[_Language, list[str]]] = []
        for language in languages:
            others = [other for other in packages if language in packages[other]]
            inner = tuple(o.removeprefix(path) for o in others if o != path and o.startswith(path))
            if not _is_covered(folder, language, reached):
                waiting.append((language, [f for f in folder.files() if not f.startswith(inner)]))
        if path and not waiting:
            continue
        before = len(reached)
        for line in _stated_commands(folder):
            steps = list(steps_of(folder, line))
            is_new = _runs(steps) - _runs(reached) if _runs(steps) else len(reached) == before
            if is_new and is_fit(steps) and _has_tests(folder, steps):
                take(folder, line)
        # A script that starts no runner which we know is taken to run the folder's own tests.
        if len(reached) > before and not _runs(reached[before:]):
            continue
        for language, files in waiting:
            is_covered = _is_covered(folder, language, reached)
            if not is_covered and (line := language.find(folder, files)):
                take(folder, line)
    if not found:
        by_make = ["make check"] if any(map(is_test, paths)) else []
        for line in [*by_make, *sorted(_ci_commands(top), key=len)]:
            if is_fit(steps := list(steps_of(top, line))) and _has_tests(top, steps):
                return [line]
    return found


def _runs(steps: Iterable[Step]) -> set[tuple[str, str]]:
    return {(step.folder.path, step.language) for step in steps if step.language}


def _has_tests(folder: Folder, steps: list[Step]) -> bool:
    if not _runs(steps):
        return any(step.command.program not in IDLE for step in steps)
    # Rust's tests, doctests and files that a pattern picks out have no telling name.
    elsewhere = any(re.search("^cargo|doctest| -p ", step.text) for step in steps)
    return elsewhere or any(map(is_test, folder.files()))


def _is_covered(folder: Folder, language: "_Language", reached: list[Step]) -> bool:
    for step in reached:
        if folder.path == step.folder.path and step.language == language.name:
            return True
        inner = folder.path.removeprefix(step.folder.path)
        is_inside = inner and folder.path.startswith(step.folder.path)
        if is_inside and language.covers(step, inner):
            return True
    return False


def _stated_commands(folder: Folder) -> Iterator[str]:
    """What the folder's instruction files say to run, and then its task runner's target."""
    text = folder.text(*_INSTRUCTIONS)
    fenced = "".join(re.findall(r"^ *```.*\n((?s:.*?))^ *```", text, re.MULTILINE)).split("\n")
    sentences = re.split(r"(?<=[.;!])\s|\n", text)
    allowed = (s for s in sentences if not _FORBIDS.search(re.sub("`[^`]*`", "", s)))
    spans = [span for sentence in allowed for span in re.findall(r"`([^`\n]+)`", sentence)]
    lines = filter(None, (_whole_suite(folder, line) for line in [*fenced, *spans]))
    # A bare `pytest` may only name the tool, and the manifest gives the same or better.
    yield from (line for line in lines if not re.fullmatch(r"\S+ -m pytest|\w+ test", line))
    for program in ("make", "just"):
        target = next((name for name in ("test", "tests") if recipe(folder, program, name)), None)
        yield from [f"{program} {target}"] if target else []


def _ci_commands(folder: Folder) -> Iterator[str]:
    files = sorted(filter(_CI.fullmatch, folder.repository.paths))
    for line in "\n".join(folder.repository.texts(files)).split("\n"):
        if found := _whole_suite(folder, re.sub(r"^[\s-]*(?:(?:run|script|command):)?", "", line)):
            yield found


def _whole_suite(folder: Folder, line: str) -> str | None:
    """The line as we would run it, if it seems to run all of a suite."""
    line = re.sub(r"^\s*\$ |\s+#.*", "", line).strip()
    if "test" not in line or re.search(r"[<>$|;{]|::| -(?:k|run|bench|-co|-collect-only)\b", line):
        return None
    found = [command for command in commands(line) if command.words]
    if not found or any(command.program != "cd" for command in found[:-1]):
        return None
    step = Step(folder.enter(found[-1].folder or ""), found[-1])
    program, *words = step.command.words
    if step.language == "python":
        return _whole_python_suite(step)
    if step.language in ("go", "rust") or (step.language and program == "node"):
        # Arguments that are not options name a part of the suite.
        is_whole = all(re.match(r"-(?!-doc|-lib)|\./\.\.\.$", word) for word in words[1:])
        return line if is_whole else None
    if re.fullmatch(r"(?:make|just) (?:tests?|check|test[-_](?:all|unit))", step.text):
        return line if recipe(step.folder, program, words[0]) else None
    is_interpreted = words and re.fullmatch(r"(?:ba)?sh|python3?|node", program)
    script, *arguments = words if is_interpreted else step.command.words
    return (
        line if step.folder.has(script) and _TEST_SCRIPT.search(script) and not arguments else None
    )


def _whole_python_suite(step: Step) -> str | None:
    """With the Python that is at hand, and without the options that only write reports."""
    words = list[str](step.command.words[1:])
    runner = "unittest" if "unittest" in words else "pytest"
    words = words[words.index(runner) + 1 :] if runner in words else words
    options = re.sub(r"--(?:cov|junit)[\w-]*(?:[= ][^-\s]\S*)? ?", "", shlex.join(words)).strip()
    named = re.findall(r"(?:^|(?<!-[a-uw-z]) )(?!discover)([\w.][\w./-]*)(?= |$)", options)
    places = tuple(posixpath.normpath(f"x/{name}")[2:] for name in named if not name.isdigit())
    tests = [file for file in step.folder.files() if _PYTHON_TEST.search(file)]
    if re.search("(?:^| )-m (?!'not )", options) or not all(map(step.folder.on_disk, places)):
        return None
    if places and (
        any(map(step.folder.has, places)) or not all(t.startswith(places) for t in tests)
    ):
        return None
    entering = f"cd {shlex.quote(step.command.folder)} && " if step.command.folder else ""
    variables = (one.partition("=") for one in step.command.assignments)
    setting = "".join(f"{name}={shlex.quote(value)} " for name, _, value in variables)
    return f"{entering}{setting}{_python(step.folder)} -m {runner} {options}".strip()


def _python(folder: Folder) -> str:
    """The Python that has the package's dependencies. Commands find the root's .venv by PATH."""
    for name in (".venv", "venv", "env"):
        if folder.on_disk(f"{name}/pyvenv.cfg"):
            return f"{name}/bin/python" if folder.path or name != ".venv" else "python"
    for lock, tool in (("poetry.lock", "poetry"), ("Pipfile", "pipenv")):
        if folder.has(lock) and shutil.which(tool):
            return f"{tool} run python"
    has_python = shutil.which("python") or (folder.repository.root / ".venv").exists()
    return "python" if has_python else "python3"


_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_WRITTEN_FOR_PYTEST = re.compile(
    r"^\s*(?:import|from) .*\bpytest|^(?:async )?def test|^class Test\w*(?:\((?:object)?\))?:", re.M
)


def _find_python(folder: Folder, files: list[str]) -> str | None:
    def is_own(file: str) -> bool:
        return not NOT_A_PACKAGE.search(re.sub(r"(^|/)tests?(?=/)", r"\1", file))

    tests = [file for file in files if _PYTHON_TEST.search(file) and is_own(file)]
    sources, settings = folder.text(*tests), folder.text(*_PYTEST_SETTINGS)
    is_configured = re.search(r"^\[(?:tool[.:])?pytest", settings, re.MULTILINE)
    # A test that is indented further is an example in the docstring of a helper.
    has_tests = re.search(r"^(?:\t| {,4})(?:async )?def test|TestCase", sources, re.MULTILINE)
    if not has_tests and not re.search("python_files|testpaths|--doctest", settings):
        return None
    if not is_configured and not folder.path:
        by_ci = [line for line in _ci_commands(folder) if re.search("-m (pytest|unittest) ", line)]
        by_ci = [line for line in by_ci if is_fit(list(steps_of(folder, line)))]
        if by_ci and not any(line.startswith("cd ") for line in by_ci):
            return min(by_ci, key=len)
    python = _python(folder)
    is_installed = "/" in python or " run " in python or (folder.repository.root / ".venv").exists()
    if not is_installed and any(re.match(r"src/.*\.py$", file) for file in files):
        python = f"PYTHONPATH=src {python}"
    needs = folder.text("setup.py", "Pipfile", *(f for f in files if re.match("requirements", f)))
    if not is_configured and "pytest" not in settings + needs and folder.has("manage.py"):
        return f"{python} manage.py test"
    if is_configured or "pytest" in settings + needs or _WRITTEN_FOR_PYTEST.search(sources):
        own = set(files)
        apart = {f.split("/")[0] for f in folder.files() if f not in own and _PYTHON_TEST.search(f)}
        ignored = [] if is_configured else sorted(apart - {test.split("/")[0] for test in tests})
        words = [f"--ignore={name}" for name in ignored]
        # Unless it is named, pytest passes over a file such as tests.py.
        is_collected = is_configured or any(map(_PYTEST_FILE.search, tests))
        return f"{python} -m pytest {shlex.join(words if is_collected else tests)}".strip()
    # Unless it is told where to start, unittest looks only into packages, and only at test*.py.
    start = posixpath.commonpath([posixpath.dirname(test) for test in tests] or [""])
    while start and folder.has(f"{start}/__init__.py"):
        start = posixpath.dirname(start)
    words = ["-s", start] if start else []
    words += ["-p", "*test*.py"] if any(test.endswith("_test.py") for test in tests) else []
    return f"{python} -m unittest discover {shlex.join(words)}".strip()


def _python_covers(step: Step, inner: str) -> bool:
    if step.language != "python" or "unittest" in step.text:
        return False
    words = step.command.words[1:]
    named = [word for word in words if word != "pytest" and step.folder.on_disk(word)]
    listed = re.search(
        r"^testpaths *=(.*(?:\n[ \t].*)*)", step.folder.text(*_PYTEST_SETTINGS), re.M
    )
    places = named or (re.findall(r"[\w./*-]+", listed[1]) if listed else ["."])
    places = [posixpath.normpath(place.partition("*")[0]) for place in places]
    is_ignored = any(inner.startswith(f"{word.removeprefix('--ignore=')}/") for word in words)
    return (bool(named) or not is_ignored) and any(
        place == "." or f"{place}/".startswith(inner) or inner.startswith(f"{place}/")
        for place in places
    )


def _find_node(folder: Folder, own: list[str]) -> str | None:
    locked = (
        tool
        for lock, tool in PACKAGE_MANAGERS.items()
        if (folder.has(lock) or lock in folder.repository.paths) and shutil.which(tool)
    )
    tool, scripts = next(locked, "npm"), package_scripts(folder)
    files = [file for file in folder.files() if re.search(r"\.[cm]?[jt]sx?$", file)]
    has_tests = any(map(is_test, files)) or "import.meta.vitest" in folder.text(*files)
    for name in ("test", "test:run", "test:unit", "test:ci", "unit"):
        line = f"{tool} test" if name == "test" and tool != "bun" else f"{tool} run {name}"
        steps = list(steps_of(folder, line)) if name in scripts else []
        idle = all(step.command.program in IDLE for step in steps)
        if idle and not any(FANS_OUT.search(step.text) for step in steps):
            continue
        if is_fit(steps) and (has_tests or not _runs(steps)):
            watches = re.search(r"(react-scripts|craco) test", scripts[name])
            once = " -- --watch=false" if re.search(r"\bng test", scripts[name]) else ""
            return f"{'CI=true ' if watches else ''}{line}{once}"
    needs = {*folder.table("package.json", "devDependencies"), *scripts.get("test", "").split()}
    for runner, line in (("vitest", "npx --no vitest run"), ("jest", "npx --no jest")):
        if runner in needs and any(map(is_test, set(own) & set(files))):
            return line
    uses_node = "node:test" in folder.text(*filter(is_test, own))
    return "node --test" if uses_node else None


def _node_covers(step: Step, _inner: str) -> bool:
    is_workspace = step.folder.has("pnpm-workspace.yaml") or step.folder.has("lerna.json")
    if FANS_OUT.search(step.text) or re.match(r"node --test$", step.text):
        return True
    has_members = is_workspace or bool(step.folder.table("package.json", "workspaces"))
    return has_members and re.search(r"\b(?:vitest|jest)\b", step.text) is not None


def _find_rust(folder: Folder, _files: list[str]) -> str | None:
    sources = [file for file in folder.files() if file.endswith(".rs")]
    if not any(map(is_test, sources)) and not re.search(
        r"test\]|//[/!] ```", folder.text(*sources)
    ):
        return None
    workspace = " --workspace" if "[workspace" in folder.text("Cargo.toml") else ""
    # With no lock file, cargo would first ask the registry for newer versions.
    return f"cargo test{workspace}{'' if folder.on_disk('Cargo.lock') else ' --offline'}"


def _rust_covers(step: Step, inner: str) -> bool:
    excluded = tuple(map(str, step.folder.table("Cargo.toml", "workspace", "exclude")))
    is_apart = "[workspace]" in step.folder.enter(inner).text("Cargo.toml")
    is_member = not is_apart and not inner.startswith(excluded)
    is_whole = {"--workspace", "--all"} & set(step.command.words)
    is_virtual = not step.folder.table("Cargo.toml", "package")
    return step.language == "rust" and is_member and bool(is_whole or is_virtual)


def _find_go(_folder: Folder, files: list[str]) -> str | None:
    return "go test ./..." if any(file.endswith("_test.go") for file in files) else None


class _Language(NamedTuple):
    name: str
    manifest: str
    """A pattern for the name of the file that makes a folder a package."""
    find: Callable[[Folder, list[str]], str | None]
    """The package's usual command, given its files apart from those of inner packages."""
    covers: Callable[[Step, str], bool] = lambda _step, _inner: False
    """Whether a step also runs the tests of the package in this inner folder."""


def _simple(name: str, manifest: str, tests: str, line: str, wrapper: str = "") -> _Language:
    """A language with one usual command, which also runs the tests of inner packages."""

    def find(folder: Folder, _files: list[str]) -> str | None:
        if not any(re.search(tests, file) for file in folder.files()):
            return None
        return f"./{wrapper} test" if wrapper and folder.has(wrapper) else line

    def covers(step: Step, _inner: str) -> bool:
        return step.language == name or step.text == line

    return _Language(name, manifest, find, covers)


_PYTHON = _Language(
    "python",
    r"pyproject\.toml|setup\.(py|cfg)|pytest\.ini|manage\.py|requirements\.txt|Pipfile",
    _find_python,
    _python_covers,
)
_LANGUAGES = (
    _PYTHON,
    _Language("node", r"package\.json", _find_node, _node_covers),
    _Language("go", r"go\.mod", _find_go),
    _Language("rust", r"Cargo\.toml", _find_rust, _rust_covers),
    _simple("maven", r"pom\.xml", "src/test/", "mvn test", "mvnw"),
    _simple(
        "gradle", r"(build|settings)\.gradle(\.kts)?", r"src/\w*[tT]est/", "gradle test", "gradlew"
    ),
    _simple("rspec", "Gemfile", r"^spec/.*_spec\.rb$", "bundle exec rspec"),
    _simple("rake", "Rakefile", r"^test/.*\.rb$", "bundle exec rake test"),
    _simple("php", r"phpunit\.xml(\.dist)?", r"Test\.php$", "vendor/bin/phpunit"),
    _simple("elixir", r"mix\.exs", r"_test\.exs$", "mix test"),
    _simple("dotnet", r".*\.slnx?", r"Tests?\.(cs|fs)$", "dotnet test"),
    _simple("swift", r"Package\.swift", "^Tests/", "swift test"),
    _simple("deno", r"deno\.jsonc?", r"_test\.ts$", "deno test"),
)
