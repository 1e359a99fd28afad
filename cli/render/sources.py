"""What comes in and goes out: sync, share, import and export."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ...protocol.client import Record
from ...protocol.text import clipped, counted
from ..output import notices, say, style


def sync(reply: Record) -> None:
    say(f"Following {totals(reply)}.")
    if files := reply.rule_files:
        more = f" and {len(files) - 5} more" if len(files) > 5 else ""
        say(style(f"Rules are read from {', '.join(files[:5])}{more}.", "dim"))
    if reasons := Counter(each.reason for each in reply.left_out):
        say(style("Left out of the index, as `kk sync --json` lists in full:", "dim"))
        for reason, count in reasons.most_common():
            first = next(each.path for each in reply.left_out if each.reason == reason)
            more = f" and {count - 1} more" if count > 1 else ""
            say(style(f"  {first}{more}: {reason}", "dim"))
    problems(reply.problems)
    say("Edits, pulls and changes of branch are noticed from now on. Try `kk recall TASK`.")


def problems(found: list[Record]) -> None:
    for problem in found:
        place = f"{problem.file}:{problem.line}" if problem.line else problem.file
        say(style(f"{place}:", "yellow"), problem.message, style(problem.hint, "dim"))


def citations(reply: Record) -> None:
    colours = {"supported": "green", "not_found": "red", "not_checkable": "yellow"}
    for each in reply.citations:
        verdict = style(each.verdict.replace("_", " "), colours[each.verdict])
        say(style(f"{each.path}:{each.line}", "cyan"), verdict, clipped(each.sentence, 200))
        say(each.reason, indent=2)
        if each.passage and each.verdict != "supported":
            say(style(f"{each.place}: {each.passage}", "dim"), indent=2)
    counts = [f"{n} {verdict.replace('_', ' ')}" for verdict, n in reply.counts.items()]
    say(f"Citations: {', '.join(counts)}." if counts else "No report cites anything.")


def totals(counts: Record) -> str:
    nouns = (n for n in ("rule", "document", "file", "commit") if counts[f"{n}s"] is not None)
    return ", ".join(counted(counts[f"{noun}s"], noun) for noun in nouns)


_MOST_LISTED = 20
_SINGULAR = {
    "facts": "fact",
    "rules": "rule",
    "links": "link",
    "entities": "entity",
    "memories": "memory",
}


def share(reply: Record) -> None:
    for path in reply.accepted:
        say(f"Accepted {path}.")
    counts = [(reply.counts.get(many), one, many) for many, one in _SINGULAR.items()]
    held = ", ".join(f"{n:,} {one if n == 1 else many}" for n, one, many in counts if n)
    say(f"Wrote {held} to {reply.folder}" if held else f"Nothing new to write to {reply.folder}")
    changed = [*reply.written, *(f"{path} (removed)" for path in reply.removed)]
    for path in changed[:_MOST_LISTED]:
        say(style(path.removeprefix(reply.folder), "dim"), indent=2)
    if more := len(changed[_MOST_LISTED:]):
        say(style(f"and {more:,} more", "dim"), indent=2)
    problems([*reply.waiting, *reply.problems])
    notices(reply)
    if changed:
        say("Look it over, then `git add .kk` and commit. Every clone will know it.")


_SHOWN_PROBLEMS = 20


def _imported(reply: Mapping[str, Any]) -> None:
    files = sum(reply["formats"].values())
    kinds = f"({_counts(reply['kinds'])})" if reply["kinds"] else None
    say(style(f"Imported {reply['imported']:,}", "bold"), kinds, f"from {counted(files, 'file')}.")
    if reply["skipped"]:
        say(f"Already there: {reply['skipped']:,}.")
    if reply["retired"]:
        say(f"No longer in their files, and no longer recalled: {reply['retired']:,}.")
    if reply["ignored"]:
        say(style(f"Skipped, because no format reads them: {_counts(reply['ignored'])}.", "dim"))
    for notice in reply["notices"]:
        say(style(notice, "yellow"))
    if not reply["problems"]:
        return
    say(
        style(
            f"{counted(reply['problem_count'], 'problem')}; everything else was imported:", "yellow"
        )
    )
    hint = None
    for problem in reply["problems"][:_SHOWN_PROBLEMS]:
        place = ":".join(str(part) for part in (problem["file"], problem["line"]) if part)
        say(style(f"{place}:", "bold"), problem["message"], indent=2)
        if problem["hint"] != hint:
            say(style(hint := problem["hint"], "dim"), indent=4)
    if (more := reply["problem_count"] - _SHOWN_PROBLEMS) > 0:
        say(f"And {more:,} more, which --json lists.", indent=2)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


_NEXT = {
    "jsonl": "`kk import` reads it back.",
    "markdown": "Start reading at index.md.",
    "neo4j": "In that folder, run: neo4j-admin database import full @import.args",
}


def _exported(reply: Mapping[str, Any]) -> None:
    say(f"Wrote {reply['nodes']:,} nodes and {reply['edges']:,} edges to {reply['path']}")
    if reply["format"] in _NEXT:
        say(style(_NEXT[reply["format"]], "dim"))
    notices(reply)


RENDERERS = {
    "citations": citations,
    "sync": sync,
    "share": share,
    "import": _imported,
    "export": _exported,
}
