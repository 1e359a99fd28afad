from itertools import groupby

from ...protocol.client import Record
from ..output import say, style
from .boot import notices


def add(reply: Record) -> None:
    say(f"Noted for {reply.day} as {reply.id}.")
    notices(reply)


def list_(reply: Record) -> None:
    for day, notes in groupby(reply.notes, lambda note: note.day):
        say(style(day, "bold"))
        for note in notes:
            say(note.text, note.author and style(f"({note.author})", "dim"), indent=2)
    if not reply.notes:
        say(style("No notes.", "dim"))


RENDERERS = {"note add": add, "note list": list_}
