from collections.abc import Iterator
from typing import Any

from ...protocol.client import Record
from ...protocol.text import passage_place
from ..output import Styled, records, say, style, text


def _more(reply: Record, shown: int) -> None:
    if reply.total > shown:
        say(style(f"{shown} of {reply.total}: raise --limit for more.", "dim"))


def _stale(reply: Record) -> None:
    for id, why in reply.stale.items():
        say(style(f"stale: {id}: {why['reason']}", "yellow"))


def _branches(children: list[Any], stem: str) -> Iterator[tuple[Any, Styled, str]]:
    """Each child, the twig to print before it, and the stem for what hangs below it."""
    for at, child in enumerate(children, 1):
        last = at == len(children)
        yield (
            child,
            style(stem + ("└─" if last else "├─"), "dim"),
            stem + ("   " if last else "│  "),
        )


def _rule(claim: Record) -> Styled | None:
    return style("[rule]", "yellow") if claim.kind == "constraint" else None


def _kind(entity: Record) -> Styled:
    notes = [entity.type, entity.scope, entity.get("status"), entity.get("pinned") and "pinned"]
    return style([n for n in notes if n and n not in ("unknown", "default", "active")], "dim")


def tree(reply: Record) -> None:
    for entity in reply.entities:
        say(style(entity.name, "bold"), _kind(entity))
        for aspect, twig, stem in _branches(entity.aspects, ""):
            say(twig, style(aspect.name, "cyan"))
            if [group.name for group in aspect.groups] == ["general"]:
                _leaves(aspect.groups[0].claims, stem)
                continue
            for group, twig, below in _branches(aspect.groups, stem):
                say(twig, group.name)
                _leaves(group.claims, below)
    if not reply.entities:
        say(style("No claims. State one with `kk ontology claim set`.", "dim"))
    _more(reply, len(reply.entities))
    _stale(reply)


def _leaves(claims: list[Record], stem: str) -> None:
    for claim, twig, _ in _branches(claims, stem):
        version = style(f"v{claim.version}", "dim") if claim.version > 1 else None
        say(twig, _rule(claim), f"{claim.key}:", " ".join(claim.value.split()), version)


def entities(reply: Record) -> None:
    rows = [{**e, "pinned": e.pinned or None} for e in reply.entities]
    columns = ("name", "type", "scope", "claims", "constraints", "pinned", "description")
    records(rows, *columns, empty="No entities.")
    _more(reply, len(rows))


def entity(reply: Record) -> None:
    say(style(reply.entity.name, "bold"), _kind(reply.entity), style(reply.entity.id, "dim"))
    for line in (reply.entity.description, reply.aliases and f"Also: {text(reply.aliases)}"):
        if line:
            say(line)
    sections = {
        "Rules": [f"{claim.slot}: {claim.value}" for claim in reply.constraints],
        "Also bound by": [
            f"{rule.text} ({f'through {rule.via}' if rule.via else 'as all work is'})"
            for rule in reply.inherited
        ],
        "Facts": [f"{claim.slot}: {claim.value}" for claim in reply.claims],
        "Links": [f"{link.source} {link.type} {link.target}" for link in reply.links],
        "Said of it": [_said(assertion) for assertion in reply.assertions],
    }
    for title, lines in sections.items():
        if lines:
            say(style(f"\n{title}", "bold"))
        for line in lines:
            say(line, indent=2)
    if reply.mentions:
        say(style(f"\nMentioned in {reply.mentions}", "bold"))
        evidence(reply.memories)
    _stale(reply)


def _said(assertion: Record) -> str:
    slot = f" of {assertion.slot}" if assertion.slot else ""
    return (
        f"{assertion.speaker} {assertion.predicate}{slot}: {assertion.text} ({text(assertion.at)})"
    )


def evidence(pieces: list[Record]) -> None:
    for piece in pieces:
        place = passage_place(piece.file, piece.line, piece.ref)
        gone = style(f"[{piece.status}]", "red") if piece.status != "active" else None
        say(style(place or piece.ref or piece.at, "cyan"), style(piece.id, "dim"), gone, indent=2)
        say(piece.text, indent=4)


