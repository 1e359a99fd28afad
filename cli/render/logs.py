from ...protocol.client import Record
from ..output import say


def logs(reply: Record) -> None:
    for line in reply.lines:
        say(line)


RENDERERS = {"logs": logs}
