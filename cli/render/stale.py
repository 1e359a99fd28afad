from textwrap import shorten

from ...protocol.client import Record
from ..output import say, style


def stale(reply: Record) -> None:
    for entry in reply.stale:
        name = f"{entry.source}:{entry.line}" if entry.kind == "line" else entry.id
        say(style(name, "cyan"), shorten(entry.text, 200, placeholder="…"))
        say(style(entry.reason, "yellow"), indent=2)
    if not reply.stale:
        say("Nothing is stale.")
    elif any(entry.kind != "line" for entry in reply.stale):
        say()
        say("If one still holds: kk confirm ID. If not: kk remember TEXT --replaces ID.")


RENDERERS = {"stale": stale}
