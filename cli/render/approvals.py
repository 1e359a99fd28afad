from ...protocol.client import Record
from ..output import say, show, style
from .mirror import show_diff
from .task import waivers


def inbox(reply: Record) -> None:
    for approval in reply.approvals:
        say(style(approval.id, "bold"), approval.status, style(approval.layer, "cyan"))
        say(f"{approval.requested_by} wants to {approval.action}", indent=2)
        say(style(f"Asked because {approval.why}.", "dim"), indent=2)
    if reply.approvals:
        say(style("kk approvals show|approve|deny ID", "dim"))
    for gate in reply.gates:
        say(style(gate.task_id, "bold"), "waits", style(gate.name, "cyan"))
        say(gate.detail, indent=2)
        say(style(gate.remedy, "dim"), indent=2)
    waivers(reply.waivers)
    if not (reply.approvals or reply.gates):
        say("Nothing waits for approval.")


def question(reply: Record) -> None:
    show(reply.approval)
    say(f"Approving it grants {reply.grants}.")
    if reply.diff:
        show_diff(reply.diff)


def answered(reply: Record) -> None:
    say(f"{reply.status.capitalize()}: {reply.layer}", reply.subject and f"for {reply.subject}")
    if reply.status == "approved":
        say(f"That grants {reply.grants}.")


RENDERERS = {
    "approvals list": inbox,
    "approvals show": question,
    "approvals approve": answered,
    "approvals deny": answered,
}
