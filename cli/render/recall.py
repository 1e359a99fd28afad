from ...protocol.client import Record
from ..output import say, style, text


def recall(reply: Record) -> None:
    if reply.text is not None:
        say(reply.text)
        return
    if reply.constraints:
        say(style("Rules", "bold"))
        for rule in reply.constraints:
            via = rule.get("via") and style(f"(through {rule.via})", "dim")
            origin = rule.get("origin") and style(f"({rule.origin})", "dim")
            say(style("!", "yellow"), _indented(rule.text, 2), via or origin, indent=2)
        say()
    for rank, hit in enumerate(reply.results, 1):
        _result(rank, hit)
    if reply.nothing_relevant:
        say(f"Nothing {'else ' * bool(reply.constraints)}relevant is known.")
    if reply.results_omitted:
        say(style(f"Results that did not fit the budget: {reply.results_omitted}.", "dim"))
    if reply.explanation:
        _explanation(reply)
    for notice in reply.notices:
        say(style("note:", "yellow"), notice)


def _result(rank: int, hit: Record) -> None:
    label = {"claim": "fact", "constraint": "rule"}.get(hit.kind)
    say(style(f"{rank:2}.", "bold"), label and style(label, "green"), _indented(hit.text, 4))
    source = hit.get("source")
    notes = [
        f"{source}:{hit.line}" if source and hit.get("line") else source,
        hit.get("heading"),
        hit.get("speaker"),
        (hit.get("at") or hit.get("valid_from") or "")[:10],
        hit.get("valid_to") and f"{hit.status} on {hit.valid_to[:10]}",
        hit.get("outdated") and "the value that it gave has since changed",
        hit.get("duplicates") and f"said {len(hit.duplicates) + 1} times",
        hit.ref if not (source and (hit.ref or "").startswith(source)) else None,
        hit.get("origin"),
        hit.id,
    ]
    say(style(" · ".join(filter(None, notes)), "dim"), indent=4)
    if why := hit.get("why"):
        signals = sorted(why.signals.items(), key=lambda signal: -abs(signal[1]))
        say(style("found by", "cyan"), why.channels, why.path and f"({why.path})", indent=4)
        say(style("ranked by", "cyan"), [f"{name} {part:+}" for name, part in signals], indent=4)


def _explanation(reply: Record) -> None:
    explanation = reply.explanation
    say()
    for label, value in {
        "terms": explanation.terms,
        "entities": [f"{entity.name} ({entity.reason})" for entity in reply.entities],
        "period": " to ".join(map(text, explanation.period or ())),
        "candidates": [f"{name} {count}" for name, count in explanation.candidates.items()],
        "bounds hit": "; ".join(explanation.bounds_hit),
    }.items():
        say(style(f"{label}:", "cyan"), value or "none")


def _indented(lines: str, indent: int) -> str:
    return lines.replace("\n", "\n" + " " * indent)


RENDERERS = {"recall": recall}
