from ...protocol.client import Record
from ..output import say, style

_COLOURS = {"done": "green", "due": "yellow", "optional": "dim"}


def setup(reply: Record) -> None:
    for step in reply.steps:
        say(style(step.status.ljust(8), _COLOURS[step.status]), step.name.ljust(8), step.what)
    if reply.ready:
        say(f"The {reply.backend} back end is set up.")
    if reply.next:
        say(f"Next: {reply.next}")


RENDERERS = {"setup": setup}
