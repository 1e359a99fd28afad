from ...protocol.client import Record
from ..output import notices, say, style


def remember(reply: Record) -> None:
    say("Remembered as" if reply.new else "Already known as", style(reply.id, "cyan"))
    if reply.anchors:
        say("Anchored to", reply.anchors)
    notices(reply)


RENDERERS = {"remember": remember}
