"""The test runners that we know, and how a command line is made to leave their reports.

The scripts and plug-ins in ``reporters/`` go into the command's exchange folder. They reach a
runner through the environment, however deep it is started, and each start of a runner writes
``reports/RUNNER.*`` there.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ....workspace.change import Change
from ...execution.backends.interface import Command, Limits, Outcome
from .pipes import with_strict_pipes
from .readers import read_cargo, read_go, read_junit, read_lines, read_pytest, read_titled_lines
from .results import RawReport, Report, TestResult, merged
from .steps import Folder, Repository, steps_of


class TestRunner(NamedTuple):
    name: str
    read: Callable[[RawReport], Report]
    selector: Callable[[TestResult], str | None]
    """What makes the runner's reporter run this test, or None if that takes all of them."""
    program: str
    """A pattern for the words that start it in a command line."""
    usual_program: str
    arguments: Callable[[TestResult, str], list[str]]
    """Those that run one test, given the folder in which the command runs."""


def _file(test: TestResult, folder: str) -> list[str]:
    return [posixpath.relpath(test.path, folder)] if test.path else []


def _title_pattern(test: TestResult) -> str:
    return re.sub(r"[][\\^$.*+?(){}|]", r"\\\g<0>", test.name) + "$"


def _pytest(test: TestResult, folder: str) -> list[str]:
    return [file + test.id.removeprefix(test.path or "") for file in _file(test, folder)]


def _unittest(test: TestResult, folder: str) -> list[str]:
    return [*_file(test, folder), *(["-k", test.name] if test.name else [])]


def _jest(test: TestResult, folder: str) -> list[str]:
    return [*_file(test, folder), *(["-t", _title_pattern(test)] if test.name else [])]


def _node(test: TestResult, folder: str) -> list[str]:
    pattern = [f"--test-name-pattern={_title_pattern(test)}"] if test.name else []
    return [*pattern, *_file(test, folder)]


def _go(test: TestResult, folder: str) -> list[str]:
    package = posixpath.relpath(test.id.partition("::")[0], folder)
    pattern = ["-run", f"^{test.name}$"] if test.name else []
    return [package if package == "." else f"./{package}", *pattern]


def _cargo(test: TestResult, _folder: str) -> list[str]:
    if "::doc::" in test.id:
        return ["--workspace", "--doc", test.name]
    return ["--workspace", *([test.id.partition("::")[2]] if test.name else [])]


def _java_class(test: TestResult) -> str:
    return test.id.split("::")[1]


def _maven(test: TestResult, _folder: str) -> list[str]:
    if not test.name:
        return ["test"]
    any_module = "-Dsurefire.failIfNoSpecifiedTests=false"
    return ["test", f"-Dtest={_java_class(test)}#{test.name}", any_module]


def _gradle(test: TestResult, folder: str) -> list[str]:
    if not test.name:
        return ["test"]
    module = test.id.partition("::")[0]
    return ["-p", posixpath.relpath(module, folder), "test", "--tests", _java_class(test)]


def _path(test: TestResult) -> str | None:
    return test.path


def _name(test: TestResult) -> str:
    return test.name


def _cargo_name(test: TestResult) -> str | None:
    return None if "::doc::" in test.id else test.id.partition("::")[2]


def _all(_: TestResult) -> None:
    return None


RUNNERS = (
    TestRunner("pytest", read_pytest, _path, "pytest", "python -m pytest", _pytest),
    TestRunner("unittest", read_lines, _path, "-m unittest", "python -m unittest", _unittest),
    TestRunner("vitest", read_titled_lines, _path, "vitest (run|--run)", "npx vitest run", _jest),
    TestRunner("jest", read_titled_lines, _path, "jest", "npx jest", _jest),
    TestRunner("node", read_titled_lines, _all, r"(node|tsx) (\S+ )*--test", "node --test", _node),
    TestRunner("go", read_go, _name, "go test", "go test", _go),
    TestRunner("cargo", read_cargo, _cargo_name, r"cargo (\+\S+ )?test", "cargo test", _cargo),
    TestRunner("maven", read_junit, _all, "mvnw?", "mvn", _maven),
    TestRunner("gradle", read_junit, _all, "gradlew?", "gradle", _gradle),
)
_BY_NAME = {runner.name: runner for runner in RUNNERS}
_SHIMS = ("python", "python3", "pytest", "uv", "node", "go", "cargo", "mvn", "gradle")
# A project's wrapper script is called by its path, so no shim on the PATH stands before it.
_WRAPPER = re.compile(r"((?:^|[;&(\n])\s*(?:\w+=\S*\s+)*)([\w./-]*/(?:mvnw|gradlew))(?=\s|$)")


def instrument(line: str, limits: Limits, only: Collection[TestResult] = ()) -> Command:
    """The command line, prepared so that each known runner that it reaches leaves a report.

    With ``only``, runners skip as many of the other tests as they safely can.
    """
    files = dict(_reporters())
    for runner in RUNNERS if only else ():
        tests = [test for test in only if test.runner == runner.name]
        selectors = {(test.name and runner.selector(test)) or "" for test in tests}
        if "" not in selectors:
            files[f"only/{runner.name}"] = "".join(f"{one}\n" for one in sorted(selectors)).encode()
    line = _WRAPPER.sub(r'\1"$KK_EXCHANGE/shim.sh" \2', with_strict_pipes(line))
    argv = ("/bin/sh", "-c", '. "$KK_EXCHANGE/start.sh"', "sh", line)
    return Command(argv, limits, exchange=files)


