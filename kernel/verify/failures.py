"""Whose fault a failure is: the change's, the base's, or nobody's because the test is flaky."""

import re
from collections.abc import Iterator, Sequence

from .findings import FAULTS, Finding, listed
from .runners import TestResult, runners_in
from .running import SuiteRun
from .suite import names_dependencies
from .trial import Trial

_NOT_FOUND = 127
_TRIES_IF_FLAKY, _TRIES_IF_TIMED = 3, 2
_CAUSE_CHARACTERS = 200
#: The name or the message of a test that a busy machine may fail.
_TIMED = re.compile(
    r"(?i)time.?out|timed.out|timing|elapsed|deadline|duration|latency|sleep|seconds"
    r"|(?<![a-z])(?:took|slow|fast|race|concurrent)(?:er|ly)?(?![a-z])"
    r"|\d\.\d+\)? (?:[<>]|(?:not|to be) (?:less|greater))"
)
_STACK = re.compile(r'^\s*(?:at |File ").*', re.MULTILINE)
#: What a tool prints after the line that says why it failed.
_ADVICE = re.compile(r"(?i)^\W*$|for (?:help|more)|complete log|^\W*(?:make\S*: \*\*\*|ELIFECYCLE)")
_REMEDIES = {
    "local": "Install what the tests need, or correct the command in the policy.",
    "sandbox": "Install what the tests need. The sandbox has no network and hides the home "
    "folder: name a folder under `[sandbox] expose`, or choose `kk init --backend local`.",
    "vm": "The VM has only what its image holds. Add to that, or choose another back end.",
}


def failures(trial: Trial) -> list[Finding]:
    found = list(_failed_tests(trial))
    return found if any(f.kind in FAULTS for f in found) else [*found, *_ending(trial)]


def _failed_tests(trial: Trial) -> Iterator[Finding]:
    if not (failed := trial.now.having("failed")):
        return
    is_news = not {test.id for test in failed} <= trial.runner.history.tests("failing").keys()
    again = trial.again_beside_base(failed) if is_news else None
    origins = trial.origins(base := trial.base)
    older = [test for test in failed if test.id in origins and origins[test.id].status == "failed"]
    unknown = [t for t in failed if t.id not in origins and _was_out_of_reach(t, base, trial.now)]
    flaky = _recovered(trial, _less(failed, [*older, *unknown]), again)
    broken = _less(failed, [*older, *unknown, *flaky])
    on_base, recovered = _excused(trial, [test for test in broken if test.id in origins])
    older, flaky = [*older, *on_base], [*flaky, *recovered]
    broken = _less(broken, [*older, *flaky])
    if any(map(names_dependencies, trial.change.paths)):
        # The base ran with the packages that are installed now, which the change may have chosen.
        known = trial.runner.history.tests("failing")
        unknown += [test for test in older if test.id not in known]
        older = _less(older, unknown)
    trial.runner.history.note("failing", older)
    trial.runner.history.note("broken", broken)
    yield from _broken(trial, broken, [test for test in broken if test.id not in origins])
    for test in flaky:
        yield trial.about_test("flaky", test, "failed, and passed when it was run again.")
    for test in older:
        yield trial.about_test("failing-before", test, "fails, as it did before this change.")
    if trial.must_pass and not broken and (older or unknown):
        names = listed([test.id for test in (*older, *unknown)])
        yield trial.about_command("check", f"`{trial.line}` must pass, and fails at {names}.")
    elif unknown and trial.now.having("passed"):
        said = f"It is not known whether {listed([test.id for test in unknown])} failed before: "
        said += "the base could not run it, or ran it with the packages that the change names."
        yield trial.about_command("inconclusive", said)


def _was_out_of_reach(test: TestResult, base: SuiteRun | None, now: SuiteRun) -> bool:
    """Whether the base broke off before it came to the test, so that its result is not known."""
    if base is None or (base.passed and not base.unloaded):
        return False
    is_aborted = not base.having("passed") and (base.tests is None or bool(base.unloaded))
    is_unloaded = test.path in {file.path for file in base.unloaded}
    return is_aborted or is_unloaded or base.starts < now.starts


def _recovered(
    trial: Trial, suspects: Sequence[TestResult], made: SuiteRun | None
) -> list[TestResult]:
    """Those that pass when they run again. Their passes replace the failures in the trial.

    ``made`` is the first such run, if it has been made already.
    """
    known, recovered = trial.runner.history.tests("flaky"), list[TestResult]()
    trying, again = suspects, trial.now
    for _ in range(_TRIES_IF_FLAKY):
        if trying:
            again, made = made or trial.run({}, "again", trying), None
            recovered += filter(again.went_well, trying)
            trying = [test for test in _less(trying, recovered) if test.id in known]
    if again.is_narrower_than(trial.now) and any(test.id not in known for test in recovered):
        # A test that passes alone and fails among the others was broken by one of those.
        again = trial.run({}, "again")
        recovered = [test for test in recovered if test.id in known or again.went_well(test)]
    if recovered:
        trial.runner.history.note("flaky", recovered)
        tests = {test.id: test for test in again.having("passed")} | {**(trial.now.tests or {})}
        tests |= {test.id: test._replace(status="passed") for test in recovered}
        passed = again.passed or bool(again.having("failed"))
        trial.now = trial.now._replace(tests=tests, passed=passed, finished=again.finished)
    return recovered


