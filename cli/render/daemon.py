"""The daemon and the servers in front of it."""

from ...protocol.client import Record
from ..output import say, style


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


def logs(reply: Record) -> None:
    for line in reply.lines:
        say(line)


def token_created(reply: Record) -> None:
    say(reply.token)
    about = f"For {reply.name}, a {reply.role} in the scope {reply.scope}. It is not shown again."
    say(style(about, "dim"))


def token_revoked(reply: Record) -> None:
    say(f"Revoked the token of {reply.name}.")


def ui(reply: Record) -> None:
    say("The workbench is at", reply.url)
    may = "reads every scope and decides approvals" if reply.operator else "reads every scope"
    say(style(f"Keep the link to yourself: it {may}. Ctrl-C ends it.", "dim"))


RENDERERS = {
    "daemon service": service,
    "daemon status": status,
    "daemon stop": stop,
    "logs": logs,
    "token create": token_created,
    "token revoke": token_revoked,
    "ui": ui,
}
