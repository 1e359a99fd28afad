"""Remembering, confirming and forgetting, and the lists of what is stale and of rules."""

from itertools import groupby
from textwrap import shorten

from ...protocol.client import Record
from ..output import notices, say, style


def remember(reply: Record) -> None:
    say("Remembered as" if reply.new else "Already known as", style(reply.id, "cyan"))
    if reply.anchors:
        say("Anchored to", reply.anchors)
    notices(reply)


def confirm(reply: Record) -> None:
    say("Confirmed", style(reply.id, "cyan"))
    if reply.anchors:
        say("Anchored to", reply.anchors)
    notices(reply)


def forget(reply: Record) -> None:
    what = reply.id if reply.forgotten == [reply.id] else f"{len(reply.forgotten)} memories"
    say(f"Erased {what}." if reply.erased else f"Forgot {what}. The audit keeps the text.")
    notices(reply)


def stale(reply: Record) -> None:
    for entry in reply.stale:
        name = f"{entry.source}:{entry.line}" if entry.get("source") else entry.id
        say(style(name, "cyan"), shorten(entry.text, 200, placeholder="…"))
        say(style(entry.reason, "yellow"), indent=2)
        if entry.kind == "citation":
            say(
                style(f"Correct the sentence, or if it holds: kk confirm {entry.id}", "dim"),
                indent=2,
            )
    if not reply.stale:
        say("Nothing is stale.")
    elif any(entry.kind not in ("line", "citation") for entry in reply.stale):
        say()
        say("If one still holds: kk confirm ID. If not: kk remember TEXT --replaces ID.")


def rules(reply: Record) -> None:
    for heading, group in groupby(reply.rules, _heading):
        say(style(heading, "bold"))
        for rule in group:
            _rule(rule)
            if stale := reply.stale.get(rule.id):
                say(style(f"stale: {stale['reason']}", "yellow"), indent=5)
        say()
    if not reply.rules:
        say("No rule. `kk rule add TEXT` sets one.")
    notices(reply)


def _heading(rule: Record) -> str:
    reach = f"for {' '.join(rule.applies_to)}" if rule.applies_to else None
    terms = (
        "enforced" if rule.enforced else "advisory",
        "only on request" if rule.on_request else reach,
        rule.via and f"through {rule.via}",
    )
    return f"{rule.source or 'Set by hand'} ({', '.join(filter(None, terms))})"


def _rule(rule: Record) -> None:
    say(style(f"{rule.line or '!':>4}", "yellow"), rule.text.replace("\n", "\n     "))
    if not rule.id.startswith("rule_"):
        terms = (
            rule.protects and f"protects {' '.join(rule.protects)}",
            rule.check and f"checked by `{rule.check}`",
            rule.id,
        )
        say(style(" · ".join(filter(None, terms)), "dim"), indent=5)


RENDERERS = {
    "remember": remember,
    "confirm": confirm,
    "forget": forget,
    "stale": stale,
    "rules": rules,
}
