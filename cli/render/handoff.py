from ...protocol.client import Record
from ..output import records
from .boot import briefing


def list_(reply: Record) -> None:
    columns = ("id", "status", "task_id", "author", "recipient", "taken_by", "summary")
    records(reply.handoffs, *columns, empty="No handoffs.")


RENDERERS = {
    "handoff list": list_,
    **{f"handoff {verb}": briefing for verb in ("create", "take", "cancel", "show")},
}
