"""What waits for a person, and what was decided."""

from ...protocol.client import Record
from ..output import say, say_sentences, style


def inbox(reply: Record) -> None:
    for item in reply.entries:
        say(style(item.kind.ljust(10), "cyan"), style(item.title, "bold"))
        if item.why:
            say_sentences(item.why, indent=11)
        if item.status != "waiting":
            by = item.decided_by and f"by {item.decided_by}"
            day = item.decided_at and f"on {item.decided_at[:10]}"
            said = " ".join(filter(None, [item.status.capitalize(), by, day]))
            say(f"{said}: {item.reason}" if item.reason else f"{said}.", indent=11)
        remark = "  # if it still holds" if item.command.startswith("kk confirm ") else ""
        say(style(item.command + remark, "dim"), indent=11)
    if not reply.entries:
        say("Nothing is listed.")
    elif reply.total > len(reply.entries):
        say(f"These are {len(reply.entries)} of {reply.total}. --limit lists more.")
    if any(item.status == "waiting" for item in reply.entries):
        say("`kk ui --operator` shows each entry in full, and takes your decision.")


RENDERERS = {"inbox": inbox}
