"""What the tests of one command did."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Status = Literal["passed", "failed", "skipped"]

_MESSAGE_CHARACTERS = 4000
_WEIGHT: dict[Status, int] = {"skipped": 0, "passed": 1, "failed": 2}


class TestResult(NamedTuple):
    id: str
    """The same in every run and checkout, as in ``tests/test_calc.py::TestCalc::test_add``."""
    name: str
    """As it stands in the source. It is empty for a file or package that could not be loaded."""
    path: str | None
    """The test's file, from the checkout's root, if it is known."""
    status: Status
    """An expected failure counts as skipped."""
    message: str
    runner: str

    __test__ = False


class Report(NamedTuple):
    results: list[TestResult]
    finished: bool
    """False if a runner started and never reported its end."""
    starts: int = 1
    """How many times a runner was started."""


class RawReport(NamedTuple):
    """What one start of a runner left behind."""

    runner: str
    text: str
    root: Path
    """The checkout, in which a reader may look for a test's file."""
    ran_in: str
    """The checkout's path as the command saw it, which differs in a copy or a VM."""

    def relative(self, file: str | None) -> str | None:
        """The path from the checkout's root, or None if the file lies outside."""
        if not file:
            return None
        path = posixpath.relpath(posixpath.join(self.ran_in, file), self.ran_in)
        return None if path.split("/")[0] == ".." else path

    def result(
        self, parts: Sequence[str], name: str, path: str | None, status: Status, message: str = ""
    ) -> TestResult:
        """``parts`` make up the id, from the outermost."""
        test_id = "::".join(filter(None, parts)).replace(f"{self.ran_in}/", "") or self.runner
        message = message.replace(f"{self.ran_in}/", "").strip() if status == "failed" else ""
        if len(message) > _MESSAGE_CHARACTERS:
            half = _MESSAGE_CHARACTERS // 2
            message = f"{message[:half]}\n…\n{message[-half:]}"
        return TestResult(test_id, name, path, status, message, self.runner)


def merged(results: Iterable[TestResult]) -> list[TestResult]:
    """One result for each id. A test that ran several times has failed if it failed once."""
    kept: dict[str, TestResult] = {}
    for result in results:
        if result.id not in kept or _WEIGHT[result.status] > _WEIGHT[kept[result.id].status]:
            kept[result.id] = result
    return list(kept.values())


def numbered(results: Iterable[TestResult]) -> list[TestResult]:
    """Tell apart different tests of one title, as ``file::add`` and ``file::#2::add``."""
    seen = Counter[str]()
    unique: list[TestResult] = []
    for result in results:
        seen[result.id] += 1
        if result.name and seen[result.id] > 1:
            place = result.id.removesuffix(result.name)
            result = result._replace(id=f"{place}#{seen[result.id]}::{result.name}")
        unique.append(result)
    return unique
