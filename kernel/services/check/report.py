"""What ``kk check`` finds."""

from typing import Any, Literal, NamedTuple

from ....ontology.rules.rule import Rule
from ....protocol.phrasing import counted

Kind = Literal[
    "protected", "check", "unreadable", "human-gate", "judge", "rule", "stale", "advisory"
]
#: These always fail a change. The others are for a reviewer, and fail it only on request.
FAULTS: frozenset[Kind] = frozenset({"protected", "check", "unreadable"})

TITLES: dict[Kind, str] = {
    "protected": "Protected paths",
    "check": "Failed checks",
    "unreadable": "Files that cannot be read",
    "human-gate": "Paths that need a person's approval",
    "judge": "Changed judges",
    "rule": "Changed rules",
    "stale": "Knowledge made stale",
    "advisory": "Advisory rules",
}


class Finding(NamedTuple):
    kind: Kind
    #: The changed file, or else the file that states the rule or the knowledge.
    path: str
    line: int | None
    message: str
    rule: Rule | None = None
    #: What a failed check printed.
    output: str | None = None

    @classmethod
    def of(cls, kind: Kind, rule: Rule, message: str, output: str | None = None) -> "Finding":
        """At the line that states the rule."""
        return cls(kind, rule.source or "", rule.line, message, rule, output or None)

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    def to_json(self) -> dict[str, Any]:
        told = ("text", "source", "line", "enforced", "check")
        return {**self._asdict(), "rule": self.rule and {n: getattr(self.rule, n) for n in told}}


class CheckRun(NamedTuple):
    command: str
    passed: bool
    exit_code: int
    seconds: float
    backend: str


class Report(NamedTuple):
    base: str
    merge_base: str | None
    #: Where the project lies in its repository: empty, or ending in a slash.
    folder: str
    changed: tuple[str, ...]
    checks: list[CheckRun]
    failures: list[Finding]
    remarks: list[Finding]
    notices: list[str]

    @property
    def summary(self) -> str:
        verdict = counted(len(self.failures), "failure") if self.failures else "No failure"
        passed = sum(check.passed for check in self.checks)
        ran = f" {passed} of {counted(len(self.checks), 'check')} passed." if self.checks else ""
        return (
            f"{verdict} in {counted(len(self.changed), 'changed file')}, against {self.base}.{ran}"
        )

    def sections(self) -> list[tuple[Kind, bool, list[Finding]]]:
        """The findings of each kind, with whether they fail the change. Those that do are first."""
        return [
            (kind, fails, found)
            for fails, findings in ((True, self.failures), (False, self.remarks))
            for kind in TITLES
            if (found := [finding for finding in findings if finding.kind == kind])
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            **self._asdict(),
            "checks": [check._asdict() for check in self.checks],
            "failures": [finding.to_json() for finding in self.failures],
            "remarks": [finding.to_json() for finding in self.remarks],
        }
