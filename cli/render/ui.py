from ...protocol.client import Record
from ..output import say, style


def ui(reply: Record) -> None:
    say("The workbench is at", reply.url)
    may = "reads every scope and decides approvals" if reply.operator else "reads every scope"
    say(style(f"Keep the link to yourself: it {may}. Ctrl-C ends it.", "dim"))


RENDERERS = {"ui": ui}
