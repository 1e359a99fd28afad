from ...protocol.client import Record
from ..output import say, style

_COLOURS = {"+": "green", "-": "red"}


def connect(reply: Record) -> None:
    for file in reply.files:
        pending = reply.dry_run and file.action != "unchanged"
        say(style(file.path, "bold"), "would be" if pending else "", file.action)
        for line in file.diff.splitlines()[2:] if pending else ():
            say(style(line, _COLOURS.get(line[0], "dim")), indent=2)
    if reply.next:
        say(style(reply.next, "dim"))


RENDERERS = {"connect": connect}
