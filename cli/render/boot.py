from ...protocol.client import Record
from ..output import say, style


def briefing(reply: Record) -> None:
    say(reply.text)
    notices(reply)


def notices(reply: Record) -> None:
    for notice in reply.notices:
        say(style(notice, "yellow"))


RENDERERS = {"boot": briefing}
