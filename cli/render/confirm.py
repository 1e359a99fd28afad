from ...protocol.client import Record
from ..output import notices, say, style


def confirm(reply: Record) -> None:
    say("Confirmed", style(reply.id, "cyan"))
    if reply.anchors:
        say("Anchored to", reply.anchors)
    notices(reply)


RENDERERS = {"confirm": confirm}
