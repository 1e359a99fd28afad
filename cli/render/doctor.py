from collections import Counter
from itertools import groupby

from ...protocol.client import Record
from ..output import say, style

_COLOURS = {"ok": "green", "error": "red"}


def doctor(reply: Record) -> None:
    for area, findings in groupby(reply.findings, lambda found: found.area):
        say(style(area, "bold"))
        for found in findings:
            label = found.status.replace("_", " ").ljust(10)
            code = None if found.status == "ok" else style(f"[{found.code}]", "dim")
            say(style(label, _COLOURS.get(found.status, "yellow")), found.message, code, indent=2)
            if found.hint:
                say(found.hint, indent=13)
    counts = Counter(found.status for found in reply.findings)
    tally = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())
    say(style("Healthy:", "green") if reply.healthy else style("Not healthy:", "red"), f"{tally}.")


RENDERERS = {"doctor": doctor}
