"""The judgements of the last minutes, so that a state which was just judged is not run again."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...workspace.change import Change
from ...workspace.patterns import matches
from ...workspace.tree import Tree
from .findings import DOUBTS, FAULTS, CheckRun, Finding
from .old_tests import OldTests
from .running import SuiteRunner
from .suite import SuiteFiles

_FRESH_SECONDS = 15 * 60
#: Two bases that differ only in such files, as `kk connect` writes, give the same findings.
_NOT_CODE = ("/.*", "*.md", "/opencode.json*")


def note_checks(
    change: Change, must_pass: Mapping[str, bool], checks: Sequence[CheckRun], runner: SuiteRunner
) -> None:
    for check in checks:
        entry = {
            "at": time.time(),
            "environment": runner.environment(),
            "must_pass": must_pass[check.command],
            "base": _base(change),
            "check": check,
        }
        runner.history.put_judgement(_key(check.command, change.after), entry)


def recent_checks(
    change: Change, must_pass: Mapping[str, bool], suite: SuiteFiles, runner: SuiteRunner
) -> list[CheckRun]:
    """What each of the commands was just found to do to these files. Empty unless all are known.

    A command may need what an earlier one builds, so none is left out alone.
    """
    found: list[CheckRun] = []
    for line in must_pass if runner.reuse_since is not None and not runner.chosen else ():
        with suppress(KeyError, TypeError, ValueError):
            entry = runner.history.judgement(_key(line, change.after))
            check = CheckRun(*entry["check"])
            check = check._replace(findings=list(map(Finding._make, check.findings)))
            if _still_holds(entry, check, change, must_pass[line], suite, runner):
                found.append(check)
    return found if len(found) == len(must_pass) else []


def _still_holds(
    entry: dict[str, Any],
    check: CheckRun,
    change: Change,
    must_pass: bool,
    suite: SuiteFiles,
    runner: SuiteRunner,
) -> bool:
    if not 0 <= time.time() - entry["at"] < _FRESH_SECONDS:
        return False
    kinds = {finding.kind for finding in check.findings}
    differing = {path for path, _ in entry["base"].items() ^ _base(change).items()}
    if check.passed and not kinds & (FAULTS | DOUBTS):
        # Everything passes, so another base matters only if it had other tests.
        return not differing or differing.isdisjoint(OldTests(change, suite).changed)
    # A later command may have mended what lies outside the files, such as an old build.
    is_mendable = kinds & {*FAULTS, "inconclusive"} and entry["at"] < (runner.reuse_since or 0)
    if is_mendable or entry["environment"] != runner.environment():
        return False
    if must_pass != entry["must_pass"]:
        return False
    is_same_base = all(matches(_NOT_CODE, path) and path not in suite for path in differing)
    return is_same_base or (must_pass and bool(kinds & FAULTS))


def _base(change: Change) -> dict[str, str]:
    """How the base differs from the changed files."""
    edits = change.accepted.changes_since(change.after)
    return {path: str(file) for path, file in edits.items() if not change.after.ignores(path)}


def _key(line: str, tree: Tree) -> str:
    """Only some callers see ignored files, so those and the kernel's own are left out."""
    unseen = {path for path in tree.edits if tree.ignores(path) and path not in tree.committed}
    files = {p: f for p, f in tree.files.items() if p not in unseen and not p.startswith(".kk/")}
    text = f"{line}\0{Tree(None, files, {}).key}"
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
