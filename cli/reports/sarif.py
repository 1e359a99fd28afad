"""SARIF 2.1.0, for code scanning and editors."""

import json
import re
from typing import Any
from urllib.parse import quote

from ...kernel.model.policy.schema import POLICY_FILE
from ...kernel.verify.check.report import Report
from ...kernel.verify.findings import TITLES, Finding
from ...protocol.version import VERSION

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def write(report: Report) -> None:
    kinds = [{"id": kind, "shortDescription": {"text": title}} for kind, title in TITLES.items()]
    notices = [{"level": "note", "message": _message(notice)} for notice in report.notices]
    run = {
        "tool": {"driver": {"name": "kk check", "version": VERSION, "rules": kinds}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "results": [
            _result(report, finding, fails)
            for _, fails, findings in report.sections()
            for finding in findings
        ],
    }
    print(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


def _result(report: Report, finding: Finding, fails: bool) -> dict[str, Any]:
    # An advisory rule is no fault in the code, only something to look at.
    is_reminder = finding.kind in ("advisory", "proving") and not fails
    place = {
        "artifactLocation": {
            "uri": quote(report.folder + (finding.path or POLICY_FILE)),
            "uriBaseId": "%SRCROOT%",
        },
        "region": {"startLine": finding.line or 1},
    }
    return {
        "ruleId": finding.kind,
        "kind": "review" if is_reminder else "fail",
        "level": "error" if fails else "none" if is_reminder else "warning",
        "message": _message("\n\n".join(filter(None, (finding.message, finding.output)))),
        "locations": [{"physicalLocation": place}],
    }


def _message(text: str) -> dict[str, str]:
    """Even in plain text, SARIF takes ``{0}`` for a placeholder and ``[a](b)`` for a link."""
    unlinked = re.sub(r"[\[\]\\]", r"\\\g<0>", text) if "](" in text else text
    return {"text": re.sub("[{}]", r"\g<0>\g<0>", unlinked)}
