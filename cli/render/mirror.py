"""Mirrors, and the virtual machine that they run in."""

import sys

from ...protocol.client import Record
from ..output import records, say, style, text

_COLOURS = {"diff": "bold", "+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}


def show_diff(diff: str) -> None:
    for line in diff.removesuffix("\n").split("\n"):
        colour = next((name for start, name in _COLOURS.items() if line.startswith(start)), None)
        print(style(line, colour) if colour else text(line))


def init(reply: Record) -> None:
    say(reply.id)


def fetch(reply: Record) -> None:
    say(f"Fetched {len(reply.files)} file(s), {reply.bytes} bytes.")
    for skipped in reply.skipped:
        say(style("skipped", "yellow"), f"{skipped.path}: {skipped.why}")


def execute(reply: Record) -> None:
    """Print the command's output. Any failure exits with 1, since 2 means wrong usage."""
    print(text(reply.stdout), end="", flush=True)
    print(text(reply.stderr), end="", file=sys.stderr)
    if reply.exit_code:
        print(
            style(f"The command exited with {reply.exit_code}.", "red", sys.stderr), file=sys.stderr
        )
        sys.exit(1)


def read(reply: Record) -> None:
    print(text(reply.text), end="")


def check(reply: Record) -> None:
    for run in reply.checks:
        ending = style(f"exited with {run.exit_code}", "yellow")
        say(style("passed", "green") if run.command in reply.passed else ending, run.command)
    _show_verdict(reply)


def _show_verdict(reply: Record) -> None:
    if reply.verification == "verified":
        say(style("Verified:", "green"), "no test or check broke.")
    else:
        say(style(f"{reply.verification.capitalize()}:", "yellow"), reply.reason)


def plan(reply: Record) -> None:
    if reply.changes:
        show_diff(reply.diff)
        say(style(f"{reply.id} changes {len(reply.changes)} file(s).", "bold"))
    else:
        say("The mirror changes nothing.")
    if reply.ignored:
        say(style("Left out, as git would ignore them:", "dim"), reply.ignored)
    if reply.conflicts:
        say(style("Changed in the project since the fetch:", "red"), reply.conflicts)
    elif reply.changes:
        say(f"Next: kk mirror apply {reply.mirror_id}")


def apply(reply: Record) -> None:
    say(f"Applied {reply.id}:", reply.files)
    for command in reply.checked_by:
        say(style("passed", "green"), command)
    if reply.approved_by:
        say("Approved by", reply.approved_by)
    _show_verdict(reply)
    say(style(f"Undo it with: kk mirror rollback {reply.mirror_id}", "dim"))


def rollback(reply: Record) -> None:
    say(f"Rolled back {reply.id}:", reply.files)


def show(reply: Record) -> None:
    say(style(reply.id, "bold"), reply.status, reply.task_id, style(reply.path, "dim"))
    for name, columns in (
        ("fetches", ("at", "kind", "sources", "files")),
        ("executions", ("at", "command", "backend", "exit_code", "stopped")),
        ("plans", ("id", "status", "created_at", "applied_at")),
        ("approvals", ("id", "status", "layer", "why")),
    ):
        if reply[name]:
            say(style(f"\n{name.capitalize()}", "bold"))
            records(reply[name], *columns)


def stages(reply: Record) -> None:
    for stage in reply.stages:
        mark = style("ok", "green") if stage.ready else style("--", "yellow")
        say(mark, stage.name.ljust(9), stage.detail)
    say("The VM is ready." if reply.ready else f"Next: {reply.next}")


def vm_report(reply: Record) -> None:
    stages(reply)
    if reply.resident_megabytes:
        say(f"It holds {reply.resident_megabytes} MB of the host's memory.")
    say(style("\nHistory", "bold"))
    records(reply.history)
    if reply.console:
        say(style("\nConsole", "bold"))
        say("\n".join(reply.console))


def vm_stopped(reply: Record) -> None:
    say("Stopped." if reply.stopped else "It was not running.")


def drill(reply: Record) -> None:
    say(f"Recovered and verified in {reply.passed} round(s), on {reply.accelerator}.")
    records(
        [
            {"seconds from the kill until": "restored", **reply.restore_seconds},
            {"seconds from the kill until": "verified", **reply.seconds},
        ]
    )


RENDERERS = {
    "mirror init": init,
    "mirror fetch": fetch,
    "mirror exec": execute,
    "mirror read": read,
    "mirror check": check,
    "mirror plan": plan,
    "mirror apply": apply,
    "mirror rollback": rollback,
    "mirror show": show,
    **dict.fromkeys(("vm setup", "vm status", "vm start", "vm recover"), stages),
    "vm report": vm_report,
    "vm stop": vm_stopped,
    "vm drill": drill,
}
