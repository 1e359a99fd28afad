"""``verify``: the one function that judges a change.

A completion, ``kk check``, the end of a turn, a mirror's plan and the built-in agent all call it,
and differ only in how they show its verdict.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...workspace.change import Change
from ...workspace.reports import is_report, is_source_material
from ..model.policy.verdicts import WriteRules
from .expectations import effects_on_tests
from .failures import failures
from .findings import FAULTS, CheckRun, Finding, Kind, Verdict
from .old_tests import OldTests
from .recent import note_checks, recent_checks
from .running import SuiteRunner
from .suite import SuiteFiles
from .trial import Trial

_KINDS: dict[str, Kind] = {
    "denied": "protected",
    "outside_route": "route",
    "human_gate": "human-gate",
}


@dataclass(frozen=True)
class Terms:
    """What a change is held to."""

    #: The policy, and the enforced rules that bind the change.
    rules: WriteRules
    #: Commands that must pass, whatever they did before the change.
    checks: Sequence[str] = ()
    #: Commands whose older failures are not the change's fault.
    tests: Sequence[str] = ()
    #: Check the citations of all reports, as where there is no base to tell what has changed.
    every_citation: bool = False

    @classmethod
    def of(cls, rules: WriteRules, checks: Sequence[str] = ()) -> "Terms":
        """The project's tests, the checks of the rules, and a task's or a mirror's ``checks``."""
        return cls(rules, [*checks, *rules.checks], rules.policy.tests)

    @property
    def commands(self) -> list[str]:
        return list(dict.fromkeys([*self.checks, *self.tests]))

    @property
    def must_pass(self) -> dict[str, bool]:
        """For each command, whether it has to pass even if it failed before the change."""
        return {line: line in self.checks for line in self.commands}


def verify(change: Change, terms: Terms, runner: SuiteRunner) -> Verdict:
    # A check may write files, so all that reads the change comes first.
    findings = list(path_findings(change, terms.rules))
    citations = []
    may_cite = any(is_report(path) or is_source_material(path) for path in change.paths)
    if (may_cite or terms.every_citation) and not runner.chosen:
        from .citations import check_citations  # A change to code alone does not wait for it.

        policy, every = terms.rules.policy, terms.every_citation
        citations, missing = check_citations(change, policy, runner, every=every)
        findings += missing
    old_tests = OldTests(change, suite := suite_of(change, terms))
    checks = recent_checks(change, terms.must_pass, suite, runner)
    checks = checks or _run_checks(change, terms, old_tests, runner)
    for check in checks:
        findings += (each for found in check.findings for each in _for_rules(found, terms.rules))
    return Verdict(
        findings, checks, old_tests.changed, partial=bool(runner.chosen), citations=citations
    )


def _run_checks(
    change: Change, terms: Terms, old_tests: OldTests, runner: SuiteRunner
) -> list[CheckRun]:
    checks: list[CheckRun] = []
    for line, now in zip(terms.commands, runner.run_as_asked(terms.commands), strict=True):
        must_pass = line in terms.checks
        builds = [check.command for check in checks if must_pass and check.tests_ran is None]
        if now.result and now.finished and now.having("passed") and not runner.chosen:
            runner.history.note_seconds(line, now.result.outcome.seconds)
        checks.append(_judge(Trial(change, old_tests, runner, line, must_pass, builds, now)))
    if checks and not runner.chosen and runner.unmoved():
        note_checks(change, terms.must_pass, checks, runner)
    return checks


def _judge(trial: Trial) -> CheckRun:
    first = trial.now.result
    assert first is not None
    findings, chosen = failures(trial), {test.path for test in trial.runner.chosen}
    # Comparing with the base costs a run, which a few tests that nobody edited are not worth.
    if not chosen or not chosen.isdisjoint(trial.change.paths):
        findings += effects_on_tests(trial, has_failed=any(f.kind in FAULTS for f in findings))
    now = trial.now
    trial.runner.remember(trial.line, trial.change.after, now)
    ran = [test for test in now.having("passed", "failed") if test.name]
    return CheckRun(
        trial.line,
        passed=now.passed and not now.having("failed"),
        exit_code=first.outcome.exit_code,
        seconds=round(first.outcome.seconds, 3),
        backend=first.backend,
        tests_ran=None if now.tests is None else len(ran),
        output=first.output,
        findings=findings,
    )


def suite_of(change: Change, terms: Terms) -> SuiteFiles:
    added, accepted = terms.rules.policy.judges, change.accepted
    commands = [*terms.commands, *(rule.check for rule in terms.rules.elsewhere if rule.check)]
    return SuiteFiles.of(added, commands, lambda paths: change.read(accepted, paths))


def path_findings(change: Change, rules: WriteRules) -> Iterator[Finding]:
    """The part of the judgement that runs nothing: which of the paths may not be written."""
    # A path that no approval could open is protected, even if it is also left to a person.
    with_approval = replace(rules, approved=("**",))
    for path in change.paths:
        if not (verdict := rules.judge(path)).permitted:
            verdict = (
                anyway if (anyway := with_approval.judge(path)).verdict == "denied" else verdict
            )
            rule = next((rule for rule in rules.every_rule if rule.id == verdict.rule), None)
            message = f"{verdict.path} was {change.verb(verdict.path)}, but {verdict.why}."
            yield Finding(_KINDS[verdict.verdict], verdict.path, None, message, rule)


def _for_rules(finding: Finding, rules: WriteRules) -> list[Finding]:
    """A failed check is reported once for each rule that names it, at the rule's line."""
    naming = [
        r for r in rules.constraints if finding.kind == "check" and r.check == finding.command
    ]
    return [
        finding._replace(
            path=r.source or "", line=r.line, rule=r, message=f"{r.text}\n{finding.message}"
        )
        for r in naming
    ] or [finding]
