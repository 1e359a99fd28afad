from ...protocol.client import Record
from ..output import say, style


def init(reply: Record) -> None:
    what = "Created a project in" if reply.created else "There is a project in"
    say(what, f"{reply.project} (engine {reply.engine}, commands run on: {reply.backend}).")
    for note in reply.notes:
        say(note)
    if reply.created:
        say(style('Next: kk sync, then kk recall "your task"', "dim"))


RENDERERS = {"init": init}
