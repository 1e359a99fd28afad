"""For a person at a terminal, or an agent."""

from ...kernel.services.check.report import TITLES, Finding, Report
from ...ontology.sharing.format import FOLDER
from ..output import say, style

_MOST_ADVISORY = 15


def write(report: Report) -> None:
    # What fails comes last, where the eye is when the output stops.
    for kind, fails, findings in reversed(report.sections()):
        say(style(TITLES[kind], "red" if fails else "bold"))
        shown = _nearest(findings) if kind == "advisory" else findings
        for finding in shown:
            _finding(finding)
        if more := len(findings) - len(shown):
            say(style(f"{more} not shown. `--format markdown` lists all.", "dim"), indent=2)
        say()
    for notice in report.notices:
        say(style("Note:", "yellow"), notice)
    if not report.failures:
        say(style(report.summary, "green"))


def _nearest(advisory: list[Finding]) -> list[Finding]:
    """Of many, an instruction file's rules for the whole project are left out, as every
    change would repeat them."""
    if len(advisory) <= _MOST_ADVISORY:
        return advisory
    near = (f for f in advisory if f.rule and (f.rule.applies_to or f.path.startswith(FOLDER)))
    return list(near)[:_MOST_ADVISORY]


def _finding(finding: Finding) -> None:
    say(style(f"{finding.place}:", "yellow"), finding.message.replace("\n", "\n  "), indent=2)
    if finding.output:
        say("| " + finding.output.replace("\n", "\n| "), indent=4)
