"""Running a command on some version of the files, and remembering how its tests went."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ...protocol.files import write_atomically
from ...protocol.project import Project
from ...protocol.wire import Progress
from ...workspace.change import Replaced
from ...workspace.tree import Tree
from ..execution.backends.interface import Command, Control, Limits
from ..execution.runner import CheckResult
from .runners import TestResult, instrument, read_results

_MOST_RUNS, _MOST_TESTS = 60, 500


class CancelledError(Exception):
    """The ``Control`` of a runner's limits has called its runs off."""


class SuiteRun(NamedTuple):
    #: Whether the command exited with 0.
    passed: bool
    #: By id. None if no test runner reported.
    tests: Mapping[str, TestResult] | None
    #: False if a test runner started and never reported its end.
    finished: bool
    #: None for a run that was only remembered.
    result: CheckResult | None = None
    #: How many times it started a test runner.
    starts: int = 0

    @property
    def unloaded(self) -> list[TestResult]:
        """The files and packages that could not be loaded or compiled."""
        return [test for test in self.having("failed") if not test.name]

    def went_well(self, test: TestResult) -> bool:
        """A file that loads has no result of its own, only those of its tests."""
        if test.name or self.status(test.id):
            return self.status(test.id) == "passed"
        return self.finished and any(test.path in (t.path, None) for t in self.having("passed"))

    def is_narrower_than(self, other: "SuiteRun") -> bool:
        return len(self.having("passed", "failed")) < len(other.having("passed", "failed"))

    def having(self, *statuses: str) -> list[TestResult]:
        return [test for test in (self.tests or {}).values() if test.status in statuses]

    def status(self, id: str) -> str | None:
        return test.status if (test := (self.tests or {}).get(id)) else None


class History:
    """What a project's tests have done on this machine. Losing it only costs time."""

    def __init__(self, project: Project) -> None:
        self._folder = project.test_history

    def get(self, key: str) -> SuiteRun | None:
        with suppress(OSError, ValueError, TypeError):
            passed, tests, starts = json.loads((file := self._folder / f"run-{key}").read_bytes())
            os.utime(file)
            tests = tests and {id: TestResult(*test) for id, test in tests.items()}
            return SuiteRun(passed, tests, True, None, starts)
        return None

    def put(self, key: str, run: SuiteRun) -> None:
        tests = run.tests and {id: test._replace(message="") for id, test in run.tests.items()}
        self._add("run", key, [run.passed, tests, run.starts])

    def judgement(self, key: str) -> dict[str, Any]:
        return self._table(f"judged-{key}")

    def put_judgement(self, key: str, entry: dict[str, Any]) -> None:
        self._add("judged", key, entry)

    def seconds(self, line: str) -> float | None:
        """How long the command took when it last ran whole."""
        return self._table("seconds").get(line)

    def note_seconds(self, line: str, seconds: float) -> None:
        latest = [*self._table("seconds").items(), (line, seconds)][-_MOST_RUNS:]
        self._write("seconds", dict(latest))

    def tests(self, kind: str) -> dict[str, str | None]:
        """The file of each test that was ``flaky``, ``broken`` or ``failing``, the latest last."""
        return self._table(kind)

    def note(self, kind: str, tests: Iterable[TestResult]) -> None:
        if new := {test.id: test.path for test in tests}:
            older = [item for item in self.tests(kind).items() if item[0] not in new]
            self._write(kind, dict([*older, *new.items()][-_MOST_TESTS:]))

    def _table(self, name: str) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return json.loads((self._folder / name).read_bytes())
        return {}

    def _add(self, kind: str, key: str, value: object) -> None:
        self._write(f"{kind}-{key}", value)
        with suppress(OSError):
            for file in sorted(self._folder.glob(f"{kind}-*"), key=os.path.getmtime)[:-_MOST_RUNS]:
                file.unlink()

    def _write(self, name: str, value: object) -> None:
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._folder / name, json.dumps(value))


@dataclass(frozen=True)
class SuiteRunner:
    """How ``verify`` reaches a back end."""

    #: Runs the lines in turn on the changed files, each as its prepared command. With replacements,
    #: even with none, that must be in a throwaway view. None is the one run that was asked for.
    execute: Callable[[Sequence[str], Sequence[Command], Replaced | None], list[CheckResult]]
    root: Path
    limits: Limits
    history: History
    #: A digest of all that a result depends on beside the files, such as the installed packages.
    environment: Callable[[], str]
    #: Takes the secrets out of a test's message.
    redact: Callable[[str], str]
    progress: Progress
    #: Whether the files are still those of the change, so that a result may be remembered.
    unmoved: Callable[[], bool] = lambda: True
    #: If given, every run is narrowed to these tests, and the verdict is partial.
    chosen: Sequence[TestResult] = ()
    #: If given, a judgement of the last minutes is not made again, unless it found a fault before
    #: this time, in seconds since 1970.
    reuse_since: float | None = None

    def run_as_asked(self, lines: Sequence[str]) -> list[SuiteRun]:
        if not lines:
            return []
        self.progress("Running the tests and checks", 0, None)
        commands = [instrument(line, self.limits, self.chosen) for line in lines]
        results = self._execute(lines, commands, None)
        return [self._read(line, result) for line, result in zip(lines, results, strict=True)]

    def run_in_view(
        self, lines: Sequence[str], replaced: Replaced, why: str, only: Collection[TestResult] = ()
    ) -> SuiteRun:
        """The run of the last line. Those before it prepare the view, as a build does."""
        *steps, line = lines
        self.progress(f"Running `{self.redact(line)[:60]}` {why}", 0, None)
        # A file that could not be loaded would otherwise call for the whole suite.
        only = only if only and all(test.name for test in only) else self.chosen
        commands = [Command.shell(step, self.limits) for step in steps]
        commands.append(instrument(line, self.limits, only))
        return self._read(line, self._execute(lines, commands, replaced)[-1])

    def _execute(
        self, lines: Sequence[str], commands: Sequence[Command], replaced: Replaced | None
    ) -> list[CheckResult]:
        control = self.limits.control or Control()
        results = [] if control.cancelled else self.execute(lines, commands, replaced)
        if control.cancelled:
            raise CancelledError
        return results

    def _read(self, line: str, result: CheckResult) -> SuiteRun:
        # A check such as `! pytest tests/test_bug.py` asks for a failure.
        report = None if line.lstrip().startswith("!") else read_results(result.outcome, self.root)
        if report is None:
            return SuiteRun(result.passed, None, not result.outcome.stopped, result)
        finished = report.finished and not result.outcome.stopped
        tests = {test.id: test for test in report.results}
        return SuiteRun(result.passed, tests, finished, result, report.starts)

    def recall(self, line: str, tree: Tree) -> SuiteRun | None:
        return self.history.get(self._key(line, tree))

    def remember(self, line: str, tree: Tree, run: SuiteRun) -> None:
        """A suite that could not run is tried again next time, as the cause may be gone."""
        if run.finished and (run.passed or run.having("passed")) and self.unmoved():
            self.history.put(self._key(line, tree), run)

    def _key(self, line: str, tree: Tree) -> str:
        # The kernel's own files are left out, so that setting a project up changes no result.
        files = {path: file for path, file in tree.files.items() if not path.startswith(".kk/")}
        parts = (line, Tree(None, files, {}).key, self.environment(), *(t.id for t in self.chosen))
        return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]
