"""Judging a change in rounds, so that a broken test is found long before the whole suite ends.

Each round is ``verify`` on a few more test files, the likeliest to break first. No order finds
every test that a change reaches, so the last round is always the whole judgement.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...workspace.change import Change
from .findings import Verdict
from .recent import recent_checks
from .runners import TestResult, is_narrowable, tests_standing_for
from .running import SuiteRunner
from .suite import is_test_file
from .verifier import Terms, suite_of, verify

#: How many files each round takes at most. The first also has the tests that the change edits.
_SIZES = (1, 4, 16, 64)
#: A suite that is known to be quicker than this is run whole at once.
_QUICK_SECONDS = 1.5


def verify_in_rounds(
    change: Change, terms: Terms, runner: SuiteRunner, likeliest: Callable[[], Sequence[str]]
) -> Iterator[Verdict]:
    """All that is known after each round. Every verdict but the last is ``partial``.

    ``likeliest`` gives test files, and is called only if their order is of use.
    """
    if terms.commands and not recent_checks(
        change, terms.must_pass, suite_of(change, terms), runner
    ):
        known = verify(change, Terms(terms.rules), runner)._replace(partial=True)
        yield known
        for lines, chosen in _rounds(change, terms, runner, likeliest):
            found = verify(change, Terms(terms.rules, tests=lines), replace(runner, chosen=chosen))
            # What a command does beyond its tests, such as a count of coverage, needs all of them.
            findings = [*known.findings, *(each for each in found.findings if each.test)]
            checks = [*known.checks, *found.checks]
            yield (
                known := found._replace(findings=findings, checks=checks, citations=known.citations)
            )
    yield verify(change, terms, runner)


def _rounds(
    change: Change, terms: Terms, runner: SuiteRunner, likeliest: Callable[[], Sequence[str]]
) -> Iterator[tuple[list[str], list[TestResult]]]:
    """The commands and the tests of each round, for as long as rounds save time."""
    files = change.after.files
    # A check that must pass may need the checks before it, such as a build.
    lines = [line for line in terms.commands if line not in terms.checks]
    lines = [line for line in lines if is_narrowable(line, change, runner.root)]
    whole = sum(runner.history.seconds(line) or math.inf for line in lines)
    if whole < _QUICK_SECONDS:
        return
    edited = [path for path in change.paths if is_test_file(path)]
    waiting = [path for path in likeliest() if path not in edited]
    others = {*filter(is_test_file, files), *waiting}.difference(edited)
    left, began = len(others), time.monotonic()
    for size in _SIZES:
        taken = min(size, left // 2)
        paths, waiting = [*edited, *waiting[:taken]], waiting[taken:]
        content = change.read(change.accepted, edited), change.read(change.after, paths)
        if left and (chosen := [test for each in content for test in tests_standing_for(each)]):
            yield lines, chosen
        edited, left = [], left - taken
        if taken < size or time.monotonic() - began > whole / 4:
            return
