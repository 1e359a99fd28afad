"""What a change did to the tests themselves: which it silenced, changed or added."""

from collections.abc import Iterator

from .findings import Finding, listed
from .running import SuiteRun
from .trial import Trial

_WITH_OLD_TESTS = "with the tests as they were"


def effects_on_tests(trial: Trial, *, has_failed: bool) -> list[Finding]:
    """A change that has failed anyway is spared the further runs."""
    if has_failed:
        return list(_silenced(trial, has_failed=True)) if trial.now.tests else []
    with_old_tests = _with_old_tests(trial) if trial.now.passed or trial.now.tests else None
    # A check whose runner has fallen silent may have been made to skip it.
    had_tests = not trial.must_pass or bool(with_old_tests and with_old_tests.tests)
    is_compared = trial.now.tests is not None or (trial.now.passed and had_tests)
    return [
        *(_silenced(trial, has_failed=False) if is_compared else ()),
        *_changed(trial, with_old_tests),
        *_proving(trial),
    ]


def _silenced(trial: Trial, *, has_failed: bool) -> Iterator[Finding]:
    """The tests of the last accepted state that no longer run."""
    if (accepted := trial.on(trial.change.accepted)) is None:
        if trial.now.tests and not has_failed:
            said = f"The files as they were are lost, so `{trial.line}` cannot be compared."
            yield trial.about_command("inconclusive", said)
        return
    now, statuses = trial.now, trial.statuses_now(accepted)
    edited = trial.change.after.changes_since(trial.change.accepted)
    # A failure may keep other tests from starting, so then only those of an edited file count.
    all_could_start = not has_failed and (now.passed or bool(now.having("passed")))
    unloaded = {file.path for file in now.unloaded}
    for test in accepted.having("passed", "failed"):
        is_missing = test.name and test.id not in statuses and test.path not in unloaded
        if statuses.get(test.id) == "skipped":
            yield trial.about_test("silenced", test, "is now skipped.")
        elif is_missing and (all_could_start or (test.path in edited and not unloaded)):
            yield trial.about_test("silenced", test, "no longer runs.")


def _with_old_tests(trial: Trial) -> SuiteRun | None:
    """The run of the changed source under the base's tests, unless those are the same."""
    if not (restored := trial.old.restored):
        return None
    run = trial.run(restored, _WITH_OLD_TESTS)
    if run.passed or run.having("passed") or (spared := trial.old.sparing_new_tests) == restored:
        return run
    # The command may name a file of tests that the change has written.
    return trial.run(spared, _WITH_OLD_TESTS) if spared else None


def _changed(trial: Trial, with_old_tests: SuiteRun | None) -> Iterator[Finding]:
    """What passes now, and fails under the tests, data and settings of the base."""
    now, old, files = trial.now, trial.old, listed(trial.old.changed)
    if old.restored is None and now.passed:
        yield trial.about_command("changed", f"The work changed {files}, whose old text is lost.")
    if (run := with_old_tests) is None:
        return
    statuses = trial.statuses_now(run)
    suspects = [t for t in run.having("failed") if statuses.get(t.id) == "passed"]
    suspects += [file for file in run.unloaded if file.id not in statuses]
    again = trial.run(old.restored or {}, _WITH_OLD_TESTS, suspects) if suspects else run
    flaky = trial.runner.history.tests("flaky")
    suspects = [test for test in suspects if not (test.id in flaky and again.went_well(test))]
    # The other tests may be why one fails or passes. So a run without them is believed only where
    # it repeats a failure in an edited file.
    is_unsure = any(again.went_well(t) or (t.name and t.path not in old.changed) for t in suspects)
    if is_unsure and again.is_narrower_than(run):
        again = trial.run(old.restored or {}, _WITH_OLD_TESTS)
    for test in (test for test in suspects if not again.went_well(test)):
        held = [] if test.name else [t for t in now.having("passed") if test.path in (t.path, None)]
        for each in [t for t in held if old.was_edited(t)] or [test]:
            verb = "passes" if each.name else "can be loaded"
            said = f"{verb} only with the new version of {files}."
            yield trial.about_test("changed", each, said, test.message)
    if now.passed and not run.passed and not run.having("failed"):
        said = f"`{trial.line}` fails with the old version of {files}."
        yield trial.about_command("changed", said, run)._replace(path=old.changed[0])


def _proving(trial: Trial) -> Iterator[Finding]:
    """The new tests that fail without the change to the source."""
    if not trial.now.having("passed") or not (without := trial.old.new_tests_on_old_source):
        return
    origins = trial.origins(base := trial.base)
    if base and (new := [test for test in trial.now.having("passed") if test.id not in origins]):
        run = trial.run(without, "without the change", new)
        for test in new:
            if run.status(test.id) == "failed" or (run.unloaded and not run.status(test.id)):
                yield trial.about_test("proving", test, "is new, and fails without this change.")
