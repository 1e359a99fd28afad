from ...protocol.client import Record
from ..output import say


def status(reply: Record) -> None:
    if reply.running:
        say(f"Running as process {reply.pid}, version {reply.version}, for {reply.uptime} s.")
    else:
        say("Not running. It starts on demand.")


def stop(reply: Record) -> None:
    say(f"Stopped process {reply.pid}." if reply.stopped else "It was not running.")


RENDERERS = {"daemon status": status, "daemon stop": stop}
