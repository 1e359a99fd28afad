from ...protocol.client import Record
from ..output import notices, say, style


def remember(reply: Record) -> None:
    say("Remembered as" if reply.new else "Already known as", style(reply.id, "cyan"))
    notices(reply)


RENDERERS = {"remember": remember}
