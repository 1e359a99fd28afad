"""Edits of knowledge, proposals and extraction."""

from ...protocol import catalog
from ...protocol.client import Record
from ..output import notices, records, say, style, text
from .knowledge import evidence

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


_SIGNS = {"create": ("+", "green"), "update": ("~", "yellow"), "remove": ("-", "red")}
_OUTCOMES = {
    "applied": "Applied.",
    "unchanged": "Nothing changed, because it was already so.",
    "dry_run": "A dry run; nothing changed.",
    "proposed": "Proposed. Review it with `kk ontology proposal list`.",
}


def changes(listed: list[Record]) -> None:
    made = {change.label for change in listed if change.table == "Entity"}
    for change in listed:
        # An entity's own name, and an aspect beside its first claim, go without saying.
        implied = change.label in made if change.table == "Name" else change.table == "Aspect"
        if implied and change.action == "create" and len(listed) > 1:
            continue
        fields = {**change.before, **change.after} if change.action == "update" else {}
        moved = [
            f"{f}: {text(change.before.get(f))} -> {text(change.after.get(f))}" for f in fields
        ]
        kind = change.after.get("kind") == "constraint" and "constraint"
        what = style(kind or change.table.lower(), "dim")
        say(
            style(*_SIGNS[change.action]),
            what,
            change.label,
            style(moved and f"({text(moved)})", "dim"),
        )


def edited(reply: Record) -> None:
    changes(reply.changes)
    version = reply.get("version") and f"version {reply.version}"
    say(_OUTCOMES[reply.status], style(reply.get("id"), "cyan"), version)
    notices(reply)


def applied(reply: Record) -> None:
    if len(reply.changes) > 50 and reply.status == "applied":
        say([f"{what}: {count}" for what, count in reply.counts.items()])
        reply = Record({**reply, "changes": []})
    edited(reply)


def proposals(reply: Record) -> None:
    records(reply.proposals, "id", "status", "summary", "outcome", empty="No proposals.")
    if (more := reply.get("total", 0) - len(reply.proposals)) > 0:
        say(style(f"{more} more: raise --limit.", "dim"))


def proposal(reply: Record) -> None:
    filed = reply.proposal
    say(style(filed.summary, "bold"))
    say(filed.status, style(f"filed by {filed.actor}", "dim"), style(filed.created_at, "dim"))
    for label, value in (
        ("Reason:", filed.reason),
        ("Quote:", filed.quote),
        ("Outcome:", filed.outcome),
    ):
        if value:
            say(label, value)
    evidence(reply.evidence)
    changes(reply.changes)
    if reply.conflict:
        say(style("Conflict:", "red"), reply.conflict)


_NOUNS = ("entity", "aspect", "claim", "link", "assertion")


RENDERERS = {
    **{name: edited for name in catalog.commands("ontology") if name.split()[1] in _NOUNS},
    **{f"ontology proposal {verb}": proposals for verb in ("list", "apply", "reject")},
    "ontology apply": applied,
    "ontology consolidate": proposals,
    "ontology extract": extracted,
    "ontology proposal show": proposal,
    "rule add": edited,
    "rule remove": edited,
}
