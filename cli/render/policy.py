"""The policy, for people."""

from typing import Any

from ..output import records, say, style

_COLOURS = {"+": "green", "-": "red"}


def _show(reply: Any) -> None:
    say(style(f"# Version {reply.version}, put in force by {reply.applied_by or 'default'}", "dim"))
    say(reply.text.rstrip())


def _change(reply: Any) -> None:
    for line in reply.diff.splitlines():
        say(style(line, _COLOURS.get(line[:1], "dim")))
    if reply.in_force:
        say(f"The file is in force, as version {reply.version}.")
    else:
        say("The file is valid. The operator puts it in force with `kk policy apply`.")


def _verdicts(reply: Any) -> None:
    records(reply.verdicts, "path", "verdict", "why")


RENDERERS = {
    "policy show": _show,
    "policy check": _change,
    "policy apply": _change,
    "policy verdict": _verdicts,
}