#: The runners that can be narrowed to the tests of a file that has not run yet, by its ending.
_NARROWED_BY = {
    r"\.py": ("pytest", "unittest"),
    r"\.[cm]?[jt]sx?": ("vitest", "jest"),
    r"_test\.go": ("go",),
}
_NARROWABLE = re.compile(r"\b(?:py\.?test|unittest|vitest|jest)\b|^go test")
_GO_TEST = re.compile(rb"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)


def runners_in(line: str, change: Change, root: Path) -> list[str]:
    """The commands by which the line starts a test runner on the changed files, at any depth."""
    files = Repository(change.after.files, lambda paths: change.read(change.after, paths), root)
    steps = {(s.folder.path, s.text) for s in steps_of(Folder(files, ""), line) if s.language}
    return [text for _, text in steps]


def is_narrowable(line: str, change: Change, root: Path) -> bool:
    """Whether its every test runner can be narrowed to some files."""
    runners = runners_in(line, change, root)
    return bool(runners) and all(map(_NARROWABLE.search, runners))


def tests_standing_for(files: Mapping[str, bytes]) -> Iterator[TestResult]:
    """What narrows a run to these test files, as the ``only`` of ``instrument``."""
    for path, content in files.items():
        for ending, runners in _NARROWED_BY.items():
            for runner in runners if re.search(f"{ending}$", path) else ():
                names = map(bytes.decode, _GO_TEST.findall(content)) if runner == "go" else [path]
                yield from (TestResult(n, n, path, "skipped", "", runner) for n in names)


def read_results(outcome: Outcome, root: Path) -> Report | None:
    """What the tests of an instrumented command did, or None if it reached no known runner."""
    ran_in = outcome.returned.get("root", b"").decode(errors="replace").removesuffix("\n")
    reports: list[Report] = []
    for name, content in sorted(outcome.returned.items()):
        if (match := re.match(r"reports/(\w+)\.", name)) and (runner := _BY_NAME.get(match[1])):
            text = content.decode(errors="replace")
            reports.append(runner.read(RawReport(runner.name, text, root, ran_in or str(root))))
    if not reports:
        return None
    results = merged(result for report in reports for result in report.results)
    # Beside the log of its one start, a build leaves a report for each class.
    classes = sum(bool(re.match(r"reports/(maven|gradle)\.xml\d", n)) for n in outcome.returned)
    return Report(results, all(report.finished for report in reports), len(reports) - classes)


def repeat_command(line: str, test: TestResult) -> str:
    """What a person types at the checkout's root to run this test of the command again."""
    runner = _BY_NAME[test.runner]
    entering, folder = _entered(line)
    program = _program(line, runner.program) or runner.usual_program
    return f"{entering}{program} {shlex.join(runner.arguments(test, folder))}"


def commands_for(lines: Sequence[str], paths: Sequence[str]) -> list[str]:
    """What a person types to run these test files, given the project's test commands.

    A command that cannot be narrowed to files is given whole.
    """
    files_of: dict[str, list[str]] = {}
    for path in paths:
        holding = [line for line in lines if _may_run(line, path)]
        # The innermost package's command runs it, and of those, one that names its runner.
        ranks = {line: (len(_entered(line)[1]), bool(_narrowed(line, [path]))) for line in holding}
        if holding:
            files_of.setdefault(max(holding, key=ranks.__getitem__), []).append(path)
    return [_narrowed(line, files) or line for line, files in files_of.items()]


# The programs that can run the tests of each kind of file.
_PROGRAMS = {
    r"\.py": "pytest|-m unittest",
    r"\.[cm]?[jt]sx?": r"vitest (run|--run)|jest|--test|(npm|pnpm|yarn|bun)( run)? test[\w:-]*",
    r"\.go": "go test",
    r"\.rs": "cargo test",
    r"\.(java|kt|groovy|scala)": "mvnw?|gradlew?",
}


def _may_run(line: str, path: str) -> bool:
    kinds = [kind for kind, program in _PROGRAMS.items() if _program(line, program)]
    is_inside = not posixpath.relpath(path, _entered(line)[1]).startswith("../")
    return is_inside and (not kinds or any(re.search(f"{kind}$", path) for kind in kinds))


def _narrowed(line: str, paths: Sequence[str]) -> str | None:
    entering, folder = _entered(line)
    files = [posixpath.relpath(path, folder) for path in paths]
    for kind, pattern in _PROGRAMS.items():
        program = _program(line, pattern)
        if not program or not all(re.search(f"{kind}$", file) for file in files):
            continue
        if pattern == "go test":
            files = list(dict.fromkeys(f"./{posixpath.dirname(file)}" for file in files))
        elif re.search("cargo|mvn|gradle", pattern):
            return line
        dashes = " --" if re.search(r"\bnpm ", program) else ""
        return f"{entering}{program}{dashes} {shlex.join(files)}"
    return None


def _entered(line: str) -> tuple[str, str]:
    """The ``cd FOLDER &&`` with which the line starts, and that folder."""
    entered = re.match(r"\s*cd\s+('[^']+'|\"[^\"]+\"|[^\s;&'\"]+)\s*&&\s*", line)
    return (entered[0], entered[1].strip("'\"")) if entered else ("", ".")


def _program(line: str, pattern: str) -> str | None:
    """How the line starts this program, with any ``uv run`` or variable in front of it."""
    started = re.search(rf"(?:^|[;&]\s+)([^;&|()]*?(?<![\w=-])(?:{pattern}))(\s|$)", line)
    return started[1].strip() if started else None


@cache
def _reporters() -> dict[str, bytes]:
    folder = Path(__file__).with_name("reporters")
    files = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
    files["python/sitecustomize.py"] = files.pop("python.py")
    shim = b'#!/bin/sh\nexec "${0%/*}/../shim.sh" "${0##*/}" "$@"\n'
    return files | {f"bin/{name}": shim for name in _SHIMS}
