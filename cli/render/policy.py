"""The policy, and what waits for the operator."""

from typing import Any

from ...protocol.client import Record
from ..output import records, say, show, style
from .mirror import show_diff
from .task import waivers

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


def inbox(reply: Record) -> None:
    for approval in reply.approvals:
        say(
            style(approval.id, "bold"),
            approval.status,
            style(approval.layer or approval.task_id, "cyan"),
        )
        say(f"{approval.requested_by} wants to {approval.action}", indent=2)
        say(style(f"Asked because {approval.why}.", "dim"), indent=2)
    if reply.approvals:
        say(style("kk approvals show|approve|deny ID", "dim"))
    for gate in reply.gates:
        say(style(gate.task_id, "bold"), "waits", style(gate.name, "cyan"))
        say(gate.detail, indent=2)
        say(style(gate.remedy, "dim"), indent=2)
    for correction in reply.corrections:
        _correction(correction)
    if reply.corrections:
        say(style("kk approvals approve ID makes a correction a rule; deny dismisses it.", "dim"))
    waivers(reply.waivers)
    if not (reply.approvals or reply.gates or reply.corrections):
        say("Nothing waits for approval.")


def _correction(correction: Record) -> None:
    status = "pending" if correction.status == "active" else correction.status
    say(style(correction.id, "bold"), status, style("correction", "cyan"))
    say(f"A user said on {correction.at[:10]}: {correction.text}", indent=2)


def question(reply: Record) -> None:
    if reply.correction:
        _correction(reply.correction)
    else:
        show({name: value for name, value in reply.approval.items() if name != "diff"})
    say(f"Approving it grants {reply.grants}.")
    if reply.diff:
        show_diff(reply.diff)


def answered(reply: Record) -> None:
    if about := reply.layer or reply.gate:
        say(f"{reply.status.capitalize()}: {about}", reply.subject and f"for {reply.subject}")
    else:
        say(f"It is now the rule {reply.subject}." if reply.subject else "Dismissed.")
    if reply.status == "approved":
        say(f"That grants {reply.grants}.")


RENDERERS = {
    "policy show": _show,
    "policy check": _change,
    "policy apply": _change,
    "policy verdict": _verdicts,
    "approvals list": inbox,
    "approvals show": question,
    "approvals approve": answered,
    "approvals deny": answered,
}
