from ...protocol.client import Record
from ...protocol.text import passage_place
from ..output import say, style, text
from .code import definition


def recall(reply: Record) -> None:
    if reply.text is not None:
        say(reply.text)
        return
    if reply.constraints:
        say(style("Rules", "bold"))
        for rule in reply.constraints:
            _rule(rule)
        say()
    if reply.answer:
        say("\n".join(reply.answer))
    elif reply.files:
        say(style("Files", "bold"))
        for file in reply.files:
            _file(file)
    if reply.symbols and not reply.answer:
        say()
        say(style("Symbols", "bold"))
        for symbol in reply.symbols:
            definition(symbol)
    if reply.files or reply.answer:
        say()
    for rank, hit in enumerate(reply.results, 1):
        _result(rank, hit)
    if reply.nothing_relevant and not reply.answer:
        say(f"Nothing {'else ' * bool(reply.constraints or reply.files)}relevant is known.")
    if reply.results_omitted:
        say(style(f"Results that did not fit the budget: {reply.results_omitted}.", "dim"))
    if reply.explanation:
        _explanation(reply)
    for notice in reply.notices:
        say(style("note:", "yellow"), notice)


def _rule(rule: Record) -> None:
    source = rule.get("source") or rule.get("origin") or "set by hand"
    notes = [
        f"{source}:{rule.line}" if rule.get("line") else source,
        "enforced" if rule.get("enforced") else "advisory",
        rule.get("applies_to") and f"for {' '.join(rule.applies_to)}",
        rule.get("via") and f"through {rule.via}",
    ]
    words, _, code = rule.text.partition("\n")
    say(style("!", "yellow"), words, style(f"({', '.join(filter(None, notes))})", "dim"), indent=2)
    if code:
        say(code, indent=4)
    _stale(rule)


def _stale(hit: Record) -> None:
    if stale := hit.get("stale"):
        say(style(f"stale: {stale.reason}", "yellow"), indent=4)


def _file(file: Record) -> None:
    symbols = [f"{symbol.name}:{symbol.line}" for symbol in file.symbols]
    say(style(file.path, "cyan"), symbols or None, indent=2)
    say(style(" · ".join(file.why), "dim"), indent=4)
    if commit := file.commit:
        say(style(f"like {commit.id[:8]} of {commit.at[:10]}:", "dim"), commit.subject, indent=4)
    for lesson in file.lessons:
        recurs = lesson.code and f"({lesson.code}, in {lesson.times} sessions)"
        say(style("failed before:", "yellow"), lesson.text.partition("\n")[0], recurs, indent=4)
        _stale(lesson)
        if lesson.resolution:
            say(style("passed after:", "green"), _indented(lesson.resolution, 6), indent=4)


def _result(rank: int, hit: Record) -> None:
    label = {"claim": "fact", "constraint": "rule", "session": "session"}.get(hit.kind)
    say(style(f"{rank:2}.", "bold"), label and style(label, "green"), _indented(hit.text, 4))
    source = hit.get("source")
    notes = [
        passage_place(source, hit.get("line"), hit.ref),
        hit.get("untrusted") and "fetched from the web, untrusted",
        hit.get("rests_on") and f"rests on {', '.join(hit.rests_on)}",
        hit.get("heading"),
        hit.get("applies_to") and f"only for {' '.join(hit.applies_to)}",
        hit.get("speaker"),
        hit.get("verdict"),
        (hit.get("at") or hit.get("valid_from") or "")[:10],
        hit.get("valid_to") and f"{hit.status} on {hit.valid_to[:10]}",
        hit.get("outdated") and "what it says has since been replaced",
        hit.get("duplicates") and f"said {len(hit.duplicates) + 1} times",
        hit.ref if not (source and (hit.ref or "").startswith(source)) else None,
        hit.get("origin"),
        hit.id,
    ]
    say(style(" · ".join(filter(None, notes)), "dim"), indent=4)
    _stale(hit)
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
