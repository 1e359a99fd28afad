from ...protocol.client import Record
from ..output import say


def status(reply: Record) -> None:
    if reply.running:
        say(f"Running as process {reply.pid}, version {reply.version}, for {reply.uptime} s.")
    else:
        say("Not running. It starts on demand.")


def stop(reply: Record) -> None:
    say(f"Stopped process {reply.pid}." if reply.stopped else "It was not running.")


def service(reply: Record) -> None:
    say(reply.text)
    say(reply.path, "is written." if reply.installed else "does not exist.")
    say(f"Next: {reply.next}")


RENDERERS = {"daemon service": service, "daemon status": status, "daemon stop": stop}
