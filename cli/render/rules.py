from itertools import groupby

from ...protocol.client import Record
from ..output import notices, say, style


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


RENDERERS = {"rules": rules}