def claims(reply: Record) -> None:
    records(reply.claims, "id", "entity", "slot", "kind", "value", empty="No claims.")
    _more(reply, len(reply.claims))
    _stale(reply)


def history(reply: Record) -> None:
    columns = ("slot", "version", "value", "status", "valid_from", "valid_to", "recorded_at")
    records(reply.claims, *columns, "actor", "reason", "id", empty="No claims.")


def why(reply: Record) -> None:
    for grounds in reply.claims:
        claim = grounds.claim
        say(_rule(claim), style(f"{claim.entity} {claim.slot}: {claim.value}", "bold"))
        until = claim.valid_to and f"until {text(claim.valid_to)}"
        say(f"{claim.status}, version {claim.version}, from", claim.valid_from, until, indent=2)
        for label, other in (
            ("Replaced:", grounds.supersedes),
            ("Replaced by:", grounds.superseded_by),
        ):
            if other:
                say(label, other.value, style(other.id, "dim"), indent=2)
        if proposal := grounds.proposal:
            say(f"Proposed by {proposal.actor}, and applied by {proposal.decided_by}.", indent=2)
        for commit in reversed(grounds.operations):
            say(
                commit.at,
                f"{commit.actor}: {commit.name}",
                commit.reason and f"({commit.reason})",
                indent=2,
            )
        say(style("Evidence" if grounds.evidence else "No evidence is attached.", "dim"))
        evidence(grounds.evidence)
    _stale(reply)


def conflicts(reply: Record) -> None:
    for conflict in reply.conflicts:
        say(style(f"{conflict.entity} {conflict.slot}", "bold"))
        say("holds:", [claim.value for claim in conflict.claims] or "nothing yet", indent=2)
        for assertion in conflict.assertions:
            said, source = _said(Record({**assertion, "slot": None})), assertion.get("source")
            say(said, source and f"in {source}", style(assertion.id, "dim"), indent=2)
    if not reply.conflicts:
        say(style("No conflicts.", "dim"))


def assertions(reply: Record) -> None:
    columns = ("id", "at", "speaker", "predicate", "slot", "text", "confidence", "source")
    records(reply.assertions, *columns, empty="No assertions.")


def memories(reply: Record) -> None:
    evidence(
        [
            Record({**memory, "file": None, "at": memory.at or memory.recorded_at})
            for memory in reply.memories
        ]
    )
    if not reply.memories:
        say(style("No memories.", "dim"))
    _stale(reply)


def sources(reply: Record) -> None:
    records(reply.sources, "id", "uri", "kind", "records", "at", empty="Nothing was imported.")
    _more(reply, len(reply.sources))


def hygiene(reply: Record) -> None:
    records(reply.findings, "kind", "text", "ids", empty="Nothing to tidy.")
    if sum(reply.counts.values()) > len(reply.findings):
        say(style([f"{kind}: {count} in all" for kind, count in reply.counts.items()], "dim"))


def impact(reply: Record) -> None:
    if not reply.tasks:
        say("No finished work rests on a fact that has changed.")
    for task in [*reply.tasks, *reply.in_progress]:
        say(style(task.id, "bold"), f"{task.title} ({task.status})")
        for change in task.differences:
            say(f"{change.subject}: {change.was} ->", change.now or "withdrawn", indent=2)
        if task.artifacts:
            say(style("artifacts:", "dim"), task.artifacts, indent=2)


RENDERERS = {
    "knowledge assertions": assertions,
    "knowledge attributes": claims,
    "knowledge claims": claims,
    "knowledge conflicts": conflicts,
    "knowledge entities": entities,
    "knowledge entity": entity,
    "knowledge history": history,
    "knowledge hygiene": hygiene,
    "knowledge impact": impact,
    "knowledge memories": memories,
    "knowledge sources": sources,
    "knowledge tree": tree,
    "knowledge why": why,
}
