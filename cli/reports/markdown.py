"""For a pull request's comment or a job's summary.

Users' text stands in code, the one place where GitHub makes no link, mention or markup of it.
"""

import re
from collections.abc import Iterator

from ...kernel.verify.check.report import Report
from ...kernel.verify.findings import TITLES, Finding
from ..output import text

#: GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000


def write(report: Report) -> None:
    outcome = "failed" if report.failures else report.verdict.verification
    print(f"## kk check: {outcome}\n\n{_block(report.summary)}")
    for notice in report.notices:
        print(f"\n{_block(notice)}")
    room = _MOST_CHARACTERS
    for kind, fails, findings in report.sections():
        title = f"{TITLES[kind]} ({len(findings)})"
        is_folded = kind == "advisory" and not fails
        print(f"\n<details><summary>{title}</summary>\n" if is_folded else f"\n### {title}\n")
        left_out = 0
        for item in ("\n".join(_item(finding)) for finding in findings):
            if len(item) < room:
                room -= len(item) + 1
                print(item)
            else:
                left_out += 1
        if left_out:
            print(f"- And {left_out} more, which `--json` lists.")
        if is_folded:
            print("\n</details>")


def _item(finding: Finding) -> Iterator[str]:
    yield f"- {_span(finding.place or finding.command or '')}"
    words = "\n\n".join(filter(None, (finding.message, finding.output)))
    yield from (f"  {line}" for line in _block(words).split("\n"))


def _span(words: str) -> str:
    ticks = _more_backticks_than(words, 1)
    return f"{ticks} {' '.join(text(words).splitlines())} {ticks}"


def _block(words: str) -> str:
    ticks = _more_backticks_than(words, 3)
    return f"{ticks}text\n{text(words)}\n{ticks}"


def _more_backticks_than(words: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))])
