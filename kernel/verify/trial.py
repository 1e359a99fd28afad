"""One command, tried on several versions of the files.

- The changed files. This is the only run that may happen in place.
- The base, to tell a broken or silenced test from one that was failing before.
- The changed source under the base's tests, to find a changed expectation.
- The base's source under the new tests, to find those that prove the change.
"""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from ...workspace.change import Change, Replaced
from ...workspace.tree import Tree
from .findings import Finding, Kind
from .old_tests import OldTests
from .runners import TestResult, repeat_command
from .running import SuiteRun, SuiteRunner

_MESSAGE_CHARACTERS = 2000


@dataclass
class Trial:
    change: Change
    old: OldTests
    runner: SuiteRunner
    line: str
    #: Whether it has to pass even if it failed before the change.
    must_pass: bool
    #: Earlier checks that it may depend on, such as a build.
    after: Sequence[str]
    #: Its run on the changed files. A flaky failure is later replaced by the pass that followed.
    now: SuiteRun
    _runs: dict[str, SuiteRun | None] = field(default_factory=dict[str, SuiteRun | None])

    @property
    def base(self) -> SuiteRun | None:
        return self.on(self.change.before)

    def on(self, tree: Tree) -> SuiteRun | None:
        """The run on that version of the files. None if some of them are lost."""
        if not tree.changes_since(self.change.after):
            return self.now
        if tree.key not in self._runs:
            run = self.runner.recall(self.line, tree)
            if run is None and (replaced := self.old.replacing(tree)) is not None:
                run = self.run(replaced, "on the base")
                self.runner.remember(self.line, tree, run)
            self._runs[tree.key] = run
        return self._runs[tree.key]

    def run(self, replaced: Replaced, why: str, only: Sequence[TestResult] = ()) -> SuiteRun:
        return self.runner.run_in_view([*self.after, self.line], replaced, why, only)

    def again_beside_base(self, tests: Sequence[TestResult]) -> SuiteRun | None:
        """In a round, run the tests again while the base runs, to save the waiting turn a run.

        None where two runs could disturb each other. Only the sandbox on Linux gives each its own
        ports and temporary files.
        """
        is_apart = (
            sys.platform == "linux" and self.now.result and self.now.result.backend == "sandbox"
        )
        if not (self.runner.chosen and is_apart):
            return None
        with ThreadPoolExecutor(1) as beside:
            again = beside.submit(self.run, {}, "again", tests)
            self.on(self.change.before)
            return again.result()

    def origins(self, older: SuiteRun | None) -> dict[str, TestResult]:
        """For each test that exists now, the older test that it is, even if moved or renamed."""
        before, now = (older and older.tests) or {}, self.now.tests or {}
        gone = [test for id, test in before.items() if id not in now and test.name]
        come = [test for id, test in now.items() if id not in before and test.name]
        return {id: before[id] for id in now if id in before} | self.old.paired(gone, come)

    def statuses_now(self, older: SuiteRun) -> dict[str, str | None]:
        """By the id that it had then, what has become of each older test that still exists."""
        return {origin.id: self.now.status(id) for id, origin in self.origins(older).items()}

    def about_test(self, kind: Kind, test: TestResult, said: str, output: str = "") -> Finding:
        return Finding(
            kind,
            test.path or "",
            None,
            f"{test.id} {said}",
            output=self.runner.redact(output)[-_MESSAGE_CHARACTERS:] or None,
            test=test.id,
            command=repeat_command(self.line, test),
        )

    def about_command(self, kind: Kind, message: str, run: SuiteRun | None = None) -> Finding:
        result = (run or self.now).result
        output = result.output if result else None
        return Finding(kind, "", None, message, output=output or None, command=self.line)
