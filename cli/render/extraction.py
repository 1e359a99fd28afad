"""``kk ontology extract``."""

from ...protocol.client import Record
from ..output import notices, say, style

_SHOWN = 60


def extracted(reply: Record) -> None:
    for finding in reply.findings[:_SHOWN]:
        sign = style("+", "green") if finding.status == "applied" else style("?", "yellow")
        say(sign, style(finding.kind.ljust(10), "dim"), finding.text)
    if (more := len(reply.findings) - _SHOWN) > 0:
        say(style(f"And {more:,} more, which --json lists.", "dim"))
    counts = {name: reply[name] for name in ("applied", "proposed", "known", "dropped", "unread")}
    summary = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    if any(finding.status == "dry_run" for finding in reply.findings):
        say(f"A dry run: {len(reply.findings):,} found, nothing changed.")
    else:
        say(f"{summary}." if summary else "The notes hold no lists, tables or rules to extract.")
    if reply.proposed:
        say(style("Review them with `kk ontology proposal list`.", "dim"))
    notices(reply)
