from collections.abc import Iterator

from ...protocol.client import Record
from ...protocol.text import clipped, counted, one_line
from ..output import notices, say, style

_BODY_LINES, _SIGNATURE_CHARACTERS, _PROMPT_CHARACTERS = 4, 100, 200
_ENTRIES, _TESTS, _NAMES = 25, 10, 3


def why(reply: Record) -> None:
    span = f"{reply.line}-{reply.end_line}" if reply.end_line > reply.line else reply.line
    say(style(f"{reply.path}:{span}", "cyan"), reply.symbol)
    heading("Commits", reply.commits)
    for commit in reply.commits:
        by = style(f"{commit.at[:10]} {commit.author}", "dim")
        say(style(commit.id[:8], "yellow"), commit.subject, by, indent=2)
        if body := [line for line in commit.body.splitlines() if line.strip()][:_BODY_LINES]:
            say(style("\n".join(body), "dim"), indent=11)
    heading("Prompts", reply.turns)
    for turn in reply.turns:
        about = [turn.at[:10], turn.actor, turn.verification, turn.commit and turn.commit[:8]]
        for prompt in filter(None, (turn.request, turn.prompt)):
            say(clipped(one_line(prompt), _PROMPT_CHARACTERS), indent=2)
        say(style(" · ".join(filter(None, [*about, turn.id])), "dim"), indent=4)
    memories("Remembered", reply.memories)
    heading("Owners", reply.owners)
    for owner in reply.owners:
        basis = (
            counted(owner.commits, "commit") if owner.commits else f"{owner.source}:{owner.line}"
        )
        say(owner.name, style(f"({basis})", "dim"), indent=2)
    notices(reply)


def impact(reply: Record) -> None:
    say(style("Symbols", "bold") if reply.symbols else "No symbol is changed or named.")
    for symbol in _first(reply.symbols):
        definition(symbol)
    heading("Callers", reply.callers)
    for caller in _first(reply.callers):
        verb = caller.kind if caller.certain else f"may {caller.kind[:-1]}"
        place = style(f"{caller.path}:{caller.line}", "cyan")
        say(place, caller.name, style(f"{verb} {caller.symbol}", "dim"), indent=2)
    if reply.symbols and not reply.callers:
        say()
        say("No caller was found.")
    heading("Tests, the likeliest to break first", reply.tests)
    for test in _first(reply.tests, _TESTS):
        more = f"and {len(test.names) - _NAMES} more" * (len(test.names) > _NAMES)
        say(style(test.path, "cyan"), test.names[:_NAMES], more, indent=2)
        say(style(" · ".join(test.why), "dim"), indent=4)
    heading("To run the first of them", reply.commands)
    for command in reply.commands:
        say(command, indent=2)
    heading("Rules", reply.rules)
    for rule in _first(reply.rules):
        standing = "enforced" if rule.enforced else "advisory"
        say(style("!", "yellow"), rule.text, style(f"({standing})", "dim"), indent=2)
    memories("Memories that it makes stale", reply.memories)
    notices(reply)


def definition(symbol: Record) -> None:
    place = style(f"{symbol.path}:{symbol.line}-{symbol.end_line}", "cyan")
    say(
        place, symbol.name, style(clipped(symbol.signature, _SIGNATURE_CHARACTERS), "dim"), indent=2
    )


def _first(entries: list[Record], most: int = _ENTRIES) -> Iterator[Record]:
    yield from entries[:most]
    if len(entries) > most:
        say(style(f"and {len(entries) - most} more, which --json lists", "dim"), indent=2)


def heading(title: str, entries: list[Record]) -> None:
    if entries:
        say()
        say(style(title, "bold"))


def memories(title: str, entries: list[Record]) -> None:
    heading(title, entries)
    for memory in entries:
        say(memory.text, style(f"({memory.id})", "dim"), indent=2)
        if memory.stale:
            say(style(f"stale: {memory.stale.reason}", "yellow"), indent=4)


RENDERERS = {"impact": impact, "why": why}
