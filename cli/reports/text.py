"""For a person at a terminal, or an agent."""

from ...kernel.verify.check.report import Report
from ...kernel.verify.findings import TITLES, Finding
from ...sources.sharing.format import FOLDER
from ..output import say, style

_MOST_SHOWN, _OUTPUT_LINES = 15, 20


def write(report: Report) -> None:
    for kind, fails, findings in report.sections():
        say(style(TITLES[kind], "red" if fails else "bold"))
        shown = (_nearest(findings) if kind == "advisory" else findings)[:_MOST_SHOWN]
        outputs: set[str] = set()
        for finding in shown:
            _finding(finding, outputs)
        if more := len(findings) - len(shown):
            say(style(f"{more} not shown. `--json` lists all.", "dim"), indent=2)
        say()
    for notice in report.notices:
        say(style("Note:", "yellow"), notice)
    if not report.failures:
        is_verified = report.verdict.verification == "verified"
        say(style(report.summary, "green" if is_verified else "yellow"))


def _nearest(advisory: list[Finding]) -> list[Finding]:
    """Of many, those that the change may break are shown alone, if there are any.

    Otherwise an instruction file's rules for the whole project are left out, as every change would
    repeat them.
    """
    if len(advisory) <= _MOST_SHOWN:
        return advisory
    near = (f for f in advisory if f.rule and (f.rule.applies_to or f.path.startswith(FOLDER)))
    return [finding for finding in advisory if finding.output] or list(near)


def _finding(finding: Finding, outputs: set[str]) -> None:
    """``outputs`` holds what was printed already, as many tests may fail in the same words."""
    is_named = not finding.path or finding.message.startswith(finding.path)
    place = None if is_named and not finding.line else style(f"{finding.place}:", "yellow")
    say(place, finding.message.replace("\n", "\n  "), indent=2)
    if finding.output and (finding.output not in outputs or finding.kind == "advisory"):
        outputs.add(finding.output)
        lines = finding.output.splitlines()
        for line in lines[-_OUTPUT_LINES:] if finding.test else lines:
            say(f"| {line}", indent=4)
        if finding.kind == "broken":
            say(style(f"Run it again: {finding.command}", "dim"), indent=4)
