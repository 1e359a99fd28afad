"""What judging a change finds, and the verdict that the findings add up to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ...ontology.rules.rule import Rule
from ...protocol.text import counted

if TYPE_CHECKING:
    from ...sources.citations.checking import Citation

Kind = Literal[
    "broken",
    "check",
    "protected",
    "route",
    "unreadable",
    "citation",
    "silenced",
    "changed",
    "inconclusive",
    "human-gate",
    "failing-before",
    "flaky",
    "proving",
    "judge",
    "rule",
    "stale",
    "advisory",
]
Verification = Literal["verified", "unverified", "failed"]

#: Every kind, the gravest first.
TITLES: dict[Kind, str] = {
    "broken": "Broken tests",
    "protected": "Protected paths",
    "check": "Failed checks",
    "route": "Paths outside the task's route",
    "unreadable": "Files that cannot be read",
    "citation": "Citations that were not found",
    "silenced": "Silenced tests",
    "changed": "Changed expectations",
    "inconclusive": "Checks that showed nothing",
    "human-gate": "Paths that need a person's approval",
    "failing-before": "Failing before this change",
    "flaky": "Flaky tests",
    "proving": "New tests that fail without this change",
    "judge": "Changed tests and test settings",
    "rule": "Changed rules",
    "stale": "Knowledge made stale",
    "advisory": "Advisory rules",
}
#: These make a change ``failed``, and the next ones ``unverified``. The rest only inform.
FAULTS: frozenset[Kind] = frozenset({"broken", "check", "protected", "route", "unreadable"})
DOUBTS: frozenset[Kind] = frozenset(
    {"citation", "silenced", "changed", "inconclusive", "human-gate"}
)
#: The doubts about tests that the operator can settle by accepting the change.
FOR_REVIEW: frozenset[Kind] = frozenset({"silenced", "changed"})

NOTHING_RAN = (
    "There is no check to run and the policy names no tests, so nothing shows that the work is "
    "right. `kk init` finds a project's tests."
)
NOT_ALL_RAN = "Not all the tests have run."
_TEST_LISTS: tuple[Kind, ...] = (
    *("broken", "silenced", "changed", "failing-before", "proving", "flaky"),
)
_MOST_NAMED = 3


class Finding(NamedTuple):
    kind: Kind
    #: The changed file or the test's, or else the file that states the rule or the knowledge.
    path: str
    line: int | None
    message: str
    rule: Rule | None = None
    #: What a failed check printed, or a failed test's own message.
    output: str | None = None
    #: The test's id, and the command that shows the finding again.
    test: str | None = None
    command: str | None = None
    #: The change did not write this citation, though it may have altered its source.
    indirect: bool = False

    @classmethod
    def of(cls, kind: Kind, rule: Rule, message: str) -> "Finding":
        """A finding at the line that states the rule."""
        return cls(kind, rule.source or "", rule.line, message, rule)

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def subject(self) -> str:
        """The test, the command or the path that it is about."""
        return self.test or self.command or self.path

    def to_json(self) -> dict[str, Any]:
        told = ("text", "source", "line", "enforced", "check")
        return {**self._asdict(), "rule": self.rule and {n: getattr(self.rule, n) for n in told}}


class CheckRun(NamedTuple):
    """One command, as it ran on the changed files."""

    command: str
    passed: bool
    exit_code: int
    seconds: float
    backend: str
    #: None if no test runner reported, so that the command counts by its exit status alone.
    tests_ran: int | None
    output: str
    findings: Sequence[Finding]


class Verdict(NamedTuple):
    findings: Sequence[Finding]
    checks: Sequence[CheckRun]
    #: The tests, test data and test settings that the change edits, adds or removes.
    suite_changes: Sequence[str]
    #: Only some of the tests have run, so it may be ``failed`` but never ``verified``.
    partial: bool = False
    #: Those in the reports that the change edits, and those whose sources it alters.
    citations: Sequence["Citation"] = ()

    @property
    def verification(self) -> Verification:
        kinds = {finding.kind for finding in self.findings}
        if kinds & FAULTS:
            return "failed"
        return "unverified" if kinds & DOUBTS or self.partial or not self.checks else "verified"

    @property
    def reason(self) -> str | None:
        """Why the change is not verified."""
        grave = FAULTS if self.verification == "failed" else DOUBTS
        told = summary(finding for finding in self.findings if finding.kind in grave)
        if self.partial:
            return told or NOT_ALL_RAN
        return told or (None if self.checks else NOTHING_RAN)

    @property
    def citations_summary(self) -> str | None:
        counts = Counter(citation.verdict.replace("_", " ") for citation in self.citations)
        said = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        return f"Citations: {said}." if counts else None

    @property
    def tests(self) -> dict[str, Any]:
        ran = sum(check.tests_ran or 0 for check in self.checks)
        return tests_by_kind(ran, ((f.kind, f.test) for f in self.findings if f.test))


def tests_by_kind(ran: int, tests: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """The ``tests`` of a reply, from each test's kind of finding and its id."""
    found = dict.fromkeys(tests)
    lists = {k.replace("-", "_"): [id for kind, id in found if kind == k] for k in _TEST_LISTS}
    return {"ran": ran, **lists}


def summary(findings: Iterable[Finding]) -> str:
    """The messages of the first few findings of each kind, as one paragraph."""
    found, sentences = list(findings), list[str]()
    for kind in TITLES:
        messages = [*dict.fromkeys(f.message.replace("\n", " ") for f in found if f.kind == kind)]
        sentences += messages[:_MOST_NAMED]
        if more := messages[_MOST_NAMED:]:
            sentences.append(f"There {'are' if more[1:] else 'is'} {len(more)} more like that.")
    return " ".join(sentences)


def listed(paths: Sequence[str]) -> str:
    more = paths[_MOST_NAMED:]
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {counted(len(more), 'other')}" if more else "")
