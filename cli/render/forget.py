from ...protocol.client import Record
from ..output import notices, say


def forget(reply: Record) -> None:
    what = reply.id if reply.forgotten == [reply.id] else f"{len(reply.forgotten)} memories"
    say(f"Erased {what}." if reply.erased else f"Forgot {what}. The audit keeps the text.")
    notices(reply)


RENDERERS = {"forget": forget}
