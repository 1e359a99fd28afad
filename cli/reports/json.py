"""The report alone, whether or not it has failures. With ``--json`` those make it an error."""

import json

from ...kernel.verify.check.report import Report


def write(report: Report) -> None:
    print(json.dumps(report.to_json()))
