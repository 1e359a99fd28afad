from typing import Any

from ..output import notices, say


def _joined(reply: Any) -> None:
    done = "Moved this store's journal to" if reply.moved else "Joined"
    say(f"{done} {reply.name}, which has {reply.commits:,} commits.")
    notices(reply)


def _left(reply: Any) -> None:
    say(f"Left {reply.name}. This store is embedded again, with {reply.commits:,} commits.")


def _allowed(reply: Any) -> None:
    for command in reply.allowed:
        say(f"Allowed: {command}")
    if reply.all:
        say("This node runs any check in its journal.")
    elif not reply.allowed:
        say("This node runs only the checks that were given or allowed here.")


RENDERERS = {"store join": _joined, "store leave": _left, "store allow": _allowed}
