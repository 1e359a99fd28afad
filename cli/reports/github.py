"""Workflow commands, which GitHub Actions shows beside the lines of a pull request."""

from itertools import groupby

from ...kernel.verify.check.report import Report
from ...kernel.verify.findings import TITLES, Finding
from ..output import text

_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def write(report: Report) -> None:
    for kind, fails, findings in report.sections():
        level = "error" if fails else "notice" if kind in ("advisory", "proving") else "warning"
        for finding in _one_for_each_file(findings) if kind == "advisory" else findings:
            message = "\n\n".join(filter(None, (finding.message, finding.output)))
            file = finding.path and report.folder + finding.path
            _command(level, message, file=file, line=finding.line, title=TITLES[kind])
    for notice in (*report.notices, report.summary):
        _command("notice", notice, title="kk check")


def _one_for_each_file(findings: list[Finding]) -> list[Finding]:
    """GitHub shows only ten annotations of a level."""
    by_file = groupby(sorted(findings, key=lambda f: (f.path, f.line or 0)), lambda f: f.path)
    return [
        Finding("advisory", path, None, "\n".join(f"{f.line}: {f.message}" for f in stated))
        for path, stated in by_file
    ]


def _command(name: str, message: str, **properties: object) -> None:
    given = (f"{k}={text(v).translate(_IN_A_PROPERTY)}" for k, v in properties.items() if v)
    print(f"::{name} {','.join(given)}::{text(message).translate(_IN_A_MESSAGE)}")