def _excused(
    trial: Trial, blamed: Sequence[TestResult]
) -> tuple[list[TestResult], list[TestResult]]:
    """Of the tests that passed on the base, those that fail there after all, and the flaky ones."""
    older, flaky = list[TestResult](), list[TestResult]()
    timed = [t for t in blamed if _TIMED.search(f"{t.name} {_STACK.sub('', t.message)}")]
    # A pass that is only remembered is tried again, since a server may have gone down since.
    doubted = blamed if trial.base and trial.base.result is None else timed
    for _ in range(_TRIES_IF_TIMED):
        on_base, is_narrower = _failing_on_base(trial, doubted, only=doubted)
        timed = _less(timed, on_base)
        if on_base and is_narrower:
            # A test that relies on others fails alone on either side, so only whole runs can tell.
            flaky += _recovered(trial, on_base, trial.run({}, "again"))
            on_base, _ = _failing_on_base(trial, _less(on_base, flaky))
        older += on_base
        flaky += _recovered(trial, timed, None)
        timed = doubted = _less(timed, flaky)
    return older, flaky


def _failing_on_base(
    trial: Trial, tests: Sequence[TestResult], only: Sequence[TestResult] = ()
) -> tuple[list[TestResult], bool]:
    """Those that fail when the base runs once more, and whether that run left other tests out."""
    replaced = trial.old.replacing(trial.change.before) if tests else None
    if replaced is None or trial.base is None:
        return [], False
    again = trial.run(replaced, "on the base", only)
    failing = [test for test in tests if again.status(test.id) == "failed"]
    return failing, again.is_narrower_than(trial.base)


def _broken(
    trial: Trial, broken: Sequence[TestResult], new: Sequence[TestResult]
) -> Iterator[Finding]:
    """A file that cannot be loaded or compiled breaks every test that it held."""
    worked = trial.base.having("passed") if trial.base else []
    lost = [test for test in worked if not trial.now.status(test.id)]
    for test in broken:
        if test.name:
            said = "is new, and fails." if test in new else "fails because of this change."
            yield trial.about_test("broken", test, said if trial.base else "fails.", test.message)
        else:
            held = [other for other in lost if test.path in (other.path, None)]
            lost = _less(lost, held)
            for each in held or [test]:
                yield trial.about_test("broken", each, "cannot be loaded.", test.message)


def _ending(trial: Trial) -> Iterator[Finding]:
    """What the command's exit status says beyond the results of its tests."""
    now, line = trial.now, trial.line
    if not now.passed and not (now.finished and now.having("failed")):
        if trial.must_pass or _got_further(trial.base, now):
            if trial.must_pass or not _passes_again(trial):
                ending = now.result.ending if now.result else ""
                yield trial.about_command("check", f"`{line}` failed. {ending}")
        elif now.finished and now.having("passed") and trial.base and trial.base.having("failed"):
            said = f"`{line}` fails after its tests, at a step that the base may not have reached."
            yield trial.about_command("inconclusive", said)
        elif now.finished and now.having("passed"):
            said = f"`{line}` fails outside its tests, as it did before this change."
            yield trial.about_command("failing-before", said)
        else:
            yield _cannot_run(trial)
    elif not now.finished:
        said = f"The test runner of `{line}` stopped before it had reported every test."
        yield trial.about_command("inconclusive", said)
    elif now.having("failed") and not now.having("passed"):
        yield _cannot_run(trial)
    elif now.tests is not None and not now.having("passed"):
        yield trial.about_command("inconclusive", f"`{line}` ran no test.")
    elif not now.passed and runners_in(line, trial.change, trial.runner.root)[now.starts or 1 :]:
        said = f"`{line}` stops at an older failure, and not all its test runners have reported. "
        said += "Mend that failure, or give each runner a line of its own under `tests:`."
        yield trial.about_command("inconclusive", said)


def _got_further(base: SuiteRun | None, now: SuiteRun) -> bool:
    if base is None or base.passed:
        return True
    return bool(base.having("passed")) and base.finished and not (now.finished and now.tests)


def _passes_again(trial: Trial) -> bool:
    """A command that was stopped at a limit would only be stopped again."""
    if trial.now.result and trial.now.result.outcome.stopped:
        return False
    again = trial.run({}, "again")
    if is_sound := again.passed and again.finished and not again.having("failed"):
        trial.now = again
    return is_sound


def _cannot_run(trial: Trial) -> Finding:
    result = trial.now.result
    assert result is not None
    if trial.now.tests == {} and trial.now.finished:
        return trial.about_command("inconclusive", f"`{trial.line}` ran no test.")
    messages = [trial.runner.redact(test.message) for test in trial.now.having("failed")]
    lines = "\n".join([result.output, *messages[:1]]).strip().split("\n")
    cause = next((line for line in reversed(lines) if not _ADVICE.search(line)), lines[-1])
    if stopped := result.outcome.refusal():
        said = f"`{trial.line}` does not finish, even without this change."
        return trial.about_command("inconclusive", f"{said} {stopped.message} {stopped.hint}")
    if not cause:
        cause = result.ending
    elif result.outcome.exit_code == _NOT_FOUND:
        cause = f"A program is missing: {cause}"
    cause = cause.removeprefix("E ").strip()[:_CAUSE_CHARACTERS].rstrip(".")
    said = f"`{trial.line}` cannot run, even without this change. {cause}."
    return trial.about_command("inconclusive", f"{said} {_REMEDIES[result.backend]}")


def _less(tests: Sequence[TestResult], others: Sequence[TestResult]) -> list[TestResult]:
    ids = {test.id for test in others}
    return [test for test in tests if test.id not in ids]
