"""What ``kk check`` reports."""

from dataclasses import asdict
from typing import Any, NamedTuple

from ....protocol.text import counted
from ..findings import TITLES, Finding, Kind, Verdict


class Report(NamedTuple):
    #: None in a folder without git, which is judged as it stands.
    base: str | None
    merge_base: str | None
    #: Where the project lies in its repository: empty, or ending in a slash.
    folder: str
    changed: tuple[str, ...]
    verdict: Verdict
    #: The verdict's findings, divided by whether they fail the command.
    failures: list[Finding]
    remarks: list[Finding]
    notices: list[str]

    @property
    def summary(self) -> str:
        verdict = self.verdict
        failures = counted(len(self.failures), "failure") if self.failures else "no failure"
        files = counted(len(self.changed), "changed file")
        compared = f"in {files}, against {self.base}" if self.base else "in a folder without git"
        said = f"{verdict.verification.capitalize()}: {failures} {compared}."
        if ran := verdict.tests["ran"]:
            said += f" {counted(ran, 'test')} ran."
        if by_status := [check for check in verdict.checks if check.tests_ran is None]:
            passed = sum(check.passed for check in by_status)
            said += f" {passed} of {counted(len(by_status), 'check')} passed, by exit status."
        if verdict.citations:
            said += f" {verdict.citations_summary}"
            if not verdict.checks:
                return said
        return f"{said} {verdict.reason}" if verdict.verification == "unverified" else said

    def sections(self) -> list[tuple[Kind, bool, list[Finding]]]:
        """The findings of each kind, with whether they fail the change. The gravest come first."""
        return [
            (kind, fails, found)
            for fails, findings in ((True, self.failures), (False, self.remarks))
            for kind in TITLES
            if (found := [finding for finding in findings if finding.kind == kind])
        ]

    def to_json(self) -> dict[str, Any]:
        shown = ("command", "passed", "exit_code", "seconds", "backend", "tests_ran")
        return {
            "verification": self.verdict.verification,
            "reason": self.verdict.reason,
            "tests": self.verdict.tests,
            **{name: value for name, value in self._asdict().items() if name != "verdict"},
            "checks": [{n: getattr(check, n) for n in shown} for check in self.verdict.checks],
            "citations": [asdict(citation) for citation in self.verdict.citations],
            "failures": [finding.to_json() for finding in self.failures],
            "remarks": [finding.to_json() for finding in self.remarks],
        }
